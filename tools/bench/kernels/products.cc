// Matrix products, convolutions and attention. `peak` is the rate of the direct method's arithmetic
// as a share of the core's multiply-add peak in float32, measured between iterations. `precision`
// counts from 0 for "strict" to 3 for "fastest".

#include <benchmark/benchmark.h>
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <memory>

#include "mlas/attention/attention.h"
#include "mlas/conv/conv.h"
#include "mlas/gemm/blocking.h"
#include "mlas/gemm/cost.h"
#include "mlas/gemm/gemm.h"
#include "mlas/runtime/peak.h"

namespace ortolan::mlas {
namespace {

using Buffer = std::unique_ptr<float[], decltype(&std::free)>;

// On huge pages, like the engine's weights and arena.
Buffer Allocate(size_t floats) {
  constexpr size_t kHugePage = size_t{2} << 20;
  const size_t bytes = RoundUp(floats * sizeof(float) + 1, kHugePage);
  Buffer buffer(static_cast<float*>(std::aligned_alloc(kHugePage, bytes)), std::free);
  madvise(buffer.get(), bytes, MADV_HUGEPAGE);

  for (size_t i = 0; i < floats; ++i) buffer[i] = static_cast<float>(i * 7919 % 255) / 128 - 1;
  return buffer;
}

// Copies of packed weights that together overflow the last cache, as a whole model's do.
class ColdWeights {
 public:
  ColdWeights(size_t floats, FunctionRef<void(float* packed)> pack)
      : floats_(floats),
        copies_(DivideUp(kTotalFloats, floats)),
        data_(Allocate(floats * copies_)) {
    pack(data_.get());
    for (size_t copy = 1; copy < copies_; ++copy)
      std::copy_n(data_.get(), floats, &data_[copy * floats]);
  }

  const float* Next() { return data_.get() + next_++ % copies_ * floats_; }

 private:
  static constexpr size_t kTotalFloats = size_t{24} << 20;

  size_t floats_;
  size_t copies_;
  Buffer data_;
  size_t next_ = 0;
};

// What a session may choose from: for "strict", "default", "fast" and "fastest".
std::span<const Arithmetic> AllowedAt(size_t precision) {
  static constexpr Arithmetic kAll[] = {Arithmetic::kPairs, Arithmetic::kWords, Arithmetic::kBytes};
  return {kAll, precision};
}

double SecondsOf(FunctionRef<void()> work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double Median(std::vector<double>& values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// Reports the median rate, which a busy machine disturbs less than the mean, against the best peak.
void Measure(benchmark::State& state, size_t multiply_adds, FunctionRef<void()> work) {
  std::vector<double> rates;
  std::vector<double> peaks;
  for ([[maybe_unused]] auto iteration : state) {
    const double seconds = SecondsOf(work);
    state.SetIterationTime(seconds);
    rates.push_back(2.0 * static_cast<double>(multiply_adds) / seconds);

    size_t operations = 0;
    const double peak_seconds =
        SecondsOf([&] { operations = ActiveKernels().peak->multiply_add(40000); });
    peaks.push_back(static_cast<double>(operations) / peak_seconds);
  }

  state.counters["GFLOP/s"] = Median(rates) * 1e-9;
  state.counters["peak"] = Median(rates) / std::ranges::max(peaks);
}

void MatrixProduct(benchmark::State& state) {
  const size_t rows = state.range(0);
  const size_t depth = state.range(1);
  const size_t columns = state.range(2);
  const Buffer left = Allocate(rows * depth);
  const Buffer output = Allocate(rows * columns);
  const Arithmetic arithmetic = ChooseArithmetic(AllowedAt(state.range(3)), 128, depth, columns);
  ColdWeights weights(PackedBytes(arithmetic, depth, columns) / sizeof(float), [&](float* packed) {
    PackMatrix(arithmetic, {Allocate(depth * columns).get(), state.range(2), 1, depth, columns},
               packed, Allocate(PackingFloats(arithmetic, depth)).get());
  });
  PackedMatrix right = {nullptr, depth, columns, arithmetic};
  const Buffer scratch = Allocate(GemmScratchFloats(rows, right));
  Workers workers;

  Measure(state, rows * depth * columns, [&] {
    right.data = weights.Next();
    Multiply({rows, left.get(), depth, right, output.get(), columns, {}, scratch.get()}, workers);
  });
}

void Packing(benchmark::State& state) {
  const ptrdiff_t size = state.range(0);
  const bool transposed = state.range(1) != 0;
  const Buffer source = Allocate(size * size);
  const Buffer packed = Allocate(PackedFloats(size, size));
  const RightMatrix matrix = {source.get(), transposed ? 1 : size, transposed ? size : 1,
                              static_cast<size_t>(size), static_cast<size_t>(size)};
  Workers workers;

  for ([[maybe_unused]] auto iteration : state) PackMatrix(matrix, packed.get(), workers);
  state.SetBytesProcessed(state.iterations() * size * size * static_cast<int64_t>(sizeof(float)));
}

void Convolution(benchmark::State& state) {
  const size_t side = state.range(0);
  const size_t groups = state.range(5);
  const size_t kernel = state.range(3);
  const size_t stride = state.range(4);
  const ConvAxis axis = {side, DivideUp(side, stride), kernel, stride, 1, state.range(3) / 2};
  const ConvShape shape = {1,    groups, state.range(1) / groups, state.range(2) / groups, {},
                           axis, axis};

  const Buffer input = Allocate(side * side * shape.input_channels());
  const Buffer output = Allocate(shape.output_pixels() * shape.output_channels());
  const Buffer bias = Allocate(shape.output_channels());
  Conv conv = {.shape = shape,
               .recipe = ChooseConvRecipe(shape, {state.range(6) > 0, AllowedAt(state.range(6))}),
               .strides = ChannelsLast(shape),
               .input = input.get(),
               .output = output.get(),
               .output_stride = shape.output_channels(),
               .epilogue = {.bias = bias.get(), .activation = {ActivationKind::kClamp, 0, 6}}};
  const Buffer scratch = Allocate(ConvScratchBytes(conv, 1) / sizeof(float));
  Workers workers;
  ColdWeights filters(PackedFilterFloats(shape, conv.recipe), [&](float* packed) {
    PackFilter(shape, conv.recipe, Allocate(shape.weight_count()).get(), packed, workers,
               Allocate(FilterPackingFloats(shape, conv.recipe)).get());
  });

  const size_t outputs = shape.output_pixels() * shape.output_channels();
  Measure(state, outputs * shape.group_inputs * shape.taps(), [&] {
    conv.filter = filters.Next();
    Convolve(conv, scratch.get(), workers);
  });
}

// Operands lie [position][head][size], as a linear layer leaves them.
void MultiHeadAttention(benchmark::State& state) {
  const size_t heads = state.range(0);
  const size_t queries = state.range(1);
  const size_t keys = state.range(2);
  const size_t size = state.range(3);
  const auto view = [&]<typename T>(T* data) {
    return Heads<T>{data, 0, state.range(3), state.range(0) * state.range(3)};
  };
  const Buffer inputs = Allocate((queries + 2 * keys) * heads * size);
  const Buffer output = Allocate(queries * heads * size);
  const float* first = inputs.get();

  Attention attention = {1, heads, heads, queries, keys, size, size};
  attention.key = view(first);
  attention.value = view(first + keys * heads * size);
  attention.query = view(first + 2 * keys * heads * size);
  attention.output = view(output.get());
  attention.span.key_count = state.range(2);
  attention.scale = 0.125F;
  const Buffer scratch = Allocate(AttentionScratchFloats(attention));
  Workers workers;

  Measure(state, 2 * heads * queries * keys * size,
          [&] { Attend(attention, scratch.get(), workers); });
}

void AtEachPrecision(auto* benchmark, const std::vector<std::vector<int64_t>>& shapes) {
  for (std::vector<int64_t> arguments : shapes) {
    for (arguments.push_back(0); arguments.back() < 4; ++arguments.back())
      benchmark->Args(arguments);
  }
}

BENCHMARK(MultiHeadAttention)
    ->ArgNames({"heads", "queries", "keys", "size"})
    ->Args({12, 128, 128, 32})
    ->Args({12, 197, 197, 64})
    ->Args({6, 1500, 1500, 64})
    ->Args({12, 1, 512, 64})
    ->UseManualTime();

BENCHMARK(MatrixProduct)->ArgNames({"m", "k", "n", "precision"})->Apply([](auto* benchmark) {
  AtEachPrecision(benchmark, {{1024, 1024, 1024},
                              {128, 768, 3072},
                              {128, 3072, 768},
                              {128, 384, 384},
                              {16, 768, 768},
                              {1, 1024, 1024},
                              {49, 2048, 512},
                              {3136, 64, 256},
                              {12544, 16, 96},
                              {3136, 144, 24}});
}) -> UseManualTime() -> Unit(benchmark::kMicrosecond);

BENCHMARK(Packing)->ArgNames({"size", "transposed"})->ArgsProduct({{128, 1024}, {0, 1}});

BENCHMARK(Convolution)
    ->ArgNames({"side", "in", "out", "kernel", "stride", "groups", "precision"})
    ->Apply([](auto* benchmark) {
      AtEachPrecision(benchmark, {{224, 3, 64, 7, 2, 1},
                                  {224, 3, 32, 3, 2, 1},
                                  {56, 64, 64, 3, 1, 1},
                                  {28, 128, 128, 3, 1, 1},
                                  {14, 256, 256, 3, 1, 1},
                                  {7, 512, 512, 3, 1, 1},
                                  {80, 256, 256, 3, 1, 1},
                                  {160, 16, 16, 3, 1, 1},
                                  {56, 64, 128, 3, 2, 1},
                                  {14, 512, 512, 3, 2, 1},
                                  {56, 128, 128, 3, 1, 32},
                                  {112, 32, 32, 3, 1, 32},
                                  {112, 96, 96, 3, 2, 96},
                                  {56, 144, 144, 3, 1, 144},
                                  {14, 576, 576, 3, 1, 576},
                                  {7, 960, 960, 3, 1, 960},
                                  {28, 120, 120, 5, 1, 120},
                                  {28, 192, 192, 7, 1, 192}});
    }) -> UseManualTime() -> Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace ortolan::mlas
