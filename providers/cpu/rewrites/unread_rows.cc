// Layers leave out the rows that nothing reads: the padding of a batch of texts, and in a
// classifier's last layer all tokens but one.
//
//   Gather<axis = 1>(Linear(Attention(Linear(x), Linear(x), Linear(x), mask)), 0)
//
// becomes, with chosen = LiveRows<ranges = [0, 1]>(x) and live = LiveRows(x, mask),
//
//   Gather(Linear(Attention(Linear(x, chosen), Linear(x, live), Linear(x, live), mask), chosen), 0)
//
// Every shape stays as it was. The rows that are left out hold zeros.
#include <algorithm>
#include <optional>

#include "cpu/attention/live_rows.h"
#include "cpu/linear/matrix_product.h"
#include "cpu/rewrites/row_demand.h"
#include "optimize/rewrite.h"

namespace ortolan::cpu {
namespace {

// The position at which a node takes a choice of rows, if it can.
std::optional<size_t> ChoiceInput(const Node& node) {
  if (node.op == "ortolan.Linear") return MatrixProduct::kRowChoice;
  if (node.op == "ortolan.Attention") return 3 + mlas::kMostMasks;
  if (node.op == kMultiHeadAttention) return kMultiHeadQueryChoice;
  return std::nullopt;
}

class RowSkipping {
 public:
  RowSkipping(Editor& editor, const RowDemands& demands)
      : editor_(editor), graph_(editor.graph()), demands_(demands), nodes_(graph_.Nodes()) {}

  bool Apply() {
    const std::vector<Edge*> live = AddChoice(Rows::kLive);
    const std::vector<Edge*> chosen = AddChoice(Rows::kChosen);
    if (live.empty() && chosen.empty()) return false;

    for (Node* node : nodes_) {
      const Rows rows = demands_.Of(*node).rows;
      if (rows == Rows::kAll) continue;
      const std::vector<Edge*>& choice = rows == Rows::kLive ? live : chosen;
      Restrict(*node, choice.empty() ? nullptr : choice[0]);
    }
    if (live.empty()) return true;

    for (Node* slice : demands_.mask_slices()) Guard(*slice, slice->output()->rank());
    for (Edge* output : std::vector(graph_.outputs())) {
      if (graph_.padding_is_unread && thinned_.contains(output)) ZeroPadding(output, live[1]);
    }
    return true;
  }

 private:
  // Goes before the first layer that needs only these rows, whose input tells their number. A layer
  // from whose shape a mask is made comes too early for that.
  std::vector<Edge*> AddChoice(Rows rows) {
    const bool is_live = rows == Rows::kLive;
    if (is_live) FindMakersOfMasks();
    const auto first = std::ranges::find_if(nodes_, [&](const Node* node) {
      return node->op == "ortolan.Linear" && demands_.Of(*node).rows == rows &&
             !makers_.contains(node);
    });
    if (first == nodes_.end() || (is_live && demands_.masks().empty())) return {};

    editor_.MoveTo(**first);
    std::vector<RowMask> masks = is_live ? demands_.masks() : std::vector<RowMask>();
    const int64_t attentions = std::ssize(masks) / mlas::kMostMasks;
    if (is_live) HoistMakers(**first);
    for (RowMask& mask : masks) mask.values = AgainstScores(mask, (*first)->input(0));
    for (RowMask weights : is_live ? demands_.weights() : std::vector<RowMask>()) {
      Edge* keys = editor_.Add("Transpose", {weights.values}, {{"perm", Extents{0, 2, 1}}});
      weights.values = editor_.Add("Unsqueeze", {keys, editor_.Integers({1})});
      masks.push_back(weights);
      masks.resize(masks.size() + mlas::kMostMasks - 1);
    }

    std::vector<Edge*> inputs = {(*first)->input(0)};
    Extents kinds;
    std::vector<float> fills;
    for (const RowMask& mask : masks) {
      inputs.push_back(mask.values);
      kinds.push_back(static_cast<int64_t>(mask.kind));
      fills.push_back(mask.fill);
    }

    return editor_.AddWithOutputs(is_live ? 2 : 1, "ortolan.LiveRows", inputs,
                                  {{"ranges", demands_.ranges()},
                                   {"kinds", kinds},
                                   {"fills", fills},
                                   {"attentions", attentions},
                                   {"gain", demands_.score_gain()}});
  }

  void FindMakersOfMasks() {
    std::vector<const Edge*> pending;
    for (const auto* masks : {&demands_.masks(), &demands_.weights()}) {
      for (const RowMask& mask : *masks) pending.push_back(mask.values);
    }
    while (!pending.empty()) {
      const Node* producer = pending.back() ? pending.back()->producer() : nullptr;
      pending.pop_back();
      if (!producer || !makers_.insert(producer).second) continue;
      pending.insert(pending.end(), producer->inputs().begin(), producer->inputs().end());
    }
  }

  void HoistMakers(Node& layer) {
    for (auto node = std::ranges::find(nodes_, &layer); node != nodes_.end(); ++node) {
      if (makers_.contains(*node)) graph_.MoveBefore(**node, &layer);
    }
  }

  Edge* AgainstScores(const RowMask& mask, Edge* tokens) {
    if (!mask.values || mask.form == RowMask::Form::kScores) return mask.values;

    const auto with_axes = [&](Edge* values, const Extents& axes) {
      return editor_.Add("Unsqueeze", {values, editor_.Integers(axes)});
    };
    if (mask.form == RowMask::Form::kBatched) {
      return with_axes(mask.values, mask.values->rank() == 2 ? Extents{1, 2} : Extents{1});
    }

    const auto number = [&](int value) { return editor_.Number(value, ElementType::kInt64); };
    Edge* length = editor_.Add("Gather", {editor_.Add("Shape", {tokens}), number(1)});
    Edge* ends = editor_.Add("CastLike", {mask.values, length});
    return editor_.Add(
        "Less", {editor_.Add("Range", {number(0), length, number(1)}), with_axes(ends, {1, 2, 3})});
  }

  void Restrict(Node& node, Edge* choice) {
    const auto is_thinned = [&](const Edge* edge) { return thinned_.contains(edge); };
    const bool reads_thinned = std::ranges::any_of(node.inputs(), is_thinned);
    if (makers_.contains(&node)) choice = nullptr;

    // A choice is made before the first layer that takes it.
    if (choice && node.op == "ortolan.Linear") in_use_.insert(choice);
    const bool takes_choice = in_use_.contains(choice) && ChoiceInput(node);
    if (!takes_choice && !reads_thinned) return;

    if (takes_choice) {
      std::vector<Edge*> inputs = node.inputs();
      inputs.resize(*ChoiceInput(node));
      inputs.push_back(choice);
      graph_.SetInputs(node, std::move(inputs));
    }

    const RowDemand demand = demands_.Of(node);
    if (Reshapes(node)) {
      thinned_.insert(Guard(node, std::max(demand.batch_axis, demand.token_axis) + 1));
    }
    for (const Edge* output : node.outputs()) {
      if (output) thinned_.insert(output);
    }
  }

  // Puts a node of one output between an edge and its readers.
  Edge* Interpose(Edge* edge, std::string op, Edge* second, Attributes attributes, Node* position) {
    Node& node = graph_.AddNode(std::move(op), {}, std::move(attributes), position);
    node.name = edge->producer()->name;
    Edge* result = graph_.AddNodeOutput(node, edge->name);
    result->type = edge->type;
    graph_.Redirect(edge, result);
    graph_.SetInputs(node, {edge, second});
    return result;
  }

  Edge* Guard(Node& view, int64_t count) {
    return Interpose(view.output(), "ortolan.KeepsAxes", view.input(0), {{"count", count}},
                     graph_.After(&view));
  }

  void ZeroPadding(Edge* output, Edge* real) {
    if (output->is_graph_output()) {
      Interpose(output, "ortolan.ZeroPadding", real, {}, graph_.After(output->producer()));
    }
  }

  Editor& editor_;
  Graph& graph_;
  const RowDemands& demands_;
  std::vector<Node*> nodes_;
  HashSet<const Node*> makers_;  // Those on which a mask depends.
  HashSet<const Edge*> in_use_;
  HashSet<const Edge*> thinned_;  // Those that may lack rows.
};

}  // namespace

// It takes the whole graph at once, when it is called on the last node.
bool SkipUnreadRows(Editor& editor, Node& node) {
  const Graph& graph = editor.graph();
  if (graph.After(&node) != nullptr) return false;

  const RowDemands demands(graph,
                           graph.padding_is_unread || editor.precision() != Precision::kStrict);
  return RowSkipping(editor, demands).Apply();
}

}  // namespace ortolan::cpu
