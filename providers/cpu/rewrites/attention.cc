// Attention as exporters write it out:
//
//   scores  = MatMul(query, key)                     with constant factors on any of the three, and
//                                                    on the scores one for each head
//   capped  = Mul(Tanh(scores), cap)                 optional
//   masked  = Add(capped, mask) or Where(mask, ...)  up to twice
//   weights = Softmax(masked)
//   guarded = Where(IsNaN(weights), 0, weights)      optional
//   output  = MatMul(guarded, value)
//
// becomes ortolan.Attention(query, key, value, masks...). The Reshapes and Transposes that cut the
// heads stay, as they are only views.
#include "mlas/attention/attention.h"

#include <algorithm>
#include <cmath>

#include "base/message.h"
#include "optimize/pattern.h"
#include "optimize/rewrite.h"

namespace ortolan::cpu {
namespace {

struct Mask {
  Edge* values;
  const char* kind;
  float fill = 0;

  // The Reshapes before and after the mask, if it meets the scores under another shape.
  Node* spread = nullptr;
  Node* gather = nullptr;
};

struct Scores {
  Node* product = nullptr;
  double scale = 1;
  Edge* row_factors = nullptr;  // A constant that does not vary along the keys.
  double softcap = 0;
  std::vector<Mask> masks;
};

bool IsFloatOfRank(const Edge* edge, int least) {
  return ArithmeticType(edge->element()) == ElementType::kFloat32 && edge->rank() >= least &&
         edge->rank() <= 4;
}

// The node that makes an edge which only the pattern reads.
Node* Maker(const Edge* edge, std::string_view op) {
  return edge->use_count() == 1 ? ProducerIf(edge, op) : nullptr;
}

// Models in 16 bits widen the scores for the softmax. The fused operator keeps them wide anyway.
Edge* BeforeCasts(Edge* edge) {
  while (const Node* cast = Maker(edge, "Cast")) {
    if (!IsFloatOfRank(edge, 0) || !IsFloatOfRank(cast->input(0), 0)) break;
    edge = cast->input(0);
  }
  return edge;
}

struct Scaling {
  Edge* operand;
  double factor;
};

// The fused operator applies all factors at once. Others may be what keeps a product in range.
bool IsModerate(double factor) { return std::abs(factor) >= 0x1p-16 && std::abs(factor) <= 0x1p16; }

std::optional<Scaling> AsScaling(const Node* node) {
  if (!node || (node->op != "Mul" && node->op != "Div")) return std::nullopt;

  const bool is_swapped = node->op == "Mul" && !ScalarOf(node->input(1));
  Edge* operand = node->input(is_swapped ? 1 : 0);
  const std::optional<double> number = ScalarOf(node->input(is_swapped ? 0 : 1));
  if (!number || !IsModerate(*number) || operand->rank() != node->output()->rank()) {
    return std::nullopt;
  }
  return Scaling{operand, node->op == "Mul" ? *number : 1 / *number};
}

// Steps back over scalings, and multiplies `factor` by them.
Edge* BeforeScalings(Edge* edge, double& factor) {
  for (edge = BeforeCasts(edge); edge->use_count() == 1; edge = BeforeCasts(edge)) {
    const std::optional<Scaling> scaling = AsScaling(edge->producer());
    if (!scaling) break;
    factor *= scaling->factor;
    edge = scaling->operand;
  }
  return edge;
}

// Cosine attention has a factor for each head, which can move to the query if that is short.
bool AreRowFactors(const Edge* factors, const Node* product) {
  constexpr int64_t kLongestQuery = 256;
  if (!product || !factors->constant || factors->element() != ElementType::kFloat32 ||
      !IsFloatOfRank(factors, 1) || !IsFloatOfRank(product->input(0), 2) ||
      factors->constant.shape().back() != 1) {
    return false;
  }
  const Tensor numbers = factors->constant.Aligned();
  const Dim depth = product->input(0)->shape()->back();
  return depth.known() && depth.value() <= kLongestQuery &&
         std::ranges::all_of(numbers.elements<float>(), IsModerate);
}

std::optional<Scores> MatchUnmasked(Edge* edge) {
  Scores scores;
  edge = BeforeScalings(edge, scores.scale);
  if (const Node* tanh = Maker(edge, "Tanh"); tanh && scores.scale > 0) {
    scores.softcap = scores.scale;
    edge = BeforeScalings(tanh->input(0), scores.scale);
  }

  const Node* scaling = Maker(edge, "Mul");
  for (size_t side = 0; scaling && !scores.row_factors && side < 2; ++side) {
    if (!AreRowFactors(scaling->input(1 - side), Maker(scaling->input(side), "MatMul"))) continue;
    scores.row_factors = scaling->input(1 - side);
    edge = scaling->input(side);
  }

  scores.product = Maker(edge, "MatMul");
  return scores.product ? std::optional(scores) : std::nullopt;
}

// Whether a Reshape is known to give this shape, or asks for it in so many words.
bool ReshapesTo(const Node& reshape, const Shape* shape) {
  const Shape* result = reshape.output()->shape();
  if (!shape || !result || shape->size() != result->size()) return false;

  const std::optional<Shape>& request = reshape.input(1)->contents;
  if (request && request->size() != shape->size()) return false;

  for (size_t axis = 0; axis < shape->size(); ++axis) {
    const Dim size = (*shape)[axis];
    if (size != (*result)[axis] && (!request || size != (*request)[axis])) return false;
  }
  return true;
}

std::optional<Scores> MatchScores(Edge* edge, size_t most_masks);

std::optional<Scores> MatchUnder(const Mask& mask, Edge* operand, size_t most_masks) {
  std::optional<Scores> scores = MatchScores(operand, most_masks - 1);
  if (scores) scores->masks.push_back(mask);
  return scores;
}

// Heads or windows that were folded into the batch get their own axis for the mask:
//   Reshape(Add(Reshape(scores), mask))
// The scores must come back in their own shape, so that the mask cannot have enlarged them.
std::optional<Scores> MatchReshaped(Node& gather, size_t most_masks) {
  const Node* add = Maker(gather.input(0), "Add");
  for (size_t side = 0; add && side < 2; ++side) {
    Node* spread = Maker(add->input(side), "Reshape");
    if (!spread || !ReshapesTo(gather, spread->input(0)->shape())) continue;

    const Mask mask = {add->input(1 - side), "add", 0, spread, &gather};
    if (auto scores = MatchUnder(mask, spread->input(0), most_masks)) return scores;
  }
  return std::nullopt;
}

std::optional<Scores> MatchScores(Edge* edge, size_t most_masks) {
  edge = BeforeCasts(edge);
  if (!IsFloatOfRank(edge, 2)) return std::nullopt;
  if (most_masks == 0) return MatchUnmasked(edge);
  if (Node* reshape = Maker(edge, "Reshape")) return MatchReshaped(*reshape, most_masks);

  const Node* add = Maker(edge, "Add");
  for (size_t side = 0; add && side < 2; ++side) {
    const Mask mask = {add->input(1 - side), "add"};
    if (auto scores = MatchUnder(mask, add->input(side), most_masks)) return scores;
  }

  const Node* where = Maker(edge, "Where");
  for (size_t side = 1; where && side < 3; ++side) {
    const std::optional<double> fill = ScalarOf(where->input(3 - side));
    if (!fill || where->input(side)->rank() != edge->rank()) continue;

    const Mask mask = {where->input(0), side == 1 ? "keep" : "drop", static_cast<float>(*fill)};
    if (auto scores = MatchUnder(mask, where->input(side), most_masks)) return scores;
  }
  return MatchUnmasked(edge);
}

bool HasOneReaderOfElements(const Edge* edge) {
  constexpr size_t kMostReaders = 64;  // Bounds the search.
  const auto reads_elements = [](const Node* node) { return node->op != "Shape"; };
  return !edge->is_graph_output() && edge->use_count() <= kMostReaders &&
         std::ranges::count_if(edge->consumers(), reads_elements) == 1;
}

// Takes constant factors out of an operand of the product, also from behind views.
double ExtractFactor(Editor& editor, const Node& product, int input) {
  double factor = 1;
  Edge* edge = product.input(input);
  while (edge->producer() && HasOneReaderOfElements(edge)) {
    const Node& node = *edge->producer();
    const std::optional<Scaling> scaling = AsScaling(&node);
    if (scaling) {
      editor.Replace(edge, scaling->operand);
      factor *= scaling->factor;
      edge = scaling->operand;
    } else if (node.op == "Transpose" || node.op == "Reshape") {
      edge = node.input(0);
    } else {
      break;
    }
  }
  return factor;
}

// Gives the mask the shape of the scores of `inputs`. A corner of the query, repeated along the
// keys, has that shape and costs nothing.
Edge* ReshapeMask(Editor& editor, const Mask& mask, const std::vector<Edge*>& inputs) {
  const auto first_along = [&](Edge* edge, int64_t axis) {
    return editor.Add("Slice",
                      {edge, editor.Integers({0}), editor.Integers({1}), editor.Integers({axis})});
  };
  const auto expand_like = [&](Edge* edge, Edge* other) {
    return editor.Add("Expand", {edge, editor.Add("Shape", {other})});
  };
  const auto reshape_as = [&](Edge* edge, const Node& reshape) {
    return editor.Add("Reshape", {edge, reshape.input(1)}, reshape);
  };

  Edge* stand_in = expand_like(first_along(inputs[0], -1), first_along(inputs[1], -2));
  for (size_t earlier = 3; earlier < inputs.size(); ++earlier) {
    stand_in = expand_like(stand_in, inputs[earlier]);
  }
  return reshape_as(expand_like(mask.values, reshape_as(stand_in, *mask.spread)), *mask.gather);
}

struct Repetition {
  Edge* heads = nullptr;
  int64_t group = 0;
};

// Whether an Expand is known to give this shape, or asks for it in so many words.
bool ExpandsTo(const Node& node, const Shape& shape) {
  if (node.output()->shape() && *node.output()->shape() == shape) return true;

  // PyTorch lets an Expand ask for -1, and turns that to 1 at run time.
  Capture request;
  Capture marks;
  const Pattern guarded = Op("Where", Op("Equal", request, Constant(marks)), Pattern(), request);
  if (!Match(node.input(1), guarded)) return false;

  const std::optional<Extents> sizes = IntegersOf(marks);
  return sizes && std::ranges::count(*sizes, -1) == std::ssize(*sizes) &&
         request->contents == shape;
}

// Reshape(Expand(Unsqueeze(heads))), which turns [batch, heads, length, size] to
// [batch, heads * group, length, size].
Repetition MatchRepetition(Edge* edge) {
  Capture heads;
  Capture widened;
  Capture expanded;
  if (!Match(edge, Op("Reshape", Op("Expand", Op("Unsqueeze", heads).As(widened)).As(expanded))) ||
      heads->rank() != 4 || widened->rank() != 5 || expanded->rank() != 5) {
    return {};
  }

  const Shape& shape = *heads->shape();
  const Dim group = (*expanded->shape())[2];
  const Shape joined = {shape[0], shape[1] * group, shape[2], shape[3]};
  const bool repeats =
      group.known() && group.value() > 0 &&
      *widened->shape() == Shape{shape[0], shape[1], 1, shape[2], shape[3]} &&
      ExpandsTo(expanded.node(), {shape[0], shape[1], group, shape[2], shape[3]}) &&
      ReshapesTo(*edge->producer(), &joined);
  return repeats ? Repetition{heads, group.value()} : Repetition();
}

// Makes key and value the heads that they repeat, and returns how often they did.
int64_t ShareHeads(Editor& editor, Edge*& key, Edge*& value) {
  const Node* transpose = ProducerIf(editor.ReplacementOf(key), "Transpose");
  if (!transpose || transpose->Ints("perm") != Extents{0, 1, 3, 2}) return 1;

  const Repetition keys = MatchRepetition(editor.ReplacementOf(transpose->input(0)));
  const Repetition values = MatchRepetition(value);
  if (!keys.heads || keys.group != values.group) return 1;

  key = editor.Add("Transpose", {keys.heads}, *transpose);
  value = values.heads;
  return keys.group;
}

}  // namespace

bool FuseAttention(Editor& editor, Node& node) {
  if (node.op != "MatMul" || node.input(1)->constant || node.output()->feeds_jump) return false;

  Edge* weights = BeforeCasts(node.input(0));
  Capture unguarded;
  const bool has_guard =
      Maker(weights, "Where") &&
      Match(weights, Op("Where", Op("IsNaN", unguarded).Unshared(), Number(0), unguarded)) &&
      unguarded->use_count() == 2 && unguarded->rank() == weights->rank();
  const Node* softmax = has_guard ? ProducerIf(unguarded, "Softmax") : Maker(weights, "Softmax");
  if (!softmax) return false;

  const int64_t axis = softmax->Int("axis", -1);
  if (axis != -1 && axis != softmax->output()->rank() - 1) return false;
  const std::optional<Scores> scores = MatchScores(softmax->input(0), mlas::kMostMasks);
  if (!scores) return false;

  const Node& product = *scores->product;
  Edge* value = node.input(1);
  if (!IsFloatOfRank(product.input(0), 2) || !IsFloatOfRank(product.input(1), 2) ||
      !IsFloatOfRank(value, 2) || product.input(1)->constant ||
      product.input(0)->element() != value->element()) {
    return false;
  }

  const double scale =
      scores->scale * ExtractFactor(editor, product, 0) * ExtractFactor(editor, product, 1);
  if (!IsModerate(scale)) return false;

  std::vector<Edge*> inputs = {product.input(0), product.input(1), value};
  if (scores->row_factors) inputs[0] = editor.Add("Mul", {inputs[0], scores->row_factors});
  Attributes attributes = {{"scale", static_cast<float>(scale)},
                           {"softcap", static_cast<float>(scores->softcap)},
                           {"nan_to_zero", int64_t{has_guard}}};
  for (size_t index = 0; index < scores->masks.size(); ++index) {
    const Mask& mask = scores->masks[index];
    inputs.push_back(mask.spread ? ReshapeMask(editor, mask, inputs) : mask.values);
    attributes.Set(Message("mask", index), mask.kind);
    attributes.Set(Message("fill", index), mask.fill);
  }
  attributes.Set("group", ShareHeads(editor, inputs[1], inputs[2]));
  return editor.Replace(node.output(), editor.Add("ortolan.Attention", inputs, attributes));
}

}  // namespace ortolan::cpu
