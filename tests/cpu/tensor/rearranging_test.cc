#include <limits>

#include "support/harness.h"

namespace ortolan::test {
namespace {

Tensor PadThree(const std::string& mode, int64_t before, int64_t after) {
  return Apply("Pad<mode=\"" + mode + "\">", {Floats({3}, {1, 2, 3}), Int64s({before, after})});
}

TEST(Pad, RepeatsItsPatternInWideMargins) {
  EXPECT_TRUE(Same(PadThree("constant", 1, 2), Floats({6}, {0, 1, 2, 3, 0, 0})));
  EXPECT_TRUE(Same(PadThree("edge", 2, 1), Floats({6}, {1, 1, 1, 2, 3, 3})));
  EXPECT_TRUE(Same(PadThree("wrap", 4, 5), Floats({12}, {3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2})));
  EXPECT_TRUE(
      Same(PadThree("reflect", 3, 7), Floats({13}, {2, 3, 2, 1, 2, 3, 2, 1, 2, 3, 2, 1, 2})));
}

TEST(Pad, CropsBeforeItPads) {
  EXPECT_TRUE(Same(PadThree("constant", -1, -1), Floats({1}, {2})));
  EXPECT_TRUE(Same(PadThree("wrap", -1, 2), Floats({4}, {2, 3, 2, 3})));
  EXPECT_TRUE(Same(PadThree("constant", -4, 3), Floats({2}, {0, 0})));
  EXPECT_TRUE(FailsWith("nothing is left", [] { PadThree("edge", -3, 1); }));
  EXPECT_TRUE(FailsWith("the shape [-1]", [] { PadThree("constant", -2, -2); }));
  EXPECT_TRUE(
      FailsWith("overflows", [] { PadThree("edge", 0, std::numeric_limits<int64_t>::max()); }));
}

TEST(Pad, FillsCorners) {
  EXPECT_TRUE(Same(Apply("Pad<mode=\"reflect\">", {Iota({2, 2}), Int64s({1, 0, 0, 1})}),
                   Floats({3, 3}, {2, 3, 2, 0, 1, 0, 2, 3, 2})));
  EXPECT_TRUE(
      Same(Apply("Pad", {Iota({1, 2}), Int64s({0, 1, 1, 0}), Floats({}, {9}), Int64s({-1, 0})}),
           Floats({2, 3}, {9, 9, 9, 0, 1, 9})));
  EXPECT_TRUE(Same(Apply("Pad", {Strings({1}, {"a"}), Int64s({1, 0})}), Strings({2}, {"", "a"})));
  EXPECT_TRUE(
      Same(Apply("Pad<pads=[1,0], value=5.0>", {Iota({1})}, {.opset = 2}), Floats({2}, {5, 0})));
}

TEST(Tile, RepeatsEachAxis) {
  EXPECT_TRUE(Same(Apply("Tile", {Iota({2, 2}), Int64s({1, 2})}),
                   Floats({2, 4}, {0, 1, 0, 1, 2, 3, 2, 3})));
  EXPECT_TRUE(Same(Apply("Tile", {Iota({2, 1}), Int64s({1, 2})}), Floats({2, 2}, {0, 0, 1, 1})));
  EXPECT_TRUE(Same(Apply("Tile", {Iota({2, 2}), Int64s({0, 2})}), Iota({0, 4})));
  EXPECT_TRUE(FailsWith("must have 1 element", [] { Apply("Tile", {Iota({2}), Int64s({1, 1})}); }));
}

TEST(DepthToSpace, OrdersChannelsInEitherMode) {
  EXPECT_TRUE(Same(Apply("DepthToSpace<blocksize=2>", {Iota({1, 8, 1, 1})}),
                   Floats({1, 2, 2, 2}, {0, 2, 4, 6, 1, 3, 5, 7})));
  EXPECT_TRUE(Same(Apply("DepthToSpace<blocksize=2, mode=\"CRD\">", {Iota({1, 4, 1, 2})}),
                   Floats({1, 1, 2, 4}, {0, 2, 1, 3, 4, 6, 5, 7})));
  EXPECT_TRUE(
      FailsWith("blocks", [] { Apply("DepthToSpace<blocksize=2>", {Iota({1, 6, 1, 1})}); }));
}

TEST(SpaceToDepth, UndoesDepthToSpace) {
  const Tensor deep = Iota({2, 18, 2, 3});
  for (const std::string attributes : {"<blocksize=3>", "<blocksize=3, mode=\"CRD\">"}) {
    const Tensor wide = Apply("DepthToSpace" + attributes, {deep});
    EXPECT_TRUE(Same(Apply("SpaceToDepth" + attributes, {wide}, {.opset = 28}), deep));
  }
}

TEST(Trilu, TakesAnyDiagonal) {
  const Tensor matrix = Floats({2, 3}, {1, 2, 3, 4, 5, 6});
  const Tensor far = Int64s({}, {std::numeric_limits<int64_t>::max()});
  EXPECT_TRUE(Same(Apply("Trilu", {matrix}), Floats({2, 3}, {1, 2, 3, 0, 5, 6})));
  EXPECT_TRUE(Same(Apply("Trilu<upper=0>", {matrix, Int64s({}, {-1})}),
                   Floats({2, 3}, {0, 0, 0, 4, 0, 0})));
  EXPECT_TRUE(Same(Apply("Trilu<upper=0>", {matrix, far}), matrix));
}

TEST(ReverseSequence, LeavesStepsPastTheLength) {
  EXPECT_TRUE(Same(Apply("ReverseSequence", {Iota({3, 2}), Int64s({2, 0})}),
                   Floats({3, 2}, {2, 1, 0, 3, 4, 5})));
  EXPECT_TRUE(
      Same(Apply("ReverseSequence<batch_axis=0, time_axis=1>", {Iota({2, 2}), Int64s({1, 2})}),
           Floats({2, 2}, {0, 1, 3, 2})));
  EXPECT_TRUE(FailsWith("length 4", [] { Apply("ReverseSequence", {Iota({3, 1}), Int64s({4})}); }));
}

}  // namespace
}  // namespace ortolan::test
