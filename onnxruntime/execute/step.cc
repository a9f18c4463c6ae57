#include "execute/step.h"

#include <algorithm>

#include "base/copy/copy.h"
#include "base/memory/heap.h"
#include "graph/rounding.h"

namespace ortolan {
namespace {

// The operand's elements where the kernel can read them as it asked.
Tensor AsRequested(const Tensor& tensor, const Placement& wanted, mlas::Workers& workers) {
  const Tensor aligned = tensor.Aligned();
  const Placement held = PlacementOf(tensor);
  return Satisfies(held, wanted) ? aligned : CopyInto(wanted, aligned.data(), held, workers);
}

// An output as a row-major tensor of its own type. `memory` is what the kernel wrote, or viewed.
Tensor Finished(const Tensor& memory, const Requests::Output& written, ElementType type,
                mlas::Workers& workers) {
  const Placement wanted{type, written.shape, RowMajorStrides(written.shape)};
  const std::byte* first = memory.data<std::byte>() + written.view_offset * SizeOf(written.type);

  const bool is_ready = Satisfies(written, wanted) && memory.size() == ElementCount(written.shape);
  const Tensor result = is_ready ? Tensor(type, written.shape, first, memory.storage())
                                 : CopyInto(wanted, first, written, workers);
  return type == ElementType::kString ? result.Clone() : result;
}

// A kernel may build tables in proportion to its output, so one that cannot fit is refused first.
// An output that is no larger than an input may turn out to be a view of it.
void RequireRoom(std::span<const Placement> inputs, std::span<const Requests::Output> outputs) {
  Heap* heap = Heap::Current();
  if (!heap || !heap->is_limited()) return;

  for (const Placement& output : outputs) {
    const auto could_hold = [&](const Placement& input) {
      return ElementCount(input.shape) >= ElementCount(output.shape);
    };
    if (output.type != ElementType::kUndefined && std::ranges::none_of(inputs, could_hold)) {
      heap->RequireRoom(ByteSize(output.type, output.shape));
    }
  }
}

}  // namespace

std::vector<Operand> OperandsOf(const std::vector<Edge*>& edges) {
  std::vector<Operand> operands(edges.size());
  for (size_t index = 0; index < edges.size(); ++index) {
    const Edge* edge = edges[index];
    if (edge) operands[index] = {true, edge->name, edge->type, edge->constant, edge->contents};
  }
  return operands;
}

Step::Step(const Node& node, std::unique_ptr<Operator> created)
    : name(node.name),
      op_name(node.op),
      label(ToString(node)),
      op(std::move(created)),
      traits(op->traits()),
      capture_count(node.capture_count),
      inputs(OperandsOf(node.inputs())),
      outputs(OperandsOf(node.outputs())),
      sources(inputs.size(), kNowhere),
      targets(outputs.size(), kNowhere) {
  operand_names.reserve(inputs.size() + outputs.size());
  for (std::vector<Operand>* operands : {&inputs, &outputs}) {
    for (Operand& operand : *operands) {
      operand.name = operand_names.emplace_back(operand.name);
      operand.contents.reset();
    }
  }
  for (size_t index = 0; index < std::min<size_t>(outputs.size(), 32); ++index) {
    if (node.output(index) && MayStayWide(*node.output(index))) wide_outputs |= 1U << index;
  }
}

BoundStep BindStep(const Step& step, BindInputs inputs, int worker_count) {
  std::vector<Operand> operands = step.inputs;
  std::vector<const Placement*> placements(operands.size());
  for (size_t index = 0; index < operands.size(); ++index) {
    placements[index] = &inputs.placements[index];
    operands[index].type.shape = ToShape(placements[index]->shape);
    if (inputs.contents[index]) operands[index].constant = inputs.contents[index];
  }

  std::vector<Operand> outputs = step.outputs;
  for (Operand& output : outputs) output.type.shape.reset();
  ShapeRule rule(operands, outputs);
  step.op->InferShapes(rule);

  BoundStep bound;
  bound.requests.offered_pixel_stride = step.part.whole_channels;
  Binding binding(operands, placements, outputs, worker_count, bound.requests);
  const auto has_elements = [](const Placement& output) {
    return output.type != ElementType::kUndefined && ElementCount(output.shape) > 0;
  };
  if (std::ranges::any_of(bound.requests.outputs, has_elements)) {
    if (!step.traits.repeats_input) RequireRoom(inputs.placements, bound.requests.outputs);
    bound.call = static_cast<const Kernel&>(*step.op).Bind(binding);
  } else {
    for (int input = 0; input < binding.input_count(); ++input) binding.Ignore(input);
  }
  bound.inputs = std::move(inputs);
  return bound;
}

BoundStep EvaluateStep(const Step& step, BindInputs inputs, mlas::Workers& workers) {
  BoundStep bound = BindStep(step, std::move(inputs), workers.count());
  const Requests& requests = bound.requests;

  std::vector<Tensor> arguments(step.inputs.size());
  std::vector<void*> input_data(step.inputs.size());
  for (size_t index = 0; index < arguments.size(); ++index) {
    const Tensor& known = bound.inputs.contents[index];
    const Tensor& tensor = known ? known : step.inputs[index].constant;
    if (!tensor || !requests.inputs[index].is_read) continue;
    arguments[index] = AsRequested(tensor, requests.inputs[index], workers);
    input_data[index] = arguments[index].mutable_data();
  }

  std::vector<Tensor> results(step.outputs.size());
  std::vector<void*> output_data(step.outputs.size());
  for (size_t index = 0; index < results.size(); ++index) {
    const Requests::Output& output = requests.outputs[index];
    if (!step.outputs[index].present) continue;
    results[index] =
        output.view_of < 0 ? Tensor(output.type, output.shape) : arguments[output.view_of];
    output_data[index] = results[index].mutable_data();
  }

  TextPool texts;
  if (bound.call) {
    const Block scratch = Allocate(requests.scratch_bytes);
    bound.call(Frame(input_data, output_data, scratch.data, workers, texts));
  }

  for (size_t index = 0; index < results.size(); ++index) {
    if (!results[index]) continue;
    const ElementType type = step.outputs[index].type.element;
    results[index] = Finished(results[index], requests.outputs[index], type, workers);
  }
  bound.results = std::move(results);
  return bound;
}

Placement PlacementOf(const Tensor& tensor) {
  return {tensor.type(), tensor.shape(), RowMajorStrides(tensor.shape())};
}

Placement PlacementOf(const Operand& operand) {
  if (!operand.present) return {};
  const Extents shape = *ToExtents(*operand.type.shape);
  return {operand.type.element, shape, RowMajorStrides(shape)};
}

bool Satisfies(const Placement& held, const Placement& wanted) {
  return held.type == wanted.type && SameLayout(wanted.shape, held.strides, wanted.strides);
}

Tensor CopyInto(const Placement& wanted, const void* data, const Placement& held,
                mlas::Workers& workers) {
  Tensor copy(wanted.type, wanted.shape);
  if (copy.size() > 0) {
    const Copier copier =
        PlanCopy(held.shape, {held.type, held.strides}, {wanted.type, wanted.strides});
    copier(data, copy.mutable_data(), workers);
  }
  return copy;
}

}  // namespace ortolan
