// Operators that reduce the lines along some axes to one number each.
#include <algorithm>
#include <cmath>

#include "base/copy/convert.h"
#include "cpu/elementwise/tile_loop.h"
#include "cpu/reduce/line_reducer.h"

namespace ortolan::cpu {
namespace {

using mlas::ReductionKind;

// What is done to the result of the reduction itself.
enum class Finish : uint8_t { kNothing, kAverage, kRoot, kLogarithm };

template <typename T>
void FinishResults(Finish finish, T* results, int64_t count, int64_t line_size) {
  const auto update = [&](auto function) {
    mlas::ForEachElement(count, [=](size_t i) { results[i] = function(results[i]); });
  };

  if constexpr (std::is_integral_v<T>) {
    using Wide = std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>;
    const auto size = static_cast<Wide>(std::max<int64_t>(line_size, 1));
    if (finish != Finish::kAverage) return;

    // A division of 64-bit integers takes several times as long as one of float64.
    update([=](T sum) -> T {
      const auto real = static_cast<double>(sum);
      return std::abs(real) < 0x1p52 ? static_cast<T>(real / static_cast<double>(size))
                                     : sum / size;
    });
  } else {
    if (finish == Finish::kAverage) update([=](T sum) { return sum / static_cast<T>(line_size); });
    if (finish == Finish::kRoot) update([](T sum) { return std::sqrt(sum); });
    if (finish == Finish::kLogarithm) update([](T sum) { return std::log(sum); });
  }
}

// Reduces over whatever axes a subclass names.
class Reduction : public Kernel {
 public:
  Reduction(ReductionKind kind, Finish finish, bool keeps_axes)
      : kind_(kind), finish_(finish), keeps_axes_(keeps_axes) {}

  void InferShapes(ShapeRule& rule) const override {
    if (const std::optional<Extents> axes = Axes(rule)) {
      rule.SetShape(0, ReducedShape(rule.shape(0), *axes, keeps_axes_));
    } else if (keeps_axes_) {
      rule.SetShape(0, UnknownShape(rule.rank(0)));
    }
  }

  Call Bind(Binding& binding) const override {
    // Roots and logarithms of integers are taken in float64, and then cut.
    const ElementType output = ArithmeticType(binding.type(0));
    const bool needs_float = finish_ == Finish::kRoot || finish_ == Finish::kLogarithm;
    const ElementType type = needs_float && !IsFloat(output) ? ElementType::kFloat64 : output;
    const Converter cut = type != output ? FindConverter(type, output) : nullptr;

    const Extents axes = *Axes(binding);
    const bool folds_few_columns =
        type != ElementType::kFloat32 && binding.size(0) >= kManyRows * binding.output_size();
    const Lines lines = ReadLines(binding, type, axes, /*wants_vectors=*/!folds_few_columns);
    binding.Ignore(1);
    binding.WriteAs(0, output == ElementType::kBool ? ElementType::kUint8 : output);
    WritePerLine(binding, 0, lines, axes);

    const size_t bytes = lines.count() * SizeOf(type);
    const Scratch uncut = binding.ReserveScratch(cut ? bytes : 0);
    const Scratch centers = binding.ReserveScratch(kind_ == ReductionKind::kSumOfExps ? bytes : 0);

    return [=, this, reducer = Reducer(binding, lines)](const Frame& frame) {
      void* results = cut ? frame.scratch(uncut) : frame.output();
      Compute(frame, reducer, results, frame.scratch(centers));
      if (cut) cut(results, frame.output(), reducer.lines().count());
    };
  }

 protected:
  // Without repeats, and nothing if they are not known yet.
  virtual std::optional<Extents> Axes(const Operands& operands) const = 0;

 private:
  void Compute(const Frame& frame, const Reducer& reducer, void* results, void* centers) const {
    const Lines& lines = reducer.lines();
    if (kind_ == ReductionKind::kSumOfExps) {
      return Dispatch<float, double>(lines.whole.type, [&]<typename T>() {
        LogSumExp(frame, reducer, static_cast<T*>(results), static_cast<T*>(centers));
      });
    }

    reducer.Reduce(frame, kind_, frame.input(0), results);
    if (finish_ == Finish::kNothing) return;
    Dispatch<float, double, int32_t, int64_t, uint32_t, uint64_t>(
        lines.whole.type, [&]<typename T>() {
          FinishResults(finish_, static_cast<T*>(results), lines.count(), lines.size);
        });
  }

  // The largest element is taken out first, so that no exponential overflows.
  template <typename T>
  static void LogSumExp(const Frame& frame, const Reducer& reducer, T* results, T* largest) {
    reducer.Reduce(frame, ReductionKind::kMax, frame.input(0), largest);
    reducer.Reduce(frame, ReductionKind::kSumOfExps, frame.input(0), results, largest);
    for (int64_t line = 0; line < reducer.lines().count(); ++line) {
      results[line] = largest[line] + (std::isfinite(largest[line]) ? std::log(results[line]) : 0);
    }
  }

  ReductionKind kind_;
  Finish finish_;
  bool keeps_axes_;
};

class Reduce final : public Reduction {
 public:
  Reduce(const Node& node, ReductionKind kind, Finish finish = Finish::kNothing)
      : Reduction(kind, finish, node.Flag("keepdims", true)),
        empty_means_none_(node.Flag("noop_with_empty_axes")) {}

  Traits traits() const override { return {.deciding_inputs = InputSet(1)}; }

 private:
  std::optional<Extents> Axes(const Operands& operands) const override {
    std::optional<Extents> axes = operands.Integers(1);
    if (!axes) return std::nullopt;
    if (axes->empty() && !empty_means_none_) return AxisRange(0, operands.rank(0));

    for (int64_t& axis : *axes) axis = operands.Axis(axis);
    std::ranges::sort(*axes);
    axes->erase(std::unique(axes->begin(), axes->end()), axes->end());
    return axes;
  }

  bool empty_means_none_;
};

class GlobalPool final : public Reduction {
 public:
  explicit GlobalPool(ReductionKind kind, Finish finish = Finish::kNothing)
      : Reduction(kind, finish, true) {}

 private:
  std::optional<Extents> Axes(const Operands& operands) const override {
    operands.RequireRank(0, 2, kMaxRank);
    return AxisRange(2, operands.rank(0));
  }
};

// GlobalLpPool for any other p than 1 and 2.
class GlobalPowerPool final : public Kernel {
 public:
  explicit GlobalPowerPool(double power) : power_(power) {}

  void InferShapes(ShapeRule& rule) const override {
    rule.RequireRank(0, 2, kMaxRank);
    rule.SetShape(0, ReducedShape(rule.shape(0), AxisRange(2, rule.rank(0))));
  }

  Call Bind(Binding& binding) const override {
    const Extents axes = AxisRange(2, binding.rank(0));
    const Lines lines = ReadRows(binding, binding.ComputeInFloat(), axes);
    WritePerLine(binding, 0, lines, axes);

    return Dispatch<float, double>(lines.whole.type, [&]<typename T>() -> Call {
      return [=, this](const Frame& frame) {
        ForEachLineBlock(frame.workers(), lines, kCostOfPow, [&](const LineBlock& block) {
          const T* input = frame.input<T>(0) + block.offset;
          for (int64_t line = 0; line < block.line_count; ++line) {
            double sum = 0;
            for (int64_t i = 0; i < lines.size; ++i) sum += std::pow(std::abs(*input++), power_);
            frame.output<T>()[block.first_line + line] = std::pow(sum, 1 / power_);
          }
        });
      };
    });
  }

 private:
  static constexpr int64_t kCostOfPow = 100;

  double power_;
};

std::unique_ptr<Operator> MakeGlobalLpPool(const Node& node) {
  const double power = node.version == 1 ? node.Float("p", 2) : node.Int("p", 2);
  if (power <= 0) Fail("the attribute p must be positive, and is ", power);

  if (power == 1) return std::make_unique<GlobalPool>(ReductionKind::kSumOfMagnitudes);
  if (power == 2) return std::make_unique<GlobalPool>(ReductionKind::kSumOfSquares, Finish::kRoot);
  return std::make_unique<GlobalPowerPool>(power);
}

}  // namespace

OperatorRows ReductionOperators() {
  static constexpr OperatorRow kRows[] = {
      {"GlobalAveragePool", Make<GlobalPool, ReductionKind::kSum, Finish::kAverage>},
      {"GlobalLpPool", MakeGlobalLpPool},
      {"GlobalMaxPool", Make<GlobalPool, ReductionKind::kMax>},
      {"ReduceL1", Make<Reduce, ReductionKind::kSumOfMagnitudes>},
      {"ReduceL2", Make<Reduce, ReductionKind::kSumOfSquares, Finish::kRoot>},
      {"ReduceLogSum", Make<Reduce, ReductionKind::kSum, Finish::kLogarithm>},
      {"ReduceLogSumExp", Make<Reduce, ReductionKind::kSumOfExps, Finish::kLogarithm>},
      {"ReduceMax", Make<Reduce, ReductionKind::kMax>},
      {"ReduceMean", Make<Reduce, ReductionKind::kSum, Finish::kAverage>},
      {"ReduceMin", Make<Reduce, ReductionKind::kMin>},
      {"ReduceProd", Make<Reduce, ReductionKind::kProduct>},
      {"ReduceSum", Make<Reduce, ReductionKind::kSum>},
      {"ReduceSumSquare", Make<Reduce, ReductionKind::kSumOfSquares>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
