// Reads the markers of a quantized graph: its QuantizeLinear and DequantizeLinear nodes.
#pragma once

#include <optional>

#include "optimize/pattern.h"
#include "optimize/rewrite.h"

namespace ortolan::cpu {

// Positions among the inputs of ortolan.QuantizedConv and ortolan.QuantizedMatMul.
struct ProductInput {
  enum : size_t { kRight = 3, kOutputScale = 6, kBias = 8, kFloatBias = 9 };
};

// Both count Microsoft's operators of the same names.
bool IsQuantize(const Node& node);
Node* DequantizerOf(const Edge* edge);

// Bytes that stand for float32 values, by one constant positive scale and zero point.
struct ScaledBytes {
  ElementType type() const { return bytes->element(); }

  // The byte that quantizing `value` gives.
  int Quantize(double value) const;

  // The scale, and the zero point, as inputs for a new node.
  Edge* Scale(Editor& editor) const { return editor.Number(scale, ElementType::kFloat32); }
  Edge* ZeroPoint(Editor& editor) const { return editor.Number(zero_point, type()); }

  Edge* bytes;
  float scale;
  int zero_point;
};

// What an edge is dequantized from, and what a node quantizes to.
std::optional<ScaledBytes> SourceBytes(const Edge* edge);
std::optional<ScaledBytes> TargetBytes(const Node& node);

// Constant integers on their way to a product, seen as a matrix with a column for each output.
struct QuantizedWeights {
  int64_t columns() const { return codes->constant.shape()[column_axis]; }

  Edge* codes;
  Edge* scales;
  Edge* zero_points;  // May be null.
  int column_axis;

  // How many rows share a scale. Zero if all do, be it one for each column or one for all columns.
  int64_t block_size;
};

// Input 1 of a Conv, a Gemm or a MatMul, if it is such weights.
std::optional<QuantizedWeights> WeightsOf(const Node& product);

// Whether a Gemm or a MatMul is just input 0 times input 1, plus perhaps a vector of `columns`.
bool IsPlainProduct(const Node& product, int64_t columns);

}  // namespace ortolan::cpu
