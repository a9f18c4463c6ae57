#include "mlas/conv/conv.h"

#include <algorithm>
#include <cmath>

#include "mlas/conv/transposed.h"
#include "mlas/gemm/converted.h"
#include "mlas/harness.h"

namespace ortolan::mlas {
namespace {

using enum ConvAlgorithm;

constexpr ConvRecipe kWinograd2 = {.algorithm = kWinograd, .form = {1, 2, 2}};
constexpr ConvRecipe kWinograd4 = {.algorithm = kWinograd, .form = {1, 4, 4}};

constexpr Activation kClamp = {ActivationKind::kClamp, -3, 2};
constexpr size_t kGap = 3;  // Between the pixels of an output, and of a sliced input.

enum class Layout { kDense, kSliced, kPlanar };

ConvAxis Axis(size_t input, size_t kernel, size_t stride = 1, ptrdiff_t pad = 0,
              size_t dilation = 1) {
  const size_t output = (input + 2 * pad - (kernel - 1) * dilation - 1) / stride + 1;
  return {input, output, kernel, stride, dilation, pad};
}

ImageStrides StridesOf(const ConvShape& shape, Layout layout) {
  ConvShape stored = shape;
  stored.groups = 1;
  stored.group_inputs = layout == Layout::kPlanar
                            ? 1
                            : shape.input_channels() + (layout == Layout::kSliced ? kGap : 0);

  ImageStrides strides = ChannelsLast(stored);
  if (layout == Layout::kPlanar) {
    strides.channel = strides.batch;
    strides.batch *= static_cast<ptrdiff_t>(shape.input_channels());
  }
  return strides;
}

// The operands of one convolution, each of which ends at a guard page.
class Problem {
 public:
  Problem(const ConvShape& shape, Layout layout, bool transposed = false)
      : shape_(shape),
        transposed_(transposed),
        strides_(StridesOf(shape, layout)),
        output_stride_(shape.output_channels() + kGap),
        input_(
            RandomFloats(shape.batch * strides_.batch - (layout == Layout::kSliced ? kGap : 0), 1)),
        weights_(RandomFloats(shape.weight_count(), 2)),
        bias_(RandomFloats(shape.output_channels(), 3)),
        residual_(RandomFloats(shape.output_pixels() * output_stride_ - kGap, 4)) {}

  float& input(size_t index) { return input_.data()[index]; }

  std::vector<float> Run(const ConvRecipe& recipe, Workers&& workers) const {
    const Guarded<float> output(std::vector<float>(residual_.size(), 99));
    RunConv({.shape = shape_,
             .recipe = recipe,
             .output = output.data(),
             .output_stride = output_stride_,
             .epilogue = {bias_.data(), residual_.data(), output_stride_, kClamp}},
            weights_.data(), workers);
    return {output.data(), output.data() + output.size()};
  }

  std::vector<float> RunTransposed(Workers&& workers) const {
    const TransposedConv transposed(shape_);
    const ConvShape& phases = transposed.phases();
    const Guarded<float> bias(phases.output_channels());
    transposed.ArrangeBias(bias_.data(), bias.data());

    const Guarded<float> phase_output(phases.output_pixels() * phases.output_channels());
    for (size_t index = 0; index < transposed.part_count(); ++index) {
      const ConvShape part = transposed.Part(index);
      const size_t channel = index * part.output_channels();
      const Guarded<float> weights(part.weight_count());
      transposed.ArrangeWeights(index, weights_.data(), weights.data());
      RunConv({.shape = part,
               .recipe = ChooseConvRecipe(part, {.winograd = true}),
               .output = phase_output.data() + channel,
               .output_stride = phases.output_channels(),
               .epilogue = {.bias = bias.data() + channel, .activation = kClamp}},
              weights.data(), workers);
    }

    const Guarded<float> output(std::vector<float>(residual_.size(), 99));
    transposed.Interleave(phase_output.data(), output.data(), output_stride_, workers);
    return {output.data(), output.data() + output.size()};
  }

  std::vector<float> Expected() const {
    std::vector<float> output(residual_.size(), 99);
    for (size_t pixel = 0; pixel < shape_.output_pixels(); ++pixel) {
      std::vector<double> sums(bias_.data(), bias_.data() + bias_.size());
      for (size_t tap = 0; tap < shape_.taps(); ++tap) {
        if (const float* input = InputUnder(pixel, tap)) AddTap(input, tap, sums.data());
      }

      for (size_t channel = 0; channel < sums.size(); ++channel) {
        const size_t index = pixel * output_stride_ + channel;
        const double sum = sums[channel] + (transposed_ ? 0 : residual_[index]);
        output[index] = std::clamp(static_cast<float>(sum), kClamp.alpha, kClamp.beta);
      }
    }
    return output;
  }

 private:
  void RunConv(Conv conv, const float* weights, Workers& workers) const {
    const Guarded<float> filter(PackedFilterFloats(conv.shape, conv.recipe));
    const Guarded<float> packing(FilterPackingFloats(conv.shape, conv.recipe));
    PackFilter(conv.shape, conv.recipe, weights, filter.data(), workers, packing.data());

    conv.strides = strides_;
    conv.input = input_.data();
    conv.filter = filter.data();
    const GuardedBytes scratch(ConvScratchBytes(conv, workers.count()));
    Convolve(conv, scratch.data(), workers);
  }

  const float* InputUnder(size_t pixel, size_t tap) const {
    const std::pair<ConvAxis, ptrdiff_t> axes[] = {
        {shape_.x, strides_.x}, {shape_.y, strides_.y}, {shape_.z, strides_.z}};

    const float* input = input_.data();
    for (const auto& [axis, stride] : axes) {
      const auto position = static_cast<ptrdiff_t>(pixel % axis.output);
      const auto reach = static_cast<ptrdiff_t>(tap % axis.kernel * axis.dilation) - axis.pad;
      const auto step = static_cast<ptrdiff_t>(axis.stride);
      if (transposed_ && (position - reach) % step != 0) return nullptr;

      const ptrdiff_t source = transposed_ ? (position - reach) / step : position * step + reach;
      if (source < 0 || source >= static_cast<ptrdiff_t>(axis.input)) return nullptr;

      input += source * stride;
      pixel /= axis.output;
      tap /= axis.kernel;
    }
    return input + pixel * strides_.batch;
  }

  void AddTap(const float* input, size_t tap, double* sums) const {
    const size_t inputs = shape_.group_inputs;
    const size_t outputs = shape_.group_outputs;
    const size_t taps = shape_.taps();
    const float* weights = weights_.data();

    for (size_t out = 0; out < shape_.groups * outputs; ++out) {
      for (size_t i = 0; i < inputs; ++i) {
        const size_t in = out / outputs * inputs + i;
        const size_t filter = transposed_ ? in * outputs + out % outputs : out * inputs + i;
        sums[out] += input[in * strides_.channel] * weights[filter * taps + tap];
      }
    }
  }

  ConvShape shape_;
  bool transposed_;
  ImageStrides strides_;
  size_t output_stride_;
  Guarded<float> input_;
  Guarded<float> weights_;
  Guarded<float> bias_;
  Guarded<float> residual_;
};

// Also checks that three workers give the very same bits as one.
void ExpectMatchesReference(const ConvRecipe& recipe, const ConvShape& shape,
                            float tolerance = 5e-5F) {
  for (const Layout layout : {Layout::kDense, Layout::kSliced, Layout::kPlanar}) {
    const Problem problem(shape, layout);
    const std::vector<float> output = problem.Run(recipe, Workers());
    EXPECT_TRUE(AllClose(output, problem.Expected(), tolerance))
        << "layout " << static_cast<int>(layout) << ", " << shape.input_channels() << " to "
        << shape.output_channels() << " channels, " << shape.taps() << " taps";
    EXPECT_TRUE(problem.Run(recipe, ShuffledWorkers(3)) == output);
  }
}

MLAS_TEST_SUITE(ConvTest);

TEST_P(ConvTest, Pointwise) {
  ExpectMatchesReference({kDirect}, {2, 1, 13, 21, {}, Axis(3, 1), Axis(5, 1)});
  ExpectMatchesReference({kDirect}, {1, 1, 13, 70, {}, Axis(1, 1), Axis(1, 1)});
  ExpectMatchesReference({kDirect}, {2, 1, 13, 5, {}, Axis(7, 1, 2), Axis(6, 1, 2, 1)});
}

TEST_P(ConvTest, PaddedStridedAndDilated) {
  ExpectMatchesReference({kDirect}, {2, 1, 13, 18, {}, Axis(6, 3, 2, 1), Axis(7, 3, 1, 1)});
  ExpectMatchesReference({kDirect}, {1, 1, 14, 5, {}, Axis(6, 2, 1, 3, 3), Axis(9, 3, 3, 4, 2)});
  ExpectMatchesReference({kDirect}, {1, 1, 14, 5, {}, Axis(4, 3), Axis(9, 4, 2)});
}

TEST_P(ConvTest, SkipsOnlyTapsThatArePaddingForAWholeTile) {
  // A tile that wraps around a line has padding at both ends, and pixels between them.
  ExpectMatchesReference({kDirect}, {1, 1, 13, 5, {}, Axis(5, 3, 1, 7, 7), Axis(5, 3, 1, 3, 3)});
  ExpectMatchesReference({kDirect},
                         {1, 1, 13, 67, {}, Axis(3, 3, 1, 2, 2), Axis(20, 3, 1, 12, 12)});
}

TEST_P(ConvTest, OneAndThreeAxes) {
  ExpectMatchesReference({kDirect}, {2, 1, 2, 3, {}, {}, Axis(300, 5, 1, 2)});
  ExpectMatchesReference({kDirect}, {2, 1, 3, 4, Axis(4, 3, 2, 1), Axis(3, 2), Axis(4, 3, 1, 1)});
}

TEST_P(ConvTest, FewChannels) {
  ExpectMatchesReference({kDirect}, {1, 1, 3, 17, {}, Axis(9, 7, 2, 3), Axis(12, 7, 2, 3)});
  ExpectMatchesReference({kDirect}, {2, 1, 1, 4, {}, Axis(5, 3, 1, 1), Axis(8, 3, 2, -1)});
}

TEST_P(ConvTest, FewOutputsRunAlongTheLine) {
  const ConvShape last_layer = {1, 1, 4, 1, {}, Axis(40, 3, 1, 1), Axis(70, 3, 1, 1)};
  EXPECT_EQ(Resolved(last_layer, ChooseConvRecipe(last_layer, {.winograd = true})).algorithm,
            kPlanar);
  ExpectMatchesReference({kDirect}, last_layer);

  const size_t most = ActiveKernels().gemm->panel_width;
  for (const size_t outputs : {size_t{1}, size_t{2}, size_t{3}, size_t{7}, most - 1}) {
    ExpectMatchesReference({kPlanar}, {2, 1, 1, outputs, {}, {}, Axis(901, 31, 2, 15)});
    ExpectMatchesReference({kPlanar},
                           {1, 1, 3, outputs, {}, Axis(9, 3, 2, 1), Axis(101, 2, 5, -1, 3)});
    ExpectMatchesReference(
        {kPlanar}, {2, 1, 5, outputs, Axis(3, 2, 1, 1), Axis(4, 2, 1, 2, 2), Axis(17, 3, 1, 20)});
  }
}

TEST_P(ConvTest, DeepFilters) {
  ExpectMatchesReference({kDirect}, {1, 1, 90, 3, {}, Axis(3, 3, 1, 1), Axis(3, 3, 1, 1)});
  ExpectMatchesReference({kDirect}, {1, 1, 700, 3, {}, {}, Axis(4, 2, 1, 1)});
}

TEST_P(ConvTest, Grouped) {
  ExpectMatchesReference({kDirect}, {2, 3, 4, 5, {}, Axis(5, 3, 1, 1), Axis(4, 3, 1, 1)});
  ExpectMatchesReference({kDirect}, {1, 2, 7, 19, {}, Axis(3, 1), Axis(4, 1)});
}

TEST_P(ConvTest, DepthwiseOfEveryWidthAndStride) {
  for (const size_t kernel : {1, 2, 3, 5, 7, 9}) {
    for (const size_t stride : {1, 2}) {
      const auto pad = static_cast<ptrdiff_t>(kernel / 2);
      for (const size_t outputs : {2, 9, 13, 24}) {
        const ConvAxis x = Axis(outputs * stride, kernel, stride, pad);
        ExpectMatchesReference({kDepthwise}, {1, 19, 1, 1, {}, Axis(2, 3, stride, 1), x});
      }
    }
  }
}

TEST_P(ConvTest, DepthwiseWithMultiplierDilationAndDepth) {
  ExpectMatchesReference({kDepthwise}, {2, 7, 1, 3, {}, Axis(4, 3, 1, 1), Axis(5, 3, 1, 1)});
  ExpectMatchesReference({kDepthwise}, {1, 5, 1, 1, {}, Axis(5, 3, 1, 2, 2), Axis(11, 3, 1, 2, 2)});
  ExpectMatchesReference({kDepthwise}, {1, 18, 1, 1, {}, Axis(2, 1), Axis(26, 5, 1, 4, 3)});
  ExpectMatchesReference({kDepthwise},
                         {1, 3, 1, 1, Axis(3, 2), Axis(3, 3, 1, 1), Axis(2, 3, 1, 12)});
}

TEST_P(ConvTest, NarrowGroupsShareAVector) {
  for (const size_t width : {2, 4, 8}) {
    for (const ConvAxis& x :
         {Axis(21, 3, 1, 1), Axis(27, 3, 2, 1), Axis(9, 5, 1, 2), Axis(11, 3, 1, 2, 2)}) {
      const ConvShape shape = {2, 5, width, width, {}, Axis(3, 3, 1, 1), x};
      const size_t lanes = ActiveKernels().gemm->lanes;
      EXPECT_EQ(ChooseConvRecipe(shape).algorithm,
                lanes > 4 && width < lanes ? kDepthwise : kDirect);
      ExpectMatchesReference(ChooseConvRecipe(shape), shape);

      Problem problem(shape, Layout::kDense);
      problem.input(shape.input_channels() * 4 + width) = NAN;
      EXPECT_TRUE(
          AllClose(problem.Run(ChooseConvRecipe(shape), Workers()), problem.Expected(), 5e-5F));
    }
  }
}

struct FormAndShape {
  WinogradForm form;
  ConvShape shape;
};

// Filters of whole and partial pieces, with strides along the axes that are not transformed.
const FormAndShape kAdaptiveCases[] = {
    {{1, 1, 4}, {2, 1, 19, 21, {}, {}, Axis(50, 3, 1, 1)}},
    {{1, 1, 4}, {1, 1, 5, 70, {}, {}, Axis(45, 11, 1, 15, 3)}},
    {{1, 1, 4}, {1, 1, 16, 3, {}, Axis(7, 3, 2, 1), Axis(18, 7, 1, 3)}},
    {{1, 4, 1}, {2, 1, 9, 8, {}, Axis(13, 7, 1, 3), Axis(7, 2, 3, 1, 2)}},
    {{4, 1, 1}, {2, 1, 7, 17, Axis(9, 5, 1, 2), Axis(3, 1), Axis(5, 1, 2)}},
    {{1, 2, 2}, {1, 1, 6, 5, {}, Axis(9, 5, 1, 2), Axis(11, 4, 1, 1)}},
    {{1, 4, 4}, {2, 1, 6, 9, Axis(5, 3, 2, 1), Axis(9, 3, 1, 1), Axis(14, 3, 1, 1)}},
    {{1, 4, 4}, {1, 1, 3, 5, {}, Axis(19, 7, 1, 3), Axis(30, 5, 1, 4, 2)}},
    {{1, 4, 4}, {2, 1, 17, 5, {}, Axis(22, 3, 1, 1), Axis(21, 3, 1, 1)}},
};

TEST_P(ConvTest, WinogradAlongAnyAxesOfAnyFilter) {
  for (const auto& [form, shape] : kAdaptiveCases) {
    ExpectMatchesReference({.algorithm = kAdaptive, .form = form}, shape);
  }
  ExpectMatchesReference({.algorithm = kAdaptive, .form = {1, 1, 4}},
                         {1, 1, 230, 3, {}, {}, Axis(9, 7, 1, 3)});
}

TEST_P(ConvTest, EveryFormKeepsAnOutlierToTheOutputsThatReadIt) {
  for (const auto& [form, shape] : kAdaptiveCases) {
    const size_t count = StridesOf(shape, Layout::kDense).batch;
    for (const float outlier : {-1e9F, INFINITY, NAN}) {
      Problem problem(shape, Layout::kDense);
      problem.input(count * 3 / 7) = outlier;
      EXPECT_TRUE(AllClose(problem.Run({.algorithm = kAdaptive, .form = form}, Workers()),
                           problem.Expected(), 5e-5F))
          << outlier << " under " << shape.taps() << " taps";
    }
  }
}

TEST_P(ConvTest, TheFormFollowsTheSizeOfOneImage) {
  const auto form = [](size_t batch, size_t length) {
    const ConvShape shape = {batch, 1, 128, 128, {}, {}, Axis(length, 7, 1, 3)};
    return Resolved(shape, ChooseConvRecipe(shape, {.winograd = true})).form;
  };
  EXPECT_EQ(form(1, 2000).x, 4);
  EXPECT_FALSE(form(1, 20).exists());
  EXPECT_FALSE(form(100, 20).exists());
}

TEST_P(ConvTest, Winograd) {
  for (const ConvRecipe& recipe : {kWinograd2, kWinograd4}) {
    ExpectMatchesReference(recipe, {1, 1, 19, 3, {}, Axis(10, 3, 1, 1), Axis(11, 3, 1, 1)});
    ExpectMatchesReference(recipe, {2, 1, 2, 83, {}, Axis(3, 3), Axis(5, 3, 1, 2)});
    ExpectMatchesReference(recipe, {1, 1, 3, 2, {}, Axis(9, 3, 1, 2, 2), Axis(14, 3, 1, 3, 3)});
    ExpectMatchesReference(recipe, {3, 1, 1, 1, {}, Axis(22, 3, 1, 1), Axis(25, 3, 1, 1)});
  }
}

TEST_P(ConvTest, WinogradKeepsAnOutlierToTheOutputsThatReadIt) {
  for (const ConvRecipe& recipe : {kWinograd2, kWinograd4}) {
    for (const float outlier : {-1e9F, 9999.0F, 3e38F, INFINITY, NAN}) {
      Problem problem({2, 1, 19, 70, {}, Axis(10, 3, 1, 1), Axis(11, 3, 1, 1)}, Layout::kDense);
      for (const size_t pixel : {0, 37, 109, 159}) problem.input(pixel * 19 + 18) = outlier;

      const std::vector<float> output = problem.Run(recipe, ShuffledWorkers(3));
      const std::vector<float> expected = problem.Expected();
      for (size_t i = 0; i < output.size(); ++i) {
        if (std::isnan(expected[i]) && std::isnan(output[i])) continue;
        ASSERT_NEAR(output[i], expected[i], 1e-3) << "output " << i << " beside " << outlier;
      }
    }
  }
}

TEST_P(ConvTest, LargeWorkIsSharedWithoutChangingTheResult) {
  const ConvAxis side = Axis(20, 3, 1, 1);
  for (const ConvShape& shape :
       {ConvShape{1, 1, 3, 70, {}, side, side}, ConvShape{1, 4, 8, 16, {}, Axis(7, 3), side},
        ConvShape{1, 20, 1, 1, {}, {}, Axis(2500, 3, 1, 1)}}) {
    const Problem problem(shape, Layout::kPlanar);
    const ConvRecipe recipe = ChooseConvRecipe(shape);
    EXPECT_TRUE(problem.Run(recipe, ShuffledWorkers(3)) == problem.Run(recipe, Workers()));
  }
}

TEST_P(ConvTest, ManyWorkersShareTheStagesOfASmallImage) {
  const ConvAxis side = Axis(10, 3, 1, 1);
  Problem problem({1, 1, 130, 140, {}, side, side}, Layout::kDense);
  problem.input(37 * 130) = 1e9F;

  std::vector<ConvRecipe> recipes = {kWinograd2, kWinograd4, {ConvAlgorithm::kAdaptive}, {}};
  if (KernelsFor(Arithmetic::kWords) != nullptr) {
    recipes.push_back({kWinograd4.algorithm, Arithmetic::kWords, kWinograd4.form});
  }
  for (const ConvRecipe& recipe : recipes) {
    EXPECT_TRUE(problem.Run(recipe, ShuffledWorkers(32)) == problem.Run(recipe, Workers()));
  }
}

TEST_P(ConvTest, ALargeImageIsCopiedInBands) {
  for (const ConvShape& shape : {ConvShape{2, 1, 3, 17, {}, Axis(330, 3, 4, 1), Axis(300, 3, 3, 1)},
                                 ConvShape{1, 1, 5, 17, {}, {}, Axis(120001, 5, 5, 9000)}}) {
    ExpectMatchesReference({kDirect}, shape);
  }
}

TEST_P(ConvTest, WinogradIsChosenWhereItSavesWork) {
  const auto choice = [](size_t channels, size_t side, size_t stride, bool allowed) {
    const ConvAxis axis = Axis(side, 3, stride, 1);
    return ChooseConvRecipe({1, 1, channels, 128, {}, axis, axis}, {.winograd = allowed}).form.x;
  };

  EXPECT_EQ(choice(128, 40, 1, true), 4);
  EXPECT_EQ(choice(512, 8, 1, true), 2);
  EXPECT_EQ(choice(512, 2, 1, true), 1);
  EXPECT_EQ(choice(1, 40, 1, true), 1);
  EXPECT_EQ(choice(128, 40, 2, true), 1);
  EXPECT_EQ(choice(128, 40, 1, false), 1);
}

MLAS_ARITHMETIC_TEST_SUITE(ConvertedConvTest, Arithmetic::kPairs, Arithmetic::kWords,
                           Arithmetic::kBytes);

// Of the farthest output, for a sum of this many products.
float ToleranceOf(Arithmetic arithmetic, const ConvShape& shape) {
  if (arithmetic == Arithmetic::kPairs) return 5e-5F;
  return (arithmetic == Arithmetic::kWords ? 2e-4F : 1.2e-2F) *
         std::sqrt(static_cast<float>(shape.group_depth()));
}

TEST_P(ConvertedConvTest, ServesEveryWindow) {
  for (const ConvShape& shape :
       {ConvShape{2, 1, 101, 99, {}, Axis(3, 1), Axis(5, 1)},
        ConvShape{1, 2, 97, 96, {}, Axis(7, 1, 2), Axis(6, 1, 2, 1)},
        ConvShape{1, 1, 3, 97, {}, Axis(28, 14, 14), Axis(42, 14, 14)},
        ConvShape{1, 1, 3, 17, {}, Axis(9, 7, 2, 3), Axis(12, 7, 2, 3)},
        ConvShape{1, 1, 130, 20, {}, Axis(6, 3, 1, 2, 2), Axis(9, 3, 2, 1)}}) {
    ExpectMatchesReference({kDirect, arithmetic()}, shape, ToleranceOf(arithmetic(), shape));

    Problem problem(shape, Layout::kDense);
    problem.input(0) = INFINITY;
    EXPECT_TRUE(AllClose(problem.Run({kDirect, arithmetic()}, Workers()), problem.Expected(),
                         ToleranceOf(arithmetic(), shape)));
  }
}

TEST_P(ConvertedConvTest, IsChosenOnlyWhereItPays) {
  const Arithmetic allowed[] = {arithmetic()};
  const auto choice = [&](size_t batch, size_t channels, size_t side) {
    const ConvShape shape = {batch, 1, channels, channels, {}, Axis(side, 1), Axis(side, 1)};
    return ChooseConvRecipe(shape, {true, allowed}).arithmetic;
  };
  EXPECT_EQ(choice(1, 512, 14), arithmetic());
  EXPECT_EQ(choice(1, 8, 56), Arithmetic::kPlain);
  EXPECT_EQ(choice(64, 32, 1), choice(1, 32, 1));
}

MLAS_ARITHMETIC_TEST_SUITE(ByPixelTest, Arithmetic::kWords, Arithmetic::kBytes);

TEST_P(ByPixelTest, ServesEveryWindowAndKeepsAnOutlierToTheOutputsThatReadIt) {
  for (const ConvShape& shape :
       {ConvShape{2, 1, 19, 21, {}, Axis(6, 3, 2, 1), Axis(7, 3, 1, 1)},
        ConvShape{1, 1, 32, 70, {}, {}, Axis(300, 7, 1, 9, 3)},
        ConvShape{1, 1, 13, 5, {}, Axis(3, 3, 1, 9, 2), Axis(20, 3, 1, 12, 12)},
        ConvShape{2, 1, 16, 3, {}, Axis(130, 3, 3, 1), Axis(140, 3, 2, 1)},
        ConvShape{1, 1, 450, 33, Axis(2, 2), Axis(3, 3, 1, 1), Axis(4, 3, 2, 1)}}) {
    const ConvRecipe recipe = {kByPixel, arithmetic()};
    const float tolerance = ToleranceOf(arithmetic(), shape);
    ExpectMatchesReference(recipe, shape, tolerance);

    for (const float outlier : {-1e30F, INFINITY, NAN}) {
      Problem problem(shape, Layout::kDense);
      problem.input(StridesOf(shape, Layout::kDense).batch * 3 / 7) = outlier;
      EXPECT_TRUE(AllClose(problem.Run(recipe, ShuffledWorkers(2)), problem.Expected(), tolerance))
          << outlier << " under " << shape.taps() << " taps";
    }
  }
}

MLAS_ARITHMETIC_TEST_SUITE(WordWinogradTest, Arithmetic::kWords);

TEST_P(WordWinogradTest, TakesEveryFormAndKeepsAnOutlierToTheOutputsThatReadIt) {
  std::vector<FormAndShape> cases(std::begin(kAdaptiveCases), std::end(kAdaptiveCases));
  cases.push_back({{1, 4, 4}, {1, 1, 35, 150, {}, Axis(9, 3, 1, 1), Axis(10, 3, 1, 1)}});
  cases.push_back({{1, 1, 4}, {1, 1, 300, 70, {}, {}, Axis(13, 7, 1, 3)}});
  for (const auto& [form, shape] : cases) {
    const ConvRecipe recipe = {kWinograd, arithmetic(), form};
    const float tolerance = 5 * ToleranceOf(arithmetic(), shape);
    ExpectMatchesReference(recipe, shape, tolerance);

    for (const float outlier : {-1e9F, INFINITY, NAN}) {
      Problem problem(shape, Layout::kDense);
      problem.input(StridesOf(shape, Layout::kDense).batch * 3 / 7) = outlier;
      EXPECT_TRUE(AllClose(problem.Run(recipe, ShuffledWorkers(2)), problem.Expected(), tolerance))
          << outlier << " under " << shape.taps() << " taps";
    }
  }
}

TEST_P(ConvTest, Transposed) {
  // Input, output, kernel, stride, dilation, pad.
  const ConvAxis axes[] = {{3, 6, 2, 2, 1, 0}, {4, 8, 4, 2, 1, 1},  {3, 6, 3, 2, 1, 1},
                           {4, 6, 3, 1, 2, 1}, {3, 11, 3, 3, 2, 0}, {2, 10, 2, 5, 1, -2},
                           {5, 4, 3, 2, 1, 5}};
  for (size_t i = 0; i + 1 < std::size(axes); ++i) {
    for (const ConvShape& shape : {ConvShape{2, 1, 3, 5, {}, axes[i], axes[i + 1]},
                                   ConvShape{1, 3, 1, 1, {}, axes[i + 1], axes[i]},
                                   ConvShape{1, 1, 2, 33, {}, axes[i], axes[i + 1]},
                                   ConvShape{1, 2, 2, 2, axes[i], {}, axes[i + 1]}}) {
      const Problem problem(shape, Layout::kSliced, /*transposed=*/true);
      EXPECT_TRUE(AllClose(problem.RunTransposed(Workers()), problem.Expected(), 2e-5F)) << i;
    }
  }
}

}  // namespace
}  // namespace ortolan::mlas
