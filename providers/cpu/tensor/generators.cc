// Operators that write a pattern: a constant, a progression, a diagonal, one-hot vectors.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "cpu/common/checks.h"
#include "cpu/tensor/element_copies.h"
#include "mlas/runtime/loop.h"

namespace ortolan::cpu {
namespace {

class ConstantOfShape final : public Kernel {
 public:
  explicit ConstantOfShape(const Node& node)
      : value_(node.Has("value") ? node.Data("value").Clone() : Tensor::Scalar(0.0F)) {
    if (value_.size() != 1) Fail("the value, ", value_, ", must have 1 element");
  }

  Traits traits() const override { return {.deciding_inputs = InputSet(0)}; }

  void InferTypes(TypeRule& rule) const override { rule.SetType(0, value_.type()); }

  void InferShapes(ShapeRule& rule) const override {
    const std::optional<Shape> shape = rule.Dims(0);
    if (shape) rule.SetShape(0, *shape);
  }

  Call Bind(Binding& binding) const override {
    return [this, count = binding.output_size()](const Frame& frame) {
      FillElements(value_.type(), value_.data(), frame.output(), count, frame.workers());
    };
  }

 private:
  Tensor value_;
};

// Whether an edge holds only sizes of tensors, and sums and products of them. None is negative.
bool HoldsSizes(const Edge* edge, int depth = 6) {
  if (!edge || edge->element() != ElementType::kInt64 || depth == 0) return false;
  if (edge->constant) return edge->constant.size() == 1 && edge->constant.Integer() >= 0;

  const Node* node = edge->producer();
  if (!node) return false;
  if (node->op == "Shape" || node->op == "Size") return true;
  if (node->op == "Add" || node->op == "Mul") {
    return HoldsSizes(node->input(0), depth - 1) && HoldsSizes(node->input(1), depth - 1);
  }

  constexpr std::string_view kSelectors[] = {"Cast", "Gather", "Reshape", "Slice", "Squeeze"};
  return std::ranges::count(kSelectors, node->op) > 0 && HoldsSizes(node->input(0), depth - 1);
}

// Whether `limit` is certainly not below `start`, as in Range(0, length) and
// Range(past, past + length).
bool Ascends(const Edge* start, const Edge* limit) {
  if (!start || !HoldsSizes(limit)) return false;
  if (start->constant) return start->constant.size() == 1 && start->constant.Number() <= 0;

  const Node* sum = limit->producer();
  return sum && sum->op == "Add" && (sum->input(0) == start || sum->input(1) == start);
}

class Range final : public Kernel {
 public:
  explicit Range(const Node& node) : ascends_(Ascends(node.input(0), node.input(1))) {}

  Traits traits() const override { return {.deciding_inputs = InputSet(0, 1, 2)}; }

  void InferShapes(ShapeRule& rule) const override {
    for (int input = 0; input < 3; ++input) rule.RequireSize(input, 1);
    if (rule.constant(2) && rule.constant(2)->Number() == 0) Fail("the step must not be zero");
    rule.SetShape(0, {IsInteger(rule.type(0)) ? IntegerCount(rule) : FloatCount(rule)});
  }

  Call Bind(Binding& binding) const override {
    const Tensor& start = *binding.constant(0);
    const Tensor& step = *binding.constant(2);

    if (binding.type(0) == ElementType::kInt32) {
      return Writer<int32_t, uint32_t>(start.Integer(), step.Integer(), binding.output_size());
    }
    if (IsInteger(binding.type(0))) {
      binding.WriteAs(0, ElementType::kInt64);
      return Writer<int64_t, uint64_t>(start.Integer(), step.Integer(), binding.output_size());
    }
    binding.WriteAs(0, ArithmeticType(binding.type(0)));
    return Dispatch<float, double>(ArithmeticType(binding.type(0)), [&]<typename T>() {
      return Writer<T, double>(start.Number(), step.Number(), binding.output_size());
    });
  }

 private:
  // Far above any memory. The engine reports what lies between as too large.
  static constexpr int64_t kMostElements = int64_t{1} << 62;

  template <typename T, typename Arithmetic>
  static Call Writer(Arithmetic start, Arithmetic step, int64_t count) {
    return [=](const Frame& frame) {
      T* output = frame.output<T>();
      mlas::ForManyElements(count, [=](int64_t index) {
        output[index] = static_cast<T>(start + static_cast<Arithmetic>(index) * step);
      });
    };
  }

  Dim IntegerCount(const ShapeRule& rule) const {
    const std::optional<Shape> lists[] = {rule.Dims(0), rule.Dims(1), rule.Dims(2)};
    if (!lists[0] || !lists[1] || !lists[2]) return Dim::Unknown();

    const Dim start = lists[0]->front();
    const Dim limit = lists[1]->front();
    const Dim step = lists[2]->front();
    if (!start.known() || !limit.known() || !step.known()) {
      if (ascends_ && step == 1) return limit - start;
      return Dim::Opaque('r', Dim::Opaque('r', start, limit), step);
    }

    // The distance between two int64 numbers fits only an unsigned one.
    const bool rises = step.value() > 0;
    const int64_t low = rises ? start.value() : limit.value();
    const int64_t high = rises ? limit.value() : start.value();
    if (high <= low || step == 0) return 0;

    const uint64_t distance = static_cast<uint64_t>(high) - static_cast<uint64_t>(low);
    const uint64_t stride = rises ? step.value() : -static_cast<uint64_t>(step.value());
    return static_cast<int64_t>(std::min<uint64_t>((distance - 1) / stride + 1, kMostElements));
  }

  static Dim FloatCount(const ShapeRule& rule) {
    if (!rule.constant(0) || !rule.constant(1) || !rule.constant(2)) return Dim::Unknown();

    const double start = rule.constant(0)->Number();
    const double limit = rule.constant(1)->Number();
    const double step = rule.constant(2)->Number();
    const double count = std::ceil((limit - start) / step);
    if (std::isnan(count) || count > static_cast<double>(kMostElements)) {
      Fail("there is no range from ", start, " to ", limit, " in steps of ", step);
    }
    return static_cast<int64_t>(std::max(count, 0.0));
  }

  bool ascends_;
};

class EyeLike final : public Kernel {
 public:
  explicit EyeLike(const Node& node)
      : type_(OptionalType(node, "dtype")), diagonal_(node.Int("k", 0)) {}

  Traits traits() const override { return {.measured_inputs = InputSet(0)}; }

  void InferTypes(TypeRule& rule) const override {
    rule.SetType(0, type_ == ElementType::kUndefined ? rule.type(0) : type_);
  }

  void InferShapes(ShapeRule& rule) const override {
    rule.RequireRank(0, 2);
    rule.SetShape(0, rule.shape(0));
  }

  Call Bind(Binding& binding) const override {
    binding.Ignore(0);
    const int64_t rows = binding.shape(0)[0];
    const int64_t columns = binding.shape(0)[1];
    const int64_t diagonal = std::clamp(diagonal_, -rows, columns);
    const Tensor one = Tensor::Scalar(1.0F).ConvertedTo(binding.output_type());

    return [=](const Frame& frame) {
      auto* output = frame.output<std::byte>();
      const size_t width = one.bytes();
      std::memset(output, 0, rows * columns * width);

      const int64_t end = std::min(rows, columns - diagonal);
      for (int64_t row = std::max<int64_t>(0, -diagonal); row < end; ++row) {
        std::memcpy(output + (row * columns + row + diagonal) * width, one.data(), width);
      }
    };
  }

 private:
  ElementType type_;
  int64_t diagonal_;
};

class OneHot final : public Kernel {
 public:
  explicit OneHot(const Node& node) : axis_(node.Int("axis", -1)), wraps_(node.version >= 11) {}

  Traits traits() const override { return {.deciding_inputs = InputSet(1)}; }

  void InferTypes(TypeRule& rule) const override { rule.SetType(0, rule.type(2)); }

  void InferShapes(ShapeRule& rule) const override {
    rule.RequireSize(1, 1);
    rule.RequireSize(2, 2);

    Shape shape = rule.shape(0);
    shape.insert(shape.begin() + NormalizeAxis(axis_, rule.rank(0) + 1),
                 rule.constant(1) ? rule.constant(1)->Integer() : Dim::Unknown());
    rule.SetShape(0, std::move(shape));
  }

  Call Bind(Binding& binding) const override {
    binding.ReadAs(0, ElementType::kInt64);
    const ElementType type = binding.output_type();
    const AroundAxis result(binding.output_shape(), NormalizeAxis(axis_, binding.rank(0) + 1));
    const bool wraps = wraps_ && IsSigned(binding.type(0));

    return [=, count = binding.output_size()](const Frame& frame) {
      const size_t width = SizeOf(type);
      const auto* off = frame.input<std::byte>(2);
      const std::byte* on = off + width;
      auto* output = frame.output<std::byte>();
      FillElements(type, off, output, count, frame.workers());

      const auto* index = frame.input<int64_t>(0);
      for (int64_t outer = 0; outer < result.outer; ++outer) {
        for (int64_t inner = 0; inner < result.inner; ++inner, ++index) {
          const int64_t hot = *index < 0 && wraps ? *index + result.size : *index;
          if (hot < 0 || hot >= result.size) continue;
          const int64_t element = (outer * result.size + hot) * result.inner + inner;
          std::memcpy(output + element * width, on, width);
        }
      }
    };
  }

 private:
  int64_t axis_;
  bool wraps_;  // Whether negative indices count from the end, or select nothing.
};

}  // namespace

OperatorRows GeneratorOperators() {
  static constexpr OperatorRow kRows[] = {
      {"ConstantOfShape", Make<ConstantOfShape>},
      {"EyeLike", Make<EyeLike>},
      {"OneHot", Make<OneHot>},
      {"Range", Make<Range>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
