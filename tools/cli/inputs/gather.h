// From the files, values and shapes on the command line to a full set of a model's inputs.

#ifndef ORTOLAN_CLI_INPUTS_GATHER_H_
#define ORTOLAN_CLI_INPUTS_GATHER_H_

#include <string>
#include <vector>

#include "cli/data/array.h"
#include "cli/options.h"
#include "cli/support/json.h"

namespace ortolan::cli {

struct Inputs {
  std::vector<NamedDatum> values;

  // For each value, where it came from and what was done to it.
  std::vector<std::string> origins;

  void Print() const;
  Json ToJson() const;
};

// Inputs that no source provides are generated.
Inputs GatherInputs(const Session& session, const InputOptions& options);

// One source from the command line, [NAME=]WHAT.
struct Source {
  explicit Source(const std::string& argument);

  // Empty if it goes to the next input that has no value yet.
  std::string name;

  // A file, a folder, or a value in JSON.
  std::string what;
};

}  // namespace ortolan::cli

#endif  // ORTOLAN_CLI_INPUTS_GATHER_H_
