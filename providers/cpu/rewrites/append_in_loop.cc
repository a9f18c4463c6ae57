// A loop that appends to a tensor copies all of it on every pass. Collecting the pieces and joining
// them once takes linear time.
//
//   y = Loop(start) { x -> Concat(x, piece) }
//
// becomes
//
//   y = ConcatFromSequence(Loop(SequenceConstruct(start)) { x -> SequenceInsert(x, piece) })
#include "optimize/pattern.h"
#include "optimize/rewrite.h"

namespace ortolan::cpu {
namespace {

// Before the carried values, a loop's inputs have a count and a condition, and its body's outputs a
// condition.
constexpr size_t kFirstCarriedInput = 2;
constexpr size_t kFirstCarriedOutput = 1;

// The Concat that is all that happens to a carried value, if there is one.
Node* AppendTo(const Graph& body, size_t carried) {
  const Edge* before = body.inputs()[kFirstCarriedInput + carried];
  const Edge* after = body.outputs()[kFirstCarriedOutput + carried];
  Node* concat = OnlyConsumer(before);
  const bool appends = concat && concat == ProducerIf(after, "Concat") && after->use_count() == 1 &&
                       concat->inputs().size() == 2 && concat->input(0) == before;
  return appends ? concat : nullptr;
}

// A loop that makes no pass joins nothing, and so does not ask that its start has the axis.
bool HasAxis(const Edge& start, int64_t axis) {
  return axis >= -start.rank() && axis < start.rank();
}

// Puts a new node's output in the place of `old`, which the node itself may read.
Edge* Interpose(Graph& graph, Edge* old, std::string op, std::vector<Edge*> inputs,
                Attributes attributes) {
  Node& node =
      graph.AddNode(std::move(op), {}, std::move(attributes), graph.After(old->producer()));
  node.name = old->producer()->name;
  Edge* output = graph.AddNodeOutput(node, old->name);
  output->type = old->type;
  graph.Redirect(old, output);
  graph.SetInputs(node, std::move(inputs));
  return output;
}

}  // namespace

bool CollectAppendedPieces(Editor& editor, Node& node) {
  if (node.op != "Loop") return false;

  // A body that was inlined with its graph serves several nodes.
  if (std::get<std::shared_ptr<Graph>>(node.Find("body")->content).use_count() > 1) return false;

  Graph& body = node.Body("body");
  std::vector<Edge*> inputs = node.inputs();
  for (size_t input = kFirstCarriedInput; input + node.capture_count < inputs.size(); ++input) {
    const size_t carried = input - kFirstCarriedInput;
    const Node* concat = AppendTo(body, carried);
    if (concat && node.output(carried) && HasAxis(*inputs[input], concat->Int("axis", 1))) {
      inputs[input] = editor.Add("SequenceConstruct", {inputs[input]});
    }
  }
  if (inputs == node.inputs()) return false;

  // The editor cannot stage a change of type. These edits come last, when nothing can fail to fit.
  for (size_t input = kFirstCarriedInput; input < inputs.size(); ++input) {
    if (inputs[input] == node.input(input)) continue;

    Node* concat = AppendTo(body, input - kFirstCarriedInput);
    Edge* result = node.output(input - kFirstCarriedInput);
    const ValueType sequence = inputs[input]->type;

    Interpose(editor.graph(), result, "ConcatFromSequence", {result},
              {{"axis", concat->Int("axis", 1)}});
    Interpose(body, concat->output(), "SequenceInsert", concat->inputs(), {})->type = sequence;
    body.inputs()[input]->type = result->type = sequence;
    body.RemoveIfUnused(concat);
  }

  // The schemas of old opsets let a loop carry only tensors.
  node.definition = nullptr;
  editor.graph().SetInputs(node, std::move(inputs));
  return true;
}

}  // namespace ortolan::cpu
