// The standard layout of ONNX test cases:
//
//   model.onnx
//   data.json                      optional: "rtol" and "atol", or our own "relative_l2"
//   test_data_set_N/input_M.pb
//   test_data_set_N/output_M.pb

#ifndef ORTOLAN_CLI_INPUTS_TEST_FOLDER_H_
#define ORTOLAN_CLI_INPUTS_TEST_FOLDER_H_

#include <vector>

#include "cli/data/array.h"
#include "cli/data/difference.h"
#include "cli/options.h"
#include "cli/support/files.h"

namespace ortolan::cli {

// The model in a test folder: model.onnx, or else its only .onnx file. Empty if there is none.
Path FindModelIn(const Path& folder);

std::vector<Path> DataSetsIn(const Path& folder);
bool IsDataSet(const Path& folder);

// A file belongs to the input or output that it names, or else to the one at its position.
std::vector<NamedDatum> ReadInputs(const Path& data_set, const Session& session);
std::vector<NamedDatum> ReadOutputs(const Path& data_set, const Session& session);

// The folder's data.json over the defaults.
Tolerance ReadTolerance(const Path& folder);

// The relative L2 error that two engines may differ by on the model that the command line names.
Tolerance ToleranceBetweenEngines(const CommonOptions& common, std::optional<double> chosen);

// The relative L2 error that --precision allows, if it is more than rounding.
std::optional<double> PromisedError(const EngineOptions& options);

// Lets a test folder stand for its model and, unless inputs are chosen, for its first data set.
CommonOptions ExpandTestFolder(CommonOptions options);

}  // namespace ortolan::cli

#endif  // ORTOLAN_CLI_INPUTS_TEST_FOLDER_H_
