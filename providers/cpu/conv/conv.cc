// Convolutions. Besides the standard forms there are fused ones, which take an activation:
//
//   ortolan.Conv(X, W, B?, Residual?)    activation(Conv(X, W, B) + Residual)
//   ortolan.ConvTranspose(X, W, B?)
//   com.microsoft.FusedConv              the same as ortolan.Conv

#include <array>

#include "cpu/common/arithmetic.h"
#include "cpu/common/checks.h"
#include "cpu/conv/conv_filter.h"
#include "cpu/elementwise/activation.h"
#include "cpu/linear/plain_product.h"
#include "execute/operator.h"
#include "mlas/conv/transposed.h"

namespace ortolan::cpu {
namespace {

std::string MethodOf(const mlas::ConvRecipe& recipe) {
  if (const mlas::WinogradForm form = recipe.form; form.exists()) {
    return Message("Winograd ", form.z > 1 ? Message(form.z, "x") : "", form.y, "x", form.x);
  }
  if (recipe.algorithm == mlas::ConvAlgorithm::kDepthwise) return "depthwise";
  if (recipe.algorithm == mlas::ConvAlgorithm::kByPixel) return "by pixel";
  return recipe.algorithm == mlas::ConvAlgorithm::kPlanar ? "planar" : "direct";
}

// The shape rule, and the plain path for what the math library does not take.
class Convolution : public Kernel {
 public:
  enum Input { kImage, kFilter, kBias, kResidual };

  Convolution(const Node& node, bool transposed)
      : geometry_(node, transposed), activation_(ReadActivation(node)), transposed_(transposed) {}

  void InferShapes(ShapeRule& rule) const override {
    RequireFloats(rule, {kImage});
    RequireOneType(rule);

    const Shape output = geometry_.OutputShape(rule.shape(kImage), rule.shape(kFilter));
    if (rule.has_input(kBias)) rule.RequireShape(kBias, {output[1]});
    if (rule.has_input(kResidual)) rule.RequireShape(kResidual, output);
    rule.SetShape(0, output);
  }

  void Prepare(Preparation& preparation) override {
    const Tensor* filter = preparation.constant(kFilter);
    if (filter == nullptr || filter->size() == 0 || !IsFast(filter->type(), filter->rank())) return;

    const mlas::ConvShape shape = geometry_.LikelyShape(preparation.shape(kImage), filter->shape());
    packed_ = Pack(preparation, shape);
    if (!KeepsFilter(shape)) preparation.Release(kFilter);
  }

  Call Bind(Binding& binding) const override {
    if (!IsFast(binding.type(kImage), binding.rank(kImage)) || binding.size(kImage) == 0) {
      return BindPlain(binding);
    }

    binding.ComputeInFloat();
    const mlas::ConvShape shape = geometry_.ShapeFor(binding.shape(kImage), binding.shape(kFilter));
    if (!packed_.empty() && !KeepsFilter(shape)) binding.Ignore(kFilter);
    return BindFast(binding, shape);
  }

 protected:
  virtual bool IsFast(ElementType type, int rank) const {
    return ArithmeticType(type) == ElementType::kFloat32 && rank >= 3 && rank <= 5;
  }

  // Whether a run may need the filter as it is, although it is packed.
  virtual bool KeepsFilter(const mlas::ConvShape&) const { return false; }

  virtual std::vector<PackedFilter> Pack(Preparation& preparation,
                                         const mlas::ConvShape& shape) const = 0;
  virtual Call BindFast(Binding& binding, const mlas::ConvShape& shape) const = 0;

  // A convolution with all but its addresses filled in, and the scratch that it needs.
  struct Plan {
    // `weights` are read only if the filter was not packed at load.
    void Run(const Frame& frame, const float* weights, float* output, const float* bias) const {
      mlas::Conv call = conv;
      if (call.filter == nullptr) {
        auto* packed = frame.scratch<float>(filter);
        mlas::PackFilter(conv.shape, conv.recipe, weights, packed, frame.workers());
        call.filter = packed;
      }

      call.input = frame.input<float>(kImage);
      call.output = output;
      call.epilogue.bias = bias;
      call.epilogue.residual = frame.input<float>(kResidual);
      mlas::Convolve(call, frame.scratch(work), frame.workers());
    }

    mlas::Conv conv;
    Scratch filter;
    Scratch work;
  };

  Plan MakePlan(Binding& binding, const mlas::ConvShape& shape, size_t part = 0) const {
    const PackedFilter packed = packed_.empty() ? PackedFilter() : packed_[part];
    Plan plan;
    plan.conv = {.shape = shape,
                 .recipe = packed.recipe,
                 .strides = ReadImage(binding, kImage),
                 .filter = packed.data(),
                 .epilogue = {.activation = activation_}};

    // Shortcuts are for weights that the guard has seen.
    if (packed_.empty()) {
      plan.conv.recipe = mlas::ChooseConvRecipe(shape);
      plan.filter =
          binding.ReserveScratch(mlas::PackedFilterFloats(shape, plan.conv.recipe) * sizeof(float));
    }
    plan.work = binding.ReserveScratch(mlas::ConvScratchBytes(plan.conv, binding.worker_count()));

    const mlas::ConvRecipe recipe = mlas::Resolved(shape, plan.conv.recipe);
    ReportProduct(binding, MethodOf(recipe), Operations(binding), recipe.arithmetic);
    return plan;
  }

  ConvGeometry geometry_;
  std::vector<PackedFilter> packed_;  // One for each part, if the filter is constant.

 private:
  double Operations(const Binding& binding) const {
    const Extents& filter = binding.shape(kFilter);
    const int64_t values = transposed_ ? binding.size(kImage) : binding.output_size();
    return 2 * static_cast<double>(values) * ElementCount(filter, 1, filter.size());
  }

  Call BindPlain(Binding& binding) const {
    const Extents& image = binding.shape(kImage);
    const Extents& filter = binding.shape(kFilter);
    const int64_t channels = binding.output_shape()[1];
    const int64_t groups = geometry_.groups();
    const PlainConv conv = {transposed_,
                            image[0],
                            groups,
                            image[1] / groups,
                            channels / groups,
                            geometry_.window().Axes(image, {filter.begin() + 2, filter.end()})};

    for (const int input : {kImage, kFilter, kBias, kResidual}) {
      binding.ReadAs(input, ElementType::kFloat64);
    }
    binding.WriteAs(0, ElementType::kFloat64);

    const AxisOrder channels_last = ChannelsLastOrder(image.size());
    AxisOrder taps_first(channels_last.begin() + 1, channels_last.end() - 1);
    taps_first.insert(taps_first.end(), {transposed_ ? 0 : 1, transposed_ ? 1 : 0});
    binding.ReadInOrder(kImage, channels_last);
    binding.ReadInOrder(kFilter, taps_first);
    if (binding.has_input(kResidual)) binding.ReadInOrder(kResidual, channels_last);
    binding.WriteInOrder(0, channels_last);
    binding.Report("plain", Operations(binding));

    // An empty image adds nothing to the bias, however many taps there are.
    const bool is_empty = binding.size(kImage) == 0;
    if (is_empty) binding.Ignore(kFilter);

    return [this, conv, channels, is_empty, size = binding.output_size()](const Frame& frame) {
      const auto* bias = frame.input<double>(kBias);
      const auto* residual = frame.input<double>(kResidual);
      auto* output = frame.output<double>();
      for (int64_t index = 0; index < size; ++index) {
        output[index] = (bias ? bias[index % channels] : 0) + (residual ? residual[index] : 0);
      }
      if (!is_empty) conv.AddTo(frame.input<double>(kImage), frame.input<double>(kFilter), output);
      ActivatePlain(activation_, output, size);
    };
  }

  mlas::Activation activation_;
  bool transposed_;
};

class Conv final : public Convolution {
 public:
  explicit Conv(const Node& node) : Convolution(node, /*transposed=*/false) {}

 private:
  std::vector<PackedFilter> Pack(Preparation& preparation,
                                 const mlas::ConvShape& shape) const override {
    return {PackConstantFilter(preparation, kFilter, shape)};
  }

  Call BindFast(Binding& binding, const mlas::ConvShape& shape) const override {
    Plan plan = MakePlan(binding, shape);
    plan.conv.output_stride = binding.WriteChannelsSpaced();
    if (binding.has_input(kResidual)) {
      plan.conv.epilogue.residual_stride = binding.ReadChannelsLast(kResidual);
      binding.AllowInPlace(0, kResidual);
    }

    return [plan](const Frame& frame) {
      plan.Run(frame, frame.input<float>(kFilter), frame.output<float>(),
               frame.input<float>(kBias));
    };
  }
};

// An ordinary convolution into scratch, whose channels are then spread over the output's pixels.
class ConvTranspose final : public Convolution {
 public:
  explicit ConvTranspose(const Node& node) : Convolution(node, /*transposed=*/true) {
    if (node.input(kResidual) != nullptr) Fail("a transposed convolution takes at most 3 inputs");
  }

 private:
  bool IsFast(ElementType type, int rank) const override {
    // With a stride, the ordinary convolution has zeros for the gaps of a dilated filter.
    constexpr int64_t kMostFilledDilation = 4;

    const Window& window = geometry_.window();
    for (int axis = 0; axis + 2 < rank; ++axis) {
      if (window.stride(axis) > 1 && window.dilation(axis) > kMostFilledDilation) return false;
    }
    return Convolution::IsFast(type, rank);
  }

  bool KeepsFilter(const mlas::ConvShape& shape) const override {
    return mlas::TransposedConv(shape).has_filler();
  }

  std::vector<PackedFilter> Pack(Preparation& preparation,
                                 const mlas::ConvShape& shape) const override {
    const mlas::TransposedConv transposed(shape);
    const std::array steps = {shape.z.stride,   shape.y.stride,   shape.x.stride,
                              shape.z.dilation, shape.y.dilation, shape.x.dilation};

    std::vector<PackedFilter> filters;
    for (size_t index = 0; index < transposed.part_count(); ++index) {
      const mlas::ConvShape part = transposed.Part(index);
      const auto arrange = [&](const Tensor& weights) {
        Tensor arranged(weights.type(), {static_cast<int64_t>(part.weight_count())});
        transposed.ArrangeWeights(index, weights.Aligned().data<float>(),
                                  arranged.mutable_data<float>());
        return arranged;
      };
      filters.push_back(PackConstantFilter(
          preparation, kFilter, part, Message("transposed ", steps, " part ", index), arrange));
    }
    return filters;
  }

  Call BindFast(Binding& binding, const mlas::ConvShape& shape) const override {
    const mlas::TransposedConv transposed(shape);
    const mlas::ConvShape& phases = transposed.phases();
    const auto reserve = [&](uint64_t floats) {
      return binding.ReserveScratch(floats * sizeof(float));
    };

    std::vector<Plan> plans;
    for (size_t part = 0; part < transposed.part_count(); ++part) {
      plans.push_back(MakePlan(binding, transposed.Part(part), part));
      plans.back().conv.output_stride = phases.output_channels();
    }

    // The first part has the most taps.
    const Scratch weights = reserve(packed_.empty() ? transposed.Part(0).weight_count() : 0);
    const Scratch bias = reserve(phases.output_channels());
    const Scratch phase_output =
        reserve(uint64_t{phases.output_pixels()} * phases.output_channels());
    const size_t output_stride = binding.WriteChannelsSpaced();

    return [=, has_filler = transposed.has_filler()](const Frame& frame) {
      float* phase_bias = frame.input(kBias) ? frame.scratch<float>(bias) : nullptr;
      if (phase_bias) transposed.ArrangeBias(frame.input<float>(kBias), phase_bias);

      for (size_t part = 0; part < plans.size(); ++part) {
        const Plan& plan = plans[part];
        if (plan.conv.filter == nullptr) {
          transposed.ArrangeWeights(part, frame.input<float>(kFilter),
                                    frame.scratch<float>(weights));
        }
        const size_t channel = part * plan.conv.shape.output_channels();
        plan.Run(frame, frame.scratch<float>(weights), frame.scratch<float>(phase_output) + channel,
                 phase_bias ? phase_bias + channel : nullptr);
      }
      transposed.Interleave(frame.scratch<float>(phase_output), frame.output<float>(),
                            output_stride, frame.workers());
      if (!has_filler) return;

      mlas::Conv whole = plans[0].conv;
      whole.input = frame.input<float>(kImage);
      whole.filter = frame.input<float>(kFilter);
      whole.output = frame.output<float>();
      whole.output_stride = output_stride;
      whole.epilogue.bias = frame.input<float>(kBias);
      transposed.Mend(whole, frame.workers());
    };
  }
};

}  // namespace

OperatorRows ConvOperators() {
  static constexpr OperatorRow kRows[] = {
      {"Conv", Make<Conv>},
      {"ConvTranspose", Make<ConvTranspose>},
      {"com.microsoft.FusedConv", Make<Conv>},
      {"ortolan.Conv", Make<Conv>},
      {"ortolan.ConvTranspose", Make<ConvTranspose>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
