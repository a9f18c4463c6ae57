#include "mlas/vector/normalize.h"

#include "mlas/kernels/common/fold.h"

namespace ortolan::mlas::MLAS_ISA {
namespace {

// Stores the row that starts `at` of what is normalized, and returns its total.
MLAS_INLINE Floats AddResidual(const RowNormalization& task, size_t at, float* sum) {
  return SumOfRow(task.columns, [&](size_t i, size_t count) {
    Floats x = LoadUpTo(task.input + at + i, count) + LoadUpTo(task.residual + at + i, count);
    if (task.bias != nullptr) x += LoadUpTo(task.bias + i, count);
    StoreUpTo(sum + at + i, x, count);
    return x;
  });
}

// The variance takes a pass of its own, in L1. The mean of the squares less the square of the mean
// would cancel where the mean is large.
MLAS_INLINE void NormalizeRows(const RowNormalization& task, size_t first, size_t rows) {
  const size_t columns = task.columns;
  const Floats size = Broadcast(static_cast<float>(columns));
  float* const sum = task.sum != nullptr ? task.sum : task.output;
  const float* const source = task.residual != nullptr ? sum : task.input;

  Floats means[kRowsTogether];
  for (size_t row = 0, at = first * columns; row < rows; ++row, at += columns) {
    Floats total = {};
    if (task.residual != nullptr) {
      total = AddResidual(task, at, sum);
    } else if (task.subtracts_mean) {
      total = SumOfRow(columns,
                       [&](size_t i, size_t count) { return LoadUpTo(source + at + i, count); });
    }
    means[row] = task.subtracts_mean ? total / size : Floats{};
  }

  Floats factors[kRowsTogether];
  for (size_t row = 0, at = first * columns; row < rows; ++row, at += columns) {
    const Floats mean = means[row];
    const Floats squares = SumOfRow(columns, [&](size_t i, size_t count) {
      const Floats deviation = LoadUpTo(source + at + i, count) - mean;
      return deviation * deviation;
    });
    factors[row] = Broadcast(1 / __builtin_sqrtf(squares[0] / size[0] + task.epsilon));
  }

  for (size_t row = 0, at = first * columns; row < rows; ++row, at += columns) {
    const Floats mean = means[row];
    const Floats factor = factors[row];
    MapRow(task.output + at, columns, [&](size_t i, size_t count) {
      const Floats standard = (LoadUpTo(source + at + i, count) - mean) * factor;
      const Floats shift = task.shift != nullptr ? LoadUpTo(task.shift + i, count) : Floats{};
      return MultiplyAdd(standard, LoadUpTo(task.scale + i, count), shift);
    });
    if (task.means != nullptr) task.means[first + row] = mean[0];
    if (task.inverse_deviations != nullptr) task.inverse_deviations[first + row] = factor[0];
  }
}

[[gnu::flatten]] void EachRow(const RowNormalization& shared_task) {
  // A vector store may alias anything, except a local.
  const RowNormalization task = shared_task;

  const size_t together = RowsThatFit(task.columns);
  for (size_t first = 0; first < task.rows; first += together) {
    NormalizeRows(task, first, Smaller(together, task.rows - first));
  }
}

}  // namespace

constinit const NormalizationKernels kNormalizationKernels = {.each_row = EachRow};

}  // namespace ortolan::mlas::MLAS_ISA
