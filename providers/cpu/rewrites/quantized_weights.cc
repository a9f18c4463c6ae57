// Quantized weights of float operators stay quantized in memory where a kernel can read them so,
// and are expanded once where none can.
#include <algorithm>
#include <bit>
#include <cmath>

#include "base/copy/convert.h"
#include "cpu/cpu_provider.h"
#include "cpu/rewrites/markers.h"
#include "optimize/folding.h"

namespace ortolan::cpu {
namespace {

using enum ElementType;

// For weights whose scale is the same for a whole column, which it is then repeated along.
constexpr int64_t kWholeColumnBlock = 128;

// Turns a matrix of weights, zero points or scales into rows of `length` for each column.
class ColumnReader {
 public:
  ColumnReader(const QuantizedWeights& weights, const Tensor& tensor)
      : columns_(weights.columns()) {
    if (tensor.rank() == 2 && tensor.size() > 1) {
      const Extents strides = RowMajorStrides(tensor.shape());
      column_stride_ = strides[weights.column_axis];
      row_stride_ = strides[1 - weights.column_axis];
      rows_ = tensor.shape()[1 - weights.column_axis];
    } else {
      column_stride_ = tensor.size() > 1;
    }
  }

  // Elements beyond the last row repeat it.
  int64_t Index(int64_t column, int64_t row) const {
    return column * column_stride_ + std::min(row, rows_ - 1) * row_stride_;
  }

  // Integers of `bits` bits, made unsigned by adding half their range if they are signed.
  Tensor Codes(const Tensor& tensor, int64_t length) const {
    const int bits = BitsOf(tensor.type());
    const int offset = IsSigned(tensor.type()) ? 1 << (bits - 1) : 0;
    const auto row_bytes = static_cast<int64_t>(PackedByteSize(tensor.type(), length));

    const Tensor packed(kUint8, {columns_, row_bytes});
    std::vector<uint8_t> row(length);
    for (int64_t column = 0; column < columns_; ++column) {
      for (int64_t k = 0; k < length; ++k) {
        row[k] = tensor.data<uint8_t>()[Index(column, k)] + offset;
      }

      uint8_t* target = packed.mutable_data<uint8_t>() + column * row_bytes;
      if (bits == 8) {
        std::ranges::copy(row, target);
      } else {
        PackElements(bits == 4 ? kUint4 : kUint2, row.data(), target, length);
      }
    }
    return packed;
  }

  Tensor Floats(const Tensor& tensor, int64_t length) const {
    const Tensor source = tensor.ConvertedTo(kFloat32);
    const Tensor result(kFloat32, {columns_, length});
    for (int64_t index = 0; index < result.size(); ++index) {
      result.mutable_data<float>()[index] =
          source.data<float>()[Index(index / length, index % length)];
    }
    return result;
  }

 private:
  int64_t columns_;
  int64_t rows_ = 1;
  int64_t column_stride_ = 0;
  int64_t row_stride_ = 0;
};

// MatMulNBits takes the middle of the range if it is given none, which suits signed weights.
Edge* ZeroPointCodes(Editor& editor, const QuantizedWeights& weights, int64_t blocks) {
  const ElementType type = weights.codes->element();
  const Tensor zero_points =
      weights.zero_points ? weights.zero_points->constant : Tensor::Scalar(0).ConvertedTo(type);
  const auto is_zero = [](uint8_t code) { return code == 0; };
  if (IsSigned(type) && std::ranges::all_of(zero_points.elements<uint8_t>(), is_zero)) {
    return nullptr;
  }

  return editor.Constant(ColumnReader(weights, zero_points).Codes(zero_points, blocks));
}

// Folds the readers of a new constant, as the load would have done had it been one all along.
void ReplaceByConstant(Editor& editor, Edge* edge, Edge* constant) {
  std::vector<const Node*> readers(edge->consumers().begin(), edge->consumers().end());
  editor.Replace(edge, constant);

  while (!readers.empty()) {
    const Node& reader = *readers.back();
    readers.pop_back();
    Edge* output = reader.output();
    if (reader.outputs().size() != 1 || !output || editor.ReplacementOf(output) != output) continue;

    std::vector<Edge*> inputs = reader.inputs();
    for (Edge*& input : inputs) input = editor.ReplacementOf(input);
    const auto varies = [](const Edge* input) { return input && !input->constant; };
    if (!reader.bodies().empty() || std::ranges::any_of(inputs, varies)) continue;

    Edge* result = editor.AddLike(reader, std::move(inputs)).front();
    if (!result->constant) continue;
    readers.insert(readers.end(), output->consumers().begin(), output->consumers().end());
    editor.Replace(output, result);
  }
}

}  // namespace

//   MatMul(x, Dequantize(w))    becomes    MatMulNBits(x, w), which computes in float
bool MultiplyByQuantizedWeights(Editor& editor, Node& node) {
  if (node.op != "MatMul" && node.op != "Gemm") return false;
  const std::optional<QuantizedWeights> weights = WeightsOf(node);
  if (!weights || !IsPlainProduct(node, weights->columns())) return false;

  const Tensor codes = weights->codes->constant;
  const Tensor scales = weights->scales->constant;
  const int64_t depth = codes.size() / weights->columns();
  const int64_t block_size = weights->block_size != 0 ? weights->block_size : kWholeColumnBlock;
  if (block_size < 16 || !std::has_single_bit<uint64_t>(block_size) || block_size > 8 * depth) {
    return false;
  }

  // The kernels scale sums of weights, which hides a weight that would overflow on its own.
  const Tensor numbers = scales.ConvertedTo(kFloat32);
  const double largest_scale = LargestFinite(scales.type()) / (1 << BitsOf(codes.type()));
  const auto is_tame = [&](float scale) { return std::abs(scale) <= largest_scale; };
  if (!std::ranges::all_of(numbers.elements<float>(), is_tame)) return false;

  const int64_t blocks = (depth + block_size - 1) / block_size;
  Edge* product =
      editor.Add("com.microsoft.MatMulNBits",
                 {node.input(0),
                  editor.Constant(ColumnReader(*weights, codes).Codes(codes, blocks * block_size)),
                  editor.Constant(ColumnReader(*weights, scales).Floats(scales, blocks)),
                  ZeroPointCodes(editor, *weights, blocks), nullptr, node.input(2)},
                 {{"K", depth},
                  {"N", weights->columns()},
                  {"bits", BitsOf(codes.type())},
                  {"block_size", block_size}});
  return editor.Replace(node.output(), product);
}

//   Gather(Dequantize(w, scales), i)    becomes    Dequantize(Gather(w, i), Gather(scales, i))
//
// for a table of rows. Scales are gathered only if they differ from row to row.
bool GatherQuantizedRows(Editor& editor, Node& node) {
  if (node.op != "Gather" || node.Int("axis", 0) != 0) return false;
  const Node* marker = DequantizerOf(node.input(0));
  if (!marker || node.input(0)->rank() != 2 || !HasConstantInputs(*marker)) return false;

  const Extents shape = marker->input(0)->constant.shape();
  const bool has_one_scale = marker->input(1)->constant.size() == 1;
  const bool along_rows = !has_one_scale && NormalizeAxis(marker->Int("axis", 1), 2) == 0;
  const int64_t block_size = has_one_scale ? 0 : marker->Int("block_size", 0);
  if ((along_rows && block_size != 0) || shape[1] == 0) return false;

  // A scale for each row is a block as long as the row.
  std::vector<Edge*> inputs = marker->inputs();
  for (size_t index = 0; index < inputs.size(); ++index) {
    Edge*& input = inputs[index];
    if (!input || (index > 0 && !along_rows && block_size == 0)) continue;
    if (index > 0 && along_rows) input = editor.Constant(input->constant.Reshaped({shape[0], 1}));
    input = editor.Add("Gather", {input, node.input(1)});
  }

  Attributes attributes = *marker;
  attributes.Set("axis", -1);
  attributes.Set("block_size", along_rows ? shape[1] : block_size);
  return editor.Replace(node.output(),
                        editor.Add("DequantizeLinear", std::move(inputs), std::move(attributes)));
}

//   Dequantize(w)    becomes    a constant, if no other rewrite has taken it
bool DequantizeOnce(Editor& editor, Node& node) {
  const bool dequantizes = DequantizerOf(node.output()) || node.op == "DequantizePacked";
  if (!dequantizes || node.outputs().size() != 1 || !node.output()) return false;
  if (!node.output()->shape() || !HasConstantInputs(node)) return false;

  mlas::Workers this_thread;
  const Tensor weights = EvaluateNode(node, MakeProvider()->Create(node), this_thread).front();
  ReplaceByConstant(editor, node.output(), editor.Constant(weights));
  return true;
}

}  // namespace ortolan::cpu
