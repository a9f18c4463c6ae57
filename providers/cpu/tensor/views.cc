// Operators that only describe their input anew, and move no data where strides allow.
#include <algorithm>
#include <optional>

#include "execute/operator.h"

namespace ortolan::cpu {
namespace {

// The strides under which a tensor has the shape `target`, if there are any. Both shapes are walked
// from the innermost axis, and each axis of `target` must lie within one evenly strided run.
std::optional<Extents> ReshapedStrides(const Extents& shape, const Extents& strides,
                                       const Extents& target) {
  Extents result(target.size(), 1);
  int axis = static_cast<int>(shape.size()) - 1;
  int64_t run_size = 1;
  int64_t run_stride = 1;

  for (size_t target_axis = target.size(); target_axis-- > 0;) {
    for (; run_size % target[target_axis] != 0; --axis) {
      if (shape[axis] == 1) continue;
      if (run_size == 1) run_stride = strides[axis];
      if (strides[axis] != run_stride * run_size) return std::nullopt;
      run_size *= shape[axis];
    }
    result[target_axis] = run_stride;
    run_stride *= target[target_axis];
    run_size /= target[target_axis];
  }
  return result;
}

// The order to copy a tensor into so that it can be reshaped. Axes that are split or merged
// together form a block. A block is row-major inside, and the blocks keep the order they have in
// memory: so a channel shuffle leaves an image channels-last.
AxisOrder OrderForReshape(const Extents& shape, const AxisOrder& order, const Extents& target) {
  Extents block_of_axis(shape.size());
  int64_t block = 0;
  int64_t count = 1;
  int64_t target_count = 1;
  size_t target_axis = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    block_of_axis[axis] = block;
    count *= shape[axis];
    while (target_count < count) target_count *= target[target_axis++];
    if (target_count == count) ++block;
  }

  AxisOrder result;
  for (const int64_t leader : order) {
    if (std::ranges::count(result, leader) > 0) continue;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (block_of_axis[axis] == block_of_axis[leader]) result.push_back(axis);
    }
  }
  return result;
}

// What the operators share that keep the elements in their order under another shape.
class Reshaping : public Kernel {
 public:
  Traits traits() const override { return {.deciding_inputs = InputSet(1)}; }

  Call Bind(Binding& binding) const override {
    const Extents& shape = binding.shape(0);
    const Extents& target = binding.output_shape();

    std::optional<Extents> strides = ReshapedStrides(shape, binding.ReadStrided(0), target);
    if (!strides) {
      const AxisOrder order = OrderForReshape(shape, binding.order(0), target);
      strides = ReshapedStrides(shape, binding.ReadInOrder(0, order), target);
    }
    binding.View(0, 0, *strides);
    return {};
  }

 protected:
  static void SetResult(ShapeRule& rule, Shape shape) {
    const bool may_hold_sizes = rule.type(0) == ElementType::kInt64 && !rule.constant(0);
    if (may_hold_sizes && rule.rank(0) <= 1 && shape.size() <= 1) {
      if (std::optional<Shape> contents = rule.Dims(0)) {
        // Whoever reads the contents checks their number by the shape.
        if (!shape.empty()) shape[0] = std::ssize(*contents);
        rule.SetContents(0, std::move(*contents));
      }
    }
    rule.SetShape(0, std::move(shape));
  }
};

class Reshape final : public Reshaping {
 public:
  explicit Reshape(const Node& node) : allow_zero_(node.Flag("allowzero")) {}

  void InferShapes(ShapeRule& rule) const override {
    const std::optional<Shape> request = rule.Dims(1);
    if (!request) return;

    const Shape& input = rule.shape(0);
    Shape shape = *request;
    Dim* inferred = nullptr;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      Dim& dim = shape[axis];
      if (dim == -1 && !inferred) {
        inferred = &dim;
        dim = 1;
      } else if (dim == 0 && !allow_zero_ && axis < input.size()) {
        dim = input[axis];
      } else if (!dim.known() && !IsMadeOfSizes(dim, input) && !HoldsAll(*request, input)) {
        // It may yet turn out to be 0 or -1, which do not mean themselves.
        dim = Dim::Unknown();
      } else if ((dim.known() && dim.value() < 0) || (dim == 0 && !allow_zero_)) {
        FailOnRequest(rule, *request);
      }
    }

    if (inferred) *inferred = InferredSize(rule, *request, shape);
    if (Differ(ElementCount(input), ElementCount(shape))) FailOnRequest(rule, *request);
    SetResult(rule, std::move(shape));
  }

 private:
  [[noreturn]] static void FailOnRequest(const ShapeRule& rule, const Shape& request) {
    Fail(rule.Describe(0), ", cannot take the shape ", request);
  }

  // Whether `dim` is a product of neighbouring sizes of the input, up to a constant factor, as when
  // heads are folded into the batch. Then it is zero only if the input is empty.
  static bool IsMadeOfSizes(Dim dim, const Shape& input) {
    if (std::ranges::count(input, dim) > 0) return true;

    const auto is_count = [](Dim ratio) { return ratio.known() && ratio.value() > 0; };
    for (size_t first = 0; first < input.size(); ++first) {
      for (size_t end = first + 1; end <= input.size() && !input[end - 1].known(); ++end) {
        const Dim sizes = ElementCount(input, first, end);
        if (is_count(DivideExactly(dim, sizes)) || is_count(DivideExactly(sizes, dim))) return true;
      }
    }
    return false;
  }

  // Whether the request multiplies out to the input's count, so that none of it is a placeholder.
  static bool HoldsAll(const Shape& request, const Shape& input) {
    return ElementCount(input) != 0 && ElementCount(request) == ElementCount(input);
  }

  // The size that -1 stands for. Of an empty tensor, axes of size zero on both sides cancel.
  static Dim InferredSize(const ShapeRule& rule, const Shape& request, const Shape& others) {
    const Shape& input = rule.shape(0);
    if (ElementCount(others) != 0) return DivideExactly(ElementCount(input), ElementCount(others));
    if (ElementCount(input) != 0 && ElementCount(input).known()) FailOnRequest(rule, request);

    const auto nonzero_count = [](Shape shape) {
      std::ranges::replace(shape, Dim(0), Dim(1));
      return ElementCount(shape);
    };
    return FloorDivide(nonzero_count(input), nonzero_count(others));
  }

  bool allow_zero_;
};

class Flatten final : public Reshaping {
 public:
  explicit Flatten(const Node& node) : axis_(node.Int("axis", 1)) {}

  void InferShapes(ShapeRule& rule) const override {
    const Shape& input = rule.shape(0);
    const size_t axis = axis_ == rule.rank(0) ? axis_ : rule.Axis(axis_);
    SetResult(rule, {ElementCount(input, 0, axis), ElementCount(input, axis, input.size())});
  }

 private:
  int64_t axis_;
};

class Squeeze final : public Reshaping {
 public:
  void InferShapes(ShapeRule& rule) const override {
    std::optional<Extents> axes = rule.Integers(1);
    const Shape& input = rule.shape(0);
    if (!axes || (axes->empty() && !ToExtents(input))) return;
    for (int64_t& axis : *axes) axis = rule.Axis(axis);

    Shape shape;
    for (int axis = 0; axis < rule.rank(0); ++axis) {
      const bool dropped = axes->empty() ? input[axis] == 1 : std::ranges::count(*axes, axis) > 0;
      if (!dropped) {
        shape.push_back(input[axis]);
      } else if (Differ(input[axis], 1)) {
        Fail("axis ", axis, " of ", rule.Describe(0), ", must have size 1");
      }
    }
    SetResult(rule, std::move(shape));
  }
};

class Unsqueeze final : public Reshaping {
 public:
  void InferShapes(ShapeRule& rule) const override {
    std::optional<Extents> axes = rule.Integers(1);
    if (!axes) return;
    if (axes->size() > kMaxRank) Fail(rule.Describe(1), ", has more than ", kMaxRank, " axes");

    const int rank = rule.rank(0) + static_cast<int>(axes->size());
    for (int64_t& axis : *axes) axis = NormalizeAxis(axis, rank);
    std::ranges::sort(*axes);
    if (std::ranges::adjacent_find(*axes) != axes->end()) Fail("axes ", *axes, " repeat");

    Shape shape = rule.shape(0);
    for (const int64_t axis : *axes) shape.insert(shape.begin() + axis, 1);
    SetResult(rule, std::move(shape));
  }
};

class Transpose final : public Kernel {
 public:
  explicit Transpose(const Node& node) : permutation_(node.Ints("perm")) {}

  void InferShapes(ShapeRule& rule) const override {
    const AxisOrder axes = RowMajorOrder(rule.rank(0));
    if (!permutation_.empty() && !std::ranges::is_permutation(permutation_, axes)) {
      Fail(permutation_, " is no permutation of the axes of ", rule.Describe(0));
    }
    rule.SetShape(0, Permuted(rule.shape(0)));
  }

  Call Bind(Binding& binding) const override {
    binding.View(0, 0, Permuted(binding.ReadStrided(0)));
    return {};
  }

 private:
  template <typename List>
  List Permuted(const List& list) const {
    List result(list.rbegin(), list.rend());
    for (size_t axis = 0; axis < permutation_.size(); ++axis) {
      result[axis] = list[permutation_[axis]];
    }
    return result;
  }

  Extents permutation_;
};

class Expand final : public Kernel {
 public:
  Traits traits() const override { return {.deciding_inputs = InputSet(1), .repeats_input = true}; }

  void InferShapes(ShapeRule& rule) const override {
    const std::optional<Shape> request = rule.Dims(1);
    if (request) rule.SetShape(0, Broadcast(rule.shape(0), *request));
  }

  Call Bind(Binding& binding) const override {
    const Extents strides = binding.ReadStrided(0);
    binding.View(0, 0, BroadcastStrides(binding.shape(0), strides, binding.output_shape()));
    return {};
  }
};

// Shape and Size.
class Measure final : public Kernel {
 public:
  Measure(const Node& node, bool as_count)
      : as_count_(as_count), start_(node.Int("start", 0)), end_(node.Int("end", kMaxRank)) {}

  Traits traits() const override { return {.measured_inputs = InputSet(0)}; }

  void InferTypes(TypeRule& rule) const override { rule.SetType(0, ElementType::kInt64); }

  void InferShapes(ShapeRule& rule) const override {
    Shape result = Result(rule.shape(0));
    rule.SetShape(0, as_count_ ? Shape() : Shape{std::ssize(result)});
    rule.SetContents(0, std::move(result));
  }

  Call Bind(Binding& binding) const override {
    binding.Ignore(0);
    return [result = *ToExtents(Result(ToShape(binding.shape(0))))](const Frame& frame) {
      std::ranges::copy(result, frame.output<int64_t>());
    };
  }

 private:
  Shape Result(const Shape& shape) const {
    if (as_count_) return {ElementCount(shape)};

    const int64_t rank = std::ssize(shape);
    const auto clamped = [&](int64_t axis) {
      return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
    };
    const int64_t start = clamped(start_);
    return Shape(shape.begin() + start, shape.begin() + std::max(start, clamped(end_)));
  }

  bool as_count_;
  int64_t start_;
  int64_t end_;
};

}  // namespace

OperatorRows ViewOperators() {
  static constexpr OperatorRow kRows[] = {
      {"Expand", Make<Expand>},        {"Flatten", Make<Flatten>},     {"Reshape", Make<Reshape>},
      {"Shape", Make<Measure, false>}, {"Size", Make<Measure, true>},  {"Squeeze", Make<Squeeze>},
      {"Transpose", Make<Transpose>},  {"Unsqueeze", Make<Unsqueeze>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
