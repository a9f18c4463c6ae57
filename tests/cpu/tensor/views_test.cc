#include "support/harness.h"

namespace ortolan::test {
namespace {

TEST(Reshape, CopiesZerosFromTheInputAndInfersMinusOne) {
  EXPECT_TRUE(Same(Apply("Reshape", {Iota({2, 3, 4}), Int64s({0, -1})}), Iota({2, 12})));
  EXPECT_TRUE(Same(Apply("Reshape", {Iota({2, 3, 4}), Int64s({4, 1, 6})}), Iota({4, 1, 6})));
}

TEST(Reshape, KeepsEmptyTensorsEmpty) {
  EXPECT_TRUE(Same(Apply("Reshape<allowzero=1>", {Iota({3, 0}), Int64s({0, 5})}), Iota({0, 5})));
  EXPECT_TRUE(Same(Apply("Reshape", {Iota({0, 3, 4}), Int64s({0, -1})}), Iota({0, 12})));
}

TEST(Reshape, RefusesAnotherElementCount) {
  for (const Tensor& request : {Int64s({4, 2}), Int64s({4, -1}), Int64s({-1, -1}), Int64s({-6})}) {
    EXPECT_TRUE(
        FailsWith("cannot take the shape", [&] { Apply("Reshape", {Iota({2, 3}), request}); }));
  }
}

TEST(Reshape, TakesItsFormerAttribute) {
  EXPECT_TRUE(Same(Apply("Reshape<shape=[3,2]>", {Iota({6})}, {.opset = 4}), Iota({3, 2})));
}

TEST(Squeeze, DropsTheGivenAxesOrAllOfSizeOne) {
  EXPECT_TRUE(Same(Apply("Squeeze", {Iota({1, 3, 1}), Int64s({-1})}), Iota({1, 3})));
  EXPECT_TRUE(Same(Apply("Squeeze", {Iota({1, 3, 1})}), Iota({3})));
  EXPECT_TRUE(FailsWith("must have size 1", [] { Apply("Squeeze", {Iota({2}), Int64s({0})}); }));
}

TEST(Unsqueeze, CountsAxesInTheOutput) {
  EXPECT_TRUE(Same(Apply("Unsqueeze", {Iota({2, 3}), Int64s({-1, 0})}), Iota({1, 2, 3, 1})));
  EXPECT_TRUE(Same(Apply("Unsqueeze<axes=[1]>", {Iota({2})}, {.opset = 11}), Iota({2, 1})));
}

TEST(Flatten, TakesEveryAxisUpToTheRank) {
  EXPECT_TRUE(Same(Apply("Flatten<axis=0>", {Iota({2, 3})}), Iota({1, 6})));
  EXPECT_TRUE(Same(Apply("Flatten<axis=2>", {Iota({2, 3})}), Iota({6, 1})));
}

TEST(Transpose, ReversesTheAxesByDefault) {
  EXPECT_TRUE(Same(Apply("Transpose", {Iota({2, 3})}), Floats({3, 2}, {0, 3, 1, 4, 2, 5})));
  EXPECT_TRUE(Same(Apply("Transpose", {Strings({2, 2}, {"a", "b", "c", ""})}),
                   Strings({2, 2}, {"a", "c", "b", ""})));
  EXPECT_TRUE(FailsWith("no permutation", [] { Apply("Transpose<perm=[0,0]>", {Iota({2, 3})}); }));
}

TEST(Expand, BroadcastsBothWays) {
  EXPECT_TRUE(
      Same(Apply("Expand", {Iota({2, 1}), Int64s({1, 1, 2})}), Floats({1, 2, 2}, {0, 0, 1, 1})));
}

TEST(Shape, ClampsItsBounds) {
  EXPECT_TRUE(Same(Apply("Shape<start=-9, end=-1>", {Iota({2, 3, 4})}), Int64s({2, 3})));
  EXPECT_TRUE(Same(Apply("Size", {Iota({2, 3, 4})}), Int64s({}, {24})));
}

}  // namespace
}  // namespace ortolan::test
