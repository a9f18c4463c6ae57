#include "mlas/vector/taps.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "mlas/harness.h"

namespace ortolan::mlas {
namespace {

MLAS_TEST_SUITE(TapsTest);

constexpr size_t kPixels = 5;
constexpr size_t kCount = 3;

// Small whole numbers, so that every sum is exact.
template <typename T>
std::vector<T> WholeNumbers(size_t count, uint32_t seed) {
  std::vector<T> result;
  for (const float x : RandomFloats(count, seed, -128, 128)) {
    result.push_back(static_cast<T>(static_cast<int>(x)));
  }
  return result;
}

// A window slides by `step` pixels or, if that is zero, each pixel has taps of its own. The last
// tap ends at the guard page.
template <typename T>
void CheckEveryRule(size_t channels, size_t step) {
  const Guarded<T> input(WholeNumbers<T>(((kPixels - 1) * step + kCount) * channels, 1));
  const Guarded<T> output(kPixels * channels);
  const std::vector<T> weights = WholeNumbers<T>(kPixels * kCount, 2);
  std::vector<ptrdiff_t> offsets;
  for (size_t i = 0; i < kPixels * kCount; ++i) offsets.push_back((i + i / 4) % kCount * channels);

  const Taps<T> taps = {.input = input.data(),
                        .output = output.data(),
                        .pixels = kPixels,
                        .channels = channels,
                        .input_stride = static_cast<ptrdiff_t>(step * channels),
                        .count = kCount,
                        .offsets = offsets.data(),
                        .weights = weights.data(),
                        .table_stride = step == 0 ? kCount : 0};

  const auto expect = [&](double start, double (*add)(double result, double x, double weight)) {
    for (size_t i = 0; i < output.size(); ++i) {
      const size_t pixel = i / channels;
      double result = start;
      for (size_t tap = 0; tap < kCount; ++tap) {
        const size_t entry = pixel * taps.table_stride + tap;
        const T x = input[pixel * taps.input_stride + offsets[entry] + i % channels];
        result = add(result, x, weights[entry]);
      }
      ASSERT_EQ(output[i], result) << channels << " channels, step " << step << ", element " << i;
    }
  };

  TapsOf<T>().maximum(taps);
  expect(-1000, [](double best, double x, double) { return std::max(best, x); });
  if constexpr (std::is_floating_point_v<T>) {
    TapsOf<T>().divided_sum(taps, 4);
    expect(0, [](double sum, double x, double) { return sum + x / 4; });
    TapsOf<T>().weighted_sum(taps);
    expect(0, [](double sum, double x, double weight) { return sum + x * weight; });
  }
}

TEST_P(TapsTest, AgreesWithPlainLoopsAtEveryWidth) {
  for (const size_t channels : {1, 3, 4, 7, 8, 15, 16, 21, 33, 64, 83, 300}) {
    for (const size_t step : {0, 1, 2}) {
      CheckEveryRule<float>(channels, step);
      CheckEveryRule<double>(channels, step);
      CheckEveryRule<int8_t>(channels, step);
      CheckEveryRule<uint8_t>(channels, step);
    }
  }
}

TEST_P(TapsTest, NanNeverWinsTheMaximum) {
  constexpr ptrdiff_t kOffsets[] = {0, 16, 32};
  std::vector<float> input(48, NAN);
  std::fill_n(input.begin() + 16, 16, -2.0F);
  std::vector<float> output(16);

  TapsOf<float>().maximum({.input = input.data(),
                           .output = output.data(),
                           .channels = 16,
                           .count = 3,
                           .offsets = kOffsets});
  EXPECT_EQ(output, std::vector<float>(16, -2.0F));
}

}  // namespace
}  // namespace ortolan::mlas
