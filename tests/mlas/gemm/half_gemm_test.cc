#include <algorithm>
#include <cmath>

#include "mlas/conv/conv.h"
#include "mlas/gemm/converted.h"
#include "mlas/harness.h"

namespace ortolan::mlas {
namespace {

class NativeHalves : public testing::Test {
 protected:
  void SetUp() override {
    if (KernelsFor(Arithmetic::kHalves) == nullptr)
      GTEST_SKIP() << "this CPU has no float16 arithmetic";
  }
};

// From -2 to 2. Float16 holds every sum of 256 products of these, so results must be exact.
std::vector<float> SmallIntegers(size_t count, uint32_t seed) {
  std::vector<float> values = RandomFloats(count, seed, -2.5F, 2.5F);
  for (float& value : values) value = std::nearbyint(value);
  return values;
}

struct HalfProduct {
  static constexpr size_t kGap = 3;  // Between the rows of the left operand and of the output.

  HalfProduct(size_t m, size_t k, size_t n)
      : rows(m),
        depth(k),
        columns(n),
        left(SmallIntegers(m * (k + kGap) - kGap, 1)),
        right(SmallIntegers(k * n, 2)),
        bias(RandomFloats(n, 3)),
        residual(RandomFloats(m * (n + kGap) - kGap, 4)) {}

  // The residual is the output itself.
  std::vector<float> Run(Workers&& workers = Workers()) const {
    const GuardedBytes packed(PackedBytes(Arithmetic::kHalves, depth, columns));
    const Guarded<float> packing(PackingFloats(Arithmetic::kHalves, depth));
    const RightMatrix source = {right.data(), transposed ? 1 : static_cast<ptrdiff_t>(columns),
                                transposed ? static_cast<ptrdiff_t>(depth) : 1, depth, columns};
    const PackedMatrix matrix =
        PackMatrix(Arithmetic::kHalves, source, packed.data(), packing.data());
    const Guarded<float> scratch(workers.count() * GemmScratchFloats(rows, matrix));
    const Guarded<float> guarded_left(left);
    const Guarded<float> guarded_bias(bias);
    const Guarded<float> output(residual);

    Multiply({.rows = rows,
              .left = guarded_left.data(),
              .left_stride = depth + kGap,
              .right = matrix,
              .output = output.data(),
              .output_stride = columns + kGap,
              .epilogue = {guarded_bias.data(), output.data(), columns + kGap, activation},
              .scratch = scratch.data()},
             workers);
    return {output.data(), output.data() + output.size()};
  }

  std::vector<float> Expected() const {
    std::vector<float> output = residual;
    for (size_t m = 0; m < rows; ++m) {
      for (size_t n = 0; n < columns; ++n) {
        float& result = output[m * (columns + kGap) + n];
        double sum = double{result} + bias[n];
        for (size_t k = 0; k < depth; ++k) {
          sum += left[m * (depth + kGap) + k] * right[transposed ? n * depth + k : k * columns + n];
        }
        result = Activated(static_cast<float>(sum));
      }
    }
    return output;
  }

  float Activated(float x) const {
    if (activation.kind == ActivationKind::kLeakyRelu) return x < 0 ? activation.alpha * x : x;
    if (activation.kind == ActivationKind::kNone) return x;
    return std::clamp(x, activation.alpha, activation.beta);
  }

  size_t rows;
  size_t depth;
  size_t columns;
  std::vector<float> left;
  std::vector<float> right;
  std::vector<float> bias;
  std::vector<float> residual;
  bool transposed = false;
  Activation activation = {};
};

// Only the float32 epilogue rounds.
constexpr float kEpilogueError = 2e-5F;

TEST_F(NativeHalves, MultipliesEveryTileShape) {
  for (size_t rows = 1; rows <= 7; ++rows) {
    for (const size_t columns : {1, 7, 8, 13, 22, 32, 35, 70}) {
      HalfProduct product(rows, rows * 3 + columns % 11, columns);
      product.transposed = columns % 2 == 0;
      EXPECT_TRUE(AllClose(product.Run(), product.Expected(), kEpilogueError))
          << rows << "x" << columns;
    }
  }
}

TEST_F(NativeHalves, AppliesTheEpilogueOnceAtAnyDepth) {
  for (const size_t depth : {0, 1, 256, 257, 530}) {
    for (const Activation activation : {Activation{ActivationKind::kClamp, -20, 15},
                                        Activation{ActivationKind::kLeakyRelu, 0.5F}}) {
      HalfProduct product(6, depth, 41);
      product.activation = activation;
      EXPECT_TRUE(AllClose(product.Run(), product.Expected(), kEpilogueError)) << depth;
    }
  }
}

TEST_F(NativeHalves, SharesLargeProductsWithoutChangingTheResult) {
  for (HalfProduct product : {HalfProduct(267, 70, 45), HalfProduct(1, 300, 330)}) {
    product.activation = {ActivationKind::kLeakyRelu, 0.5F};
    EXPECT_TRUE(AllClose(product.Run(), product.Expected(), kEpilogueError));

    product.left = RandomFloats(product.left.size(), 5);
    EXPECT_TRUE(product.Run(ShuffledWorkers(3)) == product.Run());
  }
}

TEST_F(NativeHalves, SumsOnlyASliceOfTheDepthInFloat16) {
  HalfProduct product(1, 300, 1);
  product.left.assign(300, 1);
  product.right.assign(300, 1);
  product.left[0] = 2048;
  product.bias = {0.25F};
  product.residual = {0};

  // In float16, 2048 + 1 is 2048. The last 108 products start a sum of their own.
  EXPECT_EQ(product.Run(), std::vector<float>{2048 + 108.25F});
}

TEST_F(NativeHalves, KeepsTheErrorOfADeepProductSmall) {
  HalfProduct product(5, 4096, 32);
  product.left = RandomFloats(product.left.size(), 5);
  product.right = RandomFloats(product.right.size(), 6);
  const std::vector<float> found = product.Run();
  const std::vector<float> expected = product.Expected();

  double error = 0;
  double size = 0;
  for (size_t i = 0; i < found.size(); ++i) {
    error += std::pow(found[i] - expected[i], 2);
    size += std::pow(expected[i], 2);
  }
  EXPECT_LT(std::sqrt(error / size), 3e-3);
}

// conv_test.cc holds the direct algorithm to a plain reference.
std::vector<float> ConvolveIntegers(const ConvShape& shape, const ConvRecipe& recipe,
                                    Workers&& workers) {
  const ImageStrides strides = ChannelsLast(shape);
  const size_t channels = shape.output_channels();
  const Guarded<float> input(SmallIntegers(shape.batch * strides.batch, 1));
  const Guarded<float> weights(SmallIntegers(shape.weight_count(), 2));
  const Guarded<float> bias(SmallIntegers(channels, 3));
  const Guarded<float> residual(SmallIntegers(shape.output_pixels() * channels, 4));
  const Guarded<float> output(residual.size());
  const Guarded<float> filter(PackedFilterFloats(shape, recipe));
  const Guarded<float> packing(FilterPackingFloats(shape, recipe));
  PackFilter(shape, recipe, weights.data(), filter.data(), workers, packing.data());

  const Epilogue epilogue = {
      bias.data(), residual.data(), channels, {ActivationKind::kClamp, -50, 60}};
  const Conv conv = {shape,         recipe,        strides,  input.data(),
                     filter.data(), output.data(), channels, epilogue};
  const GuardedBytes scratch(ConvScratchBytes(conv, workers.count()));
  Convolve(conv, scratch.data(), workers);
  return {output.data(), output.data() + output.size()};
}

TEST_F(NativeHalves, ConvolvesAsTheDirectAlgorithmDoes) {
  // Input, output, kernel, stride, dilation, pad.
  constexpr ConvAxis kPoint = {9, 9, 1, 1, 1, 0};
  constexpr ConvAxis kPadded = {9, 9, 3, 1, 1, 1};
  constexpr ConvAxis kStrided = {11, 6, 7, 2, 1, 3};
  constexpr ConvAxis kDilated = {6, 4, 2, 1, 4, 1};
  const ConvShape shapes[] = {
      {2, 1, 13, 37, {}, kPoint, kPoint},    {1, 1, 45, 35, {}, kPadded, kPadded},
      {1, 1, 3, 17, {}, kStrided, kStrided}, {1, 3, 5, 9, {}, kPadded, kDilated},
      {1, 2, 7, 33, {}, kPoint, kPoint},     {1, 1, 14, 5, kDilated, kDilated, kPadded},
      {1, 1, 300, 3, {}, {}, kDilated},
  };

  for (const ConvShape& shape : shapes) {
    const auto expected = ConvolveIntegers(shape, {}, Workers());
    const ConvRecipe native = {.arithmetic = Arithmetic::kHalves};
    EXPECT_TRUE(AllClose(ConvolveIntegers(shape, native, Workers()), expected, 0))
        << &shape - shapes;
    EXPECT_TRUE(AllClose(ConvolveIntegers(shape, native, ShuffledWorkers(3)), expected, 0));
  }
}

TEST_F(NativeHalves, ConvolvesEachChannelApartAtAStrideOfOne) {
  for (const size_t width : {3, 5, 7}) {
    for (const size_t length : {2, 12, 41}) {
      const ConvAxis y = {4, 4, width, 1, 1, static_cast<ptrdiff_t>(width / 2)};
      const ConvShape shape = {
          2, 8, 1, length % 2 + 1, {}, y, {length, length, width, 1, 1, y.pad}};
      const ConvRecipe native = ChooseHalfRecipe(shape);
      EXPECT_EQ(native.arithmetic, Arithmetic::kHalves);
      EXPECT_TRUE(AllClose(ConvolveIntegers(shape, native, ShuffledWorkers(3)),
                           ConvolveIntegers(shape, {}, Workers()), 0))
          << width << " taps along " << length;
    }
  }
  EXPECT_EQ(ChooseHalfRecipe({1, 8, 1, 1, {}, {}, {9, 4, 3, 2}}).arithmetic, Arithmetic::kPlain);
}

TEST_F(NativeHalves, AreOffWithThePortableKernels) {
  EXPECT_EQ(ChooseKernels(CappedAt("portable", DetectCpu())).halves, nullptr);
}

}  // namespace
}  // namespace ortolan::mlas
