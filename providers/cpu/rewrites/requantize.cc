// A QuantizeLinear joins whatever computes its input from other bytes:
//
//   Quantize(Relu(QuantizedConv(x, w)))             becomes    QuantizedConv(x, w), giving bytes
//   Quantize(Relu(Dequantize(a) + Dequantize(b)))   becomes    QLinearAdd(a, b); also Sub and Mul
//   Quantize(Concat(Dequantize(a), Dequantize(b)))  becomes    Concat(LookUp(a), LookUp(b))
//   Quantize(f(Dequantize(x)))                      becomes    LookUp(x), or just x
//
// where f is any elementwise expression of one variable, and a Relu or a Clip is optional.
#include <algorithm>
#include <cmath>

#include "cpu/elementwise/activation.h"
#include "cpu/rewrites/markers.h"

namespace ortolan::cpu {
namespace {

using enum ElementType;

constexpr const char* kLookUp = "ortolan.LookUp";
constexpr int64_t kByteValues = 256;

// Enough for the longest spelling of Gelu.
constexpr int kMostTableNodes = 16;

// The bytes to make, and the part of their range that clamps leave.
struct Target : ScaledBytes {
  Attributes WithLimits(Attributes attributes = {}) const {
    attributes.Set("low", low);
    attributes.Set("high", high);
    return attributes;
  }

  bool clamps() const { return low != Quantize(-INFINITY) || high != Quantize(INFINITY); }

  int low = Quantize(-INFINITY);
  int high = Quantize(INFINITY);
};

// Moves a clamp that ends in `edge` into the target, and returns what is clamped.
Edge* TakeClamp(Edge* edge, Target& target) {
  const Node* node = edge->use_count() == 1 ? edge->producer() : nullptr;
  const std::optional<mlas::Activation> function = node ? UnaryFunctionOf(*node) : std::nullopt;
  if (!function || function->kind != mlas::ActivationKind::kClamp) return edge;
  if (!(function->alpha <= function->beta)) return edge;

  target.low = target.Quantize(function->alpha);
  target.high = target.Quantize(function->beta);
  return node->input(0);
}

// A function of some bytes: its value for each, in the order of their bits.
struct Function {
  Edge* variable;
  Tensor values;
};

// Looks through a table that made the bytes, so that two tables in a row become one.
Function FunctionOf(const ScaledBytes& source) {
  const Node* earlier = ProducerIf(source.bytes, kLookUp);
  const Tensor table = earlier ? earlier->input(1)->constant : Tensor();
  if (!table || table.size() != kByteValues) earlier = nullptr;

  const Tensor values(kFloat32, {kByteValues});
  for (int index = 0; index < kByteValues; ++index) {
    const int bits = earlier ? table.data<uint8_t>()[index] : index;
    const int byte = source.type() == kInt8 ? static_cast<int8_t>(bits) : bits;
    values.mutable_data<float>()[index] =
        static_cast<float>(byte - source.zero_point) * source.scale;
  }
  return {earlier ? earlier->input(0) : source.bytes, values};
}

Edge* LookUp(Editor& editor, const Function& function, const Target& target) {
  const Tensor table(target.type(), {kByteValues});
  bool changes_any = function.variable->element() != target.type();
  for (int bits = 0; bits < kByteValues; ++bits) {
    const int byte =
        std::clamp(target.Quantize(function.values.data<float>()[bits]), target.low, target.high);
    table.mutable_data<uint8_t>()[bits] = byte;
    changes_any |= static_cast<uint8_t>(byte) != bits;
  }
  if (!changes_any) return function.variable;
  return editor.Add(kLookUp, {function.variable, editor.Constant(table)});
}

// The same values in the target's bytes.
Edge* Rescale(Editor& editor, const ScaledBytes& source, const Target& target) {
  const bool is_same = source.type() == target.type() && source.scale == target.scale &&
                       source.zero_point == target.zero_point && !target.clamps();
  return is_same ? source.bytes : LookUp(editor, FunctionOf(source), target);
}

// Evaluates an elementwise expression for every value of its one variable.
class Tabulator {
 public:
  explicit Tabulator(Editor& editor) : editor_(editor) {}

  Edge* LookUpOf(Edge* expression, const Target& target) {
    if (!IsExpression(expression) || !variable_) return nullptr;

    const Edge* values = Evaluate(expression);
    if (!values->constant || values->constant.size() != kByteValues) return nullptr;
    return LookUp(editor_, {variable_, values->constant}, target);
  }

 private:
  static bool IsElementwise(const Node& node) {
    constexpr std::string_view kBinary[] = {"Add", "Div", "Max",   "Min",
                                            "Mul", "Pow", "PRelu", "Sub"};
    const bool is_binary = node.inputs().size() <= 2 && std::ranges::count(kBinary, node.op) > 0;
    return node.outputs().size() == 1 && (is_binary || UnaryFunctionOf(node));
  }

  bool IsExpression(const Edge* edge) {
    if (!edge || ScalarOf(edge)) return true;

    if (const std::optional<ScaledBytes> source = SourceBytes(edge)) {
      Edge* variable = FunctionOf(*source).variable;
      if (!variable_) variable_ = variable;
      return variable == variable_;
    }

    const Node* node = edge->producer();
    return node && ++node_count_ <= kMostTableNodes && IsElementwise(*node) &&
           std::ranges::all_of(node->inputs(), [&](Edge* input) { return IsExpression(input); });
  }

  Edge* Evaluate(Edge* edge) {
    if (!edge) return nullptr;
    if (edge->constant) return editor_.Constant(edge->constant);
    if (const auto source = SourceBytes(edge)) return editor_.Constant(FunctionOf(*source).values);

    const Node& node = *edge->producer();
    std::vector<Edge*> inputs;
    for (Edge* input : node.inputs()) inputs.push_back(Evaluate(input));
    return editor_.Add(node.op, std::move(inputs), node);
  }

  Editor& editor_;
  Edge* variable_ = nullptr;
  int node_count_ = 0;
};

Edge* JoinProduct(Editor& editor, const Node& product, const Target& target) {
  std::vector<Edge*> inputs = product.inputs();
  inputs.resize(ProductInput::kFloatBias + 1);
  inputs[ProductInput::kOutputScale] = target.Scale(editor);
  inputs[ProductInput::kOutputScale + 1] = target.ZeroPoint(editor);
  return editor.Add(product.op, std::move(inputs), target.WithLimits(product));
}

// The same values in bytes of the target's signedness.
ScaledBytes InTypeOf(Editor& editor, const ScaledBytes& source, const Target& target) {
  if (source.type() == target.type()) return source;

  const int zero_point = source.zero_point + (source.type() == kInt8 ? 128 : -128);
  const Target flipped = {{target.bytes, source.scale, zero_point}};
  return {Rescale(editor, source, flipped), source.scale, zero_point};
}

Edge* JoinArithmetic(Editor& editor, const Node& node, const Target& target) {
  std::vector<Edge*> inputs;
  for (const int index : {0, 1}) {
    ScaledBytes operand = InTypeOf(editor, *SourceBytes(node.input(index)), target);
    if (index == 1 && node.op == "Sub") operand.scale = -operand.scale;
    inputs.insert(inputs.end(), {operand.bytes, operand.Scale(editor), operand.ZeroPoint(editor)});
  }

  inputs.insert(inputs.end(), {target.Scale(editor), target.ZeroPoint(editor)});
  return editor.Add(node.op == "Mul" ? "com.microsoft.QLinearMul" : "com.microsoft.QLinearAdd",
                    std::move(inputs), target.WithLimits());
}

// For a node that chooses among its inputs from `first` on.
Edge* JoinChoice(Editor& editor, const Node& node, size_t first, const Target& target) {
  std::vector<Edge*> inputs = node.inputs();
  for (size_t index = first; index < inputs.size(); ++index) {
    inputs[index] = Rescale(editor, *SourceBytes(inputs[index]), target);
  }
  return editor.Add(node.op, std::move(inputs), node);
}

Edge* Join(Editor& editor, Edge* floats, const Target& target) {
  if (const auto source = SourceBytes(floats)) return Rescale(editor, *source, target);
  if (Edge* bytes = Tabulator(editor).LookUpOf(floats, target)) return bytes;
  if (!floats->producer() || floats->use_count() != 1) return nullptr;

  const Node& node = *floats->producer();
  if (node.op == "ortolan.QuantizedConv" || node.op == "ortolan.QuantizedMatMul") {
    return JoinProduct(editor, node, target);
  }

  const size_t first = node.op == "Where" ? 1 : 0;
  const auto is_dequantized = [](const Edge* input) { return SourceBytes(input).has_value(); };
  if (!std::all_of(node.inputs().begin() + first, node.inputs().end(), is_dequantized)) {
    return nullptr;
  }

  if (node.op == "Add" || node.op == "Sub" || node.op == "Mul") {
    return JoinArithmetic(editor, node, target);
  }
  if (node.op == "Concat" || node.op == "Where") return JoinChoice(editor, node, first, target);
  return nullptr;
}

}  // namespace

bool Requantize(Editor& editor, Node& node) {
  const std::optional<ScaledBytes> scaled = TargetBytes(node);
  if (!scaled) return false;

  Target target = {*scaled};
  Edge* floats = TakeClamp(node.input(0), target);
  Edge* bytes = Join(editor, floats, target);
  return bytes && editor.Replace(node.output(), bytes);
}

}  // namespace ortolan::cpu
