// Operators that run a body: If, Loop and Scan.
#include <algorithm>
#include <array>
#include <limits>
#include <ranges>

#include "base/conformity.h"
#include "cpu/common/stacking.h"
#include "execute/operator.h"
#include "graph/graph.h"

namespace ortolan::cpu {
namespace {

using Body = std::shared_ptr<const Program>;

int OwnInputCount(const Node& node) {
  return static_cast<int>(node.inputs().size() - node.capture_count);
}

void RequireOutputCount(const char* body, const std::vector<ValueType>& outputs, int64_t least) {
  if (std::ssize(outputs) < least) {
    Fail("graph ", Quoted(body), " must have ", least, " outputs, and has ", outputs.size());
  }
}

// The body's next pass is compiled for the type that a carried value started with.
void RequireSteadyType(const ValueType& initial, const ValueType& next) {
  const bool fills_optional =
      initial.kind == ValueType::Kind::kOptional && SameElements(*initial.inner, next);
  if (!SameElements(initial, next) && !fills_optional) {
    Fail("a carried value must keep its type, and goes from ", initial, " to ", next);
  }
}

int64_t OnlyElement(const Value& value, const char* what) {
  if (value.tensor().size() != 1) Fail(what, " must have one element, and is ", value);
  return value.tensor().Integer();
}

// The types of a body's outputs from `first` on, which give a stack of no parts its shape.
std::vector<ValueType> PartTypes(const Graph& body, size_t first) {
  std::vector<ValueType> types;
  for (size_t index = first; index < body.outputs().size(); ++index) {
    types.push_back(body.DescribeOutput(index));
  }
  return types;
}

class If final : public DynamicKernel {
 public:
  void InferTypes(TypeRule& rule) const override {
    std::array<std::vector<ValueType>, 2> outputs;
    for (size_t branch = 0; branch < 2; ++branch) {
      outputs[branch] = rule.InferBody(kBranches[branch], {});
      RequireOutputCount(kBranches[branch], outputs[branch], rule.output_count());
    }
    for (int index = 0; index < rule.output_count(); ++index) {
      rule.SetType(index, CommonType(outputs[0][index], outputs[1][index]));
    }
  }

  void Prepare(Preparation& preparation) override {
    for (size_t branch = 0; branch < 2; ++branch) {
      bodies_[branch] = preparation.Compile(kBranches[branch]);
    }
  }

  void Evaluate(const Evaluation& evaluation) const override {
    const bool condition = OnlyElement(evaluation.value(0), "the condition") != 0;
    std::vector<Value> results = evaluation.Run(*bodies_[condition], {});
    for (int index = 0; index < evaluation.output_count(); ++index) {
      evaluation.SetOutput(index, std::move(results[index]));
    }
  }

 private:
  static constexpr const char* kBranches[] = {"else_branch", "then_branch"};

  std::array<Body, 2> bodies_;
};

// Node:  (trip count?, condition?, carried...)  ->  (carried..., stacked...)
// Body:  (iteration,   condition,  carried...)  ->  (condition, carried..., parts...)
class Loop final : public DynamicKernel {
 public:
  explicit Loop(const Node& node) : carried_(std::max(OwnInputCount(node) - 2, 0)) {
    // Some exporters declare the two counters as lists of one.
    const std::vector<Edge*>& inputs = node.Body("body").inputs();
    for (size_t index = 0; index < std::min<size_t>(inputs.size(), 2); ++index) {
      if (inputs[index]->rank() == 1) counter_shapes_[index] = {1};
    }
    for (size_t index = 0; index < carried_ && index + 2 < inputs.size(); ++index) {
      takes_optional_.push_back(inputs[index + 2]->type.kind == ValueType::Kind::kOptional);
    }
    takes_optional_.resize(carried_);
    part_types_ = PartTypes(node.Body("body"), 1 + carried_);
  }

  void InferTypes(TypeRule& rule) const override {
    // A carried value may change its shape on every pass.
    std::vector<ValueType> inputs = {
        ValueType::OfTensor(ElementType::kInt64, ToShape(counter_shapes_[0])),
        ValueType::OfTensor(ElementType::kBool, ToShape(counter_shapes_[1]))};
    for (int index = 0; index < carried_; ++index) {
      const ValueType type = WithoutShapes(rule.value_type(2 + index));
      const bool wraps = takes_optional_[index] && type.kind != ValueType::Kind::kOptional;
      inputs.push_back(wraps ? ValueType::OptionalOf(type) : type);
    }

    const std::vector<ValueType> outputs = rule.InferBody("body", inputs);
    RequireOutputCount("body", outputs, 1 + std::max(carried_, rule.output_count()));
    for (int index = 0; index < carried_; ++index) {
      RequireSteadyType(inputs[2 + index], outputs[1 + index]);
      rule.SetType(index, WithoutShapes(outputs[1 + index]));
    }
    for (int index = carried_; index < rule.output_count(); ++index) {
      rule.SetType(index, StackedType(outputs[1 + index], 0));
    }
  }

  void Prepare(Preparation& preparation) override { body_ = preparation.Compile("body"); }

  void Evaluate(const Evaluation& evaluation) const override {
    const bool is_counted = evaluation.has_input(0);
    const int64_t trips = is_counted ? OnlyElement(evaluation.value(0), "the trip count")
                                     : std::numeric_limits<int64_t>::max();

    // Without the input, the standard ignores the body's condition. But that is how onnxscript
    // writes a break, and ONNX Runtime heeds it.
    bool condition =
        !evaluation.has_input(1) || OnlyElement(evaluation.value(1), "the condition") != 0;

    // Values are moved along, so that the body can grow a sequence in place.
    std::vector<Value> carried;
    for (int index = 0; index < carried_; ++index) {
      carried.push_back(std::move(evaluation.value(2 + index)));
    }
    std::vector<std::vector<Tensor>> parts(std::max(evaluation.output_count() - carried_, 0));

    LoopMemory memory = evaluation.BeginLoop();
    for (int64_t trip = 0; trip < trips && condition; ++trip) {
      memory.BeginPass(carried, parts);
      std::vector<Value> inputs = {Tensor::Scalar(trip).Reshaped(counter_shapes_[0]),
                                   Tensor::Scalar(condition).Reshaped(counter_shapes_[1])};
      std::ranges::move(carried, std::back_inserter(inputs));

      std::vector<Value> outputs = evaluation.Run(*body_, std::move(inputs));
      condition = OnlyElement(outputs[0], "the body's condition") != 0;
      std::move(outputs.begin() + 1, outputs.begin() + 1 + carried_, carried.begin());
      for (size_t index = 0; index < parts.size(); ++index) {
        parts[index].push_back(outputs[1 + carried_ + index].tensor());
      }
    }

    for (int index = 0; index < carried_; ++index) {
      evaluation.SetOutput(index, std::move(carried[index]));
    }
    for (size_t index = 0; index < parts.size(); ++index) {
      evaluation.SetOutput(carried_ + index,
                           Stack(parts[index], 0, part_types_[index], evaluation.workers()));
    }
  }

 private:
  int carried_;
  std::array<Extents, 2> counter_shapes_;
  std::vector<bool> takes_optional_;
  std::vector<ValueType> part_types_;
  Body body_;
};

// Node:  (states..., scanned...)  ->  (states..., stacked...)
// Body:  (states..., parts...)    ->  (states..., parts...)
class Scan : public DynamicKernel {
 public:
  explicit Scan(const Node& node, int leading_inputs = 0)
      : input_axes_(node.Ints("scan_input_axes")),
        input_directions_(node.Ints(leading_inputs > 0 ? "directions" : "scan_input_directions")),
        output_axes_(node.Ints("scan_output_axes")),
        output_directions_(node.Ints("scan_output_directions")) {
    const int inputs = OwnInputCount(node) - leading_inputs;
    scanned_ = static_cast<int>(node.IntIn("num_scan_inputs", {1, inputs}));
    states_ = inputs - scanned_;
    part_types_ = PartTypes(node.Body("body"), states_);

    input_axes_.resize(scanned_);
    input_directions_.resize(scanned_);
    output_axes_.resize(part_types_.size());
    output_directions_.resize(part_types_.size());
  }

  void InferTypes(TypeRule& rule) const override {
    std::vector<ValueType> inputs;
    for (int index = 0; index < states_ + scanned_; ++index) {
      inputs.push_back(rule.value_type(index));
    }
    const std::vector<ValueType> outputs = InferPass(rule, std::move(inputs));
    for (int index = 0; index < rule.output_count(); ++index) rule.SetType(index, outputs[index]);
  }

  void Prepare(Preparation& preparation) override { body_ = preparation.Compile("body"); }

  void Evaluate(const Evaluation& evaluation) const override {
    std::vector<Tensor> inputs;
    for (int index = 0; index < states_ + scanned_; ++index) {
      inputs.push_back(evaluation.input(index));
    }

    const std::vector<Tensor> outputs = RunPass(evaluation, inputs, std::nullopt);
    for (int index = 0; index < evaluation.output_count(); ++index) {
      evaluation.SetOutput(index, outputs[index]);
    }
  }

 protected:
  int input_count() const { return states_ + scanned_; }

  std::vector<ValueType> InferPass(TypeRule& rule, std::vector<ValueType> inputs) const {
    for (int index = 0; index < scanned_; ++index) {
      std::optional<Shape>& shape = inputs[states_ + index].shape;
      if (shape) shape->erase(shape->begin() + NormalizeAxis(input_axes_[index], shape->size()));
    }

    std::vector<ValueType> outputs = rule.InferBody("body", inputs);
    RequireOutputCount("body", outputs, std::max(states_, rule.output_count()));
    for (int index = 0; index < states_; ++index) {
      RequireSteadyType(inputs[index], outputs[index]);
      outputs[index] = inputs[index];
    }
    for (size_t index = 0; index < part_types_.size(); ++index) {
      outputs[states_ + index] = StackedType(outputs[states_ + index], output_axes_[index]);
    }
    return outputs;
  }

  // With `used_length`, only that many steps run, and the stacked outputs are filled up with zeros.
  std::vector<Tensor> RunPass(const Evaluation& evaluation, const std::vector<Tensor>& inputs,
                              std::optional<int64_t> used_length) const {
    const std::span<const Tensor> scanned = std::span(inputs).subspan(states_);
    const int64_t length = LengthOf(scanned);
    const int64_t steps = used_length.value_or(length);
    if (steps < 0 || steps > length) {
      Fail("a length of ", steps, " is outside the ", length, " steps given");
    }

    std::vector<Tensor> results(inputs.begin(), inputs.begin() + states_);
    std::vector<std::vector<Tensor>> parts(part_types_.size());
    LoopMemory memory = evaluation.BeginLoop();
    for (int64_t step = 0; step < steps; ++step) {
      std::vector<Value> arguments(results.begin(), results.end());
      memory.BeginPass(arguments, parts);
      for (int index = 0; index < scanned_; ++index) {
        const int axis = NormalizeAxis(input_axes_[index], scanned[index].rank());
        const int64_t position = input_directions_[index] ? steps - 1 - step : step;
        arguments.emplace_back(Unstack(scanned[index], axis, position, evaluation.workers()));
      }

      const std::vector<Value> outputs = evaluation.Run(*body_, std::move(arguments));
      for (int index = 0; index < states_; ++index) {
        if (outputs[index].tensor().shape() != results[index].shape()) {
          Fail("a state must keep its shape, and goes from ", results[index], " to ",
               outputs[index]);
        }
        results[index] = outputs[index].tensor();
      }
      for (size_t index = 0; index < parts.size(); ++index) {
        parts[index].push_back(outputs[states_ + index].tensor());
      }
    }

    for (size_t index = 0; index < parts.size(); ++index) {
      if (output_directions_[index]) std::ranges::reverse(parts[index]);
      if (steps > 0 && steps < length) parts[index].resize(length, ZerosLike(parts[index][0]));
      results.push_back(
          Stack(parts[index], output_axes_[index], part_types_[index], evaluation.workers()));
    }
    return results;
  }

 private:
  static Tensor ZerosLike(const Tensor& tensor) {
    Tensor zeros(tensor.type(), tensor.shape());
    std::memset(zeros.mutable_data(), 0, zeros.bytes());
    return zeros;
  }

  int64_t LengthOf(std::span<const Tensor> scanned) const {
    Dim length = Dim::Unknown();
    for (int index = 0; index < scanned_; ++index) {
      const int axis = NormalizeAxis(input_axes_[index], scanned[index].rank());
      length = Unify(length, scanned[index].shape()[axis], "the lengths of the scanned inputs");
    }
    return length.value();
  }

  int states_;
  int scanned_;
  Extents input_axes_;
  Extents input_directions_;
  Extents output_axes_;
  Extents output_directions_;
  std::vector<ValueType> part_types_;
  Body body_;
};

// Scan in opset 8: every tensor has a batch axis in front, and input 0 may give each item's length.
class BatchedScan final : public Scan {
 public:
  explicit BatchedScan(const Node& node) : Scan(node, 1) {}

  void InferTypes(TypeRule& rule) const override {
    std::vector<ValueType> inputs;
    for (int index = 1; index <= input_count(); ++index) {
      inputs.push_back(WithoutShapes(rule.value_type(index)));
    }
    const std::vector<ValueType> outputs = InferPass(rule, std::move(inputs));
    for (int index = 0; index < rule.output_count(); ++index) {
      rule.SetType(index, outputs[index].element);
    }
  }

  void Evaluate(const Evaluation& evaluation) const override {
    Dim batch = Dim::Unknown();
    for (int index = evaluation.has_input(0) ? 0 : 1; index <= input_count(); ++index) {
      if (evaluation.input(index).rank() == 0) {
        Fail(evaluation.Describe(index), ", has no batch axis");
      }
      batch = Unify(batch, evaluation.input(index).shape()[0], "the batch sizes");
    }

    // Only elements bound the batch, and without steps nothing would look for a cancellation.
    const auto is_empty = [&](int index) {
      return !evaluation.has_input(index) || evaluation.input(index).size() == 0;
    };
    if (batch != 0 && std::ranges::all_of(std::views::iota(0, input_count() + 1), is_empty)) {
      Fail("every input is empty, in a batch of ", batch);
    }

    std::vector<std::vector<Tensor>> items(evaluation.output_count());
    for (int64_t item = 0; item < batch.value(); ++item) {
      std::vector<Tensor> inputs;
      for (int index = 1; index <= input_count(); ++index) {
        inputs.push_back(Unstack(evaluation.input(index), 0, item, evaluation.workers()));
      }
      std::optional<int64_t> length;
      if (evaluation.has_input(0)) length = evaluation.input(0).Integer(item);

      const std::vector<Tensor> outputs = RunPass(evaluation, inputs, length);
      for (size_t index = 0; index < items.size(); ++index) items[index].push_back(outputs[index]);
    }

    for (int index = 0; index < evaluation.output_count(); ++index) {
      if (!evaluation.has_output(index)) continue;
      evaluation.SetOutput(
          index, Stack(items[index], 0, evaluation.output_type(index), evaluation.workers()));
    }
  }
};

std::unique_ptr<Operator> MakeScan(const Node& node) {
  return node.version < 9 ? Make<BatchedScan>(node) : Make<Scan>(node);
}

}  // namespace

OperatorRows ControlFlowOperators() {
  static constexpr OperatorRow kRows[] = {
      {"If", Make<If>}, {"Loop", Make<Loop>}, {"Scan", MakeScan}};
  return kRows;
}

}  // namespace ortolan::cpu
