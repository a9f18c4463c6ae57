#include "optimize/rewrite.h"

#include <algorithm>

#include "base/message.h"
#include "optimize/analyzer.h"

namespace ortolan {
namespace {

// Leaves a rewrite whose new node does not fit its inputs.
struct Misfit {};

bool Fits(const Edge& edge, const Edge& replacement) {
  if (edge.element() != replacement.element()) return false;

  const auto may_be_equal = [](Dim a, Dim b) { return !Differ(a, b); };
  return !edge.shape() || (replacement.shape() &&
                           std::ranges::equal(*edge.shape(), *replacement.shape(), may_be_equal));
}

}  // namespace

bool Editor::Transact(const Rewrite& rewrite) {
  bool changes = false;
  try {
    changes = rewrite.apply(*this, *position_) && fits_;
  } catch (const Misfit&) {
    changes = false;
  }

  if (changes) Commit();
  for (Node* node : maybe_unused_) graph_.RemoveIfUnused(node);
  return changes;
}

Edge* Editor::Add(std::string op, std::vector<Edge*> inputs, Attributes attributes) {
  return AddWithOutputs(1, std::move(op), std::move(inputs), std::move(attributes)).front();
}

std::vector<Edge*> Editor::AddWithOutputs(size_t output_count, std::string op,
                                          std::vector<Edge*> inputs, Attributes attributes,
                                          int version) {
  while (!inputs.empty() && !inputs.back()) inputs.pop_back();

  // Folding frees constants that lose their last reader, and the rewrite may still want these.
  std::vector<std::pair<Edge*, Tensor>> constants;
  for (Edge* input : inputs) {
    if (input && input->constant) constants.emplace_back(input, input->constant);
  }

  Node& node = graph_.AddNode(std::move(op), std::move(inputs), std::move(attributes), position_);
  node.name = position_->name;
  node.version = version;
  maybe_unused_.push_back(&node);
  const std::string& stem = position_->output() ? position_->output()->name : position_->name;
  for (size_t index = 0; index < output_count; ++index) {
    graph_.AddNodeOutput(node, Message(stem, "/", node.op));
  }

  std::vector<Edge*> outputs = node.outputs();
  if (!analyzer_.AnalyzeNew(graph_, node)) throw Misfit();
  for (auto& [edge, tensor] : constants) edge->constant = std::move(tensor);
  return outputs;
}

std::vector<Edge*> Editor::AddLike(const Node& node, std::vector<Edge*> inputs) {
  return AddWithOutputs(node.outputs().size(), node.op, std::move(inputs), node, node.version);
}

Edge* Editor::Constant(Tensor tensor) {
  return graph_.AddConstant(position_->name + "/constant", std::move(tensor));
}

Edge* Editor::Integers(const Extents& list) { return Constant(Tensor::List(list)); }

Edge* Editor::Number(double value, ElementType type) {
  return Constant(Tensor::Scalar(value).ConvertedTo(type));
}

bool Editor::Replace(Edge* edge, Edge* replacement) {
  fits_ = fits_ && edge && Fits(*edge, *replacement);
  if (fits_ && edge != replacement && replacements_.try_emplace(edge, replacement).second) {
    replaced_.push_back(edge);
  }
  return fits_;
}

Edge* Editor::ReplacementOf(Edge* edge) const {
  for (auto found = replacements_.find(edge); found != replacements_.end();
       found = replacements_.find(edge)) {
    edge = found->second;
  }
  return edge;
}

void Editor::Commit() {
  for (Edge* edge : replaced_) {
    Edge* replacement = ReplacementOf(edge);

    // A new node's output is the old value under a new producer, so it keeps the name, and the
    // shape in whose terms those of its readers were inferred.
    if (replacement->use_count() == 0 && replacement->producer()) {
      replacement->name = edge->name;
      if (edge->shape()) replacement->type = edge->type;
      if (edge->contents) replacement->contents = edge->contents;
    }
    graph_.Redirect(edge, replacement);
    maybe_unused_.push_back(edge->producer());
  }
}

}  // namespace ortolan
