#include "cpu/quantized/integer_product.h"

#include <algorithm>
#include <cstring>

#include "base/memory/block.h"

namespace ortolan::cpu {
namespace {

using mlas::IntegerOutput;

template <typename T>
const T* InputAt(const Frame& frame, int input, std::span<const int64_t> offsets) {
  const T* data = frame.input<T>(input);
  return data == nullptr ? nullptr : data + offsets[input];
}

}  // namespace

std::shared_ptr<const void> PackIntegerWeights(Preparation& preparation, int input,
                                               const mlas::ConvShape& shape,
                                               const mlas::IntegerMatrix& weights,
                                               std::string_view format) {
  const size_t zero_point_count = weights.zero_points == nullptr ? 0
                                  : weights.zero_point_step == 0 ? 1
                                                                 : weights.columns;
  const std::string_view zero_points(reinterpret_cast<const char*>(weights.zero_points),
                                     zero_point_count);
  const std::string name = Message("bytes ", format, " ", shape.groups, " ", weights.depth_stride,
                                   " ", mlas::RunsDepthwise(shape), " ", zero_points);

  // The size may depend on the weights, in which case they are first packed aside to learn it.
  size_t bytes = mlas::MostIntegerFilterBytes(shape);
  Block draft;
  if (!mlas::ActiveKernels().integer_gemm->has_fixed_panels) {
    draft = Allocate(bytes);
    bytes = mlas::PackIntegerFilter(shape, weights, draft.data);
  }

  return preparation.Pack(input, name, bytes, [&](void* packed) {
    if (draft.data != nullptr) {
      std::memcpy(packed, draft.data, bytes);
    } else {
      mlas::PackIntegerFilter(shape, weights, packed);
    }
  });
}

IntegerProduct::IntegerProduct(const Node& node, const ProductInputs& inputs)
    : inputs_(inputs), limits_(node) {
  const int positions[] = {
      inputs.left,       inputs.left_scale,   inputs.left_zero,   inputs.right, inputs.right_scale,
      inputs.right_zero, inputs.output_scale, inputs.output_zero, inputs.bias,  inputs.float_bias};
  const int64_t most = std::ssize(positions) - std::ranges::count(positions, kNoOperand);
  if (std::ssize(node.inputs()) > most) {
    Fail("the operator takes at most ", most, " inputs, and has ", node.inputs().size());
  }
}

IntegerOutput IntegerProduct::KindOf(const Operands& operands) const {
  if (operands.has_input(inputs_.output_zero)) return IntegerOutput::kByte;
  return inputs_.left_scale != kNoOperand ? IntegerOutput::kFloat : IntegerOutput::kInt32;
}

void IntegerProduct::InferTypes(TypeRule& rule) const {
  for (const int input : {inputs_.left, inputs_.right, inputs_.output_zero}) {
    RequireBytes(rule, input);
  }
  RequireSameType(rule, inputs_.left_zero, inputs_.left);
  RequireSameType(rule, inputs_.right_zero, inputs_.right);
  if (rule.has_input(inputs_.bias)) rule.RequireType(inputs_.bias, ElementType::kInt32);

  const IntegerOutput kind = KindOf(rule);
  if (kind == IntegerOutput::kInt32) {
    rule.SetType(0, ElementType::kInt32);
    return;
  }

  RequireFloats(
      rule, {inputs_.left_scale, inputs_.right_scale, inputs_.output_scale, inputs_.float_bias});
  if (!rule.has_input(inputs_.left_scale) || !rule.has_input(inputs_.right_scale)) {
    Fail("both operands need a scale");
  }
  rule.SetType(0,
               rule.type(kind == IntegerOutput::kByte ? inputs_.output_zero : inputs_.left_scale));
}

bool IntegerProduct::CanPack(const Preparation& preparation) const {
  const Tensor* right = preparation.constant(inputs_.right);
  return right != nullptr && right->size() > 0 &&
         (!preparation.has_input(inputs_.right_zero) || preparation.constant(inputs_.right_zero));
}

void IntegerProduct::Pack(Preparation& preparation, const mlas::ConvShape& shape,
                          mlas::IntegerMatrix weights) {
  const Tensor& right = *preparation.constant(inputs_.right);
  weights.data = right.data<uint8_t>();
  weights.is_signed = IsSigned(right.type());

  if (preparation.has_input(inputs_.right_zero)) {
    // The shape rule refuses any other count, but has not run if some rank is unknown.
    const Tensor& zero_points = *preparation.constant(inputs_.right_zero);
    if (zero_points.size() != 1 && zero_points.size() != static_cast<int64_t>(weights.columns)) {
      return;
    }
    weights.zero_points = zero_points.data<uint8_t>();
    weights.zero_point_step = zero_points.size() != 1;
  }

  packed_ = PackIntegerWeights(preparation, inputs_.right, shape, weights, "product");
  preparation.Release(inputs_.right);
}

mlas::IntegerConv IntegerProduct::Describe(Binding& binding) const {
  for (const int input :
       {inputs_.left_scale, inputs_.right_scale, inputs_.output_scale, inputs_.float_bias}) {
    binding.ReadAs(input, ElementType::kFloat32);
  }
  if (packed_) binding.Ignore(inputs_.right);

  mlas::IntegerConv conv = {.is_signed = IsSigned(binding.type(inputs_.left)),
                            .filter = packed_.get()};
  mlas::IntegerEpilogue& epilogue = conv.result.epilogue;
  epilogue.kind = KindOf(binding);
  if (epilogue.kind == IntegerOutput::kFloat) binding.WriteAs(0, ElementType::kFloat32);
  if (epilogue.kind == IntegerOutput::kByte) {
    const IntegerRange range = limits_.Within(binding.output_type());
    epilogue.low = range.low;
    epilogue.high = range.high;
  }
  return conv;
}

void IntegerProduct::Locate(const Frame& frame, const Offsets& offsets, int64_t first,
                            bool signed_output, mlas::IntegerConv& conv) const {
  const auto offset = [&](int input) { return input == kNoOperand ? 0 : offsets[input]; };
  conv.input = InputAt<uint8_t>(frame, inputs_.left, offsets);
  conv.zero_point =
      ZeroPointAt(frame, inputs_.left_zero, conv.is_signed, offset(inputs_.left_zero));

  mlas::IntegerEpilogue& epilogue = conv.result.epilogue;
  epilogue.bias = InputAt<int32_t>(frame, inputs_.bias, offsets);
  epilogue.float_bias = InputAt<float>(frame, inputs_.float_bias, offsets);
  epilogue.weight_scales = InputAt<float>(frame, inputs_.right_scale, offsets);
  epilogue.input_scale = ScaleAt(frame, inputs_.left_scale, offset(inputs_.left_scale));

  const bool makes_bytes = epilogue.kind == IntegerOutput::kByte;
  if (makes_bytes) {
    epilogue.output_scale = ScaleAt(frame, inputs_.output_scale, offset(inputs_.output_scale));
    epilogue.zero_point =
        ZeroPointAt(frame, inputs_.output_zero, signed_output, offset(inputs_.output_zero));
  }
  conv.result.data = frame.output<std::byte>() + first * (makes_bytes ? 1 : sizeof(float));
}

void IntegerProduct::Locate(const Frame& frame, const Offsets& offsets,
                            mlas::IntegerMatrix& weights) const {
  weights.data = InputAt<uint8_t>(frame, inputs_.right, offsets);
  weights.zero_points = InputAt<uint8_t>(frame, inputs_.right_zero, offsets);
}

}  // namespace ortolan::cpu
