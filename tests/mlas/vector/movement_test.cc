// The kernels that move elements: transposes, and conversions.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "mlas/harness.h"
#include "mlas/vector/conversions.h"
#include "mlas/vector/transpose.h"

namespace ortolan::mlas {
namespace {

template <typename T>
void CheckTranspose(TransposeKernel transpose, size_t rows, size_t columns, size_t gap) {
  const size_t input_stride = columns + gap;
  const size_t output_stride = rows + gap;
  const Guarded<T> input((rows - 1) * input_stride + columns);
  const Guarded<T> output((columns - 1) * output_stride + rows);
  for (size_t i = 0; i < input.size(); ++i) input[i] = static_cast<T>(i * 2654435761U >> 3);

  transpose(input.data(), input_stride, output.data(), output_stride, rows, columns);

  for (size_t i = 0; i < output.size(); ++i) {
    const size_t row = i % output_stride;
    const T expected = row < rows ? input[row * input_stride + i / output_stride] : T(-1);
    ASSERT_EQ(output[i], expected) << rows << " x " << columns << " of " << sizeof(T) << " bytes";
  }
}

// A 16-bit float that is finite, from the definition.
float Decode(uint16_t code, int mantissa_bits) {
  const int bias = (1 << (14 - mantissa_bits)) - 1;
  const int exponent = (code & 0x7FFF) >> mantissa_bits;
  const int mantissa = code % (1 << mantissa_bits) + (exponent > 0 ? 1 << mantissa_bits : 0);
  const double magnitude = std::ldexp(mantissa, std::max(exponent, 1) - bias - mantissa_bits);
  return static_cast<float>(code > 0x7FFF ? -magnitude : magnitude);
}

// Tries each finite code, the tie above it, and the floats on both sides of that tie.
void CheckHalves(void (*widen)(const uint16_t*, float*, size_t),
                 void (*narrow)(const float*, uint16_t*, size_t), int mantissa_bits) {
  const uint16_t infinity = 0x8000 - (1 << mantissa_bits);
  for (int code = 0; code <= 0xFFFF; ++code) {
    if ((code & 0x7FFF) >= infinity) continue;
    const float number = Decode(code, mantissa_bits);
    const float tie =
        number + (Decode(code | 1, mantissa_bits) - Decode(code & ~1, mantissa_bits)) / 2;
    const auto step = [&](int by) {
      return std::bit_cast<float>(std::bit_cast<int32_t>(tie) + by);
    };

    const float inputs[] = {number, step(-1), tie, step(1)};
    uint16_t codes[4];
    narrow(inputs, codes, 4);
    ASSERT_TRUE(codes[0] == code && codes[1] == code && codes[2] == code + code % 2 &&
                codes[3] == code + 1)
        << code;

    float widened = 0;
    widen(codes, &widened, 1);
    ASSERT_EQ(std::bit_cast<uint32_t>(widened), std::bit_cast<uint32_t>(number));
  }

  // Whole vectors and a rest, with the values that are not finite.
  std::vector<float> values(77, -1.5F);
  values[3] = values[76] = std::bit_cast<float>(0x7F800001);
  values[4] = values[75] = -INFINITY;
  const Guarded<float> floats(values);
  const Guarded<uint16_t> codes(values.size());
  narrow(floats.data(), codes.data(), values.size());
  std::memset(floats.data(), 0, floats.size() * sizeof(float));
  widen(codes.data(), floats.data(), values.size());
  EXPECT_TRUE(AllClose(floats.span(), values, 0));
}

MLAS_TEST_SUITE(MovementTest);

TEST_P(MovementTest, TransposesAnySizeAndLeavesGapsAlone) {
  const TransposeKernels& kernels = *ActiveKernels().transpose;
  for (const size_t rows : {1, 2, 3, 4, 7, 16, 35}) {
    for (const size_t columns : {1, 2, 3, 4, 9, 32, 50}) {
      for (const size_t gap : {0, 1}) {
        CheckTranspose<uint8_t>(kernels.of_8_bits, rows, columns, gap);
        CheckTranspose<uint16_t>(kernels.of_16_bits, rows, columns, gap);
        CheckTranspose<uint32_t>(kernels.of_32_bits, rows, columns, gap);
      }
    }
  }
}

TEST_P(MovementTest, Float16RoundsToNearestEven) {
  CheckHalves(ActiveKernels().conversions->from_float16, ActiveKernels().conversions->to_float16,
              10);
}

TEST_P(MovementTest, Bfloat16RoundsToNearestEven) {
  CheckHalves(ActiveKernels().conversions->from_bfloat16, ActiveKernels().conversions->to_bfloat16,
              7);
}

TEST_P(MovementTest, FloatsAreCutToIntegersAndSaturate) {
  const float inputs[] = {-1.9F, 254.9F, 256, 0x1p31F, -INFINITY, NAN, 0x1.fffffep30F};
  const int32_t expected[] = {-1, 254, 256, INT32_MAX, INT32_MIN, 0, INT32_MAX - 127};

  const Guarded<float> floats(333);
  for (size_t i = 0; i < floats.size(); ++i) floats[i] = inputs[i % std::size(inputs)];
  const Guarded<int32_t> integers(floats.size());
  const Guarded<uint8_t> bytes(floats.size());
  ActiveKernels().conversions->to_int32(floats.data(), integers.data(), floats.size());
  ActiveKernels().conversions->to_uint8(floats.data(), bytes.data(), floats.size());

  for (size_t i = 0; i < floats.size(); ++i) {
    ASSERT_EQ(integers[i], expected[i % std::size(inputs)]);
    ASSERT_EQ(bytes[i], std::clamp(integers[i], 0, 255));
  }
}

}  // namespace
}  // namespace ortolan::mlas
