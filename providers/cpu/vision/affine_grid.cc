// AffineGrid. The standard's function body fails for a batch of one.
#include <array>
#include <numeric>

#include "base/threads/parallel.h"
#include "cpu/common/checks.h"

namespace ortolan::cpu {
namespace {

class AffineGrid final : public Kernel {
 public:
  explicit AffineGrid(const Node& node) : align_corners_(node.Flag("align_corners")) {}

  Traits traits() const override { return {.deciding_inputs = InputSet(kSizes)}; }

  void InferShapes(ShapeRule& rule) const override {
    RequireFloats(rule, {kMatrices});
    const std::optional<Shape> sizes = rule.Dims(kSizes);
    if (!sizes) return;
    if (sizes->size() != 4 && sizes->size() != 5)
      Fail(rule.Describe(kSizes), ", must hold 4 or 5 sizes");

    const int64_t axes = std::ssize(*sizes) - 2;
    rule.RequireShape(kMatrices, {sizes->front(), axes, axes + 1});
    Shape shape = *sizes;
    shape.erase(shape.begin() + 1);
    shape.push_back(axes);
    rule.SetShape(0, std::move(shape));
  }

  Call Bind(Binding& binding) const override {
    binding.Ignore(kSizes);
    return Dispatch<float, double>(binding.ComputeInFloat(), [&]<typename T>() -> Call {
      return [this, shape = binding.output_shape()](const Frame& frame) {
        const int64_t line_size = shape.end()[-2] * shape.back();
        ParallelRanges(frame.workers(), ElementCount(shape) / line_size, line_size,
                       [&](int64_t begin, int64_t end, int) {
                         for (int64_t line = begin; line < end; ++line) {
                           WriteLine(frame.input<T>(kMatrices), shape, line,
                                     frame.output<T>() + line * line_size);
                         }
                       });
      };
    });
  }

 private:
  enum Input { kMatrices, kSizes };

  // Pixels lie between -1 and 1: the outer ones' centres on those bounds, or their edges.
  double Spacing(int64_t size) const {
    return 2.0 / static_cast<double>(align_corners_ ? std::max<int64_t>(size - 1, 1) : size);
  }

  double Position(int64_t index, int64_t size) const {
    return (static_cast<double>(index) + (align_corners_ ? 0 : 0.5)) * Spacing(size) - 1;
  }

  // The coordinates of a point run from the last axis to the first.
  template <typename T>
  void WriteLine(const T* matrices, const Extents& shape, int64_t line, T* output) const {
    const int64_t axes = shape.back();
    const int64_t width = shape[axes];
    std::array<double, 4> first_point = {Position(0, width), 1, 1, 1};
    for (int64_t axis = 1; axis < axes; line /= shape[axes - axis++]) {
      first_point[axis] = Position(line % shape[axes - axis], shape[axes - axis]);
    }

    const T* row = matrices + line * axes * (axes + 1);
    for (int64_t axis = 0; axis < axes; ++axis, row += axes + 1) {
      const double start = std::inner_product(row, row + axes + 1, first_point.begin(), 0.0);
      const double step = row[0] * Spacing(width);
      for (int64_t x = 0; x < width; ++x) {
        output[x * axes + axis] = static_cast<T>(start + step * static_cast<double>(x));
      }
    }
  }

  bool align_corners_;
};

}  // namespace

OperatorRows AffineGridOperators() {
  static constexpr OperatorRow kRows[] = {{"AffineGrid", Make<AffineGrid>}};
  return kRows;
}

}  // namespace ortolan::cpu
