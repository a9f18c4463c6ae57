// The one run-time phase of an operator whose outputs cannot be planned.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/value.h"
#include "execute/loop_memory.h"
#include "mlas/runtime/workers.h"

namespace ortolan {

class Program;
class Workspace;
struct Step;

// Tensors here are row-major and of their own type. Values are immutable, so an output may share
// memory with an input. Asking for an absent input is an error; setting an absent output is not.
class Evaluation {
 public:
  Evaluation(const Step& step, std::span<Value> inputs, std::span<Value> outputs,
             Workspace& workspace)
      : step_(step), inputs_(inputs), outputs_(outputs), workspace_(workspace) {}

  int input_count() const { return static_cast<int>(inputs_.size()); }
  int output_count() const { return static_cast<int>(outputs_.size()); }
  bool has_input(int index) const;
  bool has_output(int index) const;

  // A sequence that nothing else holds can be moved from here and changed without a copy.
  Value& value(int input) const;
  const Tensor& input(int index) const { return value(index).tensor(); }
  std::string Describe(int input) const;

  const ValueType& output_type(int output = 0) const;  // As inferred at load.
  void SetOutput(int output, Value value) const;

  // Sets the output to a new tensor of its inferred element type, and returns that for filling.
  Tensor Allocate(int output, Extents shape) const;

  mlas::Workers& workers() const;

  // Makes an element for a string output. Only the calling thread may do so.
  Text NewText(std::string_view characters) const;

  // For an operator that runs a body over and over.
  LoopMemory BeginLoop() const;

  // Runs a body on these values for its own inputs; the captured ones are added. Fails if the run
  // was cancelled.
  std::vector<Value> Run(const Program& body, std::vector<Value> inputs) const;

 private:
  const Step& step_;
  std::span<Value> inputs_;
  std::span<Value> outputs_;
  Workspace& workspace_;
};

}  // namespace ortolan
