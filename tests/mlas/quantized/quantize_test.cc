#include "mlas/quantized/quantize.h"

#include <algorithm>
#include <limits>

#include "mlas/quantized/random_bytes.h"

namespace ortolan::mlas {
namespace {

constexpr size_t kCount = 301;

int Rounded(float x, int zero_point, int low, int high) {
  const float rounded = std::nearbyint(x) + static_cast<float>(zero_point);
  return std::isnan(x) ? low : static_cast<int>(std::clamp<float>(rounded, low, high));
}

MLAS_INTEGER_TEST_SUITE(QuantizeTest);

TEST_P(QuantizeTest, RoundsTiesToEvenAndSaturates) {
  const Guarded<float> input(kCount);
  const Guarded<float> scales(kCount);
  const Guarded<float> zero_points(kCount);
  for (size_t i = 0; i < kCount; ++i) {
    input[i] = static_cast<float>(i) - 150;
    scales[i] = i % 3 == 0 ? 2.0F : 0.7F;
    zero_points[i] = static_cast<float>(i % 4 + 1);
  }
  input[0] = std::numeric_limits<float>::quiet_NaN();
  input[1] = std::numeric_limits<float>::infinity();
  input[2] = -1e30F;

  const Guarded<uint8_t> bytes(kCount);
  const Guarded<float> restored(kCount);
  for (const auto& [low, high] : {std::pair{0, 255}, {-128, 127}, {-8, 7}}) {
    for (const size_t step : {0, 1}) {
      const ByteScale scale = {scales.data(), zero_points.data(), step, low, high};
      ActiveKernels().quantize->quantize(input.data(), bytes.data(), kCount, scale);
      ActiveKernels().quantize->dequantize(bytes.data(), restored.data(), kCount, scale);

      for (size_t i = 0; i < kCount; ++i) {
        const auto zero_point = static_cast<int>(zero_points[i * step]);
        const int expected = Rounded(input[i] / scales[i * step], zero_point, low, high);
        ASSERT_EQ(ValueOf(bytes[i], low < 0), expected) << i;
        ASSERT_EQ(restored[i], static_cast<float>(expected - zero_point) * scales[i * step]) << i;
      }
    }
  }
}

TEST_P(QuantizeTest, ARangeHoldsZeroAndSkipsNans) {
  const Guarded<float> input(RandomFloats(kCount, 1, 1, 2));
  input[kCount - 1] = 3;
  input[kCount - 2] = input[70] = std::numeric_limits<float>::quiet_NaN();
  EXPECT_EQ(ActiveKernels().quantize->find_range(input.data(), kCount).least, 0);
  EXPECT_EQ(ActiveKernels().quantize->find_range(input.data(), kCount).most, 3);

  input[6] = -5;
  EXPECT_EQ(ActiveKernels().quantize->find_range(input.data(), kCount).least, -5);
}

// The scales are powers of two, so no order of operations rounds before the end.
TEST_P(QuantizeTest, AddsAndMultipliesBytes) {
  const Guarded<uint8_t> first(RandomBytes(kCount, 1));
  const Guarded<uint8_t> second(RandomBytes(kCount, 2));
  const Guarded<uint8_t> sums(kCount);
  const Guarded<uint8_t> products(kCount);

  for (const int low : {0, -128}) {
    for (const size_t step : {0, 1}) {
      const bool is_signed = low < 0;
      const ByteArithmetic operands = {{first.data(), 1, 0.25F, low + 99},
                                       {second.data(), step, -0.125F, low + 130},
                                       is_signed,
                                       0.5F,
                                       low + 100,
                                       low,
                                       low + 255};
      ActiveKernels().quantize->add(operands, sums.data(), kCount);
      ActiveKernels().quantize->multiply(operands, products.data(), kCount);

      for (size_t i = 0; i < kCount; ++i) {
        const float a = static_cast<float>(ValueOf(first[i], is_signed) - low - 99) / 4;
        const float b = static_cast<float>(ValueOf(second[i * step], is_signed) - low - 130) / -8;
        ASSERT_EQ(ValueOf(sums[i], is_signed), Rounded((a + b) * 2, low + 100, low, low + 255));
        ASSERT_EQ(ValueOf(products[i], is_signed), Rounded(a * b * 2, low + 100, low, low + 255));
      }
    }
  }
}

TEST_P(QuantizeTest, LooksUpEveryByteInPlace) {
  const Guarded<uint8_t> table(RandomBytes(256, 1));
  const Guarded<uint8_t> bytes(kCount);
  for (size_t i = 0; i < kCount; ++i) bytes[i] = i * 7;

  ActiveKernels().quantize->look_up(table.data(), bytes.data(), bytes.data(), kCount);
  for (size_t i = 0; i < kCount; ++i) ASSERT_EQ(bytes[i], table[i * 7 % 256]) << i;
}

}  // namespace
}  // namespace ortolan::mlas
