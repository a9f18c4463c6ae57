#include <cmath>

#include "mlas/gemm/product.h"

namespace ortolan::mlas {
namespace {

MLAS_ARITHMETIC_TEST_SUITE(PairedTest, Arithmetic::kPairs);

ProductCase Paired(ProductCase c) {
  c.arithmetic = Arithmetic::kPairs;
  return c;
}

TEST_P(PairedTest, EveryTileShapeAndDepthMatchesTheReference) {
  for (size_t rows = 1; rows <= 17; ++rows) {
    for (const size_t columns : {1, 7, 16, 19, 45, 64, 67}) {
      ExpectMatchesReference(Paired(
          {rows, 96 + (rows + columns) % 19, columns, MatrixLayout::kRowMajor, rows % 2 == 0}));
    }
  }
  ExpectMatchesReference(Paired({7, 1301, 70, MatrixLayout::kColumnMajor, true, true}));
}

TEST_P(PairedTest, RoundsOtherwiseThanThePlainSumsOnAnyNumberOfWorkers) {
  const ProductCase c = {301, 600, 130};
  const std::vector<float> paired = TestProduct(Paired(c)).Run(Workers());
  EXPECT_FALSE(paired == TestProduct(c).Run(Workers()));
  EXPECT_TRUE(paired == TestProduct(Paired(c)).Run(ShuffledWorkers(5)));
}

TEST_P(PairedTest, ManyWorkersConvertSharedRowsTogether) {
  TestProduct product(Paired({37, 900, 530, MatrixLayout::kRowMajor, true}));
  product.left(20, 800) = 3e38F;
  const std::vector<float> alone = product.Run(Workers());
  for (const int workers : {7, 16, 64}) {
    EXPECT_TRUE(AllClose(product.Run(ShuffledWorkers(workers)), alone, 0)) << workers;
  }
}

TEST_P(PairedTest, KeepsTheDigitsOfRowsAndColumnsOfAnyMagnitude) {
  const ProductCase c = Paired({9, 200, 33});
  const std::vector<float> even = TestProduct(c).Run(Workers());

  // Powers of two round nothing, so the result must be scaled by exactly these.
  const auto row_scale = [](size_t row) {
    return std::ldexp(1.0F, 7 * static_cast<int>(row) - 30);
  };
  const auto column_scale = [](size_t n) { return std::ldexp(1.0F, 2 * static_cast<int>(n) - 30); };
  TestProduct uneven(c);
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
  const ProductCase c = Paired({11, 200, 70});
  for (const float outlier : {-1e9F, 3e30F, INFINITY, NAN}) {
    // Every column but the first is blind to the outlier, and must keep its digits.
    TestProduct product(c);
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
  ExpectWantedRowsAlone(Paired({700, 700, 21, MatrixLayout::kRowMajor, true}));
}

TEST_P(PairedTest, ARowOrColumnOfZerosGivesExactZeros) {
  const ProductCase c = Paired({6, 130, 20});
  TestProduct product(c);
  for (size_t k = 0; k < c.depth; ++k) product.left(2, k) = product.right(k, 5) = 0;

  const std::vector<float> output = product.Run(Workers());
  EXPECT_EQ(product.RowOf(output, 2), std::vector<float>(c.columns));
  for (size_t row = 0; row < c.rows; ++row) EXPECT_EQ(product.RowOf(output, row)[5], 0);
}

}  // namespace
}  // namespace ortolan::mlas
