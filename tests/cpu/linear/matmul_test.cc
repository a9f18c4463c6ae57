#include <cmath>

#include "support/harness.h"

namespace ortolan::test {
namespace {

// left x right for row-major stacks whose leading axes are [outer, 1] and [1, inner].
Tensor Reference(const Tensor& left, const Tensor& right) {
  const int64_t outer = left.shape()[0];
  const int64_t inner = right.shape()[1];
  const int64_t rows = left.shape()[2];
  const int64_t depth = left.shape()[3];
  const int64_t columns = right.shape()[3];

  std::vector<double> sums(outer * inner * rows * columns);
  for (int64_t i = 0; i < std::ssize(sums); ++i) {
    const int64_t matrix = i / columns / rows;
    for (int64_t k = 0; k < depth; ++k) {
      sums[i] += left.Number((matrix / inner * rows + i / columns % rows) * depth + k) *
                 right.Number((matrix % inner * depth + k) * columns + i % columns);
    }
  }
  return Numbers(left.type(), {outer, inner, rows, columns}, sums);
}

TEST(MatMul, MultipliesEveryElementType) {
  for (const ElementType type :
       {kFloat32, kFloat64, kFloat16, kBfloat16, kInt32, kInt64, kUint32, kUint64}) {
    EXPECT_TRUE(Same(Apply("MatMul", {Iota({2, 3}, type), Iota({3, 2}, type)}),
                     Numbers(type, {2, 2}, {10, 13, 28, 40})));
  }
}

TEST(MatMul, BroadcastsStacks) {
  for (const ElementType type : {kFloat32, kFloat64}) {
    for (const auto& [outer, inner] : {std::pair{1, 1}, {3, 1}, {1, 3}, {2, 3}}) {
      const Tensor left = Random({outer, 1, 7, 5}, 1, -1, 1, type);
      const Tensor right = Random({1, inner, 5, 19}, 2, -1, 1, type);
      EXPECT_TRUE(Near(Apply("MatMul", {left, right}), Reference(left, right)));
    }
  }
}

TEST(MatMul, DropsTheAxisOfAVector) {
  EXPECT_TRUE(Same(Apply("MatMul", {Iota({3}), Iota({3})}), Floats({}, {5})));
  EXPECT_TRUE(Same(Apply("MatMul", {Iota({2, 3}), Iota({3})}), Floats({2}, {5, 14})));
  EXPECT_TRUE(Same(Apply("MatMul", {Iota({2}), Iota({2, 2, 2})}), Floats({2, 2}, {2, 3, 6, 7})));
}

TEST(MatMul, GivesZerosForAnEmptyInnerDimension) {
  EXPECT_TRUE(Same(Apply("MatMul", {Iota({2, 0}), Iota({0, 2})}), Floats({2, 2}, {0, 0, 0, 0})));
  EXPECT_TRUE(Same(Apply("MatMul", {Iota({2, 1, 0}), Iota({2, 0, 1})}), Floats({2, 1, 1}, {0, 0})));
}

TEST(MatMul, KeepsTheLowBitsOfLargeIntegers) {
  constexpr int64_t kLarge = (int64_t{1} << 60) + 1;
  EXPECT_TRUE(
      Same(Apply("MatMul", {Int64s({kLarge, 1}), Int64s({3, 4})}), Int64s({}, {3 * kLarge + 4})));
}

TEST(MatMul, KeepsHalfWeightsExact) {
  for (const int64_t rows : {1, 2, 9}) {
    const Tensor left = Random({1, 1, rows, 700}, 1, -1, 1, kFloat16);
    const Tensor right = Random({1, 1, 700, 150}, 2, -1, 1, kFloat16);
    EXPECT_TRUE(Near(Apply("MatMul", {left, right}), Reference(left, right), 1e-3));
  }
}

TEST(MatMul, NamesInnerDimensionsThatDiffer) {
  EXPECT_TRUE(FailsWith("inner dimensions differ: 3 in",
                        [] { Apply("MatMul", {Iota({2, 3}), Iota({4, 2})}); }));
}

TEST(FusedMatMul, TransposesAndScales) {
  EXPECT_TRUE(Same(Apply("com.microsoft.FusedMatMul<transA=1, transB=1, alpha=0.5>",
                         {Iota({3, 2}), Iota({2, 3})}),
                   Floats({2, 2}, {5, 14, 6.5, 20})));
  EXPECT_TRUE(Same(Apply("com.microsoft.FusedMatMul<transBatchA=1, transBatchB=1>",
                         {Iota({2, 2, 1}), Iota({1, 2, 1})}),
                   Floats({2, 2, 1}, {0, 0, 1, 3})));
}

TEST(Gemm, BroadcastsItsAddendAlongEitherAxis) {
  for (const ElementType type : {kFloat32, kFloat64, kInt32}) {
    const auto gemm = [&](const std::string& node, const Extents& addend) {
      return Apply(node, {Iota({2, 3}, type), Iota({3, 2}, type), Iota(addend, type)});
    };
    EXPECT_TRUE(Same(gemm("Gemm", {2}), Numbers(type, {2, 2}, {10, 14, 28, 41})));
    EXPECT_TRUE(Same(gemm("Gemm", {2, 1}), Numbers(type, {2, 2}, {10, 13, 29, 41})));
    EXPECT_TRUE(Same(gemm("Gemm", {}), Numbers(type, {2, 2}, {10, 13, 28, 40})));
    EXPECT_TRUE(
        Same(gemm("Gemm<alpha=2.0, beta=-3.0>", {2, 2}), Numbers(type, {2, 2}, {20, 23, 50, 71})));
  }
}

TEST(Gemm, IgnoresItsAddendWhenBetaIsZero) {
  EXPECT_TRUE(
      Same(Apply("Gemm<beta=0.0, transB=1>", {Iota({1, 2}), Iota({1, 2}), Floats({1}, {NAN})}),
           Floats({1, 1}, {1})));
}

TEST(Gemm, RefusesAnAddendThatDoesNotBroadcast) {
  EXPECT_TRUE(FailsWith("does not broadcast to the product's shape [1,2]",
                        [] { Apply("Gemm", {Iota({1, 3}), Iota({3, 2}), Iota({2, 2})}); }));
}

TEST(FusedGemm, AppliesItsActivation) {
  EXPECT_TRUE(Same(Apply("com.microsoft.FusedGemm<activation=\"Relu\">",
                         {Iota({2, 3}), Iota({3, 2}), Floats({2}, {-20, 0})}),
                   Floats({2, 2}, {0, 13, 8, 40})));
}

TEST(Linear, AddsTheResidualBeforeTheActivation) {
  EXPECT_TRUE(Same(Apply("ortolan.Linear<transB=1, activation=\"Relu\">",
                         {Iota({2, 1, 3}), Iota({2, 3}), Floats({2}, {1, 2}),
                          Floats({2, 1, 2}, {-10, 0, -10, 1})}),
                   Floats({2, 1, 2}, {0, 16, 5, 53})));
}

TEST(FusedGemm, HeedsTheGammaOfSelu) {
  const Tensor y = Apply(R"(com.microsoft.FusedGemm<activation="Selu", activation_gamma=3.0>)",
                         {Floats({1, 1}, {2}), Floats({1, 1}, {5})});
  EXPECT_TRUE(Near(y, Floats({1, 1}, {30})));
}

}  // namespace
}  // namespace ortolan::test
