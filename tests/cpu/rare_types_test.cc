// Element types that schemas allow and models seldom use.
#include "support/harness.h"

namespace ortolan::test {
namespace {

Tensor Complex(Extents shape, const std::vector<float>& parts) {
  return Tensor(kComplex64, std::move(shape), parts.data()).Clone();
}

TEST(RareTypes, ComplexNumbersAreInterpolatedAndSummed) {
  const Tensor pair = Complex({1, 1, 2}, {0, 2, 4, 8});
  EXPECT_TRUE(
      Identical(Apply("GridSample", {pair, Floats({1, 1, 1}, {0})}), Complex({1, 1, 1}, {2, 5})));

  const Tensor columns = Complex({1, 2, 2}, {1, 1, 2, 3, 4, 5, 6, 6});
  EXPECT_TRUE(Identical(Apply("Col2Im", {columns, Int64s({1, 3}), Int64s({1, 2})}),
                        Complex({1, 1, 1, 3}, {1, 1, 6, 8, 6, 6})));
}

TEST(RareTypes, CenterCropPadTakesAnInt32Shape) {
  EXPECT_TRUE(
      Same(Apply("CenterCropPad", {Iota({4}), Numbers(kInt32, {1}, {2})}), Floats({2}, {1, 2})));
}

TEST(RareTypes, QLinearMatMulTakesEightBitFloats) {
  const auto bytes = [](Extents shape, const std::vector<double>& elements) {
    return Numbers(kFloat8E4M3FN, std::move(shape), elements);
  };
  Values inputs = {bytes({2, 1}, {1.5, 4}), Floats({2}, {1, 64}), bytes({2}, {0, 0}),
                   bytes({1, 2}, {2, 8}),   Floats({}, {0.5}),    bytes({}, {0}),
                   Floats({}, {2}),         bytes({}, {0})};
  EXPECT_TRUE(Same(Apply("QLinearMatMul", inputs), bytes({2, 2}, {0.75, 3, 128, 448})));

  inputs.back() = Numbers(kInt8, {}, {-3});
  EXPECT_TRUE(Same(Apply("QLinearMatMul", inputs), Numbers(kInt8, {2, 2}, {-2, 0, 125, 127})));
}

TEST(RareTypes, AttentionMixesFloat64WithFloat32) {
  for (const auto& [keys, values] :
       {std::pair(kFloat64, kFloat32), std::pair(kFloat32, kFloat64)}) {
    const Tensor zeros = Numbers(keys, {1, 1, 2, 1}, {0, 0});
    EXPECT_TRUE(Near(Apply("Attention", {zeros, zeros, Numbers(values, {1, 1, 2, 1}, {2, 4})}),
                     Numbers(keys, {1, 1, 2, 1}, {3, 3})));
  }
}

}  // namespace
}  // namespace ortolan::test
