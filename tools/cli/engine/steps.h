// The steps that a run really takes, as Ortolan's extension table reports them.

#ifndef ORTOLAN_CLI_ENGINE_STEPS_H_
#define ORTOLAN_CLI_ENGINE_STEPS_H_

#include <string>
#include <vector>

#include "cli/engine/model.h"
#include "cli/support/json.h"
#include "ortolan/extensions.h"

namespace ortolan::cli {

// Null if the library is another engine's.
const OrtolanApi* FindExtensions(const Library& library);

// Fails instead, saying that `feature` needs them.
const OrtolanApi& RequireExtensions(const Library& library, std::string_view feature);

struct Operand {
  std::string name;

  // "float32[1,64,56,56] channels-last".
  std::string type;

  OrtolanHome home;
  size_t arena_offset;

  // Of its distinct elements, as they are stored.
  double bytes;
};

// When a step ran, in seconds.
struct Interval {
  double start;
  double end;
  int depth;
};

struct Step {
  std::string node;
  std::string operation;
  std::string method;
  std::string arithmetic;
  std::string provider;

  // How many bodies of control flow are around it.
  int depth = 0;

  std::vector<Operand> inputs;
  std::vector<Operand> outputs;

  // The arithmetic of the plain method, and the bytes that it reads and writes.
  double operations = 0;
  double bytes = 0;

  size_t arena_bytes = 0;

  // Its places among the intervals of a run. A step in a loop has several, and its operations and
  // bytes are their sums.
  std::vector<size_t> calls;

  // "Conv (winograd)".
  std::string Kernel() const;

  Json ToJson() const;
};

class Observer {
 public:
  Observer(const Library& library, const OrtolanApi& extensions);

  // Runs the model, and lists its steps in the order in which they first began.
  std::vector<Step> ListSteps(Call& call) const;

  // Runs the model, and gives an interval for each call of a step, in the order of their ends.
  std::vector<Interval> TimeSteps(Call& call) const;

 private:
  void Run(Call& call, OrtolanObserver observer, void* state) const;

  Api api_;
  const OrtolanApi& extensions_;
  std::shared_ptr<OrtRunOptions> options_;
};

}  // namespace ortolan::cli

#endif  // ORTOLAN_CLI_ENGINE_STEPS_H_
