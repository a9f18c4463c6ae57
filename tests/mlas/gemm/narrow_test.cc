#include <cmath>

#include "mlas/gemm/product.h"
#include "mlas/runtime/peak.h"

namespace ortolan::mlas {
namespace {

MLAS_ARITHMETIC_TEST_SUITE(NarrowTest, Arithmetic::kWords, Arithmetic::kBytes);

ProductCase In(Arithmetic arithmetic, ProductCase c) {
  c.arithmetic = arithmetic;
  return c;
}

// Of one product: half a step of each operand, where a step is largest beside the values.
double MostErrorOf(Arithmetic arithmetic) {
  return arithmetic == Arithmetic::kWords ? 3e-4 : 1.4e-2;
}

double ErrorOf(const TestProduct& product) {
  return RelativeError(product.Dense(product.Run(Workers())), product.Dense(product.Expected()));
}

double ErrorOfRow(const TestProduct& product, size_t row) {
  return RelativeError(product.RowOf(product.Run(Workers()), row),
                       product.RowOf(product.Expected(), row));
}

TEST_P(NarrowTest, EveryTileShapeAndDepthIsWithinItsError) {
  for (size_t rows = 1; rows <= 19; ++rows) {
    for (const size_t columns : {15, 16, 19, 45, 64, 67}) {
      const size_t depth = 1 + (rows * 37 + columns * 11) % 300;
      const TestProduct product(In(arithmetic(), {rows, depth, columns}));
      EXPECT_LT(ErrorOf(product), MostErrorOf(arithmetic()))
          << rows << " x " << depth << " x " << columns;
    }
  }
}

TEST_P(NarrowTest, AppliesTheEpilogueOnceAndWritesNothingElse) {
  for (const size_t depth : {1, 64, 769, 2100}) {
    const TestProduct product(
        In(arithmetic(), {7, depth, 70, MatrixLayout::kColumnMajor, true, depth % 2 == 0}));
    const auto tolerance = static_cast<float>(MostErrorOf(arithmetic()) * std::sqrt(depth));
    EXPECT_TRUE(AllClose(product.Run(Workers()), product.Expected(), tolerance)) << depth;
  }
}

TEST_P(NarrowTest, ARowGetsTheSameBitsInAnyBatchOnAnyNumberOfWorkers) {
  TestProduct many(In(arithmetic(), {277, 1100, 130}));
  const std::vector<float> all = many.Run(Workers());
  EXPECT_TRUE(many.Run(ShuffledWorkers(5)) == all);
  EXPECT_TRUE(many.Run(ShuffledWorkers(48)) == all);

  TestProduct one(In(arithmetic(), {1, 1100, 130}));
  for (const size_t row : {0, 21, 276}) {
    for (size_t k = 0; k < 1100; ++k) one.left(0, k) = many.left(row, k);
    EXPECT_EQ(one.Run(ShuffledWorkers(2)), many.RowOf(all, row)) << row;
  }
  ExpectWantedRowsAlone(In(arithmetic(), {300, 210, 21, MatrixLayout::kRowMajor, true}));
}

// Like signs and magnitudes give the largest sums that the integers must hold.
TEST_P(NarrowTest, NoSumOverflows) {
  for (const size_t depth : {2, 4, 7, 16, 128, 192, 1000}) {
    TestProduct product(In(arithmetic(), {4, depth, 18}));
    for (size_t k = 0; k < depth; ++k) {
      for (size_t row = 0; row < 4; ++row) product.left(row, k) = row % 2 == 0 ? 3.0F : -3.0F;
      for (size_t n = 0; n < 18; ++n) product.right(k, n) = n % 2 == 0 ? 0.7F : -0.7F;
    }
    EXPECT_LT(ErrorOf(product), MostErrorOf(arithmetic())) << depth;
  }
}

TEST_P(NarrowTest, RowsAndColumnsOfAnyMagnitudeKeepTheirDigits) {
  for (const int exponent : {-110, -70, -50, -20, 30, 62, 64, 100}) {
    TestProduct product(In(arithmetic(), {3, 200, 33}));
    for (size_t k = 0; k < 200; ++k) product.left(1, k) *= std::ldexp(1.0F, exponent);
    for (const size_t row : {0, 1}) {
      EXPECT_LT(ErrorOfRow(product, row), MostErrorOf(arithmetic())) << exponent;
    }
  }

  TestProduct product(In(arithmetic(), {40, 200, 33}));
  for (size_t k = 0; k < 200; ++k) product.right(k, 5) *= 1e-25F;
  const std::vector<float> found = product.Run(Workers());
  const std::vector<float> expected = product.Expected();
  std::vector<float> columns[2];
  for (size_t row = 0; row < 40; ++row) {
    columns[0].push_back(product.RowOf(found, row)[5]);
    columns[1].push_back(product.RowOf(expected, row)[5]);
  }
  EXPECT_LT(RelativeError(columns[0], columns[1]), MostErrorOf(arithmetic()));
}

// As a table has, with a salary beside a share.
TEST_P(NarrowTest, InputsInOtherUnitsCostNothing) {
  TestProduct product(In(arithmetic(), {9, 300, 40}));
  for (size_t k = 0; k < 300; ++k) {
    const float unit = std::ldexp(1.0F, static_cast<int>(k * 7 % 31) - 15);
    for (size_t row = 0; row < 9; ++row) product.left(row, k) *= unit;
    for (size_t n = 0; n < 40; ++n) product.right(k, n) /= unit;
  }
  EXPECT_LT(ErrorOf(product), MostErrorOf(arithmetic()));
}

TEST_P(NarrowTest, AnInputThatNoWeightReadsMayHoldAnyNumber) {
  TestProduct product(In(arithmetic(), {3, 100, 40}));
  for (size_t n = 0; n < 40; ++n) product.right(17, n) = 0;
  product.left(1, 17) = -3e38F;
  EXPECT_LT(ErrorOf(product), MostErrorOf(arithmetic()));
}

TEST_P(NarrowTest, InfinitiesAndNansGoWherePlainSumsTakeThem) {
  TestProduct product(In(arithmetic(), {11, 1100, 70}));
  product.right(8, 3) = 0;
  product.right(8, 4) = -1e-12F;
  const std::vector<float> clean = product.Run(Workers());

  product.left(2, 8) = INFINITY;
  product.left(3, 8) = product.left(3, 9) = product.left(3, 1099) = -INFINITY;
  product.left(7, 500) = NAN;
  EXPECT_LT(ErrorOf(product), MostErrorOf(arithmetic()));
  for (const size_t row : {0, 1, 4, 6, 8, 10}) {
    EXPECT_EQ(product.RowOf(product.Run(Workers()), row), product.RowOf(clean, row)) << row;
  }
}

TEST_P(NarrowTest, ARowOrColumnOfZerosGivesExactZeros) {
  TestProduct product(In(arithmetic(), {6, 130, 20}));
  for (size_t k = 0; k < 130; ++k) product.left(2, k) = product.right(k, 5) = 0;

  const std::vector<float> output = product.Run(Workers());
  EXPECT_EQ(product.RowOf(output, 2), std::vector<float>(20));
  for (size_t row = 0; row < 6; ++row) EXPECT_EQ(product.RowOf(output, row)[5], 0);
}

TEST_P(NarrowTest, HasAPeakWhoseWorkGrowsWithItsRounds) {
  const PeakKernels& peak = *PeakOf(ActiveKernels(), arithmetic());
  EXPECT_GT(peak.multiply_add(64), 0U);
  EXPECT_EQ(peak.multiply_add(128), 2 * peak.multiply_add(64));
}

}  // namespace
}  // namespace ortolan::mlas
