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

#include "cpu/linear/matrix_product.h"
#include "cpu/rewrites/row_demand.h"
#include "optimize/rewrite.h"

namespace ortolan::cpu {
namespace {

constexpr size_t kQueryChoiceInput = 3 + mlas::kMostMasks;

class RowSkipping {
 public:
  RowSkipping(Editor& editor, const RowDemands& demands)
      : editor_(editor), graph_(editor.graph()), demands_(demands), nodes_(graph_.Nodes()) {
    for (const Node* node : nodes_) positions_.emplace(node, positions_.size());
  }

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
  // Goes before the first layer that needs only these rows, whose input tells their number.
  std::vector<Edge*> AddChoice(Rows rows) {
    const auto first = std::ranges::find_if(nodes_, [&](const Node* node) {
      return node->op == "ortolan.Linear" && demands_.Of(*node).rows == rows;
    });
    const bool is_live = rows == Rows::kLive;
    if (first == nodes_.end() || (is_live && demands_.masks().empty())) return {};

    editor_.MoveTo(**first);
    std::vector<RowMask> masks = is_live ? demands_.masks() : std::vector<RowMask>();
    const int64_t attentions = std::ssize(masks) / mlas::kMostMasks;
    for (const RowMask& mask : masks) Hoist(mask.values, **first);
    for (RowMask weights : is_live ? demands_.weights() : std::vector<RowMask>()) {
      Hoist(weights.values, **first);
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
                                   {"attentions", attentions}});
  }

  // Has the value made before `layer`, on which it does not depend.
  void Hoist(const Edge* value, Node& layer) {
    const size_t limit = positions_.at(&layer);
    std::vector<std::pair<size_t, Node*>> later;
    for (std::vector pending = {value}; !pending.empty();) {
      Node* producer = pending.back() ? pending.back()->producer() : nullptr;
      pending.pop_back();
      if (!producer || positions_.at(producer) < limit) continue;

      later.emplace_back(std::exchange(positions_.at(producer), limit - 1), producer);
      pending.insert(pending.end(), producer->inputs().begin(), producer->inputs().end());
    }

    std::ranges::sort(later);
    for (const auto& [position, node] : later) graph_.MoveBefore(*node, &layer);
  }

  void Restrict(Node& node, Edge* choice) {
    const auto is_thinned = [&](const Edge* edge) { return thinned_.contains(edge); };
    const bool reads_thinned = std::ranges::any_of(node.inputs(), is_thinned);
    const bool is_linear = node.op == "ortolan.Linear";

    // A choice is made before the first layer that takes it.
    if (choice && is_linear) in_use_.insert(choice);
    const bool takes_choice =
        in_use_.contains(choice) && (is_linear || node.op == "ortolan.Attention");
    if (!takes_choice && !reads_thinned) return;

    if (takes_choice) {
      std::vector<Edge*> inputs = node.inputs();
      inputs.resize(is_linear ? MatrixProduct::kRowChoice : kQueryChoiceInput);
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
  HashMap<const Node*, size_t> positions_;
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
