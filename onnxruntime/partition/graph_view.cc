#include "partition/graph_view.h"

#include <algorithm>

#include "base/hash_table.h"
#include "base/memory/block.h"

namespace ortolan {

GraphView::GraphView(std::span<Node* const> nodes) {
  for (const Node* node : nodes) {
    nodes_.push_back({.name = Keep(node->name),
                      .op = Keep(node->op),
                      .input_count = node->inputs().size(),
                      .inputs = PositionsOf(node->inputs()),
                      .output_count = node->outputs().size(),
                      .outputs = PositionsOf(node->outputs()),
                      .attribute_count = node->attribute_list().size(),
                      .attributes = Translate(node->attribute_list())});
  }

  const HashSet<const Node*> members(nodes.begin(), nodes.end());
  const auto is_outside = [&](const Node* node) { return !members.contains(node); };
  for (int32_t position = 0; position < std::ssize(edges_); ++position) {
    const Edge& edge = *edges_[position];
    if (is_outside(edge.producer())) {
      if (!edge.constant) inputs_.push_back(position);
    } else if (edge.is_graph_output() || std::ranges::any_of(edge.consumers(), is_outside)) {
      outputs_.push_back(position);
    }
  }

  graph_ = {values_.size(), values_.data(), nodes_.size(),   nodes_.data(),
            inputs_.size(), inputs_.data(), outputs_.size(), outputs_.data()};
}

std::vector<Edge*> GraphView::EdgesAt(std::span<const int32_t> positions) const {
  std::vector<Edge*> edges;
  for (const int32_t position : positions) edges.push_back(edges_[position]);
  return edges;
}

int32_t GraphView::PositionOf(Edge* edge) {
  if (!edge) return -1;
  const auto [entry, is_new] = positions_.try_emplace(edge, static_cast<int32_t>(edges_.size()));
  if (!is_new) return entry->second;

  Extents& shape = shapes_.emplace_back();
  for (const Dim dim : edge->type.shape.value_or(Shape())) {
    shape.push_back(dim.known() ? dim.value() : -1);
  }

  // What still lies in the model file may not be aligned.
  const Tensor& constant = edge->constant;
  const bool is_readable = constant && !(constant.storage() && constant.storage()->is_borrowed());
  if (is_readable) constants_.push_back(constant);

  edges_.push_back(edge);
  values_.push_back({.name = Keep(edge->name),
                     .element_type = static_cast<int32_t>(edge->element()),
                     .rank = edge->rank(),
                     .shape = shape.data(),
                     .is_constant = static_cast<bool>(constant),
                     .data = is_readable ? constant.data() : nullptr});
  return entry->second;
}

const int32_t* GraphView::PositionsOf(const std::vector<Edge*>& edges) {
  std::vector<int32_t>& positions = position_lists_.emplace_back();
  for (Edge* edge : edges) positions.push_back(PositionOf(edge));
  return positions.data();
}

// Tensors, graphs and types are left with a count of zero; nodes that have them are never offered.
const OrtolanAttribute* GraphView::Translate(const std::vector<Attribute>& attributes) {
  std::vector<OrtolanAttribute>& list = attribute_lists_.emplace_back();
  for (const Attribute& original : attributes) {
    const auto& [name, content] = attributes_.emplace_back(original);
    OrtolanAttribute& out = list.emplace_back(OrtolanAttribute{.name = name.c_str()});

    if (const auto* integer = std::get_if<int64_t>(&content)) {
      out = {out.name, 1, integer};
    } else if (const auto* integers = std::get_if<Extents>(&content)) {
      out = {out.name, integers->size(), integers->data()};
    } else if (const auto* number = std::get_if<float>(&content)) {
      out = {out.name, 1, nullptr, number};
    } else if (const auto* numbers = std::get_if<std::vector<float>>(&content)) {
      out = {out.name, numbers->size(), nullptr, numbers->data()};
    } else if (const auto* text = std::get_if<std::string>(&content)) {
      out = {out.name, 1, nullptr, nullptr, string_lists_.emplace_back(1, text->c_str()).data()};
    } else if (const auto* texts = std::get_if<std::vector<std::string>>(&content)) {
      std::vector<const char*>& pointers = string_lists_.emplace_back();
      for (const std::string& each : *texts) pointers.push_back(each.c_str());
      out = {out.name, pointers.size(), nullptr, nullptr, pointers.data()};
    }
  }
  return list.data();
}

}  // namespace ortolan
