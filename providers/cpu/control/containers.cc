// Operators on sequences and optionals. Their items share memory with the tensors that they came
// from.
#include <algorithm>
#include <cstring>
#include <vector>

#include "cpu/common/checks.h"
#include "cpu/common/stacking.h"
#include "cpu/tensor/element_copies.h"

namespace ortolan::cpu {
namespace {

// The items of one sequence may differ in shape and even rank, so its type has neither.
ValueType SequenceOfTensors(ElementType element) {
  return ValueType::SequenceOf(ValueType::OfTensor(element));
}

ElementType ItemType(const TypeRule& rule) {
  const ValueType& type = rule.value_type(0);
  if (type.kind != ValueType::Kind::kSequence || !type.inner->is_tensor()) {
    Fail(rule.Describe(0), ", must be a sequence of tensors");
  }
  return type.inner->element;
}

// The position that an input gives in the sequence of input 0, or else the last one. There are
// `spare` more positions than items.
int64_t Position(const Evaluation& evaluation, int input, int64_t spare = 0) {
  const int64_t length = std::ssize(evaluation.value(0).items());
  int64_t position = spare - 1 + length;
  if (evaluation.has_input(input)) {
    if (evaluation.input(input).size() != 1) Fail(evaluation.Describe(input), ", must be a scalar");
    position = evaluation.input(input).Integer();
  }

  if (position < -length || position >= length + spare) {
    Fail("position ", position, " is outside ", evaluation.Describe(0));
  }
  return position < 0 ? position + length : position;
}

void CopyRuns(const std::byte* from, size_t from_step, std::byte* to, size_t to_step, int64_t runs,
              size_t run_bytes) {
  if (run_bytes == 0) return;
  for (int64_t run = 0; run < runs; ++run) {
    std::memcpy(to + run * to_step, from + run * from_step, run_bytes);
  }
}

class SequenceEmpty final : public DynamicKernel {
 public:
  explicit SequenceEmpty(const Node& node) : type_(node.Element("dtype", ElementType::kFloat32)) {}

  void InferTypes(TypeRule& rule) const override { rule.SetType(0, SequenceOfTensors(type_)); }

  void Evaluate(const Evaluation& evaluation) const override {
    evaluation.SetOutput(0, Value::Sequence({}));
  }

 private:
  ElementType type_;
};

class SequenceConstruct final : public DynamicKernel {
 public:
  void InferTypes(TypeRule& rule) const override {
    RequireOneType(rule);
    rule.SetType(0, SequenceOfTensors(rule.type(0)));
  }

  void Evaluate(const Evaluation& evaluation) const override {
    std::vector<Value> items;
    for (int input = 0; input < evaluation.input_count(); ++input) {
      items.push_back(evaluation.value(input));
    }
    evaluation.SetOutput(0, Value::Sequence(std::move(items)));
  }
};

// Like SequenceErase, it changes a sequence that nothing else holds in place, so a loop that
// appends takes linear time.
class SequenceInsert final : public DynamicKernel {
 public:
  void InferTypes(TypeRule& rule) const override {
    rule.RequireType(1, ItemType(rule));
    rule.SetType(0, SequenceOfTensors(ItemType(rule)));
  }

  void Evaluate(const Evaluation& evaluation) const override {
    const int64_t position = Position(evaluation, 2, 1);
    Value sequence = std::move(evaluation.value(0));
    std::vector<Value>& items = sequence.mutable_items();
    items.insert(items.begin() + position, evaluation.value(1));
    evaluation.SetOutput(0, std::move(sequence));
  }
};

class SequenceErase final : public DynamicKernel {
 public:
  void InferTypes(TypeRule& rule) const override {
    rule.SetType(0, SequenceOfTensors(ItemType(rule)));
  }

  void Evaluate(const Evaluation& evaluation) const override {
    const int64_t position = Position(evaluation, 1);
    Value sequence = std::move(evaluation.value(0));
    std::vector<Value>& items = sequence.mutable_items();
    items.erase(items.begin() + position);
    evaluation.SetOutput(0, std::move(sequence));
  }
};

class SequenceAt final : public DynamicKernel {
 public:
  void InferTypes(TypeRule& rule) const override { rule.SetType(0, ItemType(rule)); }

  void Evaluate(const Evaluation& evaluation) const override {
    evaluation.SetOutput(0, evaluation.value(0).items()[Position(evaluation, 1)]);
  }
};

class SequenceLength final : public DynamicKernel {
 public:
  void InferTypes(TypeRule& rule) const override { rule.SetType(0, ElementType::kInt64); }

  void InferShapes(ShapeRule& rule) const override { rule.SetShape(0, {}); }

  void Evaluate(const Evaluation& evaluation) const override {
    evaluation.SetOutput(0, Tensor::Scalar<int64_t>(std::ssize(evaluation.value(0).items())));
  }
};

class SplitToSequence final : public DynamicKernel {
 public:
  explicit SplitToSequence(const Node& node)
      : axis_(node.Int("axis", 0)), keeps_axis_(node.Flag("keepdims", true) || node.input(1)) {}

  void InferTypes(TypeRule& rule) const override {
    rule.SetType(0, SequenceOfTensors(rule.type(0)));
  }

  void Evaluate(const Evaluation& evaluation) const override {
    const Tensor& input = evaluation.input(0);
    const int axis = NormalizeAxis(axis_, input.rank());
    const AroundAxis whole(input.shape(), axis);
    const size_t row_bytes = whole.inner * SizeOf(input.type());

    std::vector<Value> items;
    const auto* from = input.data<std::byte>();
    for (const int64_t length : Lengths(evaluation, whole.size)) {
      Extents shape = input.shape();
      shape[axis] = length;
      if (!keeps_axis_) shape.erase(shape.begin() + axis);

      const size_t run_bytes = length * row_bytes;
      if (whole.outer == 1) {
        items.emplace_back(Tensor(input.type(), std::move(shape), from, input.storage()));
      } else {
        const Tensor item(input.type(), std::move(shape));
        CopyRuns(from, whole.size * row_bytes, item.mutable_data<std::byte>(), run_bytes,
                 whole.outer, run_bytes);
        items.emplace_back(item);
      }
      if (whole.outer > 0) from += run_bytes;
    }
    evaluation.SetOutput(0, Value::Sequence(std::move(items)));
  }

 private:
  static std::vector<int64_t> Lengths(const Evaluation& evaluation, int64_t size) {
    if (!evaluation.has_input(1)) return std::vector<int64_t>(size, 1);

    const Tensor given = evaluation.input(1).ConvertedTo(ElementType::kInt64);
    std::vector<int64_t> lengths(given.data<int64_t>(), given.data<int64_t>() + given.size());
    if (given.rank() == 0) {
      const int64_t longest = lengths.front();
      if (longest <= 0) Fail("the length of a part must be positive, and is ", longest);
      lengths.assign(size / longest, longest);
      if (size % longest != 0) lengths.push_back(size % longest);
      return lengths;
    }

    int64_t rest = size;
    for (const int64_t length : lengths) rest = length < 0 || rest < 0 ? -1 : rest - length;
    if (rest != 0) Fail("the lengths ", lengths, " do not split an axis of size ", size);
    return lengths;
  }

  int64_t axis_;
  bool keeps_axis_;
};

class ConcatFromSequence final : public DynamicKernel {
 public:
  explicit ConcatFromSequence(const Node& node)
      : axis_(node.Int("axis")), stacks_(node.Flag("new_axis")) {}

  void InferTypes(TypeRule& rule) const override { rule.SetType(0, ItemType(rule)); }

  void Evaluate(const Evaluation& evaluation) const override {
    const std::vector<Value>& items = evaluation.value(0).items();
    if (items.empty()) Fail("an empty sequence has no shape to join");

    const int axis = NormalizeAxis(axis_, items.front().tensor().rank() + (stacks_ ? 1 : 0));
    const Tensor output = evaluation.Allocate(0, JoinedShape(items, axis));
    if (output.size() == 0) return;

    const int64_t runs = ElementCount(output.shape(), 0, axis);
    auto* to = output.mutable_data<std::byte>();
    for (const Value& item : items) {
      const size_t run_bytes = item.tensor().bytes() / runs;
      CopyRuns(item.tensor().data<std::byte>(), run_bytes, to, output.bytes() / runs, runs,
               run_bytes);
      to += run_bytes;
    }
  }

 private:
  Extents JoinedShape(const std::vector<Value>& items, int axis) const {
    const Tensor& first = items.front().tensor();
    const auto part_of = [&](const Tensor& item) {
      Shape part = ToShape(item.shape());
      if (stacks_) part.insert(part.begin() + axis, 1);
      return part;
    };

    Shape shape = part_of(first);
    for (const Value& item : std::span(items).subspan(1)) {
      if (item.tensor().rank() != first.rank() ||
          !AppendShape(shape, part_of(item.tensor()), axis)) {
        Fail("the items ", first, " and ", item, " cannot be joined on axis ", axis);
      }
    }
    return *ToExtents(shape);
  }

  int64_t axis_;
  bool stacks_;
};

class Optional final : public DynamicKernel {
 public:
  explicit Optional(const Node& node) : type_(node.input(0) ? ValueType() : node.Type("type")) {}

  void InferTypes(TypeRule& rule) const override {
    ValueType content = rule.has_input(0) ? rule.value_type(0) : type_;
    content.shape.reset();
    rule.SetType(0, ValueType::OptionalOf(std::move(content)));
  }

  void Evaluate(const Evaluation& evaluation) const override {
    evaluation.SetOutput(0, evaluation.has_input(0) ? std::move(evaluation.value(0)) : Value());
  }

 private:
  ValueType type_;
};

bool HasElement(const Evaluation& evaluation) {
  return evaluation.has_input(0) && !evaluation.value(0).is_none();
}

class OptionalHasElement final : public DynamicKernel {
 public:
  void InferTypes(TypeRule& rule) const override { rule.SetType(0, ElementType::kBool); }

  void InferShapes(ShapeRule& rule) const override { rule.SetShape(0, {}); }

  void Evaluate(const Evaluation& evaluation) const override {
    evaluation.SetOutput(0, Tensor::Scalar(HasElement(evaluation)));
  }
};

class OptionalGetElement final : public DynamicKernel {
 public:
  void InferTypes(TypeRule& rule) const override {
    const ValueType& type = rule.value_type(0);
    ValueType content = type.kind == ValueType::Kind::kOptional ? *type.inner : type;
    content.shape.reset();
    rule.SetType(0, std::move(content));
  }

  void Evaluate(const Evaluation& evaluation) const override {
    if (!HasElement(evaluation)) Fail("the optional is empty");
    evaluation.SetOutput(0, std::move(evaluation.value(0)));
  }
};

}  // namespace

OperatorRows ContainerOperators() {
  static constexpr OperatorRow kRows[] = {
      {"ConcatFromSequence", Make<ConcatFromSequence>},
      {"Optional", Make<Optional>},
      {"OptionalGetElement", Make<OptionalGetElement>},
      {"OptionalHasElement", Make<OptionalHasElement>},
      {"SequenceAt", Make<SequenceAt>},
      {"SequenceConstruct", Make<SequenceConstruct>},
      {"SequenceEmpty", Make<SequenceEmpty>},
      {"SequenceErase", Make<SequenceErase>},
      {"SequenceInsert", Make<SequenceInsert>},
      {"SequenceLength", Make<SequenceLength>},
      {"SplitToSequence", Make<SplitToSequence>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
