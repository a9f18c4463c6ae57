// The spellings of a matrix product. The engine's own is
//
//   ortolan.Linear(A[..., K], W[K, N], Bias[N]?, Residual?, RowChoice?)
//
// which gives activation(A W + Bias + Residual), and whose W is [N, K] if transB is set.

#include "cpu/elementwise/activation.h"
#include "cpu/linear/matrix_product.h"

namespace ortolan::cpu {
namespace {

MatrixForm ReadForm(const Node& node, std::string_view operand) {
  return {.transposed = node.Flag(Message("trans", operand)),
          .rows_first = node.Flag(Message("transBatch", operand))};
}

// Each operator has some of these attributes.
ProductSettings ReadSettings(const Node& node) {
  return {ReadForm(node, "A"), ReadForm(node, "B"), node.Float("alpha", 1), node.Float("beta", 1),
          ReadActivation(node)};
}

class MatMul final : public MatrixProduct {
 public:
  explicit MatMul(const Node& node) : MatrixProduct(ReadSettings(node)) {}
};

class Gemm final : public MatrixProduct {
 public:
  explicit Gemm(const Node& node) : MatrixProduct(ReadSettings(node)) {}

  void InferShapes(ShapeRule& rule) const override {
    rule.RequireRank(kLeft, 2);
    rule.RequireRank(kRight, 2);
    MatrixProduct::InferShapes(rule);
  }
};

}  // namespace

OperatorRows MatMulOperators() {
  static constexpr OperatorRow kRows[] = {
      {"Gemm", Make<Gemm>},
      {"MatMul", Make<MatMul>},
      {"com.microsoft.FusedGemm", Make<Gemm>},
      {"com.microsoft.FusedMatMul", Make<MatMul>},
      {"com.microsoft.SparseToDenseMatMul", Make<MatMul>},  // Sparse inputs arrive dense.
      {"com.microsoft.TransposeMatMul", Make<MatMul>},
      {"ortolan.Linear", Make<MatMul>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
