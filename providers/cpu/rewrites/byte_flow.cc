// Keeps the values between quantized operators in bytes, and in the bytes that kernels like best.
#include <algorithm>

#include "cpu/rewrites/markers.h"

namespace ortolan::cpu {
namespace {

constexpr std::string_view kMovers[] = {
    "DepthToSpace", "Expand", "Flatten",      "Gather",  "GatherElements", "GatherND",  "Reshape",
    "Slice",        "Split",  "SpaceToDepth", "Squeeze", "Tile",           "Transpose", "Unsqueeze",
};

// Whether each element of the outputs is an element of input 0, or zero. A larger byte stands for a
// larger value, so MaxPool chooses alike.
bool OnlyMoves(const Node& node) {
  if (node.op == "MaxPool") return node.outputs().size() == 1;
  if (node.op == "Pad") return !node.input(2) || ScalarOf(node.input(2)) == 0;
  if (node.op == "Resize") {
    return node.String("mode", "nearest") == "nearest" &&
           node.String("coordinate_transformation_mode", "") != "tf_crop_and_resize";
  }
  return std::ranges::count(kMovers, node.op) > 0;
}

Edge* Dequantize(Editor& editor, const ScaledBytes& scaled) {
  return editor.Add("DequantizeLinear",
                    {scaled.bytes, scaled.Scale(editor), scaled.ZeroPoint(editor)});
}

}  // namespace

// x86 multiplies unsigned bytes by signed ones, and weights can be made signed at no cost.
//
//   Dequantize(Quantize(x, int8 z))    becomes    Dequantize(Quantize(x, uint8 z + 128))
bool UseUnsignedActivations(Editor& editor, Node& node) {
  const std::optional<ScaledBytes> target = TargetBytes(node);
  if (!target || target->type() != ElementType::kInt8 || target->bytes->is_graph_output()) {
    return false;
  }

  const std::vector<Node*> readers = target->bytes->consumers();
  const auto dequantizes = [&](const Node* reader) {
    return reader->input(0) == target->bytes && SourceBytes(reader->output());
  };
  if (!std::ranges::all_of(readers, dequantizes)) return false;

  Edge* bytes =
      editor.Add("QuantizeLinear", {node.input(0), target->Scale(editor),
                                    editor.Number(target->zero_point + 128, ElementType::kUint8)});
  for (const Node* reader : readers) {
    const ScaledBytes source = *SourceBytes(reader->output());
    editor.Replace(reader->output(),
                   Dequantize(editor, {bytes, source.scale, source.zero_point + 128}));
  }
  return true;
}

//   Reshape(Dequantize(x))    becomes    Dequantize(Reshape(x))
//
// and likewise for every operator that only moves elements.
bool DequantizeLater(Editor& editor, Node& node) {
  const std::optional<ScaledBytes> source = SourceBytes(node.input(0));
  if (!source || !OnlyMoves(node)) return false;

  std::vector<Edge*> inputs = node.inputs();
  inputs[0] = source->bytes;
  if (node.op == "Pad") {
    inputs.resize(std::max<size_t>(inputs.size(), 3));
    inputs[2] = source->ZeroPoint(editor);
  }

  const std::vector<Edge*> moved = editor.AddLike(node, std::move(inputs));
  for (size_t index = 0; index < moved.size(); ++index) {
    Edge* output = node.output(index);
    if (!output) continue;

    // Later nodes were analyzed in terms of the old node's unknown dimensions.
    moved[index]->type.shape = output->type.shape;
    editor.Replace(output, Dequantize(editor, {moved[index], source->scale, source->zero_point}));
  }
  return true;
}

}  // namespace ortolan::cpu
