#include "optimize/folding.h"

#include <algorithm>

#include "execute/step.h"

namespace ortolan {
namespace {

// Folding may double the constants that a node reads, as when float16 weights are cast, and add
// this much, which covers the anchor grids and position tables that models compute from fixed
// shapes.
constexpr double kMostAddedBytes = 4 << 20;

// Shapes and axes are folded even after that, since later nodes need them to infer theirs.
constexpr double kBytesOfShapes = 2 * kMaxRank * sizeof(int64_t);

// About a tenth of a second. A large DeBERTa projects its table of positions in a quarter of this.
constexpr double kMostOperations = 1e10;

// The output of shape arithmetic whose every element turned out to be a number.
Tensor FromContents(const Edge& edge) {
  const std::optional<Extents> elements = edge.contents ? ToExtents(*edge.contents) : std::nullopt;
  const std::optional<Extents> shape = edge.shape() ? ToExtents(*edge.shape()) : std::nullopt;
  if (!elements || !shape) return {};
  return Tensor::List(*elements).Reshaped(*shape).ConvertedTo(edge.element());
}

struct Footprint {
  double read = 0;
  double freed = 0;  // What only this node reads.
  double made = 0;
};

// Nothing if the size of an output is unknown. That of strings always is.
std::optional<Footprint> FootprintOf(const Node& node) {
  Footprint bytes;
  for (const Edge* input : node.inputs()) {
    if (!input) continue;
    bytes.read += static_cast<double>(input->constant.bytes());
    if (input->use_count() == 1) bytes.freed += static_cast<double>(input->constant.bytes());
  }

  for (const Edge* output : node.outputs()) {
    if (!output) continue;
    const std::optional<Extents> shape =
        output->shape() ? ToExtents(*output->shape()) : std::nullopt;
    if (!shape || output->element() == ElementType::kString) return std::nullopt;
    bytes.made += static_cast<double>(ByteSize(output->element(), *shape));
  }
  return bytes;
}

BindInputs ConstantInputsOf(const Step& step) {
  BindInputs inputs{{}, std::vector<Tensor>(step.inputs.size())};
  for (const Operand& input : step.inputs) inputs.placements.push_back(PlacementOf(input));
  return inputs;
}

// The kernel is asked only if there is enough data for the answer to matter.
bool IsQuick(const Step& step, const Footprint& bytes) {
  return bytes.read * bytes.made <= kMostOperations ||
         BindStep(step, ConstantInputsOf(step), 1).requests.operations <= kMostOperations;
}

}  // namespace

bool HasConstantInputs(const Node& node) {
  return std::ranges::all_of(node.inputs(), [](Edge* input) { return !input || input->constant; });
}

std::vector<Tensor> EvaluateNode(const Node& node, std::unique_ptr<Operator> op,
                                 mlas::Workers& workers) {
  const Step step(node, std::move(op));
  return EvaluateStep(step, ConstantInputsOf(step), workers).results;
}

// Bytes that are cast to float32 take four times their size.
uint64_t MostBytesToAdd(uint64_t constant_bytes) { return (256 << 20) + 4 * constant_bytes; }

Folder::Folder(const Graph& graph, mlas::Workers& workers)
    : workers_(workers), spare_bytes_(static_cast<double>(MostBytesToAdd(ConstantBytes(graph)))) {}

void Folder::FoldIfKnown(Graph& graph, Node& node, std::unique_ptr<Operator> op) {
  std::vector<Tensor> results = KnownResults(node, std::move(op));
  if (!results.empty()) graph.Fold(node, std::move(results));
}

std::vector<Tensor> Folder::KnownResults(const Node& node, std::unique_ptr<Operator> op) try {
  if (node.outputs().size() == 1 && node.output()) {
    if (Tensor result = FromContents(*node.output())) return {std::move(result)};
  }
  if (!HasConstantInputs(node) || op->traits().is_random) return {};
  if (node.is_misfit || !dynamic_cast<Kernel*>(op.get())) return {};

  // Weights stay quantized, for the integer kernels to take.
  if (node.op.ends_with("DequantizeLinear") || node.op == "DequantizePacked") return {};

  const std::optional<Footprint> bytes = FootprintOf(node);
  if (!bytes || bytes->made > 2 * bytes->read + kMostAddedBytes) return {};
  const double added = bytes->made - bytes->freed;
  if (added > std::max(spare_bytes_, kBytesOfShapes)) return {};

  const Step step(node, std::move(op));
  if (!IsQuick(step, *bytes)) return {};
  spare_bytes_ -= added;
  return EvaluateStep(step, ConstantInputsOf(step), workers_).results;
} catch (const Error&) {
  // The node may be in a branch that is never taken. If it does run, it fails then.
  return {};
}

}  // namespace ortolan
