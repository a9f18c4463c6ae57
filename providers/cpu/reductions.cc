// Operators that reduce the lines along some axes to one number each.
#include <algorithm>
#include <bit>
#include <cmath>

#include "base/convert.h"
#include "cpu/reducer.h"
#include "cpu/tile_loop.h"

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
    if (finish == Finish::kAverage) update([=](T sum) { return sum / size; });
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
    const Lines lines = ReadLines(binding, type, axes);
    binding.Ignore(1);
    binding.WriteAs(0, output);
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

// Finds where the extreme of each line is; a NaN counts as that. Where mlas has no kernel for it, a
// reduction gives the extreme, and a second pass compares for equality.
class ExtremeFinder {
 public:
  ExtremeFinder(Binding& binding, const Lines& lines, ReductionKind kind, bool takes_last)
      : reducer_(binding, lines),
        extremes_(binding.ReserveScratch(lines.count() * SizeOf(lines.whole.type))),
        kind_(kind),
        takes_last_(takes_last) {}

  void Find(const Frame& frame, int64_t* positions) const {
    const Lines& lines = reducer_.lines();
    const int64_t longest = lines.inner == 1 ? mlas::kLongestLocatedRow : INT32_MAX;
    if (lines.whole.type == ElementType::kFloat32 && lines.size <= longest) {
      return FindInOnePass(frame, positions);
    }

    reducer_.Reduce(frame, kind_, frame.input(0), frame.scratch(extremes_));

    // Integers are equal when their bits are.
    const auto search = [&]<typename T>() { return &ExtremeFinder::Search<T>; };
    const ElementType type = lines.whole.type;
    const auto method =
        IsFloat(type) ? Dispatch<float, double>(type, search) : DispatchBits(type, search);
    ForEachLineBlock(frame.workers(), lines, 4,
                     [&](const LineBlock& block) { (this->*method)(frame, block, positions); });
  }

 private:
  void FindInOnePass(const Frame& frame, int64_t* positions) const {
    const Lines& lines = reducer_.lines();
    const mlas::ReductionKernels& kernels = mlas::ActiveReductionKernels();
    ForEachLineBlock(frame.workers(), lines, 2, [&](const LineBlock& block) {
      const float* input = frame.input<float>(0) + block.offset;
      if (lines.inner == 1) {
        kernels.locate_in_short_rows(kind_, takes_last_, input, lines.size, block.line_count,
                                     lines.size, positions + block.first_line);
      } else {
        kernels.locate_in_columns(kind_, takes_last_, input, lines.inner, lines.size,
                                  block.line_count, positions + block.first_line);
      }
    });
  }

  template <typename T>
  static bool Matches(T x, T extreme) {
    return (x == extreme) | (x != x);  // NOLINT(misc-redundant-expression)
  }

  template <typename T>
  void Search(const Frame& frame, const LineBlock& block, int64_t* positions) const {
    const Lines& lines = reducer_.lines();
    const T* input = frame.input<T>(0) + block.offset;
    const T* extremes = frame.scratch<T>(extremes_) + block.first_line;
    positions += block.first_line;

    if (lines.inner == 1) {
      for (int64_t line = 0; line < block.line_count; ++line, input += lines.size) {
        positions[line] = SearchRow(input, lines.size, extremes[line]);
      }
      return;
    }

    // The match that is wanted comes last, and overwrites the others.
    for (int64_t step = 0; step < lines.size; ++step) {
      const int64_t position = takes_last_ ? step : lines.size - 1 - step;
      const T* row = input + position * lines.inner;
      mlas::ForEachElement(block.line_count, [=](size_t line) {
        const int64_t mask = -static_cast<int64_t>(Matches(row[line], extremes[line]));
        positions[line] = (position & mask) | (positions[line] & ~mask);
      });
    }
  }

  template <typename T>
  int64_t SearchRow(const T* row, int64_t size, T extreme) const {
    if (takes_last_) {
      while (size > 1 && !Matches(row[size - 1], extreme)) --size;
      return size - 1;
    }

    // Whole blocks are ruled out first, in vector code. Within one, no branch depends on the data.
    constexpr int64_t kBlock = 32;
    int64_t first = 0;
    for (; first + kBlock < size; first += kBlock) {
      int32_t matches = 0;
      for (int64_t i = 0; i < kBlock; ++i) matches += Matches(row[first + i], extreme);
      if (matches > 0) break;
    }

    uint64_t matches = 0;
    for (int64_t i = std::min(size, first + kBlock); i-- > first;) {
      matches = 2 * matches + Matches(row[i], extreme);
    }
    return first + std::countr_zero(matches);
  }

  Reducer reducer_;
  Scratch extremes_;
  ReductionKind kind_;
  bool takes_last_;
};

// ArgMax and ArgMin.
class ArgExtreme final : public Kernel {
 public:
  ArgExtreme(const Node& node, ReductionKind kind)
      : kind_(kind),
        axis_(node.Int("axis", 0)),
        keeps_axis_(node.Flag("keepdims", true)),
        takes_last_(node.Flag("select_last_index")) {}

  void InferTypes(TypeRule& rule) const override { rule.SetType(0, ElementType::kInt64); }

  void InferShapes(ShapeRule& rule) const override {
    rule.SetShape(0, ReducedShape(rule.shape(0), {rule.Axis(axis_)}, keeps_axis_));
  }

  Call Bind(Binding& binding) const override {
    const Extents axes = {binding.Axis(axis_)};
    const Lines lines = ReadLines(binding, ArithmeticType(binding.type(0)), axes);
    if (lines.size == 0) Fail("axis ", axis_, " of ", binding.Describe(0), ", is empty");
    WritePerLine(binding, 0, lines, axes);

    return [finder = ExtremeFinder(binding, lines, kind_, takes_last_)](const Frame& frame) {
      finder.Find(frame, frame.output<int64_t>());
    };
  }

 private:
  ReductionKind kind_;
  int64_t axis_;
  bool keeps_axis_;
  bool takes_last_;
};

class Hardmax final : public Kernel {
 public:
  explicit Hardmax(const Node& node) : axis_(node.Int("axis", -1)) {}

  void InferShapes(ShapeRule& rule) const override {
    rule.Axis(axis_);
    rule.SetShape(0, rule.shape(0));
  }

  Call Bind(Binding& binding) const override {
    const Lines lines = ReadLines(binding, binding.ComputeInFloat(), {binding.Axis(axis_)});
    WriteLikeInput(binding, lines);
    const ExtremeFinder finder(binding, lines, ReductionKind::kMax, false);
    const Scratch positions = binding.ReserveScratch(lines.count() * sizeof(int64_t));

    return Dispatch<float, double>(lines.whole.type, [&]<typename T>() -> Call {
      return [=](const Frame& frame) {
        auto* found = frame.scratch<int64_t>(positions);
        finder.Find(frame, found);

        std::fill_n(frame.output<T>(), lines.count() * lines.size, 0);
        for (int64_t line = 0; line < lines.count(); ++line) {
          frame.output<T>()[lines.start(line) + found[line] * lines.inner] = 1;
        }
      };
    });
  }

 private:
  int64_t axis_;
};

}  // namespace

OperatorRows ReductionOperators() {
  static constexpr OperatorRow kRows[] = {
      {"ArgMax", Make<ArgExtreme, ReductionKind::kMax>},
      {"ArgMin", Make<ArgExtreme, ReductionKind::kMin>},
      {"GlobalAveragePool", Make<GlobalPool, ReductionKind::kSum, Finish::kAverage>},
      {"GlobalLpPool", MakeGlobalLpPool},
      {"GlobalMaxPool", Make<GlobalPool, ReductionKind::kMax>},
      {"Hardmax", Make<Hardmax>},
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
