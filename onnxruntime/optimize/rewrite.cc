#include "optimize/rewrite.h"

#include "base/message.h"
#include "optimize/analyzer.h"

namespace ortolan {

Edge* Editor::Add(std::string op, std::vector<Edge*> inputs, Attributes attributes) {
  return AddWithOutputs(1, std::move(op), std::move(inputs), std::move(attributes)).front();
}

std::vector<Edge*> Editor::AddWithOutputs(size_t output_count, std::string op,
                                          std::vector<Edge*> inputs, Attributes attributes) {
  while (!inputs.empty() && !inputs.back()) inputs.pop_back();

  // Folding frees constants that lose their last reader, and the rewrite may still want these.
  std::vector<std::pair<Edge*, Tensor>> constants;
  for (Edge* input : inputs) {
    if (input && input->constant) constants.emplace_back(input, input->constant);
  }

  Node& node = graph_.AddNode(std::move(op), std::move(inputs), std::move(attributes), &position_);
  node.name = position_.name;
  const std::string& stem = position_.output() ? position_.output()->name : position_.name;
  for (size_t index = 0; index < output_count; ++index) {
    graph_.AddNodeOutput(node, Message(stem, "/", node.op));
  }

  std::vector<Edge*> outputs = node.outputs();
  analyzer_.AnalyzeNew(graph_, node);
  for (auto& [edge, tensor] : constants) edge->constant = std::move(tensor);
  maybe_unused_.push_back(&node);
  return outputs;
}

Edge* Editor::Constant(Tensor tensor) {
  return graph_.AddConstant(position_.name + "/constant", std::move(tensor));
}

Edge* Editor::Integers(const Extents& list) { return Constant(Tensor::List(list)); }

Edge* Editor::Number(double value, ElementType type) {
  return Constant(Tensor::Scalar(value).ConvertedTo(type));
}

bool Editor::Replace(Edge* edge, Edge* replacement) {
  if (!edge || edge->element() != replacement->element()) return false;
  if (edge->shape() && replacement->shape() && edge->rank() != replacement->rank()) return false;

  // A new node's output is the old value under a new producer, so it keeps the name, and the shape
  // in whose terms those of its readers were inferred.
  if (replacement->use_count() == 0 && replacement->producer()) {
    replacement->name = edge->name;
    if (edge->shape()) replacement->type = edge->type;
    if (edge->contents) replacement->contents = edge->contents;
  }
  graph_.Redirect(edge, replacement);
  maybe_unused_.push_back(edge->producer());
  return true;
}

void Editor::Finish() {
  for (Node* node : maybe_unused_) graph_.RemoveIfUnused(node);
  maybe_unused_.clear();
}

}  // namespace ortolan
