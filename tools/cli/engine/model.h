// A loaded model, which takes and gives the tool's own values.

#ifndef ORTOLAN_CLI_ENGINE_MODEL_H_
#define ORTOLAN_CLI_ENGINE_MODEL_H_

#include <string>
#include <vector>

#include "cli/data/array.h"
#include "cli/engine/library.h"
#include "cli/formats/model_file.h"
#include "cli/options.h"

namespace ortolan::cli {

// One set of inputs, set up so that calling it costs nothing beyond the engine's own work.
class Call {
 public:
  // The inputs are not copied, and must outlive the call.
  Call(Session session, const std::vector<NamedDatum>& inputs);
  Call(Call&&) = default;

  // Runs the model and drops its outputs.
  void Run(const OrtRunOptions* options = nullptr);

  std::vector<NamedDatum> Results() const;

 private:
  Session session_;
  Feeds feeds_;
  std::vector<const char*> input_names_;
  std::vector<const OrtValue*> input_values_;
  std::vector<const char*> output_names_;
  std::vector<OrtValue*> output_values_;
};

SessionOptions ConfigureSession(const Library& library, const EngineOptions& options);

Session LoadModel(const Library& library, const Path& path, const SessionOptions& options);
Session LoadModel(const Library& library, const Path& path, const EngineOptions& options);

// Reads a model without loading it. If the file is no model, the engine says what it is instead.
ModelFile ReadModelFile(const Path& path, const EngineOptions& options);

// Calls `work`, and gives any error of the engine the exit code `code`.
template <typename Work>
auto OnEngineError(Exit code, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Failure(code, error.what());
  }
}

}  // namespace ortolan::cli

#endif  // ORTOLAN_CLI_ENGINE_MODEL_H_
