// Det, by an LU decomposition in float64.
#include <Eigen/LU>
#include <algorithm>
#include <cmath>

#include "base/threads/parallel.h"
#include "execute/operator.h"

namespace ortolan::cpu {
namespace {

// Overwrites the elements. Eigen takes them for the transpose, which has the same determinant.
double Determinant(double* elements, int64_t size) {
  Eigen::Map<Eigen::MatrixXd> matrix(elements, size, size);
  if (size == 0) return 1;

  // The search for a pivot would pass over it.
  if (matrix.hasNaN()) return NAN;
  return Eigen::PartialPivLU<Eigen::Ref<Eigen::MatrixXd>>(matrix).determinant();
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
