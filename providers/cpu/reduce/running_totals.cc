// Operators whose every element combines all those before it along one axis.
#include <algorithm>
#include <cmath>
#include <limits>

#include "cpu/common/line_layout.h"
#include "cpu/elementwise/tile_loop.h"

namespace ortolan::cpu {
namespace {

template <typename T>
T LogAddExp(T a, T b) {
  // Equal infinities have no difference.
  const T gap = a == b ? 0 : std::abs(a - b);
  return MaxOrNan(a, b) + std::log1p(std::exp(-gap));
}

// Each row is visited once, so a strip is wide enough for the prefetcher to follow.
constexpr int64_t kStripColumns = 1024;

enum class Total : uint8_t { kSum, kProduct, kLogSumExp };

class RunningTotal final : public Kernel {
 public:
  RunningTotal(const Node& node, Total total)
      : total_(total),
        axis_attribute_(node.Int("axis", 0)),
        is_exclusive_(node.Flag("exclusive")),
        is_reversed_(node.Flag("reverse")) {}

  Traits traits() const override { return {.deciding_inputs = InputSet(1)}; }

  void InferShapes(ShapeRule& rule) const override {
    if (total_ != Total::kLogSumExp) rule.RequireSize(1, 1);
    if (!rule.has_input(1) || rule.constant(1)) AxisOf(rule);
    rule.SetShape(0, rule.shape(0));
  }

  Call Bind(Binding& binding) const override {
    const ElementType type = ArithmeticType(binding.type(0));
    const Lines lines =
        ReadLines(binding, type, {AxisOf(binding)}, /*wants_vectors=*/SizeOf(type) == 4);
    binding.Ignore(1);
    WriteLikeInput(binding, lines);

    // The sign means nothing to sums and products that wrap around.
    ElementType arithmetic = type;
    if (type == ElementType::kInt32) arithmetic = ElementType::kUint32;
    if (type == ElementType::kInt64) arithmetic = ElementType::kUint64;

    return Dispatch<float, double, uint32_t, uint64_t>(arithmetic, [&]<typename T>() -> Call {
      return [=, this](const Frame& frame) {
        const auto scan = [&](const LineBlock& block) {
          Compute(frame.input<T>(0) + block.offset, frame.output<T>() + block.offset, lines,
                  block.line_count);
        };
        ForEachLineBlock(frame.workers(), lines, 4, scan, kStripColumns);
      };
    });
  }

 private:
  int AxisOf(const Operands& operands) const {
    return operands.Axis(operands.has_input(1) ? operands.constant(1)->Integer() : axis_attribute_);
  }

  template <typename T>
  void Compute(const T* input, T* output, const Lines& lines, int64_t count) const {
    if (total_ == Total::kSum) return Scan<T>(input, output, lines, count, 0, std::plus<T>());
    if (total_ == Total::kProduct) {
      return Scan<T>(input, output, lines, count, 1, std::multiplies<T>());
    }
    if constexpr (std::is_floating_point_v<T>) {
      Scan(input, output, lines, count, -std::numeric_limits<T>::infinity(), LogAddExp<T>);
    }
  }

  template <typename T, typename Combine>
  void Scan(const T* input, T* output, const Lines& lines, int64_t count, T identity,
            Combine combine) const {
    const int64_t first = is_reversed_ ? (lines.size - 1) * lines.inner : 0;
    const int64_t step = is_reversed_ ? -lines.inner : lines.inner;
    const auto advance = [=, is_exclusive = is_exclusive_](T& total, int64_t at) {
      const T before = total;
      total = combine(before, input[at]);
      output[at] = is_exclusive ? before : total;
    };

    if (lines.inner == 1) {
      for (int64_t line = 0; line < count; ++line) {
        T total = identity;
        for (int64_t i = 0; i < lines.size; ++i) {
          advance(total, line * lines.size + first + i * step);
        }
      }
      return;
    }

    T totals[kStripColumns];
    std::fill_n(totals, count, identity);
    const auto scan = [=, totals = +totals, size = lines.size](auto is_exclusive) {
      mlas::Vectorized([=] {
        for (int64_t i = 0, at = first; i < size; ++i, at += step) {
          const T* earlier = is_exclusive || i == 0 ? totals : output + at - step;
          mlas::ForEachElement(count, [=](size_t line) {
            const T before = earlier[line];
            const T total = combine(before, input[at + line]);
            if (is_exclusive) totals[line] = total;
            output[at + line] = is_exclusive ? before : total;
          });
        }
      });
    };
    if (is_exclusive_) return scan(std::true_type());
    scan(std::false_type());
  }

  Total total_;
  int64_t axis_attribute_;
  bool is_exclusive_;
  bool is_reversed_;
};

}  // namespace

OperatorRows RunningTotalOperators() {
  static constexpr OperatorRow kRows[] = {
      {"CumProd", Make<RunningTotal, Total::kProduct>},
      {"CumSum", Make<RunningTotal, Total::kSum>},
      {"LogCumSumExp", Make<RunningTotal, Total::kLogSumExp>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
