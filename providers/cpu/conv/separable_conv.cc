// A depthwise convolution with the pointwise ones around it, run depth-first.

#include "cpu/conv/separable_conv.h"

#include <algorithm>
#include <optional>

#include "cpu/common/arithmetic.h"
#include "cpu/common/checks.h"
#include "cpu/conv/conv_filter.h"
#include "cpu/elementwise/activation.h"
#include "mlas/conv/separable.h"

namespace ortolan::cpu {
namespace separable {

bool Suits(int stage, const Attributes& attributes, const Extents& filter) {
  if (filter.size() != 4 || ElementCount(filter) == 0) return false;

  const int64_t groups = attributes.Int("group", 1);
  if (stage == kDepthwise) return groups > 1 && filter[0] == groups && filter[1] == 1;

  const auto all_are = [&](std::string_view name, int64_t value) {
    return std::ranges::all_of(attributes.Ints(name), [&](int64_t item) { return item == value; });
  };
  return groups == 1 && filter[2] == 1 && filter[3] == 1 && all_are("strides", 1) &&
         all_are("pads", 0);
}

namespace {

struct Convolution {
  explicit Convolution(const Node& node)
      : attributes(node), geometry(node, /*transposed=*/false), activation(ReadActivation(node)) {}

  Attributes attributes;
  ConvGeometry geometry;
  mlas::Activation activation;
  PackedFilter filter;
};

class SeparableConv final : public Kernel {
 public:
  explicit SeparableConv(const Node& node) {
    for (int stage = 0; stage < kStageCount; ++stage) {
      if (stage != kDepthwise && node.input(FilterInput(stage)) == nullptr) continue;

      Node settings;
      for (const Attribute& attribute : node.attribute_list()) {
        if (attribute.name.starts_with(kPrefixes[stage])) {
          settings.Set(attribute.name.substr(kPrefixes[stage].size()), attribute.content);
        }
      }
      stages_[stage].emplace(settings);
    }
  }

  void InferShapes(ShapeRule& rule) const override {
    if (ArithmeticType(rule.type(0)) != ElementType::kFloat32) FailOnElementType(rule.type(0));

    Shape image = rule.shape(0);
    for (int stage = 0; stage < kStageCount; ++stage) {
      if (!stages_[stage]) continue;

      const int input = FilterInput(stage);
      const std::optional<Extents> filter = ToExtents(rule.shape(input));
      if (filter && !Suits(stage, stages_[stage]->attributes, *filter)) {
        Fail(rule.Describe(input), ", does not suit its stage");
      }
      image = stages_[stage]->geometry.OutputShape(image, rule.shape(input));
      if (rule.has_input(BiasInput(stage))) rule.RequireShape(BiasInput(stage), {image[1]});
    }

    RequireOneType(rule);
    if (rule.has_input(kResidualInput)) rule.RequireShape(kResidualInput, image);
    rule.SetShape(0, image);
  }

  void Prepare(Preparation& preparation) override {
    for (int stage = 0; stage < kStageCount; ++stage) {
      const Tensor* weights = stages_[stage] ? preparation.constant(FilterInput(stage)) : nullptr;
      if (weights == nullptr || !Suits(stage, stages_[stage]->attributes, weights->shape())) {
        continue;
      }

      const mlas::ConvShape shape = stages_[stage]->geometry.LikelyShape(nullptr, weights->shape());
      stages_[stage]->filter = PackConstantFilter(preparation, FilterInput(stage), shape);
      preparation.Release(FilterInput(stage));
    }
  }

  Call Bind(Binding& binding) const override {
    binding.ComputeInFloat();
    for (int stage = 0; stage < kStageCount; ++stage) {
      if (stages_[stage] && !stages_[stage]->filter.memory) Fail("the filters must be constant");
      binding.Ignore(FilterInput(stage));
    }

    mlas::SeparableConv conv = Describe(binding);
    if (binding.has_input(kResidualInput)) {
      LastEpilogue(conv).residual_stride = binding.ReadChannelsLast(kResidualInput);
    }
    const Scratch scratch =
        binding.ReserveScratch(mlas::SeparableScratchBytes(conv, binding.worker_count()));

    return [conv, scratch](const Frame& frame) {
      mlas::SeparableConv call = conv;
      call.input = frame.input<float>(0);
      call.output = frame.output<float>();
      call.expand.epilogue.bias = frame.input<float>(BiasInput(kExpand));
      call.epilogue.bias = frame.input<float>(BiasInput(kDepthwise));
      call.project.epilogue.bias = frame.input<float>(BiasInput(kProject));
      LastEpilogue(call).residual = frame.input<float>(kResidualInput);
      mlas::ConvolveSeparable(call, frame.scratch(scratch), frame.workers());
    };
  }

 private:
  static mlas::Epilogue& LastEpilogue(mlas::SeparableConv& conv) {
    return conv.project.present() ? conv.project.epilogue : conv.epilogue;
  }

  mlas::PointwiseStage DescribePointwise(const Binding& binding, Stage stage) const {
    if (!stages_[stage]) return {};

    const Extents& filter = binding.shape(FilterInput(stage));
    const PackedFilter& packed = stages_[stage]->filter;
    return {{packed.data(), static_cast<size_t>(filter[1]), static_cast<size_t>(filter[0]),
             packed.recipe.arithmetic},
            {.activation = stages_[stage]->activation}};
  }

  mlas::SeparableConv Describe(Binding& binding) const {
    const Convolution& depthwise = *stages_[kDepthwise];
    const Extents& filter = binding.shape(FilterInput(kDepthwise));
    Extents wide = binding.shape(0);
    wide[1] = filter[0];

    const mlas::SeparableConv conv = {
        .input_stride = static_cast<size_t>(binding.ReadChannelsLast(0)),
        .expand = DescribePointwise(binding, kExpand),
        .shape = depthwise.geometry.ShapeFor(wide, filter),
        .filter = depthwise.filter.data(),
        .epilogue = {.activation = depthwise.activation},
        .project = DescribePointwise(binding, kProject),
        .output_stride = static_cast<size_t>(binding.WriteChannelsSpaced()),
        .arithmetic = depthwise.filter.recipe.arithmetic};

    const auto filtered = static_cast<double>(conv.shape.output_pixels() * conv.shape.groups);
    const auto expanded = static_cast<double>(ElementCount(wide));
    ReportProduct(binding, "depth-first",
                  2 * (expanded * conv.expand.filter.depth +
                       filtered * (conv.shape.taps() + conv.project.filter.columns)),
                  std::max(conv.expand.filter.arithmetic, conv.project.filter.arithmetic));
    return conv;
  }

  std::optional<Convolution> stages_[kStageCount];
};

}  // namespace
}  // namespace separable

OperatorRows SeparableConvOperators() {
  static constexpr OperatorRow kRows[] = {
      {"ortolan.SeparableConv", Make<separable::SeparableConv>}};
  return kRows;
}

}  // namespace ortolan::cpu
