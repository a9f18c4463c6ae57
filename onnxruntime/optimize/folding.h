// Constant folding: running a node at load, where that is worth it and within limits.
#pragma once

#include <memory>
#include <vector>

#include "execute/operator.h"
#include "graph/graph.h"

namespace ortolan {

bool HasConstantInputs(const Node& node);

// The outputs of an analyzed node with constant inputs, whose operator is a Kernel.
std::vector<Tensor> EvaluateNode(const Node& node, std::unique_ptr<Operator> op,
                                 mlas::Workers& workers);

// What all folding together may add to a model with constants of this size.
uint64_t MostBytesToAdd(uint64_t constant_bytes);

// Folds nodes of one graph and its bodies, and keeps count of the memory that this adds.
class Folder {
 public:
  Folder(const Graph& graph, mlas::Workers& workers);

  // Turns the outputs of an analyzed node into constants, unless it should be left to run.
  void FoldIfKnown(Graph& graph, Node& node, std::unique_ptr<Operator> op);

 private:
  std::vector<Tensor> KnownResults(const Node& node, std::unique_ptr<Operator> op);

  mlas::Workers& workers_;
  double spare_bytes_;
};

}  // namespace ortolan
