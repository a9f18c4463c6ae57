// What convolutions and matrix products of bytes share. Their many spellings differ only in which
// inputs they have, and where.
#pragma once

#include <array>
#include <memory>

#include "cpu/quantized/scales.h"
#include "mlas/quantized/integer_conv.h"

namespace ortolan::cpu {

// The output is bytes if it has a zero point, else floats if there are scales, else int32.
struct ProductInputs {
  int left = 0;
  int left_scale = kNoOperand;
  int left_zero = kNoOperand;
  int right = 1;
  int right_scale = kNoOperand;
  int right_zero = kNoOperand;
  int output_scale = kNoOperand;
  int output_zero = kNoOperand;
  int bias = kNoOperand;  // int32, added to the sums.
  int float_bias = kNoOperand;
};

// MatMulInteger and ConvInteger.
inline constexpr ProductInputs kIntegerInputs = {.left_zero = 2, .right_zero = 3};

// The QLinear operators, and ours, in which any of the last four may be absent.
inline constexpr ProductInputs kLinearInputs = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};

// Packs constant weights for `shape`, and releases them. `format` names what else that depends on.
std::shared_ptr<const void> PackIntegerWeights(Preparation& preparation, int input,
                                               const mlas::ConvShape& shape,
                                               const mlas::IntegerMatrix& weights,
                                               std::string_view format);

class IntegerProduct : public Kernel {
 public:
  IntegerProduct(const Node& node, const ProductInputs& inputs);

  void InferTypes(TypeRule& rule) const override;

 protected:
  // Whether the right operand and its zero points are known at load, and it is not empty.
  bool CanPack(const Preparation& preparation) const;

  // `weights` needs only its sizes and strides.
  void Pack(Preparation& preparation, const mlas::ConvShape& shape, mlas::IntegerMatrix weights);

  // The parts of a call that do not change from run to run. Chooses element types.
  mlas::IntegerConv Describe(Binding& binding) const;

  // Where in each input, by position, a part of the work finds its elements.
  using Offsets = std::array<int64_t, 10>;

  // Fills in addresses, scales and zero points, for output from element `first` on.
  void Locate(const Frame& frame, const Offsets& offsets, int64_t first, bool signed_output,
              mlas::IntegerConv& conv) const;
  void Locate(const Frame& frame, const Offsets& offsets, mlas::IntegerMatrix& weights) const;

  ProductInputs inputs_;
  std::shared_ptr<const void> packed_;

 private:
  mlas::IntegerOutput KindOf(const Operands& operands) const;

  OutputLimits limits_;
};

}  // namespace ortolan::cpu
