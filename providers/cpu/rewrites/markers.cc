#include "cpu/rewrites/markers.h"

#include <algorithm>
#include <cmath>

#include "cpu/quantized/scales.h"
#include "optimize/folding.h"

namespace ortolan::cpu {
namespace {

// Integer operators multiply and divide three scales, which float operators keep apart.
constexpr double kLeastScale = 0x1p-40;

std::optional<ScaledBytes> ReadMarker(const Node& marker, Edge* bytes, const Edge* floats) {
  using enum ElementType;
  if (!bytes || !floats || (bytes->element() != kInt8 && bytes->element() != kUint8)) return {};
  if (floats->element() != kFloat32 || marker.Element("precision", kFloat32) != kFloat32) return {};

  const std::optional<double> scale = ScalarOf(marker.input(1));
  const std::optional<double> zero_point = marker.input(2) ? ScalarOf(marker.input(2)) : 0.0;
  if (!scale || !zero_point || marker.input(1)->element() != kFloat32) return {};
  if (marker.input(2) && marker.input(2)->element() != bytes->element()) return {};
  if (!(*scale >= kLeastScale && *scale <= 1 / kLeastScale)) return {};
  return ScaledBytes{bytes, static_cast<float>(*scale), static_cast<int>(*zero_point)};
}

}  // namespace

bool IsQuantize(const Node& node) {
  return node.op == "QuantizeLinear" || node.op == "com.microsoft.QuantizeLinear";
}

Node* DequantizerOf(const Edge* edge) {
  Node* standard = ProducerIf(edge, "DequantizeLinear");
  Node* marker = standard ? standard : ProducerIf(edge, "com.microsoft.DequantizeLinear");

  // No schema vouches for the inputs of Microsoft's.
  return marker && marker->input(0) && marker->input(1) ? marker : nullptr;
}

int ScaledBytes::Quantize(double value) const {
  const IntegerRange range = RangeOf(type());
  const double steps =
      std::rint(static_cast<float>(value) / scale) + static_cast<double>(zero_point);
  return static_cast<int>(std::min<double>(range.high, std::max<double>(range.low, steps)));
}

std::optional<ScaledBytes> SourceBytes(const Edge* edge) {
  const Node* marker = DequantizerOf(edge);
  return marker ? ReadMarker(*marker, marker->input(0), edge) : std::nullopt;
}

std::optional<ScaledBytes> TargetBytes(const Node& node) {
  return IsQuantize(node) ? ReadMarker(node, node.output(), node.input(0)) : std::nullopt;
}

std::optional<QuantizedWeights> WeightsOf(const Node& product) {
  const bool is_conv = product.op == "Conv";
  const Edge* edge = product.input(1);
  if (!edge || (!is_conv && edge->rank() != 2)) return {};

  int column_axis = is_conv || product.Flag("transB") ? 0 : 1;
  if (const Node* transpose = is_conv ? nullptr : ProducerIf(edge, "Transpose")) {
    if (transpose->Ints("perm") != Extents{0, 1}) column_axis = 1 - column_axis;
    edge = transpose->input(0);
  }

  const Node* marker = DequantizerOf(edge);
  if (!marker || !HasConstantInputs(*marker)) return {};

  QuantizedWeights weights = {marker->input(0), marker->input(1), marker->input(2), column_axis, 0};
  const ElementType type = weights.codes->element();
  if (!IsInteger(type) || SizeOf(type) != 1 || edge->rank() < 2) return {};
  if (weights.codes->constant.size() == 0) return {};
  if (weights.scales->constant.size() == 1) return weights;

  const int axis = NormalizeAxis(marker->Int("axis", 1), edge->rank());
  weights.block_size = marker->Int("block_size", 0);
  const bool varies_by_column = axis == column_axis;
  return varies_by_column == (weights.block_size == 0) ? std::optional(weights) : std::nullopt;
}

bool IsPlainProduct(const Node& product, int64_t columns) {
  if (product.Float("alpha", 1) != 1 || product.Flag("transA")) return false;
  if (product.op == "Gemm" && product.input(0)->rank() != 2) return false;

  const Edge* addend = product.input(2);
  return !addend ||
         (product.Float("beta", 1) == 1 && addend->shape() && *addend->shape() == Shape{columns});
}

}  // namespace ortolan::cpu
