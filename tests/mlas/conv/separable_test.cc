#include "mlas/conv/separable.h"

#include "mlas/harness.h"

namespace ortolan::mlas {
namespace {

constexpr Activation kClamp = {ActivationKind::kClamp, -1, 2};

// A filter and a bias for one convolution, which it can also run alone.
class Stage {
 public:
  Stage(const ConvShape& shape, const ConvRecipe& recipe)
      : shape_(shape),
        recipe_(recipe),
        filter_(PackedFilterFloats(shape, recipe)),
        bias_(RandomFloats(shape.output_channels(), 1)) {
    Workers workers;
    const size_t count = shape.output_channels() * shape.group_inputs * shape.taps();
    const Guarded<float> packing(FilterPackingFloats(shape, recipe));
    PackFilter(shape, recipe, RandomFloats(count, 2).data(), filter_.data(), workers,
               packing.data());
  }

  const float* filter() const { return filter_.data(); }

  Epilogue epilogue(const float* residual = nullptr) const {
    return {bias_.data(), residual, shape_.output_channels(), kClamp};
  }

  PointwiseStage pointwise(const float* residual = nullptr) const {
    return {{filter(), shape_.group_inputs, shape_.group_outputs, recipe_.arithmetic},
            epilogue(residual)};
  }

  std::vector<float> Run(const std::vector<float>& input, const float* residual = nullptr) const {
    std::vector<float> output(shape_.output_pixels() * shape_.output_channels());
    const Conv conv = {shape_,   recipe_,       ChannelsLast(shape_),     input.data(),
                       filter(), output.data(), shape_.output_channels(), epilogue(residual)};
    Workers workers;
    Convolve(conv, GuardedBytes(ConvScratchBytes(conv, 1)).data(), workers);
    return output;
  }

 private:
  ConvShape shape_;
  ConvRecipe recipe_;
  Guarded<float> filter_;
  Guarded<float> bias_;
};

ConvShape Pointwise(size_t pixels, size_t inputs, size_t outputs) {
  return {1, 1, inputs, outputs, {}, {}, {pixels, pixels}};
}

// Zero `inputs` or `outputs` leave that pointwise stage out.
void ExpectSameAsStageByStage(size_t inputs, const ConvShape& shape, size_t outputs,
                              Arithmetic arithmetic = Arithmetic::kPlain) {
  const size_t wide = shape.groups;
  const size_t input_pixels = shape.batch * shape.y.input * shape.x.input;
  const Stage expand(Pointwise(input_pixels, inputs, wide), {.arithmetic = arithmetic});
  const Stage depthwise(shape, {ConvAlgorithm::kDepthwise});
  const Stage project(Pointwise(shape.output_pixels(), wide, outputs), {.arithmetic = arithmetic});

  const size_t input_stride = inputs != 0 ? inputs : wide;
  const size_t output_stride = outputs != 0 ? outputs : wide;
  const std::vector<float> values = RandomFloats(input_pixels * input_stride, 3);
  const Guarded<float> input(values);
  const Guarded<float> residual(RandomFloats(shape.output_pixels() * output_stride, 4));
  const float* inner_residual = outputs != 0 ? nullptr : residual.data();

  std::vector<float> expected =
      depthwise.Run(inputs != 0 ? expand.Run(values) : values, inner_residual);
  if (outputs != 0) expected = project.Run(expected, residual.data());

  for (const int count : {1, 2, 7}) {
    const Guarded<float> output(expected.size());
    const SeparableConv conv = {
        input.data(),
        input_stride,
        inputs != 0 ? expand.pointwise() : PointwiseStage{},
        shape,
        depthwise.filter(),
        depthwise.epilogue(inner_residual),
        outputs != 0 ? project.pointwise(residual.data()) : PointwiseStage{},
        output.data(),
        output_stride};
    ShuffledWorkers workers(count);
    ConvolveSeparable(conv, GuardedBytes(SeparableScratchBytes(conv, count)).data(), workers);
    EXPECT_TRUE(AllClose(output.span(), expected, 0)) << count << " workers";
  }
}

MLAS_TEST_SUITE(SeparableTest);

// An axis is input, output, kernel, stride, dilation, pad.
TEST_P(SeparableTest, ManyBandsGiveTheSameBitsAsThreeConvolutions) {
  ExpectSameAsStageByStage(3, {1, 133, 1, 1, {}, {29, 15, 3, 2, 1, 1}, {57, 29, 3, 2, 1, 1}}, 5);
}

TEST_P(SeparableTest, PartsMayCrossImages) {
  ExpectSameAsStageByStage(9, {3, 35, 1, 1, {}, {11, 11, 3, 1, 2, 2}, {19, 19, 5, 1, 1, 2}}, 7);
}

TEST_P(SeparableTest, EitherPointwiseStageMayBeAbsent) {
  const ConvShape shape = {2, 21, 1, 1, {}, {7, 5, 1, 3, 1, 4}, {6, 6, 3, 1, 1, 1}};
  ExpectSameAsStageByStage(0, shape, 4);
  ExpectSameAsStageByStage(4, shape, 0);
}

MLAS_ARITHMETIC_TEST_SUITE(ConvertedSeparableTest, Arithmetic::kPairs, Arithmetic::kWords,
                           Arithmetic::kBytes);

TEST_P(ConvertedSeparableTest, GivesTheSameBitsAsThreeConvolutions) {
  ExpectSameAsStageByStage(24, {2, 133, 1, 1, {}, {29, 15, 3, 2, 1, 1}, {57, 29, 3, 2, 1, 1}}, 35,
                           arithmetic());
}

}  // namespace
}  // namespace ortolan::mlas
