// What every matrix product operator comes down to:
//
//   output = activation(alpha * left x right + beta * addend + residual)
//
// with NumPy's rules for vectors and for stacks of matrices.
#pragma once

#include <memory>

#include "execute/operator.h"
#include "mlas/vector/activation.h"

namespace ortolan::cpu {

// How the axes of an operand are read.
struct MatrixForm {
  bool transposed = false;  // The last two axes are exchanged.
  bool rows_first = false;  // Before that, the first axis moves to just before the last.
};

struct ProductSettings {
  MatrixForm left;
  MatrixForm right;
  float alpha = 1;
  float beta = 1;
  mlas::Activation activation;
};

// The inputs are left, right, an optional addend that is broadcast to the output, and an optional
// residual of the output's shape. The last two need a right operand that is a single matrix.
class MatrixProduct : public Kernel {
 public:
  static constexpr int kLeft = 0;
  static constexpr int kRight = 1;
  static constexpr int kAddend = 2;
  static constexpr int kResidual = 3;
  static constexpr int kRowChoice = 4;  // See cpu/attention/live_rows.h.

  explicit MatrixProduct(const ProductSettings& settings) : settings_(settings) {}

  void InferShapes(ShapeRule& rule) const override;
  void Prepare(Preparation& preparation) override;
  Call Bind(Binding& binding) const override;

 private:
  // Unless they fuse the epilogue, these compute only the sums.
  Call BindSingle(Binding& binding, bool fuses) const;
  Call BindStack(Binding& binding, bool fuses) const;

  template <typename T>
  Call BindPlain(Binding& binding) const;

  ProductSettings settings_;
  std::shared_ptr<const void> packed_;  // The right operand, if it is constant.
  mlas::Arithmetic arithmetic_ = mlas::Arithmetic::kPlain;
};

}  // namespace ortolan::cpu
