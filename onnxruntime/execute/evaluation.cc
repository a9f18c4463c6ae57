#include "execute/evaluation.h"

#include "base/conformity.h"
#include "execute/program.h"
#include "execute/workspace.h"

namespace ortolan {

bool Evaluation::has_input(int index) const {
  return index < input_count() && step_.inputs[index].present;
}

bool Evaluation::has_output(int index) const {
  return index < output_count() && step_.outputs[index].present;
}

Value& Evaluation::value(int input) const {
  if (!has_input(input)) Fail(ErrorCode::kInvalidGraph, "input ", input, " is missing");
  return inputs_[input];
}

std::string Evaluation::Describe(int input) const {
  const std::string found = ToString(value(input));
  return Message("input ", Quoted(step_.inputs[input].name), ", ", found);
}

const ValueType& Evaluation::output_type(int output) const {
  if (!has_output(output)) Fail(ErrorCode::kInvalidGraph, "output ", output, " is missing");
  return step_.outputs[output].type;
}

// Kernels downstream were chosen, and graphs rewritten, for the type and shape inferred at load.
void Evaluation::SetOutput(int output, Value value) const {
  if (!has_output(output)) return;

  const ValueType& expected = output_type(output);
  const bool is_missing = value.is_none() && expected.kind != ValueType::Kind::kOptional;
  if (is_missing || (expected.is_tensor() && !IsOfType(value, expected))) {
    Fail("output ", Quoted(step_.outputs[output].name), " must be ", expected, ", and is ", value);
  }
  outputs_[output] = std::move(value);
}

Tensor Evaluation::Allocate(int output, Extents shape) const {
  Tensor tensor(output_type(output).element, std::move(shape));
  SetOutput(output, tensor);
  return tensor;
}

mlas::Workers& Evaluation::workers() const { return workspace_.workers; }

Text Evaluation::NewText(std::string_view characters) const {
  return workspace_.texts.Add(characters);
}

LoopMemory Evaluation::BeginLoop() const { return LoopMemory(workspace_.texts); }

std::vector<Value> Evaluation::Run(const Program& body, std::vector<Value> inputs) const {
  workspace_.FailIfCancelled();

  std::vector<Cell> cells(body.cell_count());
  size_t filled = 0;
  for (Value& input : inputs) cells[filled++].value = std::move(input);
  for (const Value& captured : inputs_.last(step_.capture_count)) cells[filled++].value = captured;

  std::vector<Value> outputs(body.output_count());
  ++workspace_.depth;
  body.Run(cells, outputs, workspace_);
  --workspace_.depth;
  return outputs;
}

}  // namespace ortolan
