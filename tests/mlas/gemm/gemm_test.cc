#include "mlas/gemm/gemm.h"

#include <algorithm>
#include <cmath>

#include "mlas/gemm/gemv.h"
#include "mlas/gemm/paired.h"
#include "mlas/harness.h"
#include "mlas/vector/conversions.h"

namespace ortolan::mlas {
namespace {

enum class Layout { kRowMajor, kColumnMajor, kScattered };

struct Case {
  size_t rows;
  size_t depth;
  size_t columns;
  Layout layout = Layout::kRowMajor;
  bool with_epilogue = false;
  bool in_place = false;
  bool unpacked = false;
  bool paired = false;
};

// The operands of one product. Rows have gaps between them, and the last ends at a guard page.
class Product {
 public:
  explicit Product(const Case& c)
      : case_(c),
        left_stride_(c.depth + kGap),
        output_stride_(c.columns == 1 ? 1 : c.columns + kGap),
        left_(RandomFloats(c.rows * left_stride_ - kGap, 1)),
        right_(RandomFloats(c.depth * c.columns * (c.layout == Layout::kScattered ? 2 : 1), 2)),
        bias_(RandomFloats(c.columns, 3)),
        residual_(RandomFloats((c.rows - 1) * output_stride_ + c.columns, 4)) {}

  float& left(size_t row, size_t k) { return left_[row * left_stride_ + k]; }
  float& right(size_t k, size_t column) { return right_[k * case_.columns + column]; }

  std::vector<float> RowOf(const std::vector<float>& output, size_t row) const {
    const float* first = output.data() + row * output_stride_;
    return {first, first + case_.columns};
  }

  std::vector<float> Run(Workers&& workers, const bool* wanted_rows = nullptr) const {
    const Guarded<float> packed(
        (case_.paired ? PairedFloats : PackedFloats)(case_.depth, case_.columns));
    const Guarded<float> output(Untouched());

    Gemm gemm = {.rows = case_.rows,
                 .left = left_.data(),
                 .left_stride = left_stride_,
                 .right = (case_.paired ? PackPaired : PackMatrix)(Right(), packed.data(), workers),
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
          sum +=
              row[k] * right.scale * right.data[k * right.depth_stride + n * right.column_stride];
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

  Case case_;
  size_t left_stride_;
  size_t output_stride_;
  Guarded<float> left_;
  Guarded<float> right_;
  Guarded<float> bias_;
  Guarded<float> residual_;
};

void ExpectMatchesReference(const Case& c) {
  const Product product(c);
  EXPECT_TRUE(AllClose(product.Run(Workers()), product.Expected(), 2e-5F))
      << c.rows << " x " << c.depth << " x " << c.columns;
}

MLAS_TEST_SUITE(GemmTest);

TEST_P(GemmTest, EveryTileShapeMatchesTheReference) {
  for (size_t rows = 1; rows <= 17; ++rows) {
    for (const size_t columns : {1, 4, 7, 10, 16, 19, 32, 45, 64, 67}) {
      ExpectMatchesReference(
          {rows, 1 + (rows + columns) % 9, columns, Layout::kRowMajor, rows % 2 == 0});
    }
  }
}

TEST_P(GemmTest, PacksFromAnyLayout) {
  for (const Layout layout : {Layout::kRowMajor, Layout::kColumnMajor, Layout::kScattered}) {
    for (const size_t size : {1, 3, 16, 37, 70}) {
      ExpectMatchesReference({2, size, 85 - size, layout});
      ExpectMatchesReference({2, 85 - size, size, layout});
    }
  }
}

TEST_P(GemmTest, AppliesTheEpilogueOnceToADeepProduct) {
  ExpectMatchesReference({7, 1301, 70, Layout::kRowMajor, true});
}

TEST_P(GemmTest, AccumulatesIntoItsOutput) {
  ExpectMatchesReference({7, 700, 21, Layout::kRowMajor, true, true});
}

TEST_P(GemmTest, MultipliesOneRowByManyPanels) {
  for (const size_t columns : {128, 129, 333}) {
    ExpectMatchesReference({1, 37, columns, Layout::kRowMajor, true});
  }
}

TEST_P(GemmTest, EmptyDepthLeavesTheEpilogue) {
  ExpectMatchesReference({1, 0, 150, Layout::kRowMajor, true});
  ExpectMatchesReference({5, 0, 9, Layout::kColumnMajor, true});
}

TEST_P(GemmTest, ClampKeepsNaN) {
  Product product({3, 5, 20, Layout::kRowMajor, true});
  product.left(1, 2) = std::nanf("");
  EXPECT_TRUE(AllClose(product.Run(Workers()), product.Expected(), 2e-5F));
}

TEST_P(GemmTest, FewRowsOrOneColumnNeedNoPacking) {
  for (const Layout layout : {Layout::kRowMajor, Layout::kColumnMajor}) {
    for (const Case& c :
         {Case{1, 3, 2, layout, false, false, true}, Case{1, 0, 5, layout, true, false, true},
          Case{1, 301, 243, layout, true, true, true}, Case{3, 150, 171, layout, true, false, true},
          Case{1003, 70, 1, layout, true, false, true},
          Case{9, 5, 1, layout, false, false, true}}) {
      ExpectMatchesReference(c);
      const Product product(c);
      EXPECT_TRUE(product.Run(ShuffledWorkers(3)) == product.Run(Workers()));
    }
  }
}

TEST_P(GemmTest, HalfWeightsGiveTheSameBitsAsTheirFloats) {
  constexpr size_t kDepth = 650;
  constexpr size_t kColumns = 147;
  const Guarded<float> floats(RandomFloats(kDepth * kColumns, 1));
  const Guarded<uint16_t> halves(floats.size());
  ActiveKernels().conversions->to_float16(floats.data(), halves.data(), floats.size());
  ActiveKernels().conversions->from_float16(halves.data(), floats.data(), floats.size());

  ShuffledWorkers workers(2);
  const Guarded<float> widening(workers.count() * GemmScratchFloats(1, {.halves = halves.data()}));
  const auto multiply = [&](size_t rows, const PackedMatrix& right) {
    const std::vector<float> left = RandomFloats(rows * kDepth, 2);
    std::vector<float> output(rows * kColumns);
    Multiply({rows, left.data(), kDepth, right, output.data(), kColumns, {}, widening.data()},
             workers);
    return output;
  };

  const Guarded<float> packed_floats(PackedFloats(kDepth, kColumns));
  const Guarded<uint16_t> packed_halves(packed_floats.size());
  for (const bool transposed : {false, true}) {
    RightMatrix source = {floats.data(), kColumns, 1, kDepth, kColumns};
    if (transposed) source = {floats.data(), 1, kDepth, kDepth, kColumns};
    const PackedMatrix wide = PackMatrix(source, packed_floats.data(), workers);
    const PackedMatrix narrow =
        PackHalves(halves.data(), transposed, kDepth, kColumns, packed_halves.data());

    EXPECT_TRUE(multiply(1, narrow) == multiply(1, wide));
    EXPECT_TRUE(multiply(7, narrow) == multiply(7, wide));
  }
}

TEST_P(GemmTest, ResultDoesNotDependOnTheWorkerCount) {
  for (const Case& c : {Case{601, 30, 70}, Case{13, 700, 200}, Case{1, 300, 700}}) {
    const Product product(c);
    EXPECT_EQ(product.Run(ShuffledWorkers(5)), product.Run(Workers()));
  }
  ExpectMatchesReference({601, 3, 70, Layout::kRowMajor, true});
}

void ExpectWantedRowsAlone(const Case& c) {
  const Product product(c);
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

TEST_P(GemmTest, GivesWantedRowsTheSameBitsAndTheOthersZeros) {
  ExpectWantedRowsAlone({700, 700, 21, Layout::kRowMajor, true});
}

using PairedTest = IsaTest;
INSTANTIATE_TEST_SUITE_P(, PairedTest, testing::ValuesIn(SupportedPairingIsas()), IsaTestName);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(PairedTest);

Case Paired(Case c) {
  c.paired = true;
  return c;
}

TEST_P(PairedTest, EveryTileShapeAndDepthMatchesTheReference) {
  for (size_t rows = 1; rows <= 17; ++rows) {
    for (const size_t columns : {1, 7, 16, 19, 45, 64, 67}) {
      ExpectMatchesReference(
          Paired({rows, 96 + (rows + columns) % 19, columns, Layout::kRowMajor, rows % 2 == 0}));
    }
  }
  ExpectMatchesReference(Paired({7, 1301, 70, Layout::kColumnMajor, true, true}));
}

TEST_P(PairedTest, RoundsOtherwiseThanThePlainSumsOnAnyNumberOfWorkers) {
  const Case c = {301, 600, 130};
  const std::vector<float> paired = Product(Paired(c)).Run(Workers());
  EXPECT_FALSE(paired == Product(c).Run(Workers()));
  EXPECT_TRUE(paired == Product(Paired(c)).Run(ShuffledWorkers(5)));
}

TEST_P(PairedTest, KeepsTheDigitsOfRowsAndColumnsOfAnyMagnitude) {
  const Case c = Paired({9, 200, 33});
  const std::vector<float> even = Product(c).Run(Workers());

  // Powers of two round nothing, so the result must be scaled by exactly these.
  const auto row_scale = [](size_t row) {
    return std::ldexp(1.0F, 7 * static_cast<int>(row) - 30);
  };
  const auto column_scale = [](size_t n) { return std::ldexp(1.0F, 2 * static_cast<int>(n) - 30); };
  Product uneven(c);
  for (size_t k = 0; k < c.depth; ++k) {
    for (size_t row = 0; row < c.rows; ++row) uneven.left(row, k) *= row_scale(row);
    for (size_t n = 0; n < c.columns; ++n) uneven.right(k, n) *= column_scale(n);
  }

  const std::vector<float> output = uneven.Run(Workers());
  for (size_t row = 0; row < c.rows; ++row) {
    std::vector<float> expected = uneven.RowOf(even, row);
    for (size_t n = 0; n < c.columns; ++n) expected[n] *= row_scale(row) * column_scale(n);
    EXPECT_EQ(uneven.RowOf(output, row), expected) << row;
  }
}

TEST_P(PairedTest, AnUnfitRowTakesThePlainSumsAndLeavesTheOthersAlone) {
  const Case c = Paired({11, 200, 70});
  for (const float outlier : {-1e9F, 3e30F, INFINITY, NAN}) {
    // Every column but the first is blind to the outlier, and must keep its digits.
    Product product(c);
    for (size_t n = 1; n < c.columns; ++n) product.right(8, n) = 0;
    const std::vector<float> clean = product.Run(Workers());

    product.left(4, 8) = outlier;
    const std::vector<float> output = product.Run(Workers());
    EXPECT_TRUE(AllClose(output, product.Expected(), 2e-5F)) << outlier;
    for (const size_t row : {0, 3, 5, 10}) {
      EXPECT_EQ(product.RowOf(output, row), product.RowOf(clean, row)) << outlier;
    }
  }
}

TEST_P(PairedTest, GivesWantedRowsTheSameBitsAndTheOthersZeros) {
  ExpectWantedRowsAlone(Paired({700, 700, 21, Layout::kRowMajor, true}));
}

TEST_P(PairedTest, ARowOrColumnOfZerosGivesExactZeros) {
  const Case c = Paired({6, 130, 20});
  Product product(c);
  for (size_t k = 0; k < c.depth; ++k) product.left(2, k) = product.right(k, 5) = 0;

  const std::vector<float> output = product.Run(Workers());
  EXPECT_EQ(product.RowOf(output, 2), std::vector<float>(c.columns));
  for (size_t row = 0; row < c.rows; ++row) EXPECT_EQ(product.RowOf(output, row)[5], 0);
}

}  // namespace
}  // namespace ortolan::mlas
