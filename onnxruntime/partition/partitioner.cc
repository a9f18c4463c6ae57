#include "partition/partitioner.h"

#include <algorithm>

#include "base/memory/block.h"
#include "partition/group.h"
#include "partition/grouping.h"

namespace ortolan {
namespace {

constexpr std::string_view kGroupOp = "ortolan.Group";

// Runs the groups of one plug-in.
class GroupProvider final : public Provider {
 public:
  explicit GroupProvider(std::string name) : name_(std::move(name)) {}

  std::string_view name() const override { return name_; }

  // No model can ask for a group.
  bool Knows(const Node&) const override { return false; }

  std::unique_ptr<Operator> Create(const Node& node) const override {
    const auto found = node.op == kGroupOp ? groups.find(node.Int("number")) : groups.end();
    return found == groups.end() ? nullptr : MakeGroupKernel(found->second);
  }

  HashMap<int64_t, std::shared_ptr<const Group>> groups;

 private:
  std::string name_;
};

// Why no plug-in is asked about this node, or null. A group is bound as a whole, so all its shapes
// must follow from those of its inputs.
const char* ReasonNotToOffer(const Node& node, const Providers& providers) {
  const auto is_plain = [](const Edge* edge) {
    return !edge || (edge->type.is_tensor() && edge->element() != ElementType::kString);
  };
  if (!std::ranges::all_of(node.inputs(), is_plain) ||
      !std::ranges::all_of(node.outputs(), is_plain)) {
    return "it handles strings, sequences, maps or optionals";
  }

  const std::unique_ptr<Operator> op = providers.Choose(node).op;
  if (!dynamic_cast<const Kernel*>(op.get())) return "it cannot be planned before it runs";
  for (size_t index = 0; index < 32; ++index) {
    const bool decides = op->traits().deciding_inputs >> index & 1;
    if (decides && node.input(index) && !node.input(index)->constant) {
      return "its shapes depend on data";
    }
  }

  for (const Attribute& attribute : node.attribute_list()) {
    if (std::holds_alternative<Tensor>(attribute.content)) {
      return "it has a tensor for an attribute";
    }
  }
  return nullptr;
}

// A plug-in keeps pointers to its weights, so they must leave the model file.
void OwnConstants(const NodeGroup& nodes) {
  for (const Node* node : nodes) {
    for (Edge* input : node->inputs()) {
      const Storage* storage = input ? input->constant.storage().get() : nullptr;
      if (storage && storage->is_borrowed()) input->constant = input->constant.Clone();
    }
  }
}

class Partitioner {
 public:
  explicit Partitioner(Providers& providers) : providers_(providers) {}

  void Offer(Graph& graph, std::shared_ptr<const Plugin> plugin) {
    plugin_ = std::move(plugin);
    provider_ = std::make_shared<GroupProvider>(plugin_->table.name);
    OfferNodes(graph);
    providers_.Add(provider_);
  }

  std::vector<Verdict> verdicts;

 private:
  void OfferNodes(Graph& graph) {
    const std::vector<Node*> nodes = graph.Nodes();
    for (const Node* node : nodes) {
      for (Graph* body : node->bodies()) OfferNodes(*body);
    }

    // FindGroups asks about each node once, in order.
    const GraphView view(nodes);
    const OrtolanNode* next = view.graph().nodes;
    const auto is_claimed = [&](const Node& node) {
      const OrtolanNode* described = next++;
      if (node.op == kGroupOp) return false;

      const char* reason = ReasonNotToOffer(node, providers_);
      if (!reason) reason = plugin_->table.Decline(plugin_->state, &view.graph(), described);
      if (reason) Record(node, -1, reason);
      return reason == nullptr;
    };

    for (const NodeGroup& members : FindGroups(graph, is_claimed)) Compile(graph, members);
  }

  void Compile(Graph& graph, const NodeGroup& members) {
    OwnConstants(members);
    std::shared_ptr<const Group> group;
    try {
      group = std::make_shared<const Group>(plugin_, members, providers_);
    } catch (const Error& error) {
      plugin_->FallBack(error);
      for (const Node* member : members) Record(*member, -1, error.what());
      return;
    }

    const int number = group_count_++;
    provider_->groups[number] = group;
    for (const Node* member : members) Record(*member, number, "");

    const GraphView& view = group->view();
    Node& node = graph.AddNode(std::string(kGroupOp), view.EdgesAt(view.inputs()),
                               {{"number", number}}, members.front());
    node.name = Message(plugin_->table.name, " group ", number);
    for (Edge* output : view.EdgesAt(view.outputs())) {
      Edge* replacement = graph.AddNodeOutput(node, output->name);
      replacement->type = output->type;
      graph.Redirect(output, replacement);
    }
    for (Node* member : members) graph.RemoveIfUnused(member);
  }

  void Record(const Node& node, int group, std::string reason) {
    const std::string& name = node.name.empty() && node.output() ? node.output()->name : node.name;
    verdicts.push_back({plugin_->table.name, name, node.op, group, std::move(reason)});
  }

  Providers& providers_;
  std::shared_ptr<const Plugin> plugin_;
  std::shared_ptr<GroupProvider> provider_;
  int group_count_ = 0;
};

}  // namespace

std::vector<Verdict> Partition(Graph& graph, Providers& providers,
                               const PartitionOptions& options) {
  Partitioner partitioner(providers);
  for (const PluginChoice& choice : options.plugins) {
    partitioner.Offer(graph, std::make_shared<const Plugin>(choice, options));
  }

  if (!options.allows_fallback) {
    for (const Node* node : graph.Nodes()) {
      if (node->op == kGroupOp) continue;
      Fail(ErrorCode::kProviderFailed, *node,
           ": no provider claims it, and falling back to the CPU is forbidden");
    }
  }
  return std::move(partitioner.verdicts);
}

}  // namespace ortolan
