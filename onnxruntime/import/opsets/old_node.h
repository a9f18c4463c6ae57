// What the import's rewrites of single nodes share.
#pragma once

#include <algorithm>

#include "base/error.h"
#include "graph/graph.h"

namespace ortolan {

// One old node, and the means to build around it.
class Old {
 public:
  Old(Graph& graph, Node& old)
      : node(old), outputs(old.outputs()), graph_(graph), position_(&old) {}

  Edge* Constant(Tensor tensor) {
    return graph_.AddConstant(node.name + "/constant", std::move(tensor));
  }
  Edge* List(const Extents& list) { return Constant(Tensor::List(list)); }

  // Adds a node before the old one, or after it once ContinueAfter has been called.
  Edge* Add(std::string op, std::vector<Edge*> inputs, Attributes attributes = {}) {
    return AddWithOutputs(1, std::move(op), std::move(inputs), std::move(attributes)).front();
  }
  std::vector<Edge*> AddWithOutputs(size_t count, std::string op, std::vector<Edge*> inputs,
                                    Attributes attributes = {}) {
    while (!inputs.empty() && !inputs.back()) inputs.pop_back();
    Node& added =
        graph_.AddNode(std::move(op), std::move(inputs), std::move(attributes), position_);
    added.name = node.name;
    while (count-- > 0)
      graph_.AddNodeOutput(added, node.output() ? node.output()->name : node.name);
    return added.outputs();
  }
  void ContinueAfter() { position_ = graph_.After(&node); }

  Edge* Input(size_t index) const {
    if (!node.input(index)) Fail(ErrorCode::kInvalidGraph, "input ", index, " is missing");
    return node.input(index);
  }
  Edge* RankOf(size_t input) { return Add("Shape", {Add("Shape", {Input(input)})}); }

  void SetInputs(std::vector<Edge*> inputs) { graph_.SetInputs(node, std::move(inputs)); }
  void SetInput(size_t index, Edge* edge) {
    std::vector<Edge*> inputs = node.inputs();
    inputs.resize(std::max(inputs.size(), index + 1));
    inputs[index] = edge;
    SetInputs(std::move(inputs));
  }

  // Leaves the producers of its inputs alone, since nodes that are yet to come may read them.
  void Remove() {
    SetInputs({});
    graph_.RemoveIfUnused(&node);
  }

  void Default(const char* attribute, Attribute::Content content) {
    if (!node.Has(attribute)) node.Set(attribute, std::move(content));
  }

  Node& node;
  std::vector<Edge*> outputs;

 private:
  Graph& graph_;
  Node* position_;
};

}  // namespace ortolan
