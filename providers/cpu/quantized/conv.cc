// Convolutions of bytes.
#include <algorithm>

#include "cpu/conv/conv_filter.h"
#include "cpu/quantized/integer_product.h"

namespace ortolan::cpu {
namespace {

constexpr int kMostRank = 5;

mlas::IntegerMatrix FilterMatrix(const mlas::ConvShape& shape) {
  const size_t depth = shape.taps() * shape.group_inputs;
  return {.depth = depth,
          .columns = shape.output_channels(),
          .depth_stride = 1,
          .column_stride = depth,
          .taps = shape.taps()};
}

class IntegerConvolution final : public IntegerProduct {
 public:
  IntegerConvolution(const Node& node, const ProductInputs* inputs)
      : IntegerProduct(node, *inputs),
        geometry_(node, /*transposed=*/false),
        channels_last_(node.Flag("channels_last")) {}

  void InferShapes(ShapeRule& rule) const override {
    rule.RequireRank(inputs_.left, 3, kMostRank);
    Shape output = geometry_.OutputShape(ChannelsFirst(rule.shape(0)), rule.shape(inputs_.right));

    for (const int input :
         {inputs_.left_scale, inputs_.left_zero, inputs_.output_scale, inputs_.output_zero}) {
      RequireScalar(rule, input);
    }
    for (const int input : {inputs_.right_scale, inputs_.right_zero}) {
      RequireOneOrEach(rule, input, output[1], "output channels");
    }
    for (const int input : {inputs_.bias, inputs_.float_bias}) {
      if (rule.has_input(input)) rule.RequireShape(input, {output[1]});
    }

    if (channels_last_) std::rotate(output.begin() + 1, output.begin() + 2, output.end());
    rule.SetShape(0, std::move(output));
  }

  void Prepare(Preparation& preparation) override {
    if (!CanPack(preparation)) return;
    const Extents& filter = preparation.constant(inputs_.right)->shape();
    if (filter.size() < 3 || filter.size() > kMostRank) return;

    const mlas::ConvShape shape =
        geometry_.LikelyShape(channels_last_ ? nullptr : preparation.shape(0), filter);
    Pack(preparation, shape, FilterMatrix(shape));
  }

  Call Bind(Binding& binding) const override {
    RequireElements(binding, 0);
    mlas::IntegerConv conv = Describe(binding);
    conv.shape = geometry_.ShapeFor(ChannelsFirst(binding.shape(0)), binding.shape(inputs_.right));
    conv.pixel_stride = channels_last_ ? conv.shape.input_channels() : binding.ReadChannelsLast(0);
    conv.result.stride =
        channels_last_ ? conv.shape.output_channels() : binding.WriteChannelsSpaced();

    const auto step_of = [&](int input) {
      return binding.has_input(input) && binding.size(input) != 1;
    };
    conv.result.epilogue.scale_step = step_of(inputs_.right_scale);
    mlas::IntegerMatrix weights = FilterMatrix(conv.shape);
    weights.is_signed = IsSigned(binding.type(inputs_.right));
    weights.zero_point_step = step_of(inputs_.right_zero);

    const Scratch filter =
        binding.ReserveScratch(packed_ ? 0 : mlas::MostIntegerFilterBytes(conv.shape));
    const Scratch scratch =
        binding.ReserveScratch(mlas::IntegerConvScratchBytes(conv, binding.worker_count()));
    binding.Report(
        mlas::RunsDepthwise(conv.shape) ? "8-bit depthwise" : "8-bit",
        2.0 * static_cast<double>(binding.output_size()) * static_cast<double>(weights.depth),
        mlas::Arithmetic::kBytes);

    return [=, this, signed_output = IsSigned(binding.output_type())](const Frame& frame) {
      mlas::IntegerConv call = conv;
      Locate(frame, {}, 0, signed_output, call);
      if (!packed_) {
        mlas::IntegerMatrix source = weights;
        Locate(frame, {}, source);
        mlas::PackIntegerFilter(call.shape, source, frame.scratch(filter));
        call.filter = frame.scratch(filter);
      }
      mlas::ConvolveIntegers(call, frame.scratch(scratch), frame.workers());
    };
  }

 private:
  template <typename List>
  List ChannelsFirst(List image) const {
    if (channels_last_) std::rotate(image.begin() + 1, image.end() - 1, image.end());
    return image;
  }

  ConvGeometry geometry_;
  bool channels_last_;
};

}  // namespace

OperatorRows IntegerConvOperators() {
  static constexpr OperatorRow kRows[] = {
      {"ConvInteger", Make<IntegerConvolution, &kIntegerInputs>},
      {"QLinearConv", Make<IntegerConvolution, &kLinearInputs>},
      {"com.microsoft.QLinearConv", Make<IntegerConvolution, &kLinearInputs>},
      {"ortolan.QuantizedConv", Make<IntegerConvolution, &kLinearInputs>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
