// A matrix product on random operands, with its plain reference.

#pragma once

#include <algorithm>

#include "mlas/gemm/gemv.h"
#include "mlas/harness.h"

namespace ortolan::mlas {

enum class MatrixLayout { kRowMajor, kColumnMajor, kScattered };

struct ProductCase {
  size_t rows;
  size_t depth;
  size_t columns;
  MatrixLayout layout = MatrixLayout::kRowMajor;
  bool with_epilogue = false;
  bool in_place = false;
  bool unpacked = false;
  Arithmetic arithmetic = Arithmetic::kPlain;
};

// The operands of one product. Rows have gaps between them, and the last ends at a guard page.
class TestProduct {
 public:
  explicit TestProduct(const ProductCase& c)
      : case_(c),
        left_stride_(c.depth + kGap),
        output_stride_(c.columns == 1 ? 1 : c.columns + kGap),
        left_(RandomFloats(c.rows * left_stride_ - kGap, 1)),
        right_(
            RandomFloats(c.depth * c.columns * (c.layout == MatrixLayout::kScattered ? 2 : 1), 2)),
        bias_(RandomFloats(c.columns, 3)),
        residual_(RandomFloats((c.rows - 1) * output_stride_ + c.columns, 4)) {}

  float& left(size_t row, size_t k) { return left_[row * left_stride_ + k]; }
  float& right(size_t k, size_t column) { return right_[k * case_.columns + column]; }

  std::vector<float> RowOf(const std::vector<float>& output, size_t row) const {
    const float* first = output.data() + row * output_stride_;
    return {first, first + case_.columns};
  }

  // Without the gaps between its rows.
  std::vector<float> Dense(const std::vector<float>& output) const {
    std::vector<float> dense;
    for (size_t row = 0; row < case_.rows; ++row) {
      std::ranges::copy(RowOf(output, row), std::back_inserter(dense));
    }
    return dense;
  }

  std::vector<float> Run(Workers&& workers, const bool* wanted_rows = nullptr) const {
    const Guarded<float> packed(PackedBytes(case_.arithmetic, case_.depth, case_.columns) /
                                sizeof(float));
    const Guarded<float> packing(PackingFloats(case_.arithmetic, case_.depth));
    const Guarded<float> output(Untouched());

    Gemm gemm = {
        .rows = case_.rows,
        .left = left_.data(),
        .left_stride = left_stride_,
        .right = case_.arithmetic == Arithmetic::kPlain
                     ? PackMatrix(Right(), packed.data(), workers)
                     : PackMatrix(case_.arithmetic, Right(), packed.data(), packing.data()),
        .output = output.data(),
        .output_stride = output_stride_};
    const Guarded<float> scratch(workers.count() * GemmScratchFloats(gemm.rows, gemm.right));
    gemm.scratch = scratch.data();
    gemm.wanted_rows = wanted_rows;
    if (case_.with_epilogue) {
      const float* residual = case_.in_place ? output.data() : residual_.data();
      gemm.epilogue = {bias_.data(), residual, output_stride_, kClamp};
    }
    if (case_.unpacked) {
      EXPECT_TRUE(IsBetterUnpacked(gemm, Right()));
      MultiplyUnpacked(gemm, Right(), workers);
    } else {
      Multiply(gemm, workers);
    }
    return {output.data(), output.data() + output.size()};
  }

  std::vector<float> Expected() const {
    const RightMatrix right = Right();
    std::vector<float> output = Untouched();

    for (size_t m = 0; m < case_.rows; ++m) {
      const float* row = left_.data() + m * left_stride_;
      for (size_t n = 0; n < case_.columns; ++n) {
        double sum = 0;
        for (size_t k = 0; k < case_.depth; ++k) {
          sum += double{row[k]} * right.scale *
                 right.data[k * right.depth_stride + n * right.column_stride];
        }
        if (case_.with_epilogue) {
          sum += bias_[n] + residual_[m * output_stride_ + n];
          sum = std::clamp<double>(sum, kClamp.alpha, kClamp.beta);
        }
        output[m * output_stride_ + n] = static_cast<float>(sum);
      }
    }
    return output;
  }

 private:
  static constexpr size_t kGap = 3;
  static constexpr Activation kClamp = {ActivationKind::kClamp, -2, 1.5F};

  RightMatrix Right() const {
    const auto depth = static_cast<ptrdiff_t>(case_.depth);
    const auto columns = static_cast<ptrdiff_t>(case_.columns);
    const ptrdiff_t strides[][2] = {{columns, 1}, {1, depth}, {2 * columns, 2}};
    const ptrdiff_t* chosen = strides[static_cast<int>(case_.layout)];
    return {right_.data(), chosen[0], chosen[1], case_.depth, case_.columns, 0.5F};
  }

  std::vector<float> Untouched() const {
    if (!case_.in_place) return std::vector<float>(residual_.size(), 99);
    return {residual_.data(), residual_.data() + residual_.size()};
  }

  ProductCase case_;
  size_t left_stride_;
  size_t output_stride_;
  Guarded<float> left_;
  Guarded<float> right_;
  Guarded<float> bias_;
  Guarded<float> residual_;
};

inline void ExpectMatchesReference(const ProductCase& c) {
  const TestProduct product(c);
  EXPECT_TRUE(AllClose(product.Run(Workers()), product.Expected(), 2e-5F))
      << c.rows << " x " << c.depth << " x " << c.columns;
}

inline void ExpectWantedRowsAlone(const ProductCase& c) {
  const TestProduct product(c);
  const std::vector<float> all = product.Run(Workers());
  const Guarded<bool> wanted(c.rows);
  for (size_t row = 0; row < c.rows; ++row) wanted[row] = row % 97 < row / 9 || row % 50 == 3;

  const std::vector<float> some = product.Run(ShuffledWorkers(3), wanted.data());
  for (size_t row = 0; row < c.rows; ++row) {
    ASSERT_EQ(product.RowOf(some, row),
              wanted[row] ? product.RowOf(all, row) : std::vector<float>(c.columns))
        << row;
  }
}

}  // namespace ortolan::mlas
