#include "optimize/analyzer.h"

#include <algorithm>

#include "execute/step.h"
#include "optimize/folding.h"
#include "optimize/pattern.h"

namespace ortolan {
namespace {

// Enough for the pads of any tensor. A row of Concats could otherwise double them at each step.
constexpr size_t kMostContents = 2 * kMaxRank;

bool BroadcastsToUnknownRank(const Node& node) {
  constexpr std::string_view kOps[] = {"Add",   "Div", "Max", "Min", "Mul",
                                       "PRelu", "Pow", "Sub", "Sum", "Where"};
  return node.output() && !node.output()->shape() && std::ranges::count(kOps, node.op) > 0;
}

// A kernel's rule needs every rank. Sequences and the like have none.
bool KnowsAllRanks(std::span<const Operand> inputs) {
  return std::ranges::all_of(inputs, [](const Operand& input) {
    return !input.present || !input.type.is_tensor() || input.type.shape;
  });
}

// A body gets its own copy of each constant that it captures, to fold and pack.
void PassCaptures(const Node& node, Graph& body) {
  for (size_t from_end = 1; from_end <= node.capture_count; ++from_end) {
    const Edge& outer = *node.inputs().end()[-from_end];
    Edge* inner = body.inputs().end()[-from_end];
    inner->type = outer.type;
    inner->contents = outer.contents;
    if (outer.constant) body.Redirect(inner, body.AddConstant(outer.name, outer.constant));
  }
}

void DropUnusedCaptures(Graph& graph, Node& node) {
  const std::vector<Graph*> bodies = node.bodies();
  std::vector<size_t> used;  // Counted from the end.
  for (size_t from_end = node.capture_count; from_end > 0; --from_end) {
    const auto reads = [&](Graph* body) {
      return body->inputs().end()[-from_end]->use_count() > 0;
    };
    if (std::ranges::any_of(bodies, reads)) used.push_back(from_end);
  }

  const auto thinned = [&](const std::vector<Edge*>& inputs) {
    std::vector<Edge*> kept(inputs.begin(), inputs.end() - node.capture_count);
    for (const size_t from_end : used) kept.push_back(inputs.end()[-from_end]);
    return kept;
  };
  for (Graph* body : bodies) body->KeepInputs(thinned(body->inputs()));
  graph.SetInputs(node, thinned(node.inputs()));
  node.capture_count = used.size();
}

}  // namespace

class Analyzer::NodeTypeRule final : public TypeRule {
 public:
  NodeTypeRule(const Analyzer& analyzer, const Node& node, std::span<const Operand> inputs,
               std::span<Operand> outputs)
      : TypeRule(inputs, outputs), analyzer_(analyzer), node_(node) {}

  std::vector<ValueType> InferBody(std::string_view attribute,
                                   std::vector<ValueType> inputs) override {
    Graph& body = node_.Body(attribute);
    inferred_.push_back(&body);
    const size_t own_inputs = body.inputs().size() - node_.capture_count;
    if (own_inputs != inputs.size()) {
      Fail("graph ", Quoted(attribute), " must have ", inputs.size(), " inputs, and has ",
           own_inputs);
    }

    for (size_t index = 0; index < own_inputs; ++index) {
      ValueType& type = body.inputs()[index]->type;
      const bool wraps = type.kind == ValueType::Kind::kOptional && inputs[index].kind != type.kind;
      type = wraps ? ValueType::OptionalOf(inputs[index]) : inputs[index];
    }
    PassCaptures(node_, body);
    analyzer_.Walk(body, ShapeErrors::kLeaveToRun);

    std::vector<ValueType> outputs;
    for (const Edge* output : body.outputs()) outputs.push_back(output->type);
    return outputs;
  }

  // Later stages rely on every body having types.
  void RequireAllBodiesInferred() const {
    for (const auto& [name, content] : node_.attribute_list()) {
      const auto* body = std::get_if<std::shared_ptr<Graph>>(&content);
      if (body && std::ranges::count(inferred_, body->get()) == 0) {
        Fail(ErrorCode::kInvalidGraph, "the operator takes no graph as attribute ", Quoted(name));
      }
    }
  }

 private:
  const Analyzer& analyzer_;
  const Node& node_;
  std::vector<const Graph*> inferred_;
};

void Analyzer::Analyze(Graph& graph) const { Walk(graph, ShapeErrors::kFail); }

void Analyzer::Walk(Graph& graph, ShapeErrors shape_errors) const {
  // Folding removes the current node and earlier ones, and substitutes go before the current one.
  // So the stack of nodes still to visit stays valid.
  std::vector<Node*> pending = graph.Nodes();
  std::ranges::reverse(pending);

  while (!pending.empty()) {
    Node& node = *pending.back();
    pending.pop_back();
    if (!graph.Contains(node)) continue;

    try {
      if (node.definition) node.definition->CheckTypes(node);
      std::unique_ptr<Operator> op = providers_.Choose(node).op;

      const Node* predecessor = graph.Before(&node);
      const std::vector<Edge*> substitutes = Substitute(graph, node, op != nullptr);
      if (substitutes.empty()) {
        Infer(node, *op, shape_errors);
        if (node.capture_count > 0) DropUnusedCaptures(graph, node);
        if (folder_) folder_->FoldIfKnown(graph, node, std::move(op));
        continue;
      }

      for (Node* added = graph.Before(&node); added != predecessor; added = graph.Before(added)) {
        pending.push_back(added);
      }
      for (size_t index = 0; index < node.outputs().size(); ++index) {
        if (!node.output(index)) continue;
        if (index >= substitutes.size() || !substitutes[index]) {
          Fail("output ", index, " gets no value");
        }
        graph.Redirect(node.output(index), substitutes[index]);
      }
      graph.RemoveIfUnused(&node);
    } catch (...) {
      RethrowWithContext(ToString(node));
    }
  }
  graph.RemoveUnused();
}

// Inserts the nodes that are to run instead of this one, if any, and returns their outputs.
std::vector<Edge*> Analyzer::Substitute(Graph& graph, Node& node, bool has_operator) const {
  if (!has_operator) {
    if (node.definition && node.definition->has_body()) return node.definition->Expand(graph, node);
    Fail(ErrorCode::kNotImplemented, "this form of the operator is not supported");
  }

  const std::optional<double> condition = node.op == "If" ? ScalarOf(node.input(0)) : std::nullopt;
  if (!condition || !folder_) return {};

  const Graph& branch = node.Body(*condition != 0 ? "then_branch" : "else_branch");
  if (branch.inputs().size() != node.capture_count) return {};
  return Inline(branch, {node.inputs().end() - node.capture_count, node.inputs().end()}, graph,
                &node);
}

bool Analyzer::AnalyzeNew(Graph& graph, Node& node) const {
  std::unique_ptr<Operator> op;
  try {
    op = providers_.Choose(node).op;
    if (!op) return false;
    Infer(node, *op, ShapeErrors::kFail);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kRuntimeException) throw;  // Memory ran out.
    return false;
  }

  if (folder_) folder_->FoldIfKnown(graph, node, std::move(op));
  return true;
}

void Analyzer::Infer(Node& node, const Operator& op, ShapeErrors shape_errors) const {
  const std::vector<Operand> inputs = OperandsOf(node.inputs());
  std::vector<Operand> outputs = OperandsOf(node.outputs());
  for (Operand& output : outputs) output.type = {};

  NodeTypeRule type_rule(*this, node, inputs, outputs);
  op.InferTypes(type_rule);
  type_rule.RequireAllBodiesInferred();
  for (int index = 0; index < type_rule.output_count(); ++index) {
    if (type_rule.has_output(index) && !outputs[index].type.is_defined()) {
      Fail(ErrorCode::kInvalidGraph, "the operator has no output ", index);
    }
  }

  // Only a dynamic kernel can meet anything but tensors.
  if (!dynamic_cast<const DynamicKernel*>(&op)) {
    for (int index = 0; index < type_rule.input_count(); ++index) {
      if (type_rule.has_input(index)) type_rule.type(index);
    }
  }

  if (KnowsAllRanks(inputs)) {
    try {
      ShapeRule shape_rule(inputs, outputs);
      op.InferShapes(shape_rule);
    } catch (const Error&) {
      if (shape_errors == ShapeErrors::kFail) throw;
      node.is_misfit = true;
      for (Operand& output : outputs) {
        output.type.shape.reset();
        output.contents.reset();
      }
    }
  }

  for (size_t index = 0; index < outputs.size(); ++index) {
    Edge* edge = node.output(index);
    if (!edge) continue;
    edge->type = std::move(outputs[index].type);
    edge->contents = std::move(outputs[index].contents);
    if (edge->contents && edge->contents->size() > kMostContents) edge->contents.reset();
  }

  if (BroadcastsToUnknownRank(node)) {
    for (Edge* input : node.inputs()) {
      if (input) input->meets_unknown_rank = true;
    }
  }
}

}  // namespace ortolan
