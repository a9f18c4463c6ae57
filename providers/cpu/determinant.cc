// Det, by Gaussian elimination in float64.
#include <algorithm>
#include <cmath>

#include "base/parallel.h"
#include "execute/operator.h"

namespace ortolan::cpu {
namespace {

// Overwrites the matrix.
double Determinant(double* matrix, int64_t size) {
  double product = 1;
  for (int64_t step = 0; step < size; ++step) {
    double* top = matrix + step * size;
    double* const end = matrix + size * size;

    // The largest pivot keeps rounding errors small, and a NaN must not be passed over.
    double* pivot = top;
    for (double* row = top + size; row != end; row += size) {
      if (std::abs(row[step]) > std::abs(pivot[step]) || std::isnan(row[step])) pivot = row;
    }
    if (pivot != top) {
      std::swap_ranges(top + step, top + size, pivot + step);
      product = -product;
    }

    product *= top[step];
    if (top[step] == 0) continue;
    for (double* row = top + size; row != end; row += size) {
      const double factor = row[step] / top[step];
      for (int64_t column = step + 1; column < size; ++column) row[column] -= factor * top[column];
    }
  }
  return product;
}

class Det final : public Kernel {
 public:
  void InferShapes(ShapeRule& rule) const override {
    rule.RequireRank(0, 2, kMaxRank);
    const Shape& shape = rule.shape(0);
    Unify(shape.end()[-2], shape.back(), "the sides of a matrix");
    rule.SetShape(0, Shape(shape.begin(), shape.end() - 2));
  }

  Call Bind(Binding& binding) const override {
    binding.ReadAs(0, ElementType::kFloat64);
    binding.WriteAs(0, ElementType::kFloat64);
    const int64_t size = binding.shape(0).back();
    const int64_t area = size * size;
    const Scratch scratch = binding.ReserveWorkerScratch(area * sizeof(double));

    return [=, count = binding.output_size()](const Frame& frame) {
      ParallelRanges(frame.workers(), count, area * size,
                     [&](int64_t begin, int64_t end, int worker) {
                       auto* matrix = frame.scratch<double>(scratch, worker);
                       for (int64_t index = begin; index < end; ++index) {
                         std::copy_n(frame.input<double>(0) + index * area, area, matrix);
                         frame.output<double>()[index] = Determinant(matrix, size);
                       }
                     });
    };
  }
};

}  // namespace

OperatorRows DeterminantOperators() {
  static constexpr OperatorRow kRows[] = {{"Det", Make<Det>}};
  return kRows;
}

}  // namespace ortolan::cpu
