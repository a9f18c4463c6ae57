#include <cmath>
#include <complex>
#include <numbers>

#include "support/harness.h"

namespace ortolan::test {
namespace {

// The definition, for [signals, points, 2].
Tensor PlainTransform(const Tensor& x) {
  const int64_t length = x.shape()[1];
  const auto* points = x.data<std::complex<double>>();
  std::vector<double> parts;
  for (int64_t i = 0; i < x.size() / 2; ++i) {
    std::complex<double> sum;
    for (int64_t j = 0; j < length; ++j) {
      const double angle = -2 * std::numbers::pi * (i * j % length) / length;
      sum += points[i / length * length + j] * std::polar(1.0, angle);
    }
    parts.insert(parts.end(), {sum.real(), sum.imag()});
  }
  return Numbers(kFloat64, x.shape(), parts);
}

TEST(Dft, AgreesWithTheDefinitionAtAnyLength) {
  for (const int64_t length : {1, 2, 3, 8, 30, 49, 61, 67, 134, 200}) {
    const Tensor x = Random({3, length, 2}, 1, -1, 1, kFloat64);
    const Tensor spectrum = Apply("DFT", {x});
    EXPECT_TRUE(Near(spectrum, PlainTransform(x), 1e-12)) << length;
    EXPECT_TRUE(Near(Apply("DFT<inverse=1>", {spectrum}), x, 1e-12)) << length;
  }
}

TEST(Dft, RestoresARealSignalFromHalfItsSpectrum) {
  for (const int64_t length : {6, 7}) {
    const Tensor x = Random({2, length, 3, 1}, 2);
    const Tensor half = Apply("DFT<onesided=1>", {x, {}, Count(1)});
    EXPECT_EQ(half.shape(), (Extents{2, 4, 3, 2}));
    EXPECT_TRUE(Near(Apply("DFT<onesided=1, inverse=1>", {half, Count(length), Count(-3)}), x));
  }
}

TEST(Dft, PadsOrCutsToTheLength) {
  const Tensor x = Floats({1, 3, 1}, {1, 2, 3});
  EXPECT_TRUE(Near(Apply("DFT", {x, Count(2)}), Floats({1, 2, 2}, {3, 0, -1, 0})));
  EXPECT_TRUE(Near(Apply("DFT", {x, Count(4)}, {.opset = 17}),
                   Floats({1, 4, 2}, {6, 0, -2, -2, 2, 0, -2, 2})));
  EXPECT_TRUE(FailsWith("at least 1", [&] { Apply("DFT", {x, Count(0)}); }));
}

TEST(Stft, TransformsEachWindowedFrame) {
  EXPECT_TRUE(Near(Apply("STFT", {Iota({1, 6, 1}), Count(3), Floats({2}, {2, 1})}),
                   Floats({1, 2, 2, 2}, {1, 0, -1, 0, 10, 0, 2, 0})));
  EXPECT_TRUE(
      FailsWith("does not fit", [] { Apply("STFT", {Iota({1, 6, 1}), Count(1), {}, Count(7)}); }));
}

TEST(MelWeightMatrix, MakesTrianglesBelowHalfTheSampleRate) {
  const auto matrix = [](double upper) {
    return Apply("MelWeightMatrix",
                 {Count(1), Count(16), Count(160), Floats({}, {0}), Floats({}, {upper})});
  };
  EXPECT_TRUE(Near(matrix(80), Floats({9, 1}, {0, 0.5, 1, 2.0 / 3, 1.0 / 3, 0, 0, 0, 0})));
  EXPECT_TRUE(FailsWith("do not fit", [&] { matrix(800); }));
}

TEST(HannWindow, IsPeriodicOrSymmetric) {
  EXPECT_TRUE(Near(Apply("HannWindow", {Count(4)}), Floats({4}, {0, 0.5, 1, 0.5})));
  EXPECT_TRUE(Near(Apply("HannWindow<periodic=0>", {Count(3)}), Floats({3}, {0, 1, 0})));
}

}  // namespace
}  // namespace ortolan::test
