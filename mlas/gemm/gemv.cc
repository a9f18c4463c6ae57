#include "mlas/gemm/gemv.h"

#include <algorithm>

#include "mlas/gemm/blocking.h"
#include "mlas/vector/elementwise.h"

namespace ortolan::mlas {
namespace {

// Each row reads the matrix again, from L1 or L2. Beyond this many, packing it measured faster.
constexpr size_t kMostRows = 4;

// Rows take turns on bands of this many lines of the matrix. Tasks are cut at multiples of it, so
// that a value is computed by the same instructions however many tasks there are.
constexpr size_t kBand = 16;

// Then the left operand is the matrix, and its rows are the columns of a vector product.
bool IsMatrixTimesVector(const Gemm& gemm, const RightMatrix& right) {
  return right.columns == 1 && right.depth_stride == 1 && gemm.output_stride == 1;
}

void StartSums(const Gemm& gemm, Range rows, Range columns) {
  const Epilogue& epilogue = gemm.epilogue;
  if (epilogue.bias == nullptr && epilogue.residual == nullptr &&
      columns.size() == gemm.output_stride) {
    std::fill_n(gemm.output + rows.begin * columns.size(), rows.size() * columns.size(), 0.0F);
    return;
  }

  for (size_t row = rows.begin; row < rows.end; ++row) {
    const Epilogue start = EpilogueAt(epilogue, row, 0);
    float* sums = gemm.output + row * gemm.output_stride;
    for (size_t n = columns.begin; n < columns.end; ++n) {
      sums[n] = (start.bias ? start.bias[n] : 0) + (start.residual ? start.residual[n] : 0);
    }
  }
}

void ActivateSums(const Gemm& gemm, float* sums, size_t count) {
  if (gemm.epilogue.activation.kind != ActivationKind::kNone) {
    Activate(gemm.epilogue.activation, sums, sums, count);
  }
}

void MultiplyRowsByVector(const Gemm& gemm, const RightMatrix& right, Range rows) {
  float* sums = gemm.output + rows.begin;
  StartSums(gemm, rows, {0, 1});
  ActiveKernels().gemv->add_by_columns({right.data, gemm.left + rows.begin * gemm.left_stride,
                                        static_cast<ptrdiff_t>(gemm.left_stride), right.depth,
                                        rows.size(), right.scale, sums});
  ActivateSums(gemm, sums, rows.size());
}

void MultiplyVectorsByColumns(const Gemm& gemm, const RightMatrix& right, Range columns) {
  const GemvKernels& kernels = *ActiveKernels().gemv;
  const bool by_rows = right.column_stride == 1;
  const auto add = by_rows ? kernels.add_by_rows : kernels.add_by_columns;
  const Range lines = by_rows ? Range{0, right.depth} : columns;
  const size_t band = gemm.rows == 1 ? lines.size() : kBand;

  StartSums(gemm, {0, gemm.rows}, columns);
  for (size_t first = lines.begin; first < lines.end; first += band) {
    const Range part = {first, std::min(first + band, lines.end)};
    const Range depth = by_rows ? part : Range{0, right.depth};
    const Range outputs = by_rows ? columns : part;
    const float* matrix = right.data + static_cast<ptrdiff_t>(depth.begin) * right.depth_stride +
                          static_cast<ptrdiff_t>(outputs.begin) * right.column_stride;

    for (size_t row = 0; row < gemm.rows; ++row) {
      add({gemm.left + row * gemm.left_stride + depth.begin, matrix,
           by_rows ? right.depth_stride : right.column_stride, depth.size(), outputs.size(),
           right.scale, gemm.output + row * gemm.output_stride + outputs.begin});
    }
  }

  for (size_t row = 0; row < gemm.rows; ++row) {
    ActivateSums(gemm, gemm.output + row * gemm.output_stride + columns.begin, columns.size());
  }
}

}  // namespace

bool IsBetterUnpacked(const Gemm& gemm, const RightMatrix& right) {
  return IsMatrixTimesVector(gemm, right) ||
         (gemm.rows <= kMostRows && (right.column_stride == 1 || right.depth_stride == 1));
}

void MultiplyUnpacked(const Gemm& gemm, const RightMatrix& right, Workers& workers) {
  const bool by_vector = IsMatrixTimesVector(gemm, right);
  const auto multiply = by_vector ? MultiplyRowsByVector : MultiplyVectorsByColumns;
  const size_t count = by_vector ? gemm.rows : right.columns;

  // One task for each worker, since narrow parts of a row-major matrix stream badly.
  const size_t work = gemm.rows * right.depth * right.columns * kWorkPerValueMoved;
  const size_t tasks = std::min({TaskCount(work, workers.count()), DivideUp(count, kBand),
                                 static_cast<size_t>(workers.count())});
  workers.Run(
      tasks, [&](size_t task, int) { multiply(gemm, right, EvenPart(count, tasks, task, kBand)); });
}

}  // namespace ortolan::mlas
