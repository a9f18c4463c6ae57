#include <cmath>

#include "support/harness.h"

namespace ortolan::test {
namespace {

TEST(Gather, ReplacesTheAxisByThoseOfTheIndices) {
  EXPECT_TRUE(Same(Apply("Gather", {Iota({3, 2}), Int64s({2, 1}, {-1, 0})}),
                   Floats({2, 1, 2}, {4, 5, 0, 1})));
  EXPECT_TRUE(Same(Apply("Gather<axis=-1>", {Iota({2, 3}), Numbers(kInt32, {3}, {2, 2, 0})}),
                   Floats({2, 3}, {2, 2, 0, 5, 5, 3})));
  EXPECT_TRUE(Same(Apply("Gather<axis=1>", {Iota({2, 3}), Int64s({}, {-2})}), Floats({2}, {1, 4})));
  EXPECT_TRUE(Same(Apply("Gather", {Iota({2, 3}), Int64s({0}, {})}), Iota({0, 3})));
  EXPECT_TRUE(
      Same(Apply("Gather", {Strings({2}, {"a", "b"}), Int64s({1, 0})}), Strings({2}, {"b", "a"})));
}

TEST(Gather, DividesLargeWorkAmongThreads) {
  const Tensor table = Random({7, 50, 300}, 1);
  std::vector<int64_t> indices(50);
  for (int index = 0; index < 50; ++index) indices[index] = 49 - index;

  const Tensor reversed =
      Apply("Slice", {table, Int64s({-1}), Int64s({-51}), Int64s({1}), Int64s({-1})});
  EXPECT_TRUE(Same(Apply("Gather<axis=1>", {table, Int64s(indices)}), reversed));
}

TEST(Gather, NamesAnIndexThatIsOutOfRange) {
  const TestModel model("g (float[2,3] table, int64[N] i) => (y) { y = Gather(table, i) }");
  EXPECT_TRUE(FailsWith("index 99 is outside axis 0 of input \"table\", float32[2,3]",
                        [&] { model.Run({Iota({2, 3}), Int64s({0, 99})}); }));
  EXPECT_TRUE(FailsWith("index -3 is outside", [&] { model.Run({Iota({2, 3}), Int64s({-3})}); }));
  EXPECT_TRUE(FailsWith("index 0 is outside", [] { Apply("Gather", {Iota({0}), Int64s({0})}); }));
}

TEST(GatherElements, TakesIndicesOfAnotherShape) {
  EXPECT_TRUE(
      Same(Apply("GatherElements<axis=1>", {Iota({3, 2}), Int64s({2, 3}, {1, 0, -1, 0, 0, 1})}),
           Floats({2, 3}, {1, 0, 1, 2, 2, 3})));
  EXPECT_TRUE(Same(Apply("GatherElements", {Iota({3, 3}), Int64s({1, 2}, {2, 1})}),
                   Floats({1, 2}, {6, 4})));
  EXPECT_TRUE(FailsWith("is longer on axis 1",
                        [] { Apply("GatherElements", {Iota({2, 1}), Int64s({1, 2}, {0, 0})}); }));
  EXPECT_TRUE(
      FailsWith("index 2 is outside", [] { Apply("GatherElements", {Iota({2}), Int64s({2})}); }));
}

TEST(GatherND, PicksSlicesWithinEachBatch) {
  EXPECT_TRUE(Same(Apply("GatherND", {Iota({2, 2, 2}), Int64s({2, 2}, {0, 1, -1, 0})}),
                   Floats({2, 2}, {2, 3, 4, 5})));
  EXPECT_TRUE(Same(Apply("GatherND<batch_dims=1>", {Iota({2, 2, 2}), Int64s({2, 1}, {1, 0})}),
                   Floats({2, 2}, {2, 3, 4, 5})));
  EXPECT_TRUE(FailsWith("index 2 is outside axis 1",
                        [] { Apply("GatherND", {Iota({3, 2}), Int64s({0, 2})}); }));
  EXPECT_TRUE(FailsWith("more axes", [] { Apply("GatherND", {Iota({3}), Int64s({0, 0})}); }));
}

TEST(NonZero, ListsCoordinatesInOrder) {
  EXPECT_TRUE(Same(Apply("NonZero", {Floats({2, 1, 3}, {0, NAN, -0.0, 0.25, 0, -1})}),
                   Int64s({3, 3}, {0, 1, 1, 0, 0, 0, 1, 0, 2})));
  EXPECT_TRUE(Same(Apply("NonZero", {Strings({2}, {"", "a"})}), Int64s({1, 1}, {1})));
  EXPECT_TRUE(Same(Apply("NonZero", {Floats({2}, {0, 0})}), Int64s({1, 0}, {})));
  EXPECT_TRUE(Same(Apply("NonZero", {Floats({}, {3})}), Int64s({0, 1}, {})));
}

TEST(Compress, TakesAShortConditionOrFlattens) {
  const Tensor condition = Numbers(kBool, {2}, {0, 1});
  EXPECT_TRUE(Same(Apply("Compress<axis=-1>", {Iota({2, 3}), condition}), Floats({2, 1}, {1, 4})));
  EXPECT_TRUE(Same(Apply("Compress", {Iota({2, 3}), condition}), Floats({1}, {1})));
  EXPECT_TRUE(FailsWith("selects position 1", [&] { Apply("Compress", {Iota({1}), condition}); }));
}

}  // namespace
}  // namespace ortolan::test
