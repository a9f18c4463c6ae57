// Convolutions and matrix products whose operands are both quantized compute in integers. These
// rewrites give them float outputs, and requantize.cc then takes in a QuantizeLinear that follows.
#include <algorithm>
#include <cmath>

#include "cpu/rewrites/markers.h"

namespace ortolan::cpu {
namespace {

using enum ElementType;

constexpr std::string_view kConv = "ortolan.QuantizedConv";
constexpr std::string_view kMatMul = "ortolan.QuantizedMatMul";

constexpr int64_t kLargestProduct = 255 * 255;

// A longer sum of products of bytes could leave int32.
constexpr int64_t kMostDepth = INT32_MAX / kLargestProduct;

// A quantizer clips a bias to the ends of int32, where the least sum of products would wrap it.
bool LeavesRoom(const Edge* bias, int64_t depth) {
  const std::optional<Extents> steps = IntegersOf(bias);
  return steps && std::ranges::all_of(*steps, [&](int64_t count) {
           return std::abs(count) <= INT32_MAX - depth * kLargestProduct;
         });
}

// The integers of a bias, if they count the same steps as the sums of `depth` products do.
Edge* IntegerBias(const Edge* bias, float input_scale, const Tensor& weight_scales, int64_t depth) {
  const Node* marker = DequantizerOf(bias);
  if (!marker || marker->input(0)->element() != kInt32 || !marker->input(1)->constant) {
    return nullptr;
  }
  if (marker->Int("block_size", 0) != 0 || marker->input(1)->constant.size() == 0) return nullptr;
  if (!LeavesRoom(marker->input(0), depth)) return nullptr;

  if (marker->input(2)) {
    const std::optional<Extents> zero_points = IntegersOf(marker->input(2));
    if (!zero_points || *zero_points != Extents(zero_points->size(), 0)) return nullptr;
  }

  const Tensor found = marker->input(1)->constant.ConvertedTo(kFloat32);
  const Tensor scales = weight_scales.ConvertedTo(kFloat32);
  for (int64_t index = 0; index < std::max(found.size(), scales.size()); ++index) {
    const float expected = input_scale * scales.data<float>()[index % scales.size()];
    const float error = found.data<float>()[index % found.size()] - expected;
    if (!(std::abs(error) <= 1e-6F * std::abs(expected))) return nullptr;
  }
  return marker->input(0);
}

// The sums are scaled by the product of the scales, which the float operator never forms.
bool HasNormalProducts(float input_scale, const Tensor& weight_scales) {
  const Tensor scales = weight_scales.ConvertedTo(kFloat32).Aligned();
  return std::ranges::all_of(scales.elements<float>(), [&](float scale) {
    return scale == 0 || std::isnormal(input_scale * scale);
  });
}

bool MultiplyActivations(Editor& editor, Node& node, const ScaledBytes& left) {
  const std::optional<ScaledBytes> right = SourceBytes(node.input(1));
  if (node.op != "MatMul" || !right || node.input(0)->rank() < 1) return false;

  // Either operand may tell the depth.
  Dim depth = node.input(0)->shape()->back();
  if (!depth.known() && node.input(1)->rank() >= 2) depth = node.input(1)->shape()->end()[-2];
  if (!depth.known() || depth.value() > kMostDepth) return false;
  if (!HasNormalProducts(left.scale, Tensor::Scalar(right->scale))) return false;

  return editor.Replace(node.output(),
                        editor.Add(std::string(kMatMul),
                                   {left.bytes, left.Scale(editor), left.ZeroPoint(editor),
                                    right->bytes, right->Scale(editor), right->ZeroPoint(editor)}));
}

// The number of columns of a product of ours, or channels of a convolution, if it is known.
std::optional<int64_t> ColumnCount(const Node& product, bool is_conv) {
  const Edge* output = product.output();
  if (output->rank() < (is_conv ? 3 : 1)) return std::nullopt;

  const Dim columns = is_conv ? (*output->shape())[1] : output->shape()->back();
  return columns.known() ? std::optional(columns.value()) : std::nullopt;
}

// A float32 constant as a list, if broadcasting gives each column one of its elements in turn.
Edge* AsColumnList(Editor& editor, const Edge* edge, const Node& product, bool is_conv) {
  const std::optional<int64_t> columns = ColumnCount(product, is_conv);
  if (!columns || !edge->constant || edge->element() != kFloat32) return nullptr;

  const int axis = edge->rank() - (is_conv ? product.output()->rank() - 1 : 1);
  if (axis < 0 || edge->constant.shape()[axis] != *columns || edge->constant.size() != *columns) {
    return nullptr;
  }
  return editor.Constant(edge->constant.Reshaped({*columns}));
}

bool HasOneElement(const Edge* edge) { return edge->shape() && ElementCount(*edge->shape()) == 1; }

}  // namespace

//   Conv(Dequantize(x), Dequantize(w), Dequantize(b))    becomes    QuantizedConv(x, w, b)
//
// and likewise MatMul and Gemm.
bool UseIntegerProducts(Editor& editor, Node& node) {
  const bool is_conv = node.op == "Conv";
  if (!is_conv && node.op != "MatMul" && node.op != "Gemm") return false;
  const std::optional<ScaledBytes> left = SourceBytes(node.input(0));
  if (!left) return false;

  const std::optional<QuantizedWeights> weights = WeightsOf(node);
  if (!weights) return MultiplyActivations(editor, node, *left);

  const Tensor& codes = weights->codes->constant;
  if (BitsOf(codes.type()) != 8 || weights->block_size != 0) return false;
  const int64_t depth = codes.size() / weights->columns();
  if (depth > kMostDepth || !HasNormalProducts(left->scale, weights->scales->constant))
    return false;
  if (is_conv ? codes.rank() > 5 : !IsPlainProduct(node, weights->columns())) return false;

  const auto as_list = [&](const Edge* edge) {
    return edge ? editor.Constant(edge->constant.Reshaped({edge->constant.size()})) : nullptr;
  };
  std::vector<Edge*> inputs = {
      left->bytes,    left->Scale(editor),      left->ZeroPoint(editor),
      weights->codes, as_list(weights->scales), as_list(weights->zero_points)};
  inputs.resize(ProductInput::kFloatBias + 1);
  inputs[ProductInput::kBias] =
      IntegerBias(node.input(2), left->scale, weights->scales->constant, depth);
  if (!inputs[ProductInput::kBias]) inputs[ProductInput::kFloatBias] = node.input(2);

  const Attributes attributes =
      is_conv ? Attributes(node) : Attributes{{"transB", weights->column_axis == 0}};
  return editor.Replace(node.output(), editor.Add(std::string(is_conv ? kConv : kMatMul),
                                                  std::move(inputs), attributes));
}

// What dynamic quantization leaves:
//
//   Cast(MatMulInteger(x, w)) * (x_scale * w_scale)    becomes    QuantizedMatMul(x, w)
//
// and likewise ConvInteger.
bool ScaleIntegerProducts(Editor& editor, Node& node) {
  if (node.op != "Mul" || node.output()->element() != kFloat32) return false;

  Capture sums;
  Capture left_scale;
  Capture weight_scale;
  if (!Match(node, Op("Mul",
                      Op("Cast", AnyOf(Op("MatMulInteger"), Op("ConvInteger")).Unshared().As(sums))
                          .Unshared(),
                      Op("Mul", left_scale, Constant(weight_scale))))) {
    return false;
  }

  const Node& product = sums.node();
  const bool is_conv = product.op == "ConvInteger";
  if (!HasOneElement(left_scale) || (!is_conv && product.input(1)->rank() < 2)) return false;

  // The scales must not add axes, also where the product has as few as it can.
  const int rank = std::max(product.output()->rank(), is_conv ? 3 : 1);
  if (left_scale->rank() > rank || weight_scale->rank() > rank) return false;

  Edge* scales = HasOneElement(weight_scale) ? weight_scale
                                             : AsColumnList(editor, weight_scale, product, is_conv);
  if (!scales) return false;

  return editor.Replace(node.output(), editor.Add(std::string(is_conv ? kConv : kMatMul),
                                                  {product.input(0), left_scale, product.input(2),
                                                   product.input(1), scales, product.input(3)},
                                                  product));
}

//   QuantizedMatMul(x, w) + bias    becomes    QuantizedMatMul(x, w, bias)
bool AddBiasToIntegerProducts(Editor& editor, Node& node) {
  if (node.op != "Add") return false;

  Capture sums;
  Capture bias;
  if (!Match(node, Op("Add", AnyOf(Op(kMatMul), Op(kConv)).Unshared().As(sums), Constant(bias)))) {
    return false;
  }

  const Node& product = sums.node();
  const bool is_conv = product.op == kConv;
  if (product.input(ProductInput::kOutputScale) || product.input(ProductInput::kFloatBias) ||
      product.input(ProductInput::kRight)->rank() < 2) {
    return false;
  }

  std::vector<Edge*> inputs = product.inputs();
  inputs.resize(ProductInput::kFloatBias + 1);
  inputs[ProductInput::kFloatBias] = AsColumnList(editor, bias, product, is_conv);
  return inputs[ProductInput::kFloatBias] &&
         editor.Replace(node.output(), editor.Add(product.op, std::move(inputs), product));
}

}  // namespace ortolan::cpu
