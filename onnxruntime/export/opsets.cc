#include "export/opsets.h"

#include <algorithm>
#include <limits>
#include <map>

#include "base/error.h"
#include "export/exporter.h"

namespace ortolan {
namespace {

// Later opsets add operators, types and attributes, and change no existing form.
constexpr int kOpsetOfNewestForms = 21;
constexpr int64_t kIrVersionOfThatOpset = 10;

using Opsets = std::map<std::string, int>;

// Before opset 21, scale and bias had one element for each group. Its function body says so.
void RestateGroupNormalization(Graph& graph, Node& node) {
  Edge* result = node.definition->Expand(graph, node).at(0);
  result->type = node.output()->type;
  graph.Redirect(node.output(), result);
  graph.RemoveIfUnused(&node);
}

// Before opset 11, a negative index selected nothing, as one past the end does.
void RestateOneHot(Graph& graph, Node& node) {
  const auto add = [&](const char* op, std::vector<Edge*> inputs, Attributes attributes = {}) {
    return graph.AddNodeOutput(graph.AddNode(op, std::move(inputs), std::move(attributes), &node),
                               op);
  };
  const auto integer = [&](int64_t value) {
    return graph.AddConstant("bound", Tensor::Scalar(value));
  };

  const auto index_type = static_cast<int64_t>(node.input(0)->element());
  Edge* indices = add("Cast", {node.input(0)}, {{"to", static_cast<int64_t>(ElementType::kInt64)}});
  Edge* outside = integer(std::numeric_limits<int32_t>::max());
  indices = add("Where", {add("Less", {indices, integer(0)}), outside, indices});
  graph.SetInputs(node,
                  {add("Cast", {indices}, {{"to", index_type}}), node.input(1), node.input(2)});
}

// Before opset 17, its result had the type of the scale, whatever the data's was.
void RestateLayerNormalization(Graph& graph, Node& node) {
  std::vector<Edge*> inputs = node.inputs();
  if (inputs[0]->element() == inputs[1]->element()) return;

  const Attributes attributes = {{"to", static_cast<int64_t>(inputs[1]->element())}};
  inputs[0] = graph.AddNodeOutput(graph.AddNode("Cast", {inputs[0]}, attributes, &node), "Cast");
  graph.SetInputs(node, std::move(inputs));
}

void Restate(Graph& graph, Node& node) {
  const bool has_no_newer_form =
      (node.op == "Scan" && node.version < 9) ||
      (node.op == "BatchNormalization" && (!node.Flag("spatial", true) || node.output(3)));
  if (has_no_newer_form) {
    Fail(ErrorCode::kNotImplemented, node, " has a form of opset ", node.version,
         " that later ones lack");
  }

  if (node.op == "BatchNormalization") {
    node.Erase("spatial");
  } else if (node.op.ends_with("LpPool") && node.version < 2) {
    node.Set("p", static_cast<int64_t>(node.Float("p", 2)));
  } else if (node.op == "GroupNormalization" && node.version < 21) {
    RestateGroupNormalization(graph, node);
  } else if (node.op == "OneHot" && node.version < 11) {
    RestateOneHot(graph, node);
  }
}

void Visit(Graph& graph, Opsets& opsets) {
  for (Node* node : graph.Nodes()) {
    for (Graph* body : node->bodies()) Visit(*body, opsets);

    int& version = opsets.try_emplace(std::string(DomainOf(node->op)), 1).first->second;
    if (node->version != kNewestOpset) version = std::max(version, node->version);
    if (node->op == "LayerNormalization") RestateLayerNormalization(graph, *node);
    if (node->definition) Restate(graph, *node);
  }
}

}  // namespace

void UnifyOpsets(Model& model) {
  Metadata& metadata = model.metadata;
  Opsets opsets(metadata.opsets.begin(), metadata.opsets.end());
  opsets[""] = std::max(opsets[""], kOpsetOfNewestForms);
  Visit(*model.graph, opsets);

  metadata.opsets.assign(opsets.begin(), opsets.end());
  metadata.ir_version = std::max(metadata.ir_version, kIrVersionOfThatOpset);
}

}  // namespace ortolan
