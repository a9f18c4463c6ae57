#include <cmath>

#include "support/harness.h"

namespace ortolan::test {
namespace {

// Applies two updates to the first of the elements {held, 1}.
Tensor ScatterTwice(const std::string& reduction, ElementType type, double held, double first,
                    double second) {
  const Tensor result =
      Apply("ScatterElements<reduction=\"" + reduction + "\">",
            {Numbers(type, {2}, {held, 1}), Int64s({0, -2}), Numbers(type, {2}, {first, second})},
            {.opset = 29});
  EXPECT_EQ(result.Number(1), 1);
  return result;
}

TEST(ScatterElements, ReplacesAlongAnAxis) {
  EXPECT_TRUE(Same(Apply("ScatterElements<axis=1>",
                         {Iota({2, 3}), Int64s({2, 1}, {-1, 0}), Floats({2, 1}, {8, 9})}),
                   Floats({2, 3}, {0, 1, 8, 9, 4, 5})));
  EXPECT_TRUE(Same(Apply("ScatterElements", {Iota({2}), Int64s({0}, {}), Iota({0})}), Iota({2})));
  EXPECT_TRUE(Same(Apply("Scatter", {Iota({2}), Int64s({1}), Floats({1}, {7})}, {.opset = 9}),
                   Floats({2}, {0, 7})));
}

TEST(ScatterElements, ReducesRepeatedIndicesInEveryKindOfType) {
  for (const ElementType type : {kFloat32, kFloat16, kFloat64, kInt8, kUint64}) {
    EXPECT_EQ(ScatterTwice("add", type, 2, 7, 3).Number(), 12);
    EXPECT_EQ(ScatterTwice("mul", type, 2, 7, 3).Number(), 42);
    EXPECT_EQ(ScatterTwice("max", type, 2, 7, 3).Number(), 7);
    EXPECT_EQ(ScatterTwice("min", type, 2, 7, 3).Number(), 2);
    EXPECT_EQ(ScatterTwice("mean", type, 2, 7, 3).Number(), 4);
  }
  EXPECT_EQ(ScatterTwice("add", kBool, 1, 1, 0).Number(), 1);
  EXPECT_EQ(ScatterTwice("add", kUint8, 200, 50, 10).Number(), 4);
  EXPECT_TRUE(std::isnan(ScatterTwice("max", kFloat32, 2, NAN, 3).Number()));
}

TEST(ScatterElements, RoundsAnIntegerMeanDownWithoutOverflow) {
  EXPECT_EQ(ScatterTwice("mean", kInt32, -1, 0, 0).Number(), -1);
  EXPECT_EQ(ScatterTwice("mean", kInt32, 4, -1, -1).Number(), 0);
  EXPECT_EQ(ScatterTwice("mean", kInt64, 0x1p62, 0x1p62, 0x1p62).Number(), 0x1p62);
}

TEST(ScatterND, WritesWholeSlices) {
  const Values inputs = {Iota({3, 2}), Int64s({2, 1}, {-1, 0}), Floats({2, 2}, {6, 7, 8, 9})};
  EXPECT_TRUE(Same(Apply("ScatterND", inputs), Floats({3, 2}, {8, 9, 2, 3, 6, 7})));
  EXPECT_TRUE(
      Same(Apply("ScatterND<reduction=\"add\">", inputs), Floats({3, 2}, {8, 10, 2, 3, 10, 12})));
  EXPECT_TRUE(FailsWith("index 3 is outside",
                        [] { Apply("ScatterND", {Iota({3}), Int64s({1, 1}, {3}), Iota({1})}); }));
  EXPECT_TRUE(FailsWith("must have shape [1,2]", [] {
    Apply("ScatterND", {Iota({3, 2}), Int64s({1, 1}, {0}), Iota({1, 3})});
  }));
}

TEST(ScatterND, DividesLongRowsAmongThreads) {
  constexpr int64_t kWidth = 20003;
  const Tensor rows = Apply("Expand", {Iota({kWidth}), Int64s({2, kWidth})});
  const Tensor sum =
      Apply("ScatterND<reduction=\"add\">", {Iota({1, kWidth}), Int64s({2, 1}, {0, 0}), rows});
  EXPECT_TRUE(Same(sum, Apply("Mul", {Iota({1, kWidth}), Floats({}, {3})})));
}

TEST(ScatterND, ReadsUpdatesThatAreAViewOfItsData) {
  const TestModel model(R"(g (float[2] x) => (y) <int64[1] zero={0}, int64[1] three={3},
                                                 int64[3,1] later={1,2,3}> {
    data = Concat<axis=0>(x, x)
    earlier = Slice(data, zero, three)
    shifted = ScatterND(data, later, earlier)
    y = Concat<axis=0>(shifted, x)
  })");
  EXPECT_TRUE(Same(model.Run({Floats({2}, {1, 2})})[0], Floats({6}, {1, 1, 2, 1, 1, 2})));
}

TEST(TensorScatter, WrapsOnlyInCircularMode) {
  const Values inputs = {Iota({2, 3, 1}), Floats({2, 2, 1}, {6, 7, 8, 9}), Int64s({0, 2})};
  EXPECT_TRUE(Same(Apply("TensorScatter<mode=\"circular\">", inputs, {.opset = 24}),
                   Floats({2, 3, 1}, {6, 7, 2, 9, 4, 8})));
  EXPECT_TRUE(FailsWith("do not fit", [&] { Apply("TensorScatter", inputs, {.opset = 24}); }));
}

TEST(ScatterElements, MovesWholeRowsUnderExpandedIndices) {
  const TestModel model(R"(g (float[3,2] x, int64[2,1] list, float[2,2] rows) => (y) {
      shape = Shape(rows)  indices = Expand(list, shape)  y = ScatterElements(x, indices, rows) })");
  EXPECT_TRUE(
      Same(model.Run({Iota({3, 2}), Int64s({2, 1}, {-1, 0}), Floats({2, 2}, {6, 7, 8, 9})})[0],
           Floats({3, 2}, {8, 9, 2, 3, 6, 7})));
  EXPECT_TRUE(FailsWith("index 3",
                        [&] { model.Run({Iota({3, 2}), Int64s({2, 1}, {3, 0}), Iota({2, 2})}); }));
}

}  // namespace
}  // namespace ortolan::test
