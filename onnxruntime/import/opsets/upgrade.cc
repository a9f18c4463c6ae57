#include "import/opsets/upgrade.h"

#include <algorithm>
#include <cctype>
#include <cfloat>

#include "import/opsets/quantized_forms.h"

namespace ortolan {
namespace {

// An attribute that became an input.
struct Move {
  enum Form : uint8_t {
    kAsItIs,
    kList,            // One integer becomes a list of one.
    kLikeFirstInput,  // A float takes the type of input 0.
  };

  std::string_view op;
  int opset;  // The first in which it is an input.
  std::string_view attribute;
  size_t input;
  Form form = kAsItIs;
};

constexpr Move kMoves[] = {
    {"Clip", 11, "min", 1, Move::kLikeFirstInput},
    {"Clip", 11, "max", 2, Move::kLikeFirstInput},
    {"DFT", 20, "axis", 2},
    {"Dropout", 12, "ratio", 1},
    {"Pad", 2, "paddings", 1},
    {"Pad", 11, "pads", 1},
    {"Pad", 11, "value", 2, Move::kLikeFirstInput},
    {"ReduceL1", 18, "axes", 1},
    {"ReduceL2", 18, "axes", 1},
    {"ReduceLogSum", 18, "axes", 1},
    {"ReduceLogSumExp", 18, "axes", 1},
    {"ReduceMax", 18, "axes", 1},
    {"ReduceMean", 18, "axes", 1},
    {"ReduceMin", 18, "axes", 1},
    {"ReduceProd", 18, "axes", 1},
    {"ReduceSum", 13, "axes", 1},
    {"ReduceSumSquare", 18, "axes", 1},
    {"Reshape", 5, "shape", 1},
    {"Slice", 10, "starts", 1},
    {"Slice", 10, "ends", 2},
    {"Slice", 10, "axes", 3},
    {"Split", 13, "split", 1},
    {"Squeeze", 13, "axes", 1},
    {"TopK", 10, "k", 1, Move::kList},
    {"Unsqueeze", 13, "axes", 1},
    {"Upsample", 9, "scales", 1},
};

void Apply(const Move& move, Old& old) {
  const Attribute* attribute = old.node.Find(move.attribute);
  if (!attribute) return;

  Edge* input = nullptr;
  if (const auto* integer = std::get_if<int64_t>(&attribute->content)) {
    input =
        move.form == Move::kList ? old.List({*integer}) : old.Constant(Tensor::Scalar(*integer));
  } else if (const auto* number = std::get_if<float>(&attribute->content)) {
    input = old.Constant(Tensor::Scalar(*number));
  } else if (const auto* numbers = std::get_if<std::vector<float>>(&attribute->content)) {
    input = old.Constant(Tensor::List(*numbers));
  } else {
    input = old.List(old.node.Ints(move.attribute));
  }

  if (move.form == Move::kLikeFirstInput) input = old.Add("CastLike", {input, old.Input(0)});
  old.SetInput(move.input, input);
  old.node.Erase(move.attribute);
}

// Aligns input 1 with input 0 at `axis` rather than at the end, by appending axes of size 1. The
// ranks are not known yet, so this is written as shape arithmetic, which folds once they are.
void AlignSecondInput(Old& old, int64_t axis) {
  Edge* spare = old.Add("Sub", {old.Add("Sub", {old.RankOf(0), old.RankOf(1)}), old.List({axis})});
  Edge* ones = old.Add("Expand", {old.List({1}), old.Add("Max", {spare, old.List({0})})});
  Edge* shape = old.Add("Concat", {old.Add("Shape", {old.Input(1)}), ones}, {{"axis", 0}});
  old.SetInput(1, old.Add("Reshape", {old.Input(1), shape}, {{"allowzero", 1}}));
}

void UpgradeBroadcast(Old& old) {
  if (old.node.Flag("broadcast") && old.node.Has("axis")) {
    AlignSecondInput(old, old.node.Int("axis"));
  }
  old.node.Erase("axis");
}

// The slope was per channel.
void UpgradePRelu(Old& old) { AlignSecondInput(old, 1); }

// The operator worked on the input flattened to a matrix at `axis`.
void UpgradeSoftmax(Old& old) {
  const int64_t axis = old.node.Int("axis", 1);
  old.node.Set("axis", -1);
  if (axis == -1) return;

  Edge* shape = old.Add("Shape", {old.Input(0)});
  old.SetInput(0, old.Add("Flatten", {old.Input(0)}, {{"axis", axis}}));
  old.ContinueAfter();
  old.outputs = {old.Add("Reshape", {old.node.output(), shape}, {{"allowzero", 1}})};
}

// Upsample, and the first Resize. The latter has a rounding of its own, which no name stands for.
void UpgradeResize(Old& old) {
  Node& node = old.node;
  if (node.Has("height_scale")) {
    const std::vector<float> scales = {1, 1, node.Float("height_scale"), node.Float("width_scale")};
    old.SetInput(1, old.Constant(Tensor::List(scales)));
    node.Erase("height_scale");
    node.Erase("width_scale");
  }

  node.Set("nearest_mode", node.op == "Upsample" ? "floor" : "");
  node.op = "Resize";
  node.version = kNewestOpset;
  node.definition = nullptr;
  if (node.String("mode", "") == "bilinear") node.Set("mode", "linear");
  node.Set("coordinate_transformation_mode", "asymmetric");
  old.SetInputs({old.Input(0), nullptr, old.Input(1)});
}

// Its inputs were one count and the axis to repeat, both of the data's type.
void UpgradeTile(Old& old) {
  const auto as_integer = [&](size_t input) {
    return old.Add("Cast", {old.Input(input)}, {{"to", static_cast<int64_t>(ElementType::kInt64)}});
  };
  const auto scalar = [&](int64_t value) { return old.Constant(Tensor::Scalar(value)); };

  Edge* axes = old.Add("Range", {scalar(0), old.Add("Squeeze", {old.RankOf(0)}), scalar(1)});
  Edge* is_repeated = old.Add("Equal", {axes, as_integer(2)});
  old.SetInputs({old.Input(0), old.Add("Where", {is_repeated, as_integer(1), scalar(1)})});
  old.node.definition = nullptr;
}

// The type was given by name.
void UpgradeCast(Old& old) {
  std::string name = old.node.String("to");
  for (char& letter : name) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  if (name == "float") name = "float32";
  if (name == "double") name = "float64";

  for (int64_t number = 1; number <= static_cast<int64_t>(ElementType::kUint64); ++number) {
    if (ToString(ElementTypeFromOnnx(number)) == name) return old.node.Set("to", number);
  }
  Fail(ErrorCode::kInvalidGraph, Quoted(name), " is not a known element type");
}

// The function body mixes the shape with int64 sizes, though it may be int32.
void WidenShape(Old& old) {
  old.SetInput(
      1, old.Add("Cast", {old.Input(1)}, {{"to", static_cast<int64_t>(ElementType::kInt64)}}));
}

void UpgradeGridSample(Old& old) {
  const std::string mode = old.node.String("mode", "bilinear");
  old.node.Set("mode", mode.starts_with("bi") ? mode.substr(2) : mode);
}

// Training was told by the number of outputs.
void UpgradeBatchNormalization(Old& old) {
  if (old.node.output(1)) old.node.Set("training_mode", 1);
}

// The default axis was another.
void UpgradeDft(Old& old) {
  if (!old.node.input(2)) old.SetInput(2, old.Constant(Tensor::Scalar<int64_t>(1)));
}

// The attribute that gave it was optional.
void RequireShape(Old& old) { old.Input(1); }

// Before the standard had it, it was ONNX Runtime's own, whose scale may be of another type.
void AllowMixedTypes(Old& old) { old.node.definition = nullptr; }

void UpgradeSelu(Old& old) {
  old.Default("alpha", 1.6732F);
  old.Default("gamma", 1.0507F);
}

void UpgradeSplit(Old& old) {
  if (!old.node.input(1)) old.node.Set("num_outputs", std::ssize(old.outputs));
}

struct Change {
  std::string_view op;
  int opset;  // The first that needs no change.
  void (*apply)(Old&);
};

constexpr Change kChanges[] = {
    {"Add", 7, UpgradeBroadcast},
    {"And", 7, UpgradeBroadcast},
    {"BatchNormalization", 14, UpgradeBatchNormalization},
    {"Cast", 6, UpgradeCast},
    {"CenterCropPad", kNewestOpset, WidenShape},
    {"Concat", 4, [](Old& old) { old.Default("axis", 1); }},
    {"DFT", 20, UpgradeDft},
    {"Div", 7, UpgradeBroadcast},
    {"Equal", 7, UpgradeBroadcast},
    {"Greater", 7, UpgradeBroadcast},
    {"GridSample", 20, UpgradeGridSample},
    {"Hardmax", 13, UpgradeSoftmax},
    {"LayerNormalization", 17, AllowMixedTypes},
    {"Less", 7, UpgradeBroadcast},
    {"LogSoftmax", 13, UpgradeSoftmax},
    {"Mul", 7, UpgradeBroadcast},
    {"Or", 7, UpgradeBroadcast},
    {"Pow", 7, UpgradeBroadcast},
    {"PRelu", 7, UpgradePRelu},
    {"Reshape", 5, RequireShape},
    {"Resize", 11, UpgradeResize},
    {"RoiAlign", 16,
     [](Old& old) { old.Default("coordinate_transformation_mode", "output_half_pixel"); }},
    {"Scatter", kNewestOpset, [](Old& old) { old.node.op = "ScatterElements"; }},
    {"Selu", 6, UpgradeSelu},
    {"Softmax", 13, UpgradeSoftmax},
    {"Split", 18, UpgradeSplit},
    {"Sub", 7, UpgradeBroadcast},
    {"Tile", 6, UpgradeTile},
    {"Upsample", kNewestOpset, UpgradeResize},
    {"Xor", 7, UpgradeBroadcast},
};

}  // namespace

std::vector<Edge*> Upgrade(Graph& graph, Node& node) {
  Old old(graph, node);
  if (!node.definition) {
    if (RespellQuantized(old)) old.Remove();
    return old.outputs;
  }

  // Its bounds had defaults of their own.
  if (node.op == "Clip" && node.version < 11) {
    old.Default("min", -FLT_MAX);
    old.Default("max", FLT_MAX);
  }

  for (const Move& move : kMoves) {
    if (node.version < move.opset && node.op == move.op) Apply(move, old);
  }
  for (const Change& change : kChanges) {
    if (node.version < change.opset && node.op == change.op) change.apply(old);
  }

  // These said nothing about the result.
  if (node.version < 7) {
    for (const char* hint : {"consumed_inputs", "broadcast", "is_test", "output_sequence"}) {
      node.Erase(hint);
    }
  }
  return old.outputs;
}

}  // namespace ortolan
