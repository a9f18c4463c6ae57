#include "cpu/rewrites/row_demand.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/message.h"
#include "cpu/elementwise/activation.h"
#include "execute/operands.h"
#include "optimize/pattern.h"

namespace ortolan::cpu {
namespace {

using mlas::MaskKind;

// Bounds the work of a run that scans them, and of the search among them here.
constexpr size_t kMostReaders = 32;

bool IsOneOf(const Node& node, std::initializer_list<std::string_view> ops) {
  return std::ranges::count(ops, node.op) > 0;
}

bool HoldsRows(const Edge* edge) {
  return edge && edge->rank() >= 2 && ArithmeticType(edge->element()) == ElementType::kFloat32;
}

RowDemand Either(RowDemand a, RowDemand b) {
  const bool is_alike = a.batch_axis == b.batch_axis && a.token_axis == b.token_axis;
  a.rows = is_alike ? std::max(a.rows, b.rows) : Rows::kAll;
  return a;
}

// Rows that are left out hold zeros, and those must stay finite: a mask does not hide a NaN.
bool IsTameElementwise(const Node& node) {
  if (node.op == "Div") return std::isnormal(ScalarOf(node.input(1)).value_or(0));
  return IsOneOf(node, {"Add", "Cast", "Erf", "Identity", "Mul", "Neg", "Sub", "Sum"}) ||
         AsActivation(node);
}

bool NormalizesEachRow(const Node& node, const RowDemand& demand) {
  if (!IsOneOf(node, {"LayerNormalization", "RMSNormalization", "SimplifiedLayerNormalization"})) {
    return false;
  }
  return node.Float("epsilon", 1e-5F) > 0 &&
         NormalizeAxis(node.Int("axis", -1), node.output()->rank()) >
             std::max(demand.batch_axis, demand.token_axis);
}

bool AddsAndNormalizes(const Node& node) {
  return IsOneOf(node, {"com.microsoft.SkipLayerNormalization",
                        "com.microsoft.SkipSimplifiedLayerNormalization"});
}

// Whether an output has the rows of the node's first one.
bool KeepsRowsIn(const Node& node, const Edge* output) {
  constexpr int kSum = 3;
  return node.op == "Split" || output == node.output() ||
         (AddsAndNormalizes(node) && output == node.output(kSum));
}

// The axes along which a node cuts or joins. Nothing if it is no such node, or they are not known.
std::optional<Extents> CutAxes(const Node& node) {
  std::optional<Extents> axes;
  if (IsOneOf(node, {"Concat", "Split"})) axes = {node.Int("axis", 0)};
  if (node.op == "Slice") axes = IntegersOf(node.input(3));
  if (!axes || node.input(0)->rank() < 0) return std::nullopt;

  for (int64_t& axis : *axes) axis = NormalizeAxis(axis, node.input(0)->rank());
  return axes;
}

bool TakesEveryStep(const Node& slice) { return !slice.input(4) || ScalarOf(slice.input(4)) == 1; }

// Whether the axes up to those of the rows may be the same before and after. A bind makes sure.
bool MayKeepRows(const Node& reshape, const RowDemand& demand) {
  const Edge* input = reshape.input(0);
  const int count = std::max(demand.batch_axis, demand.token_axis) + 1;
  return input->rank() > count &&
         std::equal(input->shape()->begin(), input->shape()->begin() + count,
                    reshape.output()->shape()->begin(), [](Dim a, Dim b) { return !Differ(a, b); });
}

}  // namespace

bool Reshapes(const Node& node) { return IsOneOf(node, {"Reshape", "Squeeze", "Unsqueeze"}); }

RowDemands::RowDemands(const Graph& graph, bool heeds_masks) : heeds_masks_(heeds_masks) {
  const std::vector<Node*> nodes = graph.Nodes();
  for (const Node* node : nodes) {
    const auto spread = [&](HashSet<const Edge*>& edges, bool starts_here) {
      const auto is_in = [&](const Edge* input) { return edges.contains(input); };
      if (!starts_here && std::ranges::none_of(node->inputs(), is_in)) return;
      for (const Edge* output : node->outputs()) {
        if (output) edges.insert(output);
      }
    };
    const bool attends = IsOneOf(*node, {"ortolan.Attention", "Attention", kMultiHeadAttention});
    spread(attended_, attends);
    spread(late_, attends || node->op == "ortolan.Linear");
  }
  if (late_.empty()) return;

  for (const Edge* output : graph.outputs()) {
    Merge(output,
          {graph.padding_is_unread && HoldsRows(output) && output->rank() <= 3 ? Rows::kLive
                                                                               : Rows::kAll});
  }
  for (const Node* node : nodes | std::views::reverse) Visit(*node);
}

RowDemand RowDemands::Of(const Node& node) const {
  const auto found = nodes_.find(&node);
  return found == nodes_.end() ? RowDemand() : found->second;
}

void RowDemands::Merge(const Edge* edge, RowDemand demand) {
  RowDemand& merged = edges_.try_emplace(edge, demand).first->second;
  merged = Either(merged, demand);
}

void RowDemands::Visit(const Node& node) {
  if (IsOneOf(node, {"Shape", "Size"})) return;

  std::optional<RowDemand> demand;
  for (const Edge* output : node.outputs()) {
    const auto found = edges_.find(output);
    if (found == edges_.end()) continue;
    if (!KeepsRowsIn(node, output)) demand = RowDemand();
    demand = Either(demand.value_or(found->second), found->second);
  }

  asked_.assign(node.inputs().size(), RowDemand());
  if (HoldsRows(node.output())) {
    const bool has_rows = demand && demand->rows != Rows::kAll &&
                          std::max(demand->batch_axis, demand->token_axis) < node.output()->rank();
    if (has_rows && PassOn(node, *demand)) {
      nodes_.emplace(&node, *demand);
    } else if (!StartAtSelection(node)) {
      StartAtWeights(node);
    }
  }

  for (size_t input = 0; input < asked_.size(); ++input) {
    if (node.input(input)) Merge(node.input(input), asked_[input]);
  }
}

// The input is broadcast against the output.
void RowDemands::Ask(const Node& node, size_t input, RowDemand demand) {
  if (!HoldsRows(node.input(input))) return;

  const int missing = node.output()->rank() - node.input(input)->rank();
  demand.batch_axis -= missing;
  demand.token_axis -= missing;
  if (std::min(demand.batch_axis, demand.token_axis) >= 0) asked_[input] = demand;
}

bool RowDemands::PassOn(const Node& node, RowDemand demand) {
  if (!HoldsRows(node.input(0)) && !IsTameElementwise(node)) return false;
  if (IsOneOf(node, {"ortolan.Attention", "Attention"})) return PassThroughAttention(node, demand);
  if (node.op == kMultiHeadAttention) return PassThroughMultiHead(node, demand);

  const bool is_linear = node.op == "ortolan.Linear";
  if (is_linear || (AddsAndNormalizes(node) && node.Float("epsilon", 1) > 0)) {
    if (node.output()->rank() != 3 || demand != RowDemand{demand.rows}) return false;
    const size_t residual = is_linear ? 3 : 1;
    for (const size_t input : {size_t{0}, residual}) Ask(node, input, demand);
    return true;
  }

  if (node.op == "Transpose") {
    const Extents order = node.Ints("perm");
    if (order.empty()) return false;
    asked_[0] = {demand.rows, NormalizeAxis(order[demand.batch_axis], std::ssize(order)),
                 NormalizeAxis(order[demand.token_axis], std::ssize(order))};
    return true;
  }

  if (Reshapes(node) ? MayKeepRows(node, demand) : NormalizesEachRow(node, demand)) {
    asked_[0] = demand;
    return true;
  }

  const std::optional<Extents> cuts = CutAxes(node);
  const auto spares_rows = [&](int64_t axis) {
    return axis != demand.batch_axis && axis != demand.token_axis;
  };
  if (cuts ? !std::ranges::all_of(*cuts, spares_rows) : !IsTameElementwise(node)) return false;
  for (size_t input = 0; input < node.inputs().size(); ++input) Ask(node, input, demand);
  return true;
}

// A mask as it is known before the first attention, or null. Some models cut theirs to each layer's
// keys.
Edge* RowDemands::EarlyFormOf(Edge* mask) {
  Node* slice = late_.contains(mask) ? ProducerIf(mask, "Slice") : nullptr;
  if (slice && ScalarOf(slice->input(1)) == 0 && TakesEveryStep(*slice) && mask->rank() > 0) {
    if (std::ranges::count(mask_slices_, slice) == 0) mask_slices_.push_back(slice);
    mask = slice->input(0);
  }
  return attended_.contains(mask) ? nullptr : mask;
}

// Each query is a row. The keys are, as far as the masks show them.
bool RowDemands::PassThroughAttention(const Node& node, RowDemand demand) {
  const bool is_fused = node.op == "ortolan.Attention";
  const int rank = node.output()->rank();
  const auto has_that_rank = [&](const Edge* edge) { return edge && edge->rank() == rank; };
  if (node.inputs().size() < 3 ||
      !std::all_of(node.inputs().begin(), node.inputs().begin() + 3, has_that_rank) ||
      demand != RowDemand{demand.rows, 0, rank - 2} ||
      (is_fused ? rank != 4 : node.inputs().size() > 4)) {
    return false;
  }
  asked_[0] = demand;

  // A window could leave a query with only such keys as its mask hides.
  const bool has_window = node.Flag("is_causal") || node.Int("left_window_size", -1) >= 0 ||
                          node.Int("right_window_size", -1) >= 0;
  if (has_window) return true;

  std::array<RowMask, mlas::kMostMasks> masks;
  for (size_t index = 0; index < mlas::kMostMasks && node.input(3 + index); ++index) {
    Edge* values = node.input(3 + index);
    masks[index] = {values, node.Choice<MaskKind>(Message("mask", index), {"add", "keep", "drop"}),
                    node.Float(Message("fill", index), 0)};
    if (!is_fused && values->element() == ElementType::kBool) {
      masks[index] = {values, MaskKind::kKeep, -INFINITY};
    }
  }

  if (TakeMasks(node, masks)) {
    asked_[1] = {Rows::kLive, 0, is_fused ? 3 : rank - 2};
    asked_[2] = {Rows::kLive, 0, rank - 2};
  }
  return true;
}

bool RowDemands::PassThroughMultiHead(const Node& node, RowDemand demand) {
  enum Input { kQuery, kKey, kValue, kPadding = 4, kScoreBias, kPast };
  const auto has_tokens = [&](int input) {
    return node.input(input) && node.input(input)->rank() == 3;
  };
  if (!has_tokens(kQuery) || !has_tokens(kKey) || !has_tokens(kValue) ||
      node.inputs().size() > kPast || demand != RowDemand{demand.rows}) {
    return false;
  }
  asked_[kQuery] = demand;

  Edge* padding = node.input(kPadding);
  const auto form =
      padding && padding->rank() == 1 ? RowMask::Form::kLengths : RowMask::Form::kBatched;
  const RowMask penalty = {padding, MaskKind::kPenalize, node.Float("mask_filter_value", -10000),
                           form};
  if (!node.Flag("unidirectional") && TakeMasks(node, {RowMask{node.input(kScoreBias)}, penalty})) {
    asked_[kKey] = asked_[kValue] = {Rows::kLive};
  }
  return true;
}

// Returns whether the masks of one attention now count among those that show the live rows.
bool RowDemands::TakeMasks(const Node& attention, std::array<RowMask, mlas::kMostMasks> masks) {
  if (!heeds_masks_ || std::ranges::none_of(masks, &RowMask::values)) return false;

  for (RowMask& mask : masks) {
    if (!mask.values) continue;
    mask.values = EarlyFormOf(mask.values);
    if (!mask.values || mask.values->rank() < 0) return false;
  }

  score_gain_ = std::max(score_gain_, gains_.Of(attention));
  for (size_t first = 0; first < masks_.size(); first += mlas::kMostMasks) {
    if (std::equal(masks.begin(), masks.end(), masks_.begin() + first)) return true;
  }
  if (masks_.size() >= kMostReaders) return false;
  masks_.insert(masks_.end(), masks.begin(), masks.end());
  return true;
}

// A Gather or a Slice of known tokens of [batch, length, features].
bool RowDemands::StartAtSelection(const Node& node) {
  if (!IsOneOf(node, {"Gather", "Slice"}) || !HoldsRows(node.input(0)) ||
      !late_.contains(node.input(0)) || ranges_.size() >= kMostReaders) {
    return false;
  }

  constexpr int kRank = 3;
  if (node.input(0)->rank() != kRank) return false;

  const std::optional<Extents> firsts = IntegersOf(node.input(1));
  if (!firsts || firsts->empty()) return false;
  const auto [least, most] = std::ranges::minmax(*firsts);

  int64_t axis = 0;
  int64_t end = 0;
  if (node.op == "Gather") {
    if ((least < 0) != (most < 0)) return false;
    axis = NormalizeAxis(node.Int("axis", 0), kRank);
    end = most == -1 || most == INT64_MAX ? INT64_MAX : most + 1;
  } else {
    const std::optional<Extents> axes = CutAxes(node);
    const std::optional<Extents> ends = IntegersOf(node.input(2));
    if (!axes || axes->size() != 1 || !ends || ends->size() != 1 || !TakesEveryStep(node)) {
      return false;
    }
    axis = axes->front();
    end = ends->front();
  }

  if (axis != 1) return false;
  ranges_.insert(ranges_.end(), {least, end});
  asked_[0] = {Rows::kChosen};
  return true;
}

// Pooling: Mul(tokens, mask), or Where(mask, ...) with the tokens on either side.
bool RowDemands::StartAtWeights(const Node& node) {
  if (!heeds_masks_ || !IsOneOf(node, {"Mul", "Where"}) || node.output()->rank() != 3 ||
      weights_.size() >= kMostReaders) {
    return false;
  }

  const bool is_product = node.op == "Mul";
  for (size_t tokens = is_product ? 0 : 1; tokens < node.inputs().size(); ++tokens) {
    // Neither of these makes anything else of a zero. A Cast could make zeros of what is dropped.
    const MaskKind kind = tokens == 2 ? MaskKind::kDrop : MaskKind::kKeep;
    Edge* mask = node.input(is_product ? 1 - tokens : 0);
    while (ProducerIf(mask, "Expand") || (ProducerIf(mask, "Cast") && kind == MaskKind::kKeep)) {
      mask = mask->producer()->input(0);
    }
    if (!late_.contains(node.input(tokens)) || late_.contains(mask) || mask->rank() != 3 ||
        mask->shape()->back() != 1 || mask->element() == ElementType::kFloat64) {
      continue;
    }

    weights_.push_back({mask, kind, -INFINITY});
    Ask(node, tokens, {Rows::kLive});
    return true;
  }
  return false;
}

}  // namespace ortolan::cpu
