#include <cmath>
#include <limits>

#include "support/harness.h"

namespace ortolan::test {
namespace {

Tensor RangeOf(ElementType type, double start, double limit, double step) {
  return Apply("Range",
               {Numbers(type, {}, {start}), Numbers(type, {}, {limit}), Numbers(type, {}, {step})});
}

// The mean of the elements' powers.
double Moment(const Value& value, int power) {
  double sum = 0;
  for (const float element : value.tensor().elements<float>()) sum += std::pow(element, power);
  return sum / value.tensor().size();
}

TEST(ConstantOfShape, FillsAnyShape) {
  EXPECT_TRUE(Same(Apply("ConstantOfShape", {Int64s({0}, {})}), Floats({}, {0})));
  EXPECT_TRUE(Same(Apply("ConstantOfShape", {Int64s({2, 0})}), Iota({2, 0})));
  EXPECT_TRUE(Same(Apply("ConstantOfShape<value=int16[1] {7}>", {Int64s({50001})}),
                   Numbers(kInt16, {50001}, std::vector<double>(50001, 7))));
  EXPECT_TRUE(FailsWith("the shape [-1]", [] { Apply("ConstantOfShape", {Int64s({-1})}); }));
}

TEST(Range, StopsBeforeTheLimit) {
  EXPECT_TRUE(Same(RangeOf(kInt16, 10, 4, -3), Numbers(kInt16, {2}, {10, 7})));
  EXPECT_TRUE(Same(RangeOf(kFloat32, 1, 2.25, 0.5), Floats({3}, {1, 1.5, 2})));
  EXPECT_TRUE(Same(RangeOf(kInt64, 3, 1, 1), Int64s({0}, {})));
  EXPECT_TRUE(FailsWith("must not be zero", [] { RangeOf(kInt32, 0, 1, 0); }));
  EXPECT_TRUE(FailsWith("no range", [] { RangeOf(kFloat32, 0, INFINITY, 1); }));
}

TEST(Range, SpansAllOfInt64) {
  constexpr int64_t kMost = std::numeric_limits<int64_t>::max();
  const Tensor most = Int64s({}, {kMost});
  EXPECT_TRUE(Same(Apply("Range", {Int64s({}, {-kMost - 1}), most, most}),
                   Int64s({-kMost - 1, -1, kMost - 1})));
}

TEST(Range, IsEmptyWhenAComputedLimitIsNegative) {
  const TestModel model(R"(g (float[N] x) => (y) <int64 zero={0}, int64 one={1}, int64 five={5}> {
    size = Size(x)
    limit = Sub(size, five)
    range = Range(zero, limit, one)
    y = Size(range)
  })");
  EXPECT_TRUE(Same(model.Run({Iota({2})})[0], Int64s({}, {0})));
  EXPECT_TRUE(Same(model.Run({Iota({7})})[0], Int64s({}, {2})));
}

TEST(EyeLike, ShiftsTheDiagonal) {
  EXPECT_TRUE(
      Same(Apply("EyeLike<k=1, dtype=7>", {Iota({2, 3})}), Int64s({2, 3}, {0, 1, 0, 0, 0, 1})));
  EXPECT_TRUE(Same(Apply("EyeLike<k=-1>", {Iota({3, 1})}), Floats({3, 1}, {0, 1, 0})));
  EXPECT_TRUE(Same(Apply("EyeLike<k=-9>", {Iota({1, 2})}), Floats({1, 2}, {0, 0})));
}

TEST(OneHot, IgnoresIndicesOutOfRange) {
  const Values inputs = {Floats({3}, {1.5, -2, 2}), Int64s({2}), Floats({2}, {5, 9})};
  EXPECT_TRUE(Same(Apply("OneHot", inputs), Floats({3, 2}, {5, 9, 9, 5, 5, 5})));
  EXPECT_TRUE(
      Same(Apply("OneHot<axis=0>", inputs, {.opset = 9}), Floats({2, 3}, {5, 5, 5, 9, 5, 5})));
}

TEST(RandomOperators, FollowTheirDistributions) {
  const Values draws = TestModel(R"(g (float[100001] chance, float[1,3] logits) => (u, n, b, m) {
    u = RandomUniformLike<low=2.0, high=4.0, seed=1.0>(chance)
    n = RandomNormal<shape=[100001], scale=2.0, seed=2.0>()
    b = Bernoulli<seed=3.0>(chance)
    classes = Multinomial<sample_size=100001, seed=4.0>(logits)
    m = Cast<to=1>(classes)
  })")
                           .Run({Random({100001}, 1, 0, 0.5),
                                 Floats({1, 3}, {1000, -INFINITY, 1000 + std::log(3)})});

  EXPECT_NEAR(Moment(draws[0], 1), 3, 0.01);
  EXPECT_NEAR(Moment(draws[0], 2), 28.0 / 3, 0.06);
  EXPECT_NEAR(Moment(draws[1], 1), 0, 0.03);
  EXPECT_NEAR(Moment(draws[1], 2), 4, 0.1);
  EXPECT_NEAR(Moment(draws[1], 4), 48, 3);
  EXPECT_NEAR(Moment(draws[2], 1), 0.25, 0.01);
  EXPECT_NEAR(Moment(draws[3], 1), 1.5, 0.02);
  EXPECT_EQ(Moment(draws[3], 2), 2 * Moment(draws[3], 1));
}

TEST(RandomOperators, RepeatASeededStreamThatAdvancesBetweenRuns) {
  const std::string text = "g () => (y) { y = RandomNormal<shape=[5001], seed=7.0>() }";
  const TestModel model(text);
  const Value first = model.Run({})[0];
  const Value second = model.Run({})[0];
  EXPECT_FALSE(Same(first, second));

  const TestModel again(text);
  EXPECT_TRUE(Same(again.Run({})[0], first));
  EXPECT_TRUE(Same(again.Run({})[0], second));
}

TEST(RandomOperators, AreNeverMerged) {
  const Values draws = TestModel(R"(g () => (a, b) {
    a = RandomUniform<shape=[8]>()
    b = RandomUniform<shape=[8]>()
  })")
                           .Run({});
  EXPECT_FALSE(Same(draws[0], draws[1]));
}

}  // namespace
}  // namespace ortolan::test
