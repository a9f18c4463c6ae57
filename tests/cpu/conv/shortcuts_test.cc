// A shortcut may change rounding and nothing else, whether optimizations are on or off.
#include <algorithm>
#include <cmath>

#include "support/harness.h"

namespace ortolan::test {
namespace {

constexpr int64_t kChannels = 32;
constexpr int64_t kSide = 24;
const Extents kImage = {1, kChannels, kSide, kSide};
const Extents kFilter = {kChannels, kChannels, 3, 3};

Tensor Convolve(const Tensor& x, const Tensor& weights, Precision precision,
                const std::string& ending = "y = Identity(c)") {
  const TestModel model(
      "g (float[N,32,24,24] x) => (y) { c = Conv<pads=[1,1,1,1]>(x, w) " + ending + "}",
      {.constants = {{"w", weights}}, .session = {.precision = precision}});
  return model.Run({x})[0].tensor();
}

bool TakesShortcut(const Tensor& x, const Tensor& weights,
                   const std::string& ending = "y = Identity(c)") {
  return !Same(Convolve(x, weights, Precision::kDefault, ending),
               Convolve(x, weights, Precision::kStrict, ending));
}

Tensor WithPixel(Tensor image, int64_t y, int64_t x, float value) {
  for (int64_t channel = 0; channel < kChannels; ++channel) {
    image.mutable_data<float>()[(channel * kSide + y) * kSide + x] = value;
  }
  return image;
}

TEST(Shortcuts, AreTakenByDefaultAndNotWhenStrict) {
  EXPECT_TRUE(TakesShortcut(Random(kImage, 1), Random(kFilter, 2)));
}

TEST(Shortcuts, AreDeclinedForWholeSparseOrUnevenWeights) {
  const Tensor whole = Random(kFilter, 2, -3, 4, kInt32).ConvertedTo(kFloat32);
  EXPECT_FALSE(TakesShortcut(Random(kImage, 1), whole));

  Tensor sparse = Random(kFilter, 2);
  for (int64_t i = 0; i < sparse.size(); ++i) sparse.mutable_data<float>()[i] *= i % 9 == 4;
  EXPECT_FALSE(TakesShortcut(Random(kImage, 1), sparse));

  Tensor uneven = Random(kFilter, 2);
  uneven.mutable_data<float>()[100] = 1e9;
  EXPECT_FALSE(TakesShortcut(Random(kImage, 1), uneven));
}

TEST(Shortcuts, AreDeclinedBeforeAJump) {
  const Tensor large = Random(kImage, 1, -1e5, 1e5);
  EXPECT_TRUE(TakesShortcut(large, Random(kFilter, 2)));
  for (const std::string jump : {"y = Floor(c)", "y = Round(c)", "y = Cast<to=6>(c)"}) {
    EXPECT_FALSE(TakesShortcut(large, Random(kFilter, 2), jump)) << jump;
  }
}

TEST(Shortcuts, KeepANoDataValueFromItsNeighbours) {
  const Tensor weights = Random(kFilter, 2, 0.1, 1);
  for (const float no_data : {-1e9F, -9999.0F, -3e30F, INFINITY, NAN}) {
    const Tensor x = WithPixel(Random(kImage, 1), 9, 10, no_data);
    EXPECT_TRUE(Near(Convolve(x, weights, Precision::kDefault),
                     Convolve(x, weights, Precision::kStrict), 2e-4))
        << no_data;
  }
}

TEST(Shortcuts, KeepExactZeros) {
  Tensor x = Random(kImage, 1);
  for (int64_t i = 0; i < 9; ++i) x = WithPixel(x, 5 + i / 3, 5 + i % 3, 0);

  const Tensor y = Convolve(x, Random(kFilter, 2), Precision::kDefault);
  for (int64_t channel = 0; channel < kChannels; ++channel) {
    EXPECT_EQ(y.data<float>()[(channel * kSide + 6) * kSide + 6], 0);
  }
}

TEST(Shortcuts, GiveAnImageTheSameResultWhateverElseIsInItsBatch) {
  Tensor batch = Random({2, kChannels, kSide, kSide}, 1);
  const Tensor clean = Convolve(batch, Random(kFilter, 2), Precision::kDefault);

  const int64_t half = batch.size() / 2;
  std::fill_n(batch.mutable_data<float>() + half, half, NAN);
  const Tensor mixed = Convolve(batch, Random(kFilter, 2), Precision::kDefault);
  EXPECT_TRUE(std::equal(clean.data<float>(), clean.data<float>() + half, mixed.data<float>()));
}

TEST(ConvTranspose, KeepsANanToItsTaps) {
  const Tensor y = Apply("ConvTranspose<strides=[2]>",
                         {Floats({1, 1, 3}, {1, kNan, 2}), Floats({1, 1, 3}, {1, 2, 3})});
  EXPECT_TRUE(Same(y, Floats({1, 1, 7}, {1, 2, kNan, kNan, kNan, 4, 6})));

  const Tensor gaps = Apply("ConvTranspose<strides=[3]>",
                            {Floats({1, 1, 2}, {kInfinity, 2}), Floats({1, 1, 2}, {1, -2})});
  EXPECT_TRUE(Same(gaps, Floats({1, 1, 5}, {kInfinity, -kInfinity, 0, 2, -4})));
}

}  // namespace
}  // namespace ortolan::test
