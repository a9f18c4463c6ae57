#include "import/node_order.h"

#include "base/error.h"
#include "base/hash_table.h"
#include "graph/graph.h"

namespace ortolan {
namespace {

using Names = std::vector<std::string_view>;

Names NamesRead(const onnx::NodeProto& node) {
  Names names = CapturedNames(node);
  names.insert(names.end(), node.input().begin(), node.input().end());
  return names;
}

}  // namespace

Names FreeNames(const onnx::GraphProto& graph) {
  HashSet<std::string_view> own = {""};
  for (const auto& input : graph.input()) own.insert(input.name());
  for (const auto& tensor : graph.initializer()) own.insert(tensor.name());
  for (const auto& tensor : graph.sparse_initializer()) own.insert(tensor.values().name());
  for (const auto& node : graph.node()) own.insert(node.output().begin(), node.output().end());

  Names names;
  for (const auto& node : graph.node()) {
    for (const std::string_view name : NamesRead(node)) names.push_back(name);
  }
  for (const auto& output : graph.output()) names.push_back(output.name());
  std::erase_if(names, [&](std::string_view name) { return own.contains(name); });
  return names;
}

Names CapturedNames(const onnx::NodeProto& node) {
  Names names;
  HashSet<std::string_view> seen;
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    if (attribute.type() != onnx::AttributeProto::GRAPH) continue;
    for (const std::string_view name : FreeNames(attribute.g())) {
      if (seen.insert(name).second) names.push_back(name);
    }
  }
  return names;
}

// A depth-first search with a stack of its own, since a chain may be 100,000 nodes long.
std::vector<const onnx::NodeProto*> InRunningOrder(const NodeProtos& nodes) {
  HashMap<std::string_view, int> producers;
  for (int index = 0; index < nodes.size(); ++index) {
    for (const std::string& name : nodes[index].output()) {
      if (!name.empty()) producers.emplace(name, index);
    }
  }

  enum State : uint8_t { kNew, kWaiting, kPlaced };
  std::vector<State> states(nodes.size(), kNew);
  std::vector<const onnx::NodeProto*> order;
  std::vector<std::pair<int, Names>> stack;  // A node, and the names that it still waits for.
  const auto visit = [&](int index) {
    if (states[index] == kPlaced) return;
    if (states[index] == kWaiting) {
      Fail(ErrorCode::kInvalidGraph, Describe(nodes[index]),
           ": it is on a cycle, and needs its own output");
    }
    states[index] = kWaiting;
    stack.emplace_back(index, NamesRead(nodes[index]));
  };

  for (int root = 0; root < nodes.size(); ++root) {
    for (visit(root); !stack.empty();) {
      auto& [index, names] = stack.back();
      if (names.empty()) {
        states[index] = kPlaced;
        order.push_back(&nodes[index]);
        stack.pop_back();
        continue;
      }
      const auto producer = producers.find(names.back());
      names.pop_back();
      if (producer != producers.end()) visit(producer->second);
    }
  }
  return order;
}

std::string Describe(const onnx::NodeProto& node) {
  Graph graph;
  Node& stand_in = graph.AddNode(node.op_type(), {});
  stand_in.name = node.name();
  if (node.output_size() > 0) graph.AddNodeOutput(stand_in, node.output(0));
  return ToString(stand_in);
}

}  // namespace ortolan
