// Softmax and its logarithm, along any axis.
#include "mlas/vector/softmax.h"

#include <algorithm>
#include <cmath>

#include "cpu/common/line_layout.h"

namespace ortolan::cpu {
namespace {

class Softmax final : public Kernel {
 public:
  Softmax(const Node& node, bool logarithm) : axis_(node.Int("axis", -1)), logarithm_(logarithm) {}

  void InferShapes(ShapeRule& rule) const override {
    rule.Axis(axis_);
    rule.SetShape(0, rule.shape(0));
  }

  Call Bind(Binding& binding) const override {
    constexpr int64_t kCost = 4;
    const ElementType type = binding.ComputeInFloat();
    const Lines lines = ReadLines(binding, type, {binding.Axis(axis_)},
                                  /*wants_vectors=*/type == ElementType::kFloat32);
    WriteLikeInput(binding, lines);

    return Dispatch<float, double>(lines.whole.type, [&]<typename T>() -> Call {
      return [=, this](const Frame& frame) {
        ForEachLineBlock(frame.workers(), lines, kCost, [&](const LineBlock& block) {
          Compute(frame.input<T>(0) + block.offset, frame.output<T>() + block.offset, lines,
                  block.line_count);
        });
      };
    });
  }

 private:
  void Compute(const float* input, float* output, const Lines& lines, int64_t count) const {
    const mlas::SoftmaxKernels& kernels = *mlas::ActiveKernels().softmax;
    if (lines.inner == 1) {
      kernels.each_row(input, output, lines.size, count, lines.size, logarithm_);
    } else {
      kernels.each_column(input, output, lines.inner, lines.size, count, logarithm_);
    }
  }

  void Compute(const double* input, double* output, const Lines& lines, int64_t count) const {
    const int64_t step = lines.inner;
    for (int64_t line = 0; line < count; ++line) {
      const int64_t begin = step == 1 ? line * lines.size : line;
      const int64_t end = begin + lines.size * step;

      double largest = input[begin];
      for (int64_t i = begin; i < end; i += step) largest = std::max(largest, input[i]);

      double sum = 0;
      for (int64_t i = begin; i < end; i += step) {
        const double shifted = input[i] - largest;
        const double power = std::exp(shifted);
        output[i] = logarithm_ ? shifted : power;
        sum += power;
      }

      const double log_sum = logarithm_ ? std::log(sum) : 0;
      for (int64_t i = begin; i < end; i += step) {
        output[i] = logarithm_ ? output[i] - log_sum : output[i] / sum;
      }
    }
  }

  int64_t axis_;
  bool logarithm_;
};

}  // namespace

OperatorRows SoftmaxOperators() {
  static constexpr OperatorRow kRows[] = {
      {"LogSoftmax", Make<Softmax, true>},
      {"Softmax", Make<Softmax, false>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
