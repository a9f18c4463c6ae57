// Operators that pick elements by indices or by a condition.
#include <algorithm>
#include <vector>

#include "cpu/tensor/element_copies.h"
#include "cpu/tensor/indices.h"

namespace ortolan::cpu {
namespace {

class Gather final : public Kernel {
 public:
  explicit Gather(const Node& node) : axis_(node.Int("axis", 0)) {}

  void InferShapes(ShapeRule& rule) const override {
    const Shape& indices = rule.shape(1);
    Shape shape = rule.shape(0);
    const auto after = shape.erase(shape.begin() + rule.Axis(axis_));
    shape.insert(after, indices.begin(), indices.end());
    rule.SetShape(0, std::move(shape));
    PassOnSizes(rule);
  }

  Call Bind(Binding& binding) const override {
    const int axis = binding.Axis(axis_);
    const IndexRange range(binding, 0, axis);
    if (binding.size(1) == 1 && binding.constant(1)) {
      BindView(binding, axis, range.Position(binding.constant(1)->Integer()));
      return {};
    }

    const AxisOrder order = binding.order(0);
    binding.ReadAs(1, ElementType::kInt64);
    binding.ReadInOrder(0, order);
    binding.WriteInOrder(0, OutputOrder(order, axis, binding.rank(1)));

    const ElementType type = binding.type(0);
    const AroundAxis source(binding.shape(0), axis, order);
    const size_t count = binding.size(1);
    const Scratch scratch = binding.ReserveScratch(count * sizeof(int64_t));

    return [=](const Frame& frame) {
      const auto* indices = frame.input<int64_t>(1);
      auto* positions = frame.scratch<int64_t>(scratch);
      for (size_t index = 0; index < count; ++index) {
        positions[index] = range.Position(indices[index]);
      }
      GatherRows(type, source, {positions, count}, frame.input(0), frame.output(), frame.workers());
    };
  }

 private:
  static void BindView(Binding& binding, int axis, int64_t position) {
    Extents strides = binding.ReadStrided(0);
    const int64_t stride = strides[axis];
    const auto after = strides.erase(strides.begin() + axis);
    strides.insert(after, binding.rank(1), stride);

    binding.Ignore(1);
    binding.View(0, 0, std::move(strides), position * stride);
  }

  // The axes of the indices take the place in memory of the axis that they replace.
  static AxisOrder OutputOrder(const AxisOrder& order, int axis, int index_rank) {
    AxisOrder result;
    for (const int64_t other : order) {
      if (other != axis) {
        result.push_back(other < axis ? other : other + index_rank - 1);
        continue;
      }
      for (int added = 0; added < index_rank; ++added) result.push_back(axis + added);
    }
    return result;
  }

  static void PassOnSizes(ShapeRule& rule) {
    const std::optional<Shape> sizes = SizeList(rule, 0);
    if (!sizes || rule.rank(1) > 1 || !rule.constant(1)) return;
    if (rule.constant(1)->size() > 2 * kMaxRank) return;

    const Extents indices = *rule.Integers(1);
    const int64_t count = std::ssize(*sizes);
    Shape contents;
    for (const int64_t index : indices) {
      if (index < -count || index >= count) return;
      contents.push_back((*sizes)[index < 0 ? index + count : index]);
    }
    rule.SetContents(0, std::move(contents));
  }

  int64_t axis_;
};

class GatherElements final : public Kernel {
 public:
  explicit GatherElements(const Node& node) : axis_(node.Int("axis", 0)) {}

  void InferShapes(ShapeRule& rule) const override {
    ElementIndices::Check(rule, rule.Axis(axis_));
    rule.SetShape(0, rule.shape(1));
  }

  Call Bind(Binding& binding) const override {
    const ElementIndices indices(binding, binding.Axis(axis_), binding.ReadStrided(0));

    return DispatchWidth(binding.type(0), [&]<typename T>() -> Call {
      return [indices](const Frame& frame) {
        const T* data = frame.input<T>(0);
        T* output = frame.output<T>();
        indices.ForEach(frame,
                        [=](int64_t entry, int64_t offset) { output[entry] = data[offset]; });
      };
    });
  }

 private:
  int64_t axis_;
};

class GatherND final : public Kernel {
 public:
  explicit GatherND(const Node& node) : batch_rank_(node.Int("batch_dims", 0)) {}

  void InferShapes(ShapeRule& rule) const override {
    std::optional<Shape> shape = IndexTuples::SlicesShape(rule, batch_rank_);
    if (shape) rule.SetShape(0, std::move(*shape));
  }

  Call Bind(Binding& binding) const override {
    const IndexTuples tuples(binding, static_cast<int>(batch_rank_));
    const ElementType type = binding.type(0);
    const AroundAxis source({binding.size(0) / tuples.slice_size(), tuples.slice_size()}, 0);

    return [=](const Frame& frame) {
      GatherRows(type, source, tuples.Positions(frame), frame.input(0), frame.output(),
                 frame.workers());
    };
  }

 private:
  int64_t batch_rank_;
};

// One bool per element.
Tensor IsNonZero(const Tensor& tensor) {
  if (tensor.type() == ElementType::kString) {
    Tensor mask(ElementType::kBool, tensor.shape());
    std::ranges::transform(tensor.elements<Text>(), mask.mutable_data<bool>(),
                           [](Text text) { return !text.view().empty(); });
    return mask;
  }

  Tensor parts = RealParts(tensor).ConvertedTo(ElementType::kBool);
  if (parts.shape() == tensor.shape()) return parts;

  Tensor mask(ElementType::kBool, tensor.shape());
  const bool* part = parts.data<bool>();
  for (int64_t index = 0; index < mask.size(); ++index) {
    mask.mutable_data<bool>()[index] = part[2 * index] || part[2 * index + 1];
  }
  return mask;
}

class NonZero final : public DynamicKernel {
 public:
  void InferTypes(TypeRule& rule) const override { rule.SetType(0, ElementType::kInt64); }

  void InferShapes(ShapeRule& rule) const override {
    rule.SetShape(0, {rule.rank(0), Dim::Unknown()});
  }

  void Evaluate(const Evaluation& evaluation) const override {
    const Tensor mask = IsNonZero(evaluation.input(0));
    const std::span<const uint8_t> flags = mask.elements<uint8_t>();
    const int64_t count = mask.size() - std::ranges::count(flags, 0);
    const Tensor output = evaluation.Allocate(0, {mask.rank(), count});
    if (output.size() == 0) return;

    // The first row takes the flat positions, without a branch on the data.
    auto* flat = output.mutable_data<int64_t>();
    for (int64_t position = 0, found = 0; found < count; ++position) {
      flat[found] = position;
      found += flags[position] != 0;
    }

    // Then the other coordinates are divided out of it, from the innermost.
    for (int axis = mask.rank() - 1; axis > 0; --axis) {
      const int64_t size = mask.shape()[axis];
      int64_t* coordinates = flat + axis * count;
      for (int64_t found = 0; found < count; ++found) {
        coordinates[found] = flat[found] % size;
        flat[found] /= size;
      }
    }
  }
};

class Compress final : public DynamicKernel {
 public:
  explicit Compress(const Node& node) : flattens_(!node.Has("axis")), axis_(node.Int("axis", 0)) {}

  void InferShapes(ShapeRule& rule) const override {
    Shape shape = flattens_ ? Shape(1) : rule.shape(0);
    shape[flattens_ ? 0 : rule.Axis(axis_)] = Dim::Unknown();
    rule.SetShape(0, std::move(shape));
  }

  void Evaluate(const Evaluation& evaluation) const override {
    const Tensor& input = evaluation.input(0);
    Extents shape = flattens_ ? Extents{input.size()} : input.shape();
    const int axis = NormalizeAxis(axis_, static_cast<int>(shape.size()));
    const AroundAxis source(shape, axis);

    std::vector<int64_t> positions;
    const std::span<const uint8_t> condition = evaluation.input(1).elements<uint8_t>();
    for (int64_t position = 0; position < std::ssize(condition); ++position) {
      if (condition[position] != 0) positions.push_back(position);
    }
    if (!positions.empty() && positions.back() >= source.size) {
      Fail("the condition selects position ", positions.back(), " of only ", source.size, " in ",
           evaluation.Describe(0));
    }

    shape[axis] = std::ssize(positions);
    GatherRows(input.type(), source, positions, input.data(),
               evaluation.Allocate(0, shape).mutable_data(), evaluation.workers());
  }

 private:
  bool flattens_;
  int64_t axis_;
};

}  // namespace

OperatorRows GatherOperators() {
  static constexpr OperatorRow kRows[] = {
      {"Compress", Make<Compress>},
      {"Gather", Make<Gather>},
      {"GatherElements", Make<GatherElements>},
      {"GatherND", Make<GatherND>},
      {"NonZero", Make<NonZero>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
