// Some nodes of a graph, as the C structs that a provider reads.
#pragma once

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "base/hash_table.h"
#include "graph/node.h"
#include "ortolan/provider.h"

namespace ortolan {

// The C view is self-contained and shares the weights, so it outlives the graph.
class GraphView {
 public:
  explicit GraphView(std::span<Node* const> nodes);
  GraphView(const GraphView&) = delete;
  GraphView& operator=(const GraphView&) = delete;

  const OrtolanGraph& graph() const { return graph_; }
  std::span<const int32_t> inputs() const { return inputs_; }
  std::span<const int32_t> outputs() const { return outputs_; }

  // The edges of the values at these positions, for as long as the graph lives.
  std::vector<Edge*> EdgesAt(std::span<const int32_t> positions) const;

 private:
  int32_t PositionOf(Edge* edge);
  const int32_t* PositionsOf(const std::vector<Edge*>& edges);
  const OrtolanAttribute* Translate(const std::vector<Attribute>& attributes);
  const char* Keep(const std::string& text) { return strings_.emplace_back(text).c_str(); }

  OrtolanGraph graph_{};
  std::vector<OrtolanValue> values_;
  std::vector<OrtolanNode> nodes_;
  std::vector<int32_t> inputs_;
  std::vector<int32_t> outputs_;

  std::vector<Edge*> edges_;
  HashMap<const Edge*, int32_t> positions_;

  // What the structs point to.
  std::vector<Tensor> constants_;
  std::deque<std::string> strings_;
  std::deque<Extents> shapes_;
  std::deque<Attribute> attributes_;
  std::deque<std::vector<int32_t>> position_lists_;
  std::deque<std::vector<const char*>> string_lists_;
  std::deque<std::vector<OrtolanAttribute>> attribute_lists_;
};

}  // namespace ortolan
