#include "graph/graph.h"

#include <algorithm>

#include "base/hash_table.h"
#include "base/message.h"

namespace ortolan {
namespace {

bool IsUsed(const Edge* edge) { return edge && edge->use_count() > 0; }

}  // namespace

std::vector<Graph*> Node::bodies() const {
  std::vector<Graph*> graphs;
  for (const Attribute& attribute : attribute_list()) {
    const auto* body = std::get_if<std::shared_ptr<Graph>>(&attribute.content);
    if (body) graphs.push_back(body->get());
  }
  return graphs;
}

std::string ToString(const Node& node) {
  const std::string op = Quoted(node.op);
  const std::string_view unquoted_op = std::string_view(op).substr(1, op.size() - 2);
  if (node.name.empty() && node.output()) {
    return Message("node with output ", Quoted(node.output()->name), " (", unquoted_op, ")");
  }
  return Message("node ", Quoted(node.name), " (", unquoted_op, ")");
}

std::vector<Node*> Graph::Nodes() const {
  std::vector<Node*> nodes;
  for (Node* node = first_; node; node = node->next_) {
    // Nodes mostly lie in running order.
    constexpr size_t kAhead = 16 * sizeof(Node);
    __builtin_prefetch(
        reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(&node->next_) + kAhead));
    nodes.push_back(node);
  }
  return nodes;
}

Edge& Graph::NewEdge(std::string name) {
  Edge& edge = edges_.emplace_back();
  edge.name = std::move(name);
  edge.number_ = edges_.size() - 1;
  return edge;
}

Edge* Graph::AddInput(std::string name, ValueType type) {
  Edge& edge = NewEdge(std::move(name));
  edge.type = std::move(type);
  inputs_.push_back(&edge);
  return &edge;
}

Edge* Graph::AddConstant(std::string name, Tensor tensor) {
  Edge& edge = NewEdge(std::move(name));
  edge.type = ValueType::OfTensor(tensor.type(), ToShape(tensor.shape()));
  edge.constant = std::move(tensor);
  return &edge;
}

void Graph::AddOutput(Edge* edge) {
  edge->graph_outputs_.push_back(outputs_.size());
  outputs_.push_back(edge);
}

ValueType Graph::DescribeOutput(size_t index) const {
  ValueType type = outputs_[index]->type;
  if (index >= declared_outputs_.size() || !declared_outputs_[index].shape || !type.is_tensor()) {
    return type;
  }

  const Shape& declared = *declared_outputs_[index].shape;
  if (!type.shape) type.shape = declared;
  for (size_t axis = 0; type.shape->size() == declared.size() && axis < declared.size(); ++axis) {
    if (!(*type.shape)[axis].known()) (*type.shape)[axis] = declared[axis];
  }
  return type;
}

Node& Graph::AddNode(std::string op, std::vector<Edge*> inputs, Attributes attributes,
                     Node* position) {
  Node& node = nodes_.emplace_back();
  static_cast<Attributes&>(node) = std::move(attributes);
  node.op = std::move(op);
  SetInputs(node, std::move(inputs));
  Link(node, position);
  return node;
}

Edge* Graph::AddNodeOutput(Node& node, std::string name) {
  Edge& edge = NewEdge(std::move(name));
  edge.producer_ = &node;
  node.outputs_.push_back(&edge);
  return &edge;
}

void Graph::MoveBefore(Node& node, Node* position) {
  Unlink(node);
  Link(node, position);
}

void Graph::SetInputs(Node& node, std::vector<Edge*> inputs) {
  Disconnect(node);
  node.inputs_ = std::move(inputs);
  node.places_.resize(node.inputs_.size());
  for (uint32_t input = 0; input < node.inputs_.size(); ++input) Connect(node, input);
}

void Graph::Redirect(Edge* edge, Edge* replacement) {
  if (edge == replacement) return;

  const std::vector<Node*> consumers = std::exchange(edge->consumers_, {});
  const Positions inputs = std::exchange(edge->consumer_inputs_, {});
  for (size_t place = 0; place < consumers.size(); ++place) {
    consumers[place]->inputs_[inputs[place]] = replacement;
    Connect(*consumers[place], inputs[place]);
  }

  for (const uint32_t output : std::exchange(edge->graph_outputs_, {})) {
    outputs_[output] = replacement;
    replacement->graph_outputs_.push_back(output);
  }
  replacement->meets_unknown_rank |= edge->meets_unknown_rank;
  replacement->feeds_jump |= edge->feeds_jump;
  replacement->feeds_logarithm |= edge->feeds_logarithm;
}

void Graph::Fold(Node& node, std::vector<Tensor> results) {
  const std::vector<Edge*> outputs = std::exchange(node.outputs_, {});
  for (size_t index = 0; index < outputs.size(); ++index) {
    Edge* edge = outputs[index];
    if (!edge) continue;
    edge->producer_ = nullptr;
    edge->type = ValueType::OfTensor(results[index].type(), ToShape(results[index].shape()));
    edge->constant = std::move(results[index]);
  }
  RemoveIfUnused(&node);
}

void Graph::RemoveIfUnused(Node* node) {
  std::vector<Node*> candidates = {node};
  while (!candidates.empty()) {
    node = candidates.back();
    candidates.pop_back();
    if (!node || node->removed_) continue;
    if (std::any_of(node->outputs_.begin(), node->outputs_.end(), IsUsed)) continue;

    Unlink(*node);
    Disconnect(*node);
    for (Edge* input : std::exchange(node->inputs_, {})) {
      if (!input || IsUsed(input)) continue;
      input->constant = {};
      candidates.push_back(input->producer_);
    }
  }
}

void Graph::RemoveUnused() {
  for (Node* node : Nodes()) RemoveIfUnused(node);
  for (Edge& edge : edges_) {
    if (!IsUsed(&edge)) edge.constant = {};
  }
}

void Graph::Connect(Node& node, uint32_t input) {
  Edge* edge = node.inputs_[input];
  if (!edge) return;

  node.places_[input] = edge->consumers_.size();
  edge->consumers_.push_back(&node);
  edge->consumer_inputs_.push_back(input);
}

// The last consumer of each input takes this node's place.
void Graph::Disconnect(Node& node) {
  for (size_t input = 0; input < node.inputs_.size(); ++input) {
    Edge* edge = node.inputs_[input];
    if (!edge) continue;

    const uint32_t place = node.places_[input];
    edge->consumers_[place] = edge->consumers_.back();
    edge->consumer_inputs_[place] = edge->consumer_inputs_.back();
    edge->consumers_[place]->places_[edge->consumer_inputs_[place]] = place;
    edge->consumers_.pop_back();
    edge->consumer_inputs_.pop_back();
  }
}

void Graph::Link(Node& node, Node* position) {
  node.next_ = position;
  node.previous_ = Before(position);
  (node.previous_ ? node.previous_->next_ : first_) = &node;
  (node.next_ ? node.next_->previous_ : last_) = &node;
  node.removed_ = false;
}

void Graph::Unlink(Node& node) {
  (node.previous_ ? node.previous_->next_ : first_) = node.next_;
  (node.next_ ? node.next_->previous_ : last_) = node.previous_;
  node.removed_ = true;
}

std::vector<Edge*> Inline(const Graph& body, const std::vector<Edge*>& arguments, Graph& graph,
                          Node* position) {
  HashMap<const Edge*, Edge*> copies = {{nullptr, nullptr}};
  for (size_t index = 0; index < arguments.size(); ++index) {
    copies[body.inputs()[index]] = arguments[index];
  }

  // An edge that has no copy yet is a constant.
  const auto translate = [&](std::vector<Edge*> edges) {
    for (Edge*& edge : edges) {
      const auto [entry, is_new] = copies.try_emplace(edge);
      if (is_new) entry->second = graph.AddConstant(edge->name, edge->constant);
      edge = entry->second;
    }
    return edges;
  };

  for (const Node* node : body.Nodes()) {
    Node& copy = graph.AddNode(node->op, translate(node->inputs()), *node, position);
    copy.name = node->name;
    copy.version = node->version;
    copy.capture_count = node->capture_count;
    copy.definition = node->definition;

    for (const Edge* output : node->outputs()) {
      if (output) {
        Edge* edge = copies[output] = graph.AddNodeOutput(copy, output->name);
        edge->type = output->type;
      } else {
        graph.SkipNodeOutput(copy);
      }
    }
  }
  return translate(body.outputs());
}

uint64_t ConstantBytes(const Graph& graph) {
  uint64_t bytes = 0;
  std::vector<bool> are_seen(graph.edge_count());
  for (const Node* node : graph.Nodes()) {
    for (const Graph* body : node->bodies()) bytes += ConstantBytes(*body);
    for (const Edge* input : node->inputs()) {
      if (!input || !input->constant || are_seen[input->number()]) continue;
      are_seen[input->number()] = true;
      bytes += input->constant.bytes();
    }
  }
  return bytes;
}

}  // namespace ortolan
