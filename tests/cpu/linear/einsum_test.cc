#include "support/harness.h"

namespace ortolan::test {
namespace {

Tensor Einsum(const std::string& equation, const Values& inputs) {
  return Apply("Einsum<equation=\"" + equation + "\">", inputs);
}

Tensor Whole(const Extents& shape, int seed, ElementType type) {
  return Random(shape, seed, -4, 4, kInt32).ConvertedTo(type);
}

TEST(Einsum, TransposesAndTakesDiagonals) {
  EXPECT_TRUE(Same(Einsum("ba", {Iota({2, 2})}), Floats({2, 2}, {0, 2, 1, 3})));
  EXPECT_TRUE(Same(Einsum("...ii -> i...", {Iota({2, 2, 2})}), Floats({2, 2}, {0, 4, 3, 7})));
  EXPECT_TRUE(Same(Einsum("ii", {Iota({3, 3})}), Floats({}, {12})));
}

TEST(Einsum, SumsWhatTheOutputLacks) {
  EXPECT_TRUE(Same(Einsum("ij->j", {Iota({2, 3})}), Floats({3}, {3, 5, 7})));
  EXPECT_TRUE(Same(Einsum("i,j->j", {Iota({20}), Iota({2})}), Floats({2}, {0, 190})));
  EXPECT_TRUE(Same(Einsum("ij,jk", {Iota({1, 0}), Iota({0, 2})}), Floats({1, 2}, {0, 0})));
}

TEST(Einsum, BroadcastsEllipsesAndAxesOfSizeOne) {
  EXPECT_TRUE(
      Same(Einsum("...,...", {Iota({2, 1}), Iota({3})}), Floats({2, 3}, {0, 0, 0, 0, 1, 2})));
  EXPECT_TRUE(Same(Einsum("i,i", {Floats({1}, {2}), Iota({4})}), Floats({}, {12})));
}

TEST(Einsum, MultipliesStacksOfMatricesInEveryType) {
  for (const ElementType type : {kFloat32, kFloat64, kFloat16, kInt32, kInt64}) {
    const Tensor a = Whole({2, 3, 9, 8}, 1, type);
    const Tensor b = Whole({2, 3, 8, 7}, 2, type);
    const Tensor product = Apply("MatMul", {a, b});
    EXPECT_TRUE(Same(Einsum("...ij,...jk", {a, b}), product));
    EXPECT_TRUE(
        Same(Einsum("jhib,kbjh->bhik", {Einsum("bhij->jhib", {a}), Einsum("bhjk->kbjh", {b})}),
             product));
  }
}

TEST(Einsum, ContractsManyOperands) {
  const Tensor a = Whole({9, 8}, 1, kFloat32);
  const Tensor b = Whole({8, 20}, 2, kFloat32);
  const Tensor c = Whole({20, 3}, 3, kFloat32);
  EXPECT_TRUE(
      Same(Einsum("kl,ij,jk->il", {c, a, b}), Apply("MatMul", {Apply("MatMul", {a, b}), c})));
}

TEST(Einsum, KeepsEveryBitOfIntegers) {
  constexpr int64_t kLarge = (int64_t{1} << 60) + 1;
  EXPECT_TRUE(
      Same(Einsum("i,i", {Int64s({kLarge, 1}), Int64s({3, 1})}), Int64s({}, {3 * kLarge + 1})));
}

TEST(Einsum, BecomesALinearLayerOrAttentionWhereItIsOne) {
  const std::string linear =
      R"(g (float[B,L,4] x) => (y) { y = Einsum<equation="...i,oi->...o">(x, w) })";
  EXPECT_EQ(CheckRewrite(linear, {Random({2, 3, 4}, 1)}, {.constants = {{"w", Random({5, 4}, 2)}}}),
            "ortolan.Linear");

  const std::string attention = R"(g (float[B,L,2,4] x) => (y) {
        s = Einsum<equation="bqhd,bkhd->bhqk">(x, x) p = Softmax(s)
        y = Einsum<equation="bhqk,bkhd->bqhd">(p, x) })";
  EXPECT_EQ(CheckRewrite(attention, {Random({2, 9, 2, 4}, 1)}), "ortolan.Attention");
}

TEST(Einsum, StaysWhereAMatMulWouldDiffer) {
  for (const std::string equation : {"ij,jk->ik", "ii,jk->ik", "ji,jk->k"}) {
    const std::string text =
        "g (float[3,3] a, float[1,2] b) => (y) { y = Einsum<equation=\"" + equation + "\">(a, b) }";
    EXPECT_TRUE(CheckRewrite(text, {Iota({3, 3}), Iota({1, 2})}).starts_with("Einsum"));
  }
}

TEST(Einsum, RefusesWhatItCannotRead) {
  const Tensor x = Iota({2, 3});
  EXPECT_TRUE(FailsWith("from character 1", [&] { Einsum("i..j", {x}); }));
  EXPECT_TRUE(FailsWith("come from an input", [&] { Einsum("ij->k", {x}); }));
  EXPECT_TRUE(FailsWith("has 2 operands", [&] { Einsum("ij,jk", {x}); }));
  EXPECT_TRUE(FailsWith("cannot have the shape", [&] { Einsum("i", {x}); }));
  EXPECT_TRUE(FailsWith("diagonal", [&] { Einsum("ii", {x}); }));
  EXPECT_TRUE(FailsWith("one label", [&] { Einsum("ij,jk", {x, x}); }));
}

}  // namespace
}  // namespace ortolan::test
