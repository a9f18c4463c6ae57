#include "support/harness.h"

namespace ortolan::test {
namespace {

Tensor Suppress(const Tensor& boxes, const Tensor& scores, int64_t quota, double overlap) {
  return Apply("NonMaxSuppression", {boxes, scores, Int64s({quota}), Floats({1}, {overlap})});
}

TEST(NonMaxSuppression, KeepsTheBestOfEachPairAmongManyBoxes) {
  std::vector<double> boxes;
  std::vector<double> scores;
  std::vector<int64_t> expected;
  for (int i = 0; i < 200; ++i) {
    const double left = i % 100 * 2;
    boxes.insert(boxes.end(), {1, left + 1, 0, left});
    scores.push_back(i - 150);
    if (i < 100) expected.insert(expected.end(), {0, 0, 199 - i});
  }
  EXPECT_TRUE(Same(Suppress(Floats({1, 200, 4}, boxes), Floats({1, 1, 200}, scores), 1000, 0.5),
                   Int64s({100, 3}, expected)));
}

TEST(NonMaxSuppression, ASmallQuotaGivesTheStartOfWhatALargeOneDoes) {
  // Only the large quota has the boxes sorted into strips.
  std::vector<double> boxes;
  const Tensor numbers = Random({900, 3}, 1, 0, 1);
  for (int i = 0; i < 900; ++i) {
    const double left = 300 * numbers.Number(3 * i);
    const double top = 4 * numbers.Number(3 * i + 1);
    boxes.insert(boxes.end(), {top, left, top + 2, left + 1 + 8 * numbers.Number(3 * i + 2)});
  }
  const Tensor scores = Random({1, 1, 900}, 2);
  const Tensor many = Suppress(Floats({1, 900, 4}, boxes), scores, 900, 0.3);
  ASSERT_GT(many.shape()[0], 255);
  EXPECT_TRUE(Same(Suppress(Floats({1, 900, 4}, boxes), scores, 255, 0.3),
                   Tensor(kInt64, {255, 3}, many.data())));
}

TEST(NonMaxSuppression, PrefersTheLowerIndexAndNeedsMoreThanTheThreshold) {
  const Tensor boxes = Floats({1, 2, 4}, {0, 0, 1, 1, 0, 0, 1, 2});
  const Tensor scores = Floats({1, 2, 2}, {1, 1, 1, 2});
  EXPECT_TRUE(Same(Suppress(boxes, scores, 9, 0.4), Int64s({2, 3}, {0, 0, 0, 0, 1, 1})));
  EXPECT_EQ(Suppress(boxes, scores, 9, 0.5).shape(), (Extents{4, 3}));
  EXPECT_EQ(Suppress(boxes, scores, 1, 0.5).shape(), (Extents{2, 3}));
}

TEST(NonMaxSuppression, SelectsNothingWithoutAQuotaOrBoxes) {
  EXPECT_TRUE(
      Same(Apply("NonMaxSuppression", {Iota({1, 1, 4}), Iota({1, 1, 1})}), Int64s({0, 3}, {})));
  EXPECT_TRUE(Same(Suppress(Iota({1, 0, 4}), Iota({1, 2, 0}), 5, 0.5), Int64s({0, 3}, {})));
}

TEST(NonMaxSuppression, RefusesMismatchedInputs) {
  EXPECT_TRUE(FailsWith("boxes must be", [] { Suppress(Iota({1, 2, 4}), Iota({1, 1, 3}), 1, 0); }));
  EXPECT_TRUE(FailsWith("iou_threshold", [] { Suppress(Iota({1, 2, 4}), Iota({1, 1, 2}), 1, 2); }));
}

}  // namespace
}  // namespace ortolan::test
