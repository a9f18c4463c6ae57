// Elementwise functions, kernels along rows, and transposes, on matrices that fit L2.

#include <benchmark/benchmark.h>

#include <vector>

#include "mlas/runtime/workers.h"
#include "mlas/vector/elementwise.h"
#include "mlas/vector/normalize.h"
#include "mlas/vector/reduce.h"
#include "mlas/vector/softmax.h"
#include "mlas/vector/transpose.h"

namespace ortolan::mlas {
namespace {

constexpr size_t kElements = 49152;

struct Matrices {
  const float* input;
  float* output;
  size_t rows;
  size_t columns;
};

// The benchmark's argument is the number of columns.
void Measure(benchmark::State& state, FunctionRef<void(const Matrices&)> kernel) {
  std::vector<float> input(kElements);
  std::vector<float> output(kElements);
  for (size_t i = 0; i < kElements; ++i) input[i] = static_cast<float>(i * 7919 % 255 + 1) / 64;

  const auto columns = static_cast<size_t>(state.range(0));
  const Matrices matrices = {input.data(), output.data(), kElements / columns, columns};
  while (state.KeepRunning()) {
    kernel(matrices);
    benchmark::ClobberMemory();
  }
  state.SetItemsProcessed(state.iterations() * matrices.rows * columns);
}

void Function(benchmark::State& state, ActivationKind kind) {
  Measure(state, [&](const Matrices& m) { Activate({kind, 1}, m.input, m.output, m.columns); });
}

void Softmax(benchmark::State& state) {
  Measure(state, [](const Matrices& m) {
    ActiveKernels().softmax->each_row(m.input, m.output, m.columns, m.rows, m.columns, false);
  });
}

void LayerNormalization(benchmark::State& state) {
  Measure(state, [](const Matrices& m) {
    ActiveKernels().normalization->each_row({.rows = m.rows,
                                             .columns = m.columns,
                                             .input = m.input,
                                             .scale = m.input,
                                             .shift = m.input,
                                             .output = m.output});
  });
}

void SumOfRows(benchmark::State& state) {
  Measure(state, [](const Matrices& m) {
    ActiveKernels().reduction->each_row(ReductionKind::kSum, m.input, m.columns, m.rows, m.columns,
                                        nullptr, m.output);
  });
}

void Transpose(benchmark::State& state) {
  Measure(state, [](const Matrices& m) {
    ActiveKernels().transpose->of_32_bits(m.input, m.columns, m.output, m.rows, m.rows, m.columns);
  });
}

BENCHMARK_CAPTURE(Function, Exp, ActivationKind::kExp)->Arg(kElements);
BENCHMARK_CAPTURE(Function, Log, ActivationKind::kLog)->Arg(kElements);
BENCHMARK_CAPTURE(Function, Tanh, ActivationKind::kTanh)->Arg(kElements);
BENCHMARK_CAPTURE(Function, Swish, ActivationKind::kSwish)->Arg(kElements);
BENCHMARK_CAPTURE(Function, Gelu, ActivationKind::kGelu)->Arg(kElements);
BENCHMARK(Softmax)->Arg(2)->Arg(21)->Arg(128)->Arg(kElements);
BENCHMARK(LayerNormalization)->Arg(24)->Arg(384);
BENCHMARK(SumOfRows)->Arg(4)->Arg(49)->Arg(384);
BENCHMARK(Transpose)->Arg(3)->Arg(80);

}  // namespace
}  // namespace ortolan::mlas
