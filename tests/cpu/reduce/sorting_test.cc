#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/harness.h"

namespace ortolan::test {
namespace {

Tensor TopIndices(const std::string& node, const Tensor& input, int64_t count) {
  return RunNode(node, {input, Int64s({count})}, {.outputs = 2})[1].tensor();
}

TEST(TopK, RanksNanHighestAndZerosAlike) {
  const Tensor input = Floats({6}, {0.0, NAN, -INFINITY, -0.0, INFINITY, -NAN});
  EXPECT_TRUE(Same(TopIndices("TopK", input, 6), Int64s({1, 5, 4, 0, 3, 2})));
  EXPECT_TRUE(Same(TopIndices("TopK<largest=0>", input, 5), Int64s({2, 0, 3, 4, 1})));
}

TEST(TopK, AgreesWithAStableSortOnLongRowsWithTies) {
  const Tensor input = Random({3000}, 1, -100, 100, kInt32);
  std::vector<int64_t> order(input.size());
  std::iota(order.begin(), order.end(), 0);
  const auto rank = [&](int64_t index) { return std::pair(-input.data<int32_t>()[index], index); };
  std::ranges::sort(order, {}, rank);

  for (const int count : {0, 1, 7, 100, 3000}) {
    const std::vector<int64_t> best(order.begin(), order.begin() + count);
    EXPECT_TRUE(Same(TopIndices("TopK", input, count), Int64s(best))) << count;
  }
}

TEST(TopK, FindsNanAndWhatFollowsItFarIntoARow) {
  std::vector<double> numbers(100, 1);
  numbers[70] = NAN;
  EXPECT_TRUE(Same(TopIndices("TopK", Floats({100}, numbers), 2), Int64s({70, 0})));

  std::vector<double> nans(100, NAN);
  nans[70] = INFINITY;
  EXPECT_TRUE(Same(TopIndices("TopK<largest=0>", Floats({100}, nans), 2), Int64s({70, 0})));
}

TEST(TopK, TheBestOfManyLinesIsTheFirstOfTheBestTwo) {
  const std::vector<double> kinds = {NAN, -INFINITY, -0.0, 0.0, 1, INFINITY};
  for (const Extents& shape :
       {Extents{150, 3, 1}, {150, 9, 1}, {2, 4, 150}, {20, 5, 3}, {2, 200, 2}}) {
    for (const ElementType type : {kFloat32, kFloat64, kInt32}) {
      const Tensor picks = Random(shape, 1, 0, std::ssize(kinds), kInt64);
      std::vector<double> elements;
      for (const int64_t pick : picks.elements<int64_t>()) elements.push_back(kinds[pick]);
      const Tensor x = Numbers(type, shape, elements);

      for (const char* node : {"TopK<axis=1>", "TopK<axis=1, largest=0>"}) {
        const Values one = RunNode(node, {x, Int64s({1})}, {.outputs = 2});
        const Values two = RunNode(node, {x, Int64s({2})}, {.outputs = 2});
        for (const int output : {0, 1}) {
          EXPECT_TRUE(Same(one[output], Apply("Gather<axis=1>", {two[output], Int64s({0})})))
              << node;
        }
      }
    }
  }
}

TEST(TopK, WorksOnAnyAxisAndKeepsEveryBit) {
  constexpr int64_t kLarge = int64_t{1} << 62;
  const Tensor input = Int64s({2, 2}, {kLarge, -1, kLarge + 1, -2});
  EXPECT_TRUE(Same(Apply("TopK<axis=0>", {input, Int64s({1})}, {.outputs = 2}),
                   Int64s({1, 2}, {kLarge + 1, -1})));
  EXPECT_TRUE(FailsWith("k is 3", [&] { TopIndices("TopK", input, 3); }));
}

TEST(Unique, KeepsTheOrderOfFirstOccurrenceUnlessSorted) {
  const Tensor input = Strings({2, 2}, {"b", "a", "b", "c"});
  const Values unsorted = RunNode("Unique<sorted=0>", {input}, {.outputs = 4});
  EXPECT_TRUE(Same(unsorted[0], Strings({3}, {"b", "a", "c"})));
  EXPECT_TRUE(Same(unsorted[1], Int64s({0, 1, 3})));
  EXPECT_TRUE(Same(unsorted[2], Int64s({0, 1, 0, 2})));
  EXPECT_TRUE(Same(unsorted[3], Int64s({2, 1, 1})));
  EXPECT_TRUE(Same(Apply("Unique", {input}), Strings({3}, {"a", "b", "c"})));
}

TEST(Unique, ComparesWholeSlices) {
  const Tensor input = Floats({2, 4}, {1, 1, 0, 1, NAN, 2, 5, NAN});
  const Values outputs = RunNode("Unique<axis=-1>", {input}, {.outputs = 3});
  EXPECT_TRUE(Same(outputs[0], Floats({2, 3}, {0, 1, 1, 5, 2, NAN})));
  EXPECT_TRUE(Same(outputs[2], Int64s({2, 1, 0, 2})));
  EXPECT_TRUE(Same(Apply("Unique", {Iota({0, 2})}), Iota({0})));
}

}  // namespace
}  // namespace ortolan::test
