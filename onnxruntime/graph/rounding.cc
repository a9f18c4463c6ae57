#include "graph/rounding.h"

#include <algorithm>
#include <ranges>
#include <string_view>

#include "base/hash_table.h"

namespace ortolan {
namespace {

using Ops = std::span<const std::string_view>;

constexpr std::string_view kJumping[] = {"ArgMax",          "ArgMin",  "Ceil",           "Equal",
                                         "Floor",           "Greater", "GreaterOrEqual", "Hardmax",
                                         "IsInf",           "Less",    "LessOrEqual",    "Mod",
                                         "NonZero",         "Round",   "Shrink",         "Sign",
                                         "ThresholdedRelu", "TopK",    "Unique"};

// Each element of the result is an element of an input.
constexpr std::string_view kMoving[] = {
    "Cast",           "Concat",   "DepthToSpace", "Expand",    "Flatten",   "Gather",
    "GatherElements", "GatherND", "Pad",          "Reshape",   "Slice",     "SpaceToDepth",
    "Split",          "Squeeze",  "Tile",         "Transpose", "Unsqueeze", "Where"};

// Exact inputs, such as counts, often give exact results.
constexpr std::string_view kOftenExact[] = {
    "Abs", "Add",       "BatchNormalization", "Clip",      "Div",  "Max",  "MaxPool", "Min", "Mul",
    "Neg", "ReduceMax", "ReduceMin",          "ReduceSum", "Relu", "Sqrt", "Sub",     "Sum"};

// They read float32, and their result is a new number in any case.
constexpr std::string_view kBlending[] = {"Add",
                                          "AveragePool",
                                          "Conv",
                                          "ConvTranspose",
                                          "Div",
                                          "Gelu",
                                          "Gemm",
                                          "GlobalAveragePool",
                                          "LayerNormalization",
                                          "MatMul",
                                          "Mul",
                                          "Pow",
                                          "RMSNormalization",
                                          "ReduceMean",
                                          "Sigmoid",
                                          "Softmax",
                                          "Sub",
                                          "Sum",
                                          "Tanh",
                                          "com.microsoft.SkipLayerNormalization",
                                          "com.microsoft.SkipSimplifiedLayerNormalization"};

// Enough for a count to become a share, be shifted and be clipped. Any further would reach from a
// detector's thresholds back into its heads.
constexpr int kMostStepsToJump = 4;

// Beside those that move or are often exact, the steps from a spectrum to its power.
constexpr std::string_view kSquaring[] = {"Pow", "ReduceL2", "ReduceMean", "ReduceSumSquare"};

// Of which one may lie between, as a bank of mel filters does.
constexpr std::string_view kProducts[] = {"Conv", "Einsum", "Gemm", "MatMul"};

bool IsAmong(Ops ops, const Node& node) { return std::ranges::count(ops, node.op) > 0; }

// (x + m) - m, which rounds x to the last digit of m.
bool TakesBackAddend(const Node& node) {
  const Node* sum = node.op == "Sub" && node.input(0) ? node.input(0)->producer() : nullptr;
  return sum && sum->op == "Add" && std::ranges::count(sum->inputs(), node.input(1)) > 0;
}

}  // namespace

bool Jumps(const Node& node) {
  if (node.op != "Cast" && node.op != "CastLike") return IsAmong(kJumping, node);
  return node.output() && !IsFloat(node.output()->element());
}

void MarkJumps(Graph& graph) {
  // For each marked edge, how many more steps of arithmetic may lie before it.
  HashMap<const Edge*, int> spare_steps;

  const std::vector<Node*> nodes = graph.Nodes();
  for (const Node* node : std::views::reverse(nodes)) {
    for (Graph* body : node->bodies()) MarkJumps(*body);

    int spare = -1;
    for (const Edge* output : node->outputs()) {
      if (output && output->feeds_jump) spare = std::max(spare, spare_steps[output]);
    }
    if (spare >= 0 && !IsAmong(kMoving, *node))
      spare = IsAmong(kOftenExact, *node) ? spare - 1 : -1;
    if (Jumps(*node) || TakesBackAddend(*node)) spare = kMostStepsToJump;

    for (Edge* input : node->inputs()) {
      if (spare < 0 || !input || !IsFloat(input->element())) continue;
      input->feeds_jump = true;
      spare_steps[input] = std::max(spare_steps[input], spare);
    }
  }
}

void MarkLogarithms(Graph& graph) {
  // The marked edges that have no product between them and a logarithm.
  HashSet<const Edge*> nearest;

  const std::vector<Node*> nodes = graph.Nodes();
  for (const Node* node : std::views::reverse(nodes)) {
    for (Graph* body : node->bodies()) MarkLogarithms(*body);

    bool is_marked = node->op == "Log";
    bool is_nearest = is_marked;
    for (const Edge* output : node->outputs()) {
      if (!output || !output->feeds_logarithm) continue;
      if (IsAmong(kMoving, *node) || IsAmong(kOftenExact, *node) || IsAmong(kSquaring, *node)) {
        is_marked = true;
        is_nearest |= nearest.contains(output);
      }
      is_marked |= IsAmong(kProducts, *node) && nearest.contains(output);
    }

    for (Edge* input : node->inputs()) {
      if (!is_marked || !input || !IsFloat(input->element())) continue;
      input->feeds_logarithm = true;
      if (is_nearest) nearest.insert(input);
    }
  }
}

bool MayStayWide(const Edge& edge) {
  if (edge.element() != ElementType::kFloat16 && edge.element() != ElementType::kBfloat16) {
    return false;
  }

  size_t readers = 0;
  bool all_blend = true;
  for (const Node* reader : edge.consumers()) {
    if (reader->op == "Shape" || reader->op == "Size") continue;
    if (Jumps(*reader)) return false;
    ++readers;
    all_blend &= reader->op.starts_with("ortolan.") || IsAmong(kBlending, *reader);
  }
  return readers <= 1 || all_blend;
}

}  // namespace ortolan
