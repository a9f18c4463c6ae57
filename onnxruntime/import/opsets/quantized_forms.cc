// Most QLinear operators are a float operator between DequantizeLinear and QuantizeLinear. Written
// that way, they share the rewrites that turn such graphs into kernels on bytes.
#include "import/opsets/quantized_forms.h"

#include <algorithm>

namespace ortolan {
namespace {

// The input at `first` is followed by its scale and zero point.
Edge* Dequantize(Old& old, size_t first) {
  return old.Add("DequantizeLinear",
                 {old.Input(first), old.Input(first + 1), old.node.input(first + 2)});
}

// Without a zero point, the result takes the type of input 0.
Edge* Quantize(Old& old, Edge* x, size_t scale) {
  Edge* zero_point = old.node.input(scale + 1);
  if (!zero_point) {
    zero_point = old.Add("CastLike", {old.Constant(Tensor::Scalar<uint8_t>(0)), old.Input(0)});
  }
  return old.Add("QuantizeLinear", {x, old.Input(scale), zero_point});
}

Edge* Unary(Old& old, std::string op) {
  return Quantize(old, old.Add(std::move(op), {Dequantize(old, 0)}, old.node), 3);
}

Edge* AveragePool(Old& old) {
  if (!old.node.Flag("channels_last")) return Unary(old, "AveragePool");

  const AxisOrder to_last = ChannelsLastOrder(old.node.Ints("kernel_shape").size() + 2);
  AxisOrder to_first = RowMajorOrder(to_last.size());
  std::rotate(to_first.begin() + 1, to_first.end() - 1, to_first.end());

  Edge* image = old.Add("Transpose", {Dequantize(old, 0)}, {{"perm", to_first}});
  Edge* pooled = old.Add("AveragePool", {image}, old.node);
  return Quantize(old, old.Add("Transpose", {pooled}, {{"perm", to_last}}), 3);
}

Edge* GlobalAveragePool(Old& old) {
  if (!old.node.Flag("channels_last")) return Unary(old, "GlobalAveragePool");

  Edge* one = old.List({1});
  Edge* last_axis = old.Add("Sub", {old.RankOf(0), one});
  Edge* axes = old.Add("Slice", {old.List(RowMajorOrder(kMaxRank)), one, last_axis});
  return Quantize(old, old.Add("ReduceMean", {Dequantize(old, 0), axes}), 3);
}

Edge* Softmax(Old& old) {
  const int64_t axis = old.node.Int("axis", -1);
  Edge* x = Dequantize(old, 0);
  if (old.node.Int("opset", 13) >= 13 || axis == -1) {
    return Quantize(old, old.Add("Softmax", {x}, {{"axis", axis}}), 3);
  }

  Edge* rows = old.Add("Softmax", {old.Add("Flatten", {x}, {{"axis", axis}})}, {{"axis", -1}});
  Edge* shape = old.Add("Shape", {old.Input(0)});
  return Quantize(old, old.Add("Reshape", {rows, shape}, {{"allowzero", 1}}), 3);
}

Edge* Concat(Old& old) {
  std::vector<Edge*> parts = {Dequantize(old, 2)};
  for (size_t first = 5; first < old.node.inputs().size(); first += 3) {
    parts.push_back(Dequantize(old, first));
  }
  return Quantize(old, old.Add("Concat", std::move(parts), old.node), 0);
}

Edge* Where(Old& old) {
  return Quantize(old, old.Add("Where", {old.Input(0), Dequantize(old, 1), Dequantize(old, 4)}), 7);
}

Edge* DynamicMatMul(Old& old) {
  const Node& node = old.node;
  const std::vector<Edge*> left = old.AddWithOutputs(3, "DynamicQuantizeLinear", {old.Input(0)});
  return old.Add(
      "com.microsoft.MatMulIntegerToFloat",
      {left[0], old.Input(1), left[1], old.Input(2), left[2], node.input(3), node.input(4)});
}

// A product of bytes, and then float attention. Its cache holds keys and values in one tensor.
Edge* Attention(Old& old) {
  const Node& node = old.node;
  for (const char* feature : {"do_rotary", "past_present_share_buffer"}) {
    if (node.Flag(feature)) Fail(ErrorCode::kNotImplemented, feature, " is not implemented");
  }

  Edge* projected = old.Add("com.microsoft.MatMulIntegerToFloat",
                            {old.Input(0), old.Input(1), old.Input(3), old.Input(4), node.input(6),
                             node.input(7), node.input(2)});
  std::vector<Edge*> inputs =
      old.AddWithOutputs(3, "Split", {projected}, {{"axis", -1}, {"num_outputs", 3}});
  inputs.insert(inputs.end(), {nullptr, node.input(5), nullptr});
  for (int64_t part = 0; part < 2 && node.input(8); ++part) {
    inputs.push_back(old.Add("Gather", {node.input(8), old.Constant(Tensor::Scalar(part))}));
  }

  const std::vector<Edge*> outputs = old.AddWithOutputs(
      node.output(1) ? 3 : 1, "com.microsoft.MultiHeadAttention", std::move(inputs), node);
  if (node.output(1)) {
    const auto stackable = [&](Edge* part) { return old.Add("Unsqueeze", {part, old.List({0})}); };
    old.outputs[1] =
        old.Add("Concat", {stackable(outputs[1]), stackable(outputs[2])}, {{"axis", 0}});
  }
  return outputs[0];
}

struct Form {
  std::string_view op;
  Edge* (*respell)(Old&);
  size_t most_outputs = 1;
};

constexpr Form kForms[] = {
    {"com.microsoft.DynamicQuantizeMatMul", DynamicMatMul},
    {"com.microsoft.QAttention", Attention, 2},
    {"com.microsoft.QLinearAveragePool", AveragePool},
    {"com.microsoft.QLinearConcat", Concat},
    {"com.microsoft.QLinearGlobalAveragePool", GlobalAveragePool},
    {"com.microsoft.QLinearLeakyRelu", [](Old& old) { return Unary(old, "LeakyRelu"); }},
    {"com.microsoft.QLinearSigmoid", [](Old& old) { return Unary(old, "Sigmoid"); }},
    {"com.microsoft.QLinearSoftmax", Softmax},
    {"com.microsoft.QLinearWhere", Where},
};

}  // namespace

bool RespellQuantized(Old& old) {
  const Form* form = std::ranges::find(kForms, old.node.op, &Form::op);
  if (form == std::end(kForms)) return false;
  if (!old.node.output() || old.outputs.size() > form->most_outputs) {
    Fail(ErrorCode::kInvalidGraph, "it cannot have ", old.outputs.size(), " outputs");
  }

  old.outputs[0] = form->respell(old);
  return true;
}

}  // namespace ortolan
