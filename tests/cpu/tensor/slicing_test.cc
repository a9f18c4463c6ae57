#include <limits>

#include "support/harness.h"

namespace ortolan::test {
namespace {

constexpr int64_t kMost = std::numeric_limits<int64_t>::max();
constexpr int64_t kLeast = std::numeric_limits<int64_t>::min();

Tensor SliceOfFive(int64_t start, int64_t end, int64_t step) {
  return Apply("Slice", {Iota({5}), Int64s({start}), Int64s({end}), {}, Int64s({step})});
}

TEST(Slice, ClampsExtremeBoundsAndSteps) {
  EXPECT_TRUE(Same(SliceOfFive(kLeast, kMost, 2), Floats({3}, {0, 2, 4})));
  EXPECT_TRUE(Same(SliceOfFive(kMost, kLeast, -1), Floats({5}, {4, 3, 2, 1, 0})));
  EXPECT_TRUE(Same(SliceOfFive(-1, -6, -3), Floats({2}, {4, 1})));
  EXPECT_TRUE(Same(SliceOfFive(1, kMost, kMost), Floats({1}, {1})));
  EXPECT_TRUE(Same(SliceOfFive(3, kLeast, kLeast), Floats({1}, {3})));
  EXPECT_TRUE(Same(SliceOfFive(kLeast, kLeast, -1), Floats({1}, {0})));
}

TEST(Slice, IsEmptyWhereTheBoundsCross) {
  EXPECT_TRUE(Same(SliceOfFive(3, 1, 1), Iota({0})));
  EXPECT_TRUE(Same(SliceOfFive(1, 3, -1), Iota({0})));
  EXPECT_TRUE(Same(SliceOfFive(kMost, kMost, 1), Iota({0})));
}

TEST(Slice, CutsSeveralAxes) {
  const Tensor corner = Apply(
      "Slice", {Iota({3, 4}), Int64s({-1, 1}), Int64s({0, 3}), Int64s({-1, 0}), Int64s({-2, 1})});
  EXPECT_TRUE(Same(corner, Floats({2, 2}, {7, 5, 11, 9})));
  EXPECT_TRUE(Same(Apply("Slice<starts=[1], ends=[9], axes=[1]>", {Iota({2, 2})}, {.opset = 9}),
                   Floats({2, 1}, {1, 3})));
}

TEST(Slice, RefusesBadLists) {
  const Tensor zeros = Int64s({0, 0});
  EXPECT_TRUE(FailsWith("must not be zero", [] { SliceOfFive(0, 1, 0); }));
  EXPECT_TRUE(FailsWith("twice", [&] { Apply("Slice", {Iota({2, 2}), zeros, zeros, zeros}); }));
  EXPECT_TRUE(FailsWith("is outside", [&] { Apply("Slice", {Iota({2}), zeros, zeros}); }));
  EXPECT_TRUE(FailsWith("2 elements", [&] { Apply("Slice", {Iota({2, 2}), zeros, Int64s({1})}); }));
}

TEST(Split, LeavesTheLastPartsShort) {
  const Values parts = RunNode("Split<axis=-1, num_outputs=3>", {Iota({2, 4})}, {.outputs = 3});
  EXPECT_TRUE(Same(parts[0], Floats({2, 2}, {0, 1, 4, 5})));
  EXPECT_TRUE(Same(parts[1], Floats({2, 2}, {2, 3, 6, 7})));
  EXPECT_TRUE(Same(parts[2], Iota({2, 0})));
}

TEST(Split, TakesLengthsThatSumToTheAxis) {
  const Values parts = RunNode("Split", {Iota({3}), Int64s({0, 1, 2})}, {.outputs = 3});
  EXPECT_TRUE(Same(parts[0], Iota({0})));
  EXPECT_TRUE(Same(parts[2], Floats({2}, {1, 2})));

  for (const Tensor& lengths : {Int64s({1, 1}), Int64s({4, -1}), Int64s({3})}) {
    EXPECT_TRUE(
        FailsWith("do not split", [&] { RunNode("Split", {Iota({3}), lengths}, {.outputs = 2}); }));
  }
  EXPECT_TRUE(
      FailsWith("equal parts", [] { RunNode("Split", {Iota({3})}, {.opset = 13, .outputs = 2}); }));
}

TEST(Concat, JoinsOnAnyAxisAndSkipsEmptyParts) {
  EXPECT_TRUE(Same(Apply("Concat<axis=-1>", {Iota({2, 1}), Iota({2, 0}), Iota({2, 2})}),
                   Floats({2, 3}, {0, 0, 1, 1, 2, 3})));
  EXPECT_TRUE(Same(Apply("Concat<axis=0>", {Iota({0, 2}), Iota({3, 2})}), Iota({3, 2})));
  EXPECT_TRUE(Same(Apply("Concat<axis=0>", {Strings({1}, {"a"}), Strings({2}, {"", "c"})}),
                   Strings({3}, {"a", "", "c"})));
  EXPECT_TRUE(FailsWith("must have the shape [2,1] apart from axis 1",
                        [] { Apply("Concat<axis=1>", {Iota({2, 1}), Iota({3, 1})}); }));
}

TEST(Concat, KeepsTheMemoryOrderOfItsInputs) {
  const TestModel model(R"(g (float[1,4,4,3] x) => (y) {
    image = Transpose<perm=[0,3,1,2]>(x)
    left, right = Split<axis=1, num_outputs=2>(image)
    joined = Concat<axis=1>(right, image, left)
    y = Transpose<perm=[0,2,3,1]>(joined)
  })");
  EXPECT_EQ(model.Calls({Iota({1, 4, 4, 3})}), "Concat");
}

TEST(ShapeArithmetic, NeedsNoCalls) {
  const TestModel model(R"(g (float[A,B,C] x) => (y) <int64[1] zero={0}, int64[1] one={1},
                                                     int64[1] two={2}> {
    shape = Shape(x)
    last = Gather(shape, two)
    front = Slice(shape, zero, two)
    a, b = Split<num_outputs=2>(front)
    target = Concat<axis=0>(last, b, one, a)
    y = ConstantOfShape(target)
  })");
  EXPECT_EQ(model.Run({Iota({2, 3, 4})})[0].tensor().shape(), (Extents{4, 3, 1, 2}));
  EXPECT_EQ(model.Calls({Iota({5, 6, 7})}).find("Concat"), std::string::npos);
}

}  // namespace
}  // namespace ortolan::test
