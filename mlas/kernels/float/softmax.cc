#include "mlas/vector/softmax.h"

#include "mlas/kernels/common/fold.h"
#include "mlas/vector/transpose.h"

namespace ortolan::mlas::MLAS_ISA {
namespace {

// The columns that are worked on together. Their maxima and sums lie on the stack.
constexpr size_t kStrip = 128;

// A softmax folds across lanes twice and divides, so turning pays for longer rows than usual.
constexpr size_t kLongestTurnedRow = 3 * kShortRow;

// The last pass: from the exponentials to the softmax, or from the input to its logarithm.
template <bool kLogarithm>
MLAS_INLINE Floats Finish(const float* input, const float* powers, size_t count, Floats largest,
                          Floats normalizer) {
  return kLogarithm ? LoadUpTo(input, count) - largest - normalizer
                    : LoadUpTo(powers, count) * normalizer;
}

template <bool kLogarithm>
MLAS_INLINE Floats Exponentiate(const float* input, float* output, size_t count, Floats largest) {
  const Floats power = ExpOfBounded(LoadUpTo(input, count) - largest);
  if (!kLogarithm) StoreUpTo(output, power, count);
  return power;
}

template <bool kLogarithm>
MLAS_INLINE Floats Normalizer(Floats sum) {
  return kLogarithm ? Log(sum) : 1.0F / sum;
}

template <bool kLogarithm>
[[gnu::flatten]] void SoftmaxOfRows(const float* input, float* output, size_t stride, size_t rows,
                                    size_t columns) {
  Floats largest[kRowsTogether];
  Floats normalizers[kRowsTogether];

  for (size_t row = 0, at = 0; row < rows; ++row, at += stride) {
    const auto load = [&](size_t i, size_t count) { return LoadUpTo(input + at + i, count); };
    largest[row] = FoldRow(columns, -kInfinity, load, [](Floats a, Floats b) { return Max(a, b); });
  }
  for (size_t row = 0, at = 0; row < rows; ++row, at += stride) {
    const Floats top = largest[row];
    normalizers[row] = Normalizer<kLogarithm>(SumOfRow(columns, [&](size_t i, size_t count) {
      return Exponentiate<kLogarithm>(input + at + i, output + at + i, count, top);
    }));
  }
  for (size_t row = 0, at = 0; row < rows; ++row, at += stride) {
    const Floats top = largest[row];
    const Floats normalizer = normalizers[row];
    MapRow(output + at, columns, [&](size_t i, size_t count) {
      return Finish<kLogarithm>(input + at + i, output + at + i, count, top, normalizer);
    });
  }
}

template <bool kLogarithm>
[[gnu::flatten]] void SoftmaxOfStrip(const float* input, float* output, size_t stride, size_t rows,
                                     size_t columns) {
  Floats largest[kStrip / kLanes];
  Floats sums[kStrip / kLanes];
  const size_t vectors = (columns + kLanes - 1) / kLanes;
  for (size_t v = 0; v < vectors; ++v) {
    largest[v] = Broadcast(-kInfinity);
    sums[v] = Floats{};
  }

  const auto pass = [&](auto step) {
    for (size_t row = 0; row < rows; ++row) {
      ForEachVector(columns,
                    [&](size_t i, size_t count) { step(row * stride + i, i / kLanes, count); });
    }
  };
  pass([&](size_t at, size_t v, size_t count) {
    largest[v] = Max(largest[v], LoadUpTo(input + at, count));
  });
  pass([&](size_t at, size_t v, size_t count) {
    sums[v] += Exponentiate<kLogarithm>(input + at, output + at, count, largest[v]);
  });
  for (size_t v = 0; v < vectors; ++v) sums[v] = Normalizer<kLogarithm>(sums[v]);
  pass([&](size_t at, size_t v, size_t count) {
    const Floats result = Finish<kLogarithm>(input + at, output + at, count, largest[v], sums[v]);
    StoreUpTo(output + at, result, count);
  });
}

void EachColumn(const float* input, float* output, size_t stride, size_t rows, size_t columns,
                bool logarithm) {
  const auto softmax = logarithm ? SoftmaxOfStrip<true> : SoftmaxOfStrip<false>;
  for (size_t first = 0; first < columns; first += kStrip) {
    softmax(input + first, output + first, stride, rows, Smaller(kStrip, columns - first));
  }
}

void EachShortRow(const float* input, float* output, size_t stride, size_t rows, size_t columns,
                  bool logarithm) {
  WithRowsTurned<kLongestTurnedRow>(
      input, stride, rows, columns, [=](float* turned, size_t first, size_t count) {
        EachColumn(turned, turned, kTurnedRows, columns, count, logarithm);
        kTransposeKernels.of_32_bits(turned, kTurnedRows, output + first * stride, stride, columns,
                                     count);
      });
}

void EachRow(const float* input, float* output, size_t stride, size_t rows, size_t columns,
             bool logarithm) {
  if (columns <= kLongestTurnedRow) {
    return EachShortRow(input, output, stride, rows, columns, logarithm);
  }

  const size_t together = RowsThatFit(columns);
  const auto softmax = logarithm ? SoftmaxOfRows<true> : SoftmaxOfRows<false>;
  for (size_t first = 0; first < rows; first += together) {
    softmax(input + first * stride, output + first * stride, stride,
            Smaller(together, rows - first), columns);
  }
}

}  // namespace

constinit const SoftmaxKernels kSoftmaxKernels = {.each_row = EachRow, .each_column = EachColumn};

}  // namespace ortolan::mlas::MLAS_ISA
