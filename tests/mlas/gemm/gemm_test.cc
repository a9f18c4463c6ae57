#include "mlas/gemm/gemm.h"

#include <cmath>

#include "mlas/gemm/product.h"
#include "mlas/vector/conversions.h"

namespace ortolan::mlas {
namespace {

MLAS_TEST_SUITE(GemmTest);

TEST_P(GemmTest, EveryTileShapeMatchesTheReference) {
  for (size_t rows = 1; rows <= 17; ++rows) {
    for (const size_t columns : {1, 4, 7, 10, 16, 19, 32, 45, 64, 67}) {
      ExpectMatchesReference(
          {rows, 1 + (rows + columns) % 9, columns, MatrixLayout::kRowMajor, rows % 2 == 0});
    }
  }
}

TEST_P(GemmTest, PacksFromAnyLayout) {
  for (const MatrixLayout layout :
       {MatrixLayout::kRowMajor, MatrixLayout::kColumnMajor, MatrixLayout::kScattered}) {
    for (const size_t size : {1, 3, 16, 37, 70}) {
      ExpectMatchesReference({2, size, 85 - size, layout});
      ExpectMatchesReference({2, 85 - size, size, layout});
    }
  }
}

TEST_P(GemmTest, AppliesTheEpilogueOnceToADeepProduct) {
  ExpectMatchesReference({7, 1301, 70, MatrixLayout::kRowMajor, true});
}

TEST_P(GemmTest, AccumulatesIntoItsOutput) {
  ExpectMatchesReference({7, 700, 21, MatrixLayout::kRowMajor, true, true});
}

TEST_P(GemmTest, MultipliesOneRowByManyPanels) {
  for (const size_t columns : {128, 129, 333}) {
    ExpectMatchesReference({1, 37, columns, MatrixLayout::kRowMajor, true});
  }
}

TEST_P(GemmTest, EmptyDepthLeavesTheEpilogue) {
  ExpectMatchesReference({1, 0, 150, MatrixLayout::kRowMajor, true});
  ExpectMatchesReference({5, 0, 9, MatrixLayout::kColumnMajor, true});
}

TEST_P(GemmTest, ClampKeepsNaN) {
  TestProduct product({3, 5, 20, MatrixLayout::kRowMajor, true});
  product.left(1, 2) = std::nanf("");
  EXPECT_TRUE(AllClose(product.Run(Workers()), product.Expected(), 2e-5F));
}

TEST_P(GemmTest, FewRowsOrOneColumnNeedNoPacking) {
  for (const MatrixLayout layout : {MatrixLayout::kRowMajor, MatrixLayout::kColumnMajor}) {
    for (const ProductCase& c : {ProductCase{1, 3, 2, layout, false, false, true},
                                 ProductCase{1, 0, 5, layout, true, false, true},
                                 ProductCase{1, 301, 243, layout, true, true, true},
                                 ProductCase{3, 150, 171, layout, true, false, true},
                                 ProductCase{1003, 70, 1, layout, true, false, true},
                                 ProductCase{9, 5, 1, layout, false, false, true}}) {
      ExpectMatchesReference(c);
      const TestProduct product(c);
      EXPECT_TRUE(product.Run(ShuffledWorkers(3)) == product.Run(Workers()));
      EXPECT_TRUE(product.Run(ShuffledWorkers(32)) == product.Run(Workers()));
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
  const Guarded<float> widening(workers.count() *
                                GemmScratchFloats(1, {.arithmetic = Arithmetic::kStoredHalves}));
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
  for (const ProductCase& c :
       {ProductCase{601, 30, 70}, ProductCase{13, 700, 200}, ProductCase{1, 300, 700}}) {
    const TestProduct product(c);
    EXPECT_EQ(product.Run(ShuffledWorkers(5)), product.Run(Workers()));
  }
  ExpectMatchesReference({601, 3, 70, MatrixLayout::kRowMajor, true});
}

TEST_P(GemmTest, GivesWantedRowsTheSameBitsAndTheOthersZeros) {
  ExpectWantedRowsAlone({700, 700, 21, MatrixLayout::kRowMajor, true});
}

}  // namespace
}  // namespace ortolan::mlas
