// The inputs of fuzz_run. A sketch is a model in a form in which any part can be changed alone:
//
// - Every value that no node makes is an initializer. The target chooses which of them to feed.
// - A tensor lists a few numbers (int64_data or double_data) or strings. They are converted to its
//   type, and repeated to fill its shape.
// - The graph's inputs name only the initializers that stand for a sequence, a map or an optional.
// - The graph declares no outputs, and model_version seeds the target's choices.
#pragma once

#include <cstdint>
#include <iterator>
#include <random>
#include <vector>

#include "onnx/onnx_pb.h"

namespace ortolan::fuzz {

class Dice {
 public:
  explicit Dice(uint64_t seed) : generator_(seed) {}

  int Below(int count) { return static_cast<int>(generator_() % count); }
  bool OneIn(int count) { return Below(count) == 0; }

  template <typename List>
  decltype(auto) Pick(List& list) {
    return list[Below(static_cast<int>(std::size(list)))];
  }

 private:
  std::mt19937_64 generator_;
};

// The nodes and tensors of a graph, with those in its bodies and attributes.
struct Parts {
  explicit Parts(onnx::GraphProto& graph) { Add(graph); }

  void Add(onnx::GraphProto& graph) {
    graphs.push_back(&graph);
    for (onnx::TensorProto& tensor : *graph.mutable_initializer()) tensors.push_back(&tensor);

    for (onnx::NodeProto& node : *graph.mutable_node()) {
      nodes.push_back(&node);
      for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
        if (attribute.has_t()) tensors.push_back(attribute.mutable_t());
        if (attribute.has_g()) Add(*attribute.mutable_g());
      }
    }
  }

  std::vector<onnx::GraphProto*> graphs;
  std::vector<onnx::NodeProto*> nodes;
  std::vector<onnx::TensorProto*> tensors;
};

// Tells the mutator of a sketch, whose attributes it may then give to other nodes.
void LearnFrom(onnx::ModelProto& sketch);

}  // namespace ortolan::fuzz
