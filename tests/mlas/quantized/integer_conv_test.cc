#include "mlas/quantized/integer_conv.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "mlas/quantized/random_bytes.h"

namespace ortolan::mlas {
namespace {

ConvAxis Axis(size_t input, size_t kernel, size_t stride = 1, ptrdiff_t pad = 0,
              size_t dilation = 1) {
  const size_t output = (input + 2 * pad - (kernel - 1) * dilation - 1) / stride + 1;
  return {input, output, kernel, stride, dilation, pad};
}

// Random operands for a shape, which a test may then change.
struct Case {
  explicit Case(const ConvShape& conv_shape, size_t pixel_gap = 0)
      : shape(conv_shape), pixel_stride(shape.input_channels() + pixel_gap) {
    const size_t pixels = shape.batch * shape.z.input * shape.y.input * shape.x.input;
    input = RandomBytes(pixels * pixel_stride - pixel_gap, 1);
    weights = RandomBytes(shape.output_channels() * depth(), 2);
  }

  size_t depth() const { return shape.taps() * shape.group_inputs; }

  int32_t Sum(size_t pixel, size_t channel) const {
    const size_t x = pixel % shape.x.output;
    const size_t y = pixel / shape.x.output % shape.y.output;
    const size_t z = pixel / shape.x.output / shape.y.output % shape.z.output;
    const size_t image = pixel / shape.x.output / shape.y.output / shape.z.output;
    const int weight_zero = zero_points.empty() ? 0 : ValueOf(zero_points[channel], signed_weights);

    int32_t sum = 0;
    for (size_t tap = 0; tap < shape.taps(); ++tap) {
      const ptrdiff_t sx = shape.x.Source(x, tap % shape.x.kernel);
      const ptrdiff_t sy = shape.y.Source(y, tap / shape.x.kernel % shape.y.kernel);
      const ptrdiff_t sz = shape.z.Source(z, tap / shape.x.kernel / shape.y.kernel);
      if (!shape.x.Contains(sx) || !shape.y.Contains(sy) || !shape.z.Contains(sz)) continue;

      const size_t source =
          ((image * shape.z.input + sz) * shape.y.input + sy) * shape.x.input + sx;
      const uint8_t* values =
          input.data() + source * pixel_stride + channel / shape.group_outputs * shape.group_inputs;
      const uint8_t* taps = weights.data() + channel * depth() + tap;
      for (size_t c = 0; c < shape.group_inputs; ++c) {
        sum += (ValueOf(values[c], signed_input) - zero_point) *
               (ValueOf(taps[c * shape.taps()], signed_weights) - weight_zero);
      }
    }
    return sum;
  }

  // The bits of an output element.
  int32_t Expected(const IntegerEpilogue& epilogue, size_t pixel, size_t channel) const {
    const int32_t sum = Sum(pixel, channel) + epilogue.bias[channel];
    if (kind == IntegerOutput::kInt32) return sum;

    const float scale =
        epilogue.input_scale * epilogue.weight_scales[channel] / epilogue.output_scale;
    const volatile float scaled = static_cast<float>(sum) * scale;
    const float real = scaled + epilogue.float_bias[channel] / epilogue.output_scale;
    if (kind == IntegerOutput::kFloat) return std::bit_cast<int32_t>(real);

    const float rounded = std::nearbyint(real) + static_cast<float>(epilogue.zero_point);
    return static_cast<int>(std::clamp<float>(rounded, epilogue.low, epilogue.high)) & 0xFF;
  }

  testing::AssertionResult IsExact() const {
    const size_t channels = shape.output_channels();
    const Guarded<uint8_t> guarded_input(input);
    const Guarded<uint8_t> guarded_weights(weights);
    const Guarded<uint8_t> guarded_zero_points(zero_points);
    const Guarded<float> scales(RandomFloats(channels, 3, 1e-4F, 3e-3F));
    const Guarded<float> float_bias(RandomFloats(channels, 4));
    const Guarded<int32_t> bias(channels);
    for (size_t c = 0; c < channels; ++c) bias[c] = static_cast<int>(float_bias[c] * bias_size) | 1;

    const Guarded<size_t> filter(MostIntegerFilterBytes(shape) / sizeof(size_t) + 1);
    PackIntegerFilter(shape,
                      {guarded_weights.data(), signed_weights, depth(), channels, 1, depth(),
                       zero_points.empty() ? nullptr : guarded_zero_points.data(), 1, shape.taps()},
                      filter.data());

    const size_t element_bytes = kind == IntegerOutput::kByte ? 1 : 4;
    const Guarded<uint8_t> output(shape.output_pixels() * channels * element_bytes);
    const IntegerEpilogue epilogue = {kind, bias.data(), input_scale,       scales.data(),
                                      1,    0.7F,        float_bias.data(), low + 101,
                                      low,  low + 250};
    const IntegerConv conv = {shape,
                              guarded_input.data(),
                              pixel_stride,
                              signed_input,
                              zero_point,
                              filter.data(),
                              {output.data(), channels, epilogue}};

    ShuffledWorkers workers(3);
    const Guarded<uint8_t> scratch(IntegerConvScratchBytes(conv, workers.count()));
    ConvolveIntegers(conv, scratch.data(), workers);

    for (size_t i = 0; i < shape.output_pixels() * channels; ++i) {
      int32_t found = 0;
      std::memcpy(&found, &output[i * element_bytes], element_bytes);
      const int32_t expected = Expected(epilogue, i / channels, i % channels);
      if (found != expected) {
        return testing::AssertionFailure() << "pixel " << i / channels << ", channel "
                                           << i % channels << ": " << found << " != " << expected;
      }
    }
    return testing::AssertionSuccess();
  }

  ConvShape shape;
  size_t pixel_stride;
  std::vector<uint8_t> input;
  std::vector<uint8_t> weights;
  std::vector<uint8_t> zero_points;
  bool signed_input = false;
  bool signed_weights = true;
  int zero_point = 37;
  IntegerOutput kind = IntegerOutput::kInt32;
  int low = 0;
  float bias_size = 1e4F;
  float input_scale = 0.3F;
};

const ConvShape kDepthwise = {.groups = 19, .y = Axis(5, 3, 1, 1), .x = Axis(6, 3, 1, 1)};

MLAS_INTEGER_TEST_SUITE(IntegerConvTest);

TEST_P(IntegerConvTest, ProductsAreExactForEveryTileShape) {
  for (size_t rows = 1; rows <= 7; ++rows) {
    for (const size_t columns : {1, 7, 13, 16, 31, 47, 64, 67}) {
      const size_t depth = rows * 5 + columns % 3;
      EXPECT_TRUE(Case(ProductShape(rows, depth, columns)).IsExact()) << rows << "x" << columns;
    }
  }
  EXPECT_TRUE(Case(ProductShape(3, 0, 5)).IsExact());
  EXPECT_TRUE(Case(ProductShape(263, 72, 70), 8).IsExact());
  EXPECT_TRUE(Case(ProductShape(21, 600, 21)).IsExact());
}

TEST_P(IntegerConvTest, ExtremeValuesNeverSaturate) {
  for (const uint8_t input : {0x00, 0x7F, 0x80, 0xFF}) {
    for (const int weight : {-128, -127, -65, -64, -33, -32, 31, 32, 33, 64, 65, 127}) {
      for (const ConvShape& shape : {ProductShape(2, 72, 17), kDepthwise}) {
        Case test(shape);
        std::ranges::fill(test.input, input);
        std::ranges::fill(test.weights, weight);
        EXPECT_TRUE(test.IsExact()) << int{input} << " times " << weight;
      }
    }
  }
}

// The size of the ordinary weights decides how they are summed, and the few large ones must be set
// aside.
TEST_P(IntegerConvTest, RareLargeWeightsNeverSaturate) {
  for (const int ordinary : {31, 63, 127}) {
    for (const uint8_t input : {0x00, 0xFF}) {
      Case test(ProductShape(5, 296, 20));
      std::fill_n(test.input.begin(), 3 * 296, input);
      test.weights = RandomBytes(test.weights.size(), 5, -ordinary, ordinary);
      std::fill_n(&test.weights[8], 8, 127);
      std::fill_n(&test.weights[296 * 3 + 64], 8, 0x80);
      std::fill_n(&test.weights[296 * 19 + 288], 8, 40);
      EXPECT_TRUE(test.IsExact()) << ordinary;
    }
  }
}

TEST_P(IntegerConvTest, TakesEverySignednessZeroPointAndOutput) {
  const ConvShape dense = {.group_inputs = 9, .group_outputs = 21, .x = Axis(9, 3, 1, 1)};
  for (const ConvShape& shape : {dense, ProductShape(8, 80, 35), kDepthwise}) {
    for (int variant = 0; variant < 24; ++variant) {
      Case test(shape);
      test.signed_input = (variant & 1) != 0;
      test.signed_weights = (variant & 2) != 0;
      if ((variant & 4) != 0) test.zero_points = RandomBytes(shape.output_channels(), 6);
      test.kind = static_cast<IntegerOutput>(variant / 8);
      test.zero_point = test.signed_input ? -128 : 255;
      test.low = test.signed_input ? -127 : 3;
      test.bias_size = variant % 3 == 0 ? 1e9F : 1e4F;
      EXPECT_TRUE(test.IsExact()) << variant;
    }
  }
}

TEST_P(IntegerConvTest, ConvolvesEveryGeometry) {
  const ConvShape shapes[] = {
      {.group_inputs = 3, .group_outputs = 8, .y = Axis(11, 7, 2, 3), .x = Axis(13, 7, 2, 3)},
      {.batch = 2, .group_inputs = 32, .group_outputs = 5, .y = Axis(3, 3, 1, 1), .x = Axis(4, 3)},
      {.group_inputs = 16, .group_outputs = 4, .y = Axis(5, 1, 2), .x = Axis(5, 1, 2)},
      {.groups = 3, .group_inputs = 8, .group_outputs = 5, .x = Axis(7, 1)},
      {.groups = 2, .group_inputs = 5, .group_outputs = 3, .x = Axis(9, 3, 2, 4, 3)},
      {.groups = 17, .group_outputs = 2, .y = Axis(3, 2), .x = Axis(3, 2)},
      {.group_inputs = 2, .z = Axis(3, 2, 1, 1), .y = Axis(2, 3, 1, 2), .x = Axis(1, 5, 1, 6)},
  };
  for (const ConvShape& shape : shapes) {
    EXPECT_TRUE(Case(shape).IsExact()) << &shape - shapes;
    EXPECT_TRUE(Case(shape, 3).IsExact()) << &shape - shapes;
  }
}

TEST_P(IntegerConvTest, ConvolvesDepthwise) {
  for (const size_t kernel : {2, 3, 5}) {
    for (const size_t stride : {1, 2, 3}) {
      for (const ptrdiff_t pad : {0, 1, 4}) {
        const ConvShape shape = {.batch = 2,
                                 .groups = 18,
                                 .y = Axis(5, kernel, stride, pad),
                                 .x = Axis(6, kernel, stride, pad)};
        ASSERT_TRUE(RunsDepthwise(shape));
        EXPECT_TRUE(Case(shape, pad).IsExact()) << kernel << " " << stride << " " << pad;
      }
    }
  }
  EXPECT_TRUE(Case({.groups = 16, .y = Axis(6, 3, 1, 2, 2), .x = Axis(6, 3, 1, 2, 2)}).IsExact());
}

TEST_P(IntegerConvTest, ConvolvesDepthwiseLinesOfSeveralTiles) {
  for (const size_t kernel : {3, 5}) {
    for (const size_t stride : {1, 2}) {
      for (const size_t channels : {5, 8, 19}) {
        const auto pad = static_cast<ptrdiff_t>(kernel / 2);
        const ConvShape shape = {.groups = channels,
                                 .y = Axis(5, kernel, 1, 2 * pad, 2),
                                 .x = Axis(27 * stride, kernel, stride, pad)};
        Case test(shape);
        EXPECT_TRUE(test.IsExact()) << kernel << " " << stride << " " << channels;
        test.kind = IntegerOutput::kByte;
        EXPECT_TRUE(test.IsExact()) << kernel << " " << stride << " " << channels;
      }
    }
  }
}

TEST_P(IntegerConvTest, DepthwiseWeightsMayJustLeaveAByte) {
  for (const auto& [weight, zero_point] : {std::pair(127, -1), std::pair(-128, 1)}) {
    Case test(kDepthwise);
    std::ranges::fill(test.weights, weight);
    test.zero_points.assign(kDepthwise.groups, 0);
    test.zero_points.back() = zero_point;
    EXPECT_TRUE(test.IsExact()) << weight;
  }
}

TEST_P(IntegerConvTest, BytesSaturateHoweverFarTheSumsLie) {
  for (const ConvShape& shape : {ProductShape(3, 16, 16), ProductShape(3, 16, 24),
                                 ProductShape(3, 16, 48), ProductShape(3, 16, 64), kDepthwise}) {
    for (const float scale : {3e2F, 3e9F}) {
      Case test(shape);
      test.kind = IntegerOutput::kByte;
      test.input_scale = scale;
      EXPECT_TRUE(test.IsExact()) << shape.output_channels() << " " << scale;
    }
  }
}

TEST_P(IntegerConvTest, LongDepthwiseFiltersStayExact) {
  for (const size_t taps : {256, 300}) {
    Case test({.groups = 16, .x = Axis(301, taps)});
    std::ranges::fill(test.input, 255);
    std::ranges::fill(test.weights, 127);
    test.zero_point = 0;
    test.zero_points.assign(16, 0x80);
    EXPECT_TRUE(test.IsExact());
  }
}

}  // namespace
}  // namespace ortolan::mlas
