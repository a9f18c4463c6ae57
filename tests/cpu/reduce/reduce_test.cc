// Operators that work along axes: reductions, softmax, running totals and normalizations.
#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/message.h"
#include "support/harness.h"

namespace ortolan::test {
namespace {

using Line = std::vector<double>;

// The plain reference: applies `function` to each line along `axes`. If it leaves one element, the
// axes have size 1 in the result.
Tensor MapLines(const Tensor& x, const Extents& axes, const std::function<Line(Line)>& function) {
  const Extents strides = RowMajorStrides(x.shape());
  std::map<int64_t, std::vector<int64_t>> lines;
  for (int64_t index = 0; index < x.size(); ++index) {
    int64_t start = index;
    for (const int64_t axis : axes) {
      start -= index / strides[axis] % x.shape()[axis] * strides[axis];
    }
    lines[start].push_back(index);
  }

  const Tensor wide = x.ConvertedTo(kFloat64);
  Line whole(x.size());
  Line reduced;
  for (const auto& [start, indices] : lines) {
    Line line;
    for (const int64_t index : indices) line.push_back(wide.data<double>()[index]);
    line = function(line);
    if (line.size() == 1) reduced.push_back(line[0]);
    for (size_t i = 0; i < line.size(); ++i) whole[indices[i]] = line[i];
  }

  Extents shape = x.shape();
  for (const int64_t axis : axes) shape[axis] = 1;
  return reduced.empty() ? Numbers(x.type(), x.shape(), whole) : Numbers(x.type(), shape, reduced);
}

double Sum(const Line& line) { return std::accumulate(line.begin(), line.end(), 0.0); }
Line Mean(const Line& line) { return {Sum(line) / line.size()}; }

Line Standardized(Line line) {
  const double mean = Mean(line)[0];
  double squares = 0;
  for (const double x : line) squares += (x - mean) * (x - mean);
  for (double& x : line) x = (x - mean) / std::sqrt(squares / line.size() + 1e-5);
  return line;
}

Tensor ScaledAndShifted(const Tensor& x, const Tensor& scale, const Tensor& shift) {
  return Apply("Add", {Apply("Mul", {x, scale}), shift});
}

TEST(Reduce, TakesAnyAxesAndLinesLongerThanAChunk) {
  for (const Extents& shape : {Extents{2, 3, 5}, Extents{130, 2, 131}, Extents{2, 1100, 3}}) {
    for (const Extents& axes : {Extents{0}, {1}, {2}, {0, 1}, {0, 2}, {1, 2}, {0, 1, 2}}) {
      for (const ElementType type : {kFloat32, kFloat64}) {
        const Tensor x = Random(shape, 1, 0, 2, type);
        const Tensor expected = MapLines(x, axes, Mean);
        const Tensor list = Tensor::List(axes);
        ASSERT_TRUE(Near(Apply("ReduceMean", {x, list}), expected, 1e-6));
        ASSERT_TRUE(Near(Apply("ReduceMean<keepdims=0>", {x, list}),
                         Apply("Squeeze", {expected, list}), 1e-6));
      }
    }
  }
}

TEST(Reduce, ComputesEachKindInEachType) {
  const std::pair<const char*, double> kinds[] = {
      {"Sum", 5},
      {"Mean", 5.0 / 3},
      {"Prod", -9},
      {"Min", -1},
      {"Max", 3},
      {"L1", 7},
      {"SumSquare", 19},
      {"L2", std::sqrt(19)},
      {"LogSum", std::log(5)},
      {"LogSumExp", std::log(2 * std::exp(3) + std::exp(-1))}};
  for (const auto& [kind, result] : kinds) {
    for (const ElementType type : {kFloat32, kFloat64, kInt32, kInt64}) {
      const Tensor found = Apply(Message("Reduce", kind), {Numbers(type, {3}, {3, -1, 3})});
      EXPECT_TRUE(Near(found, Numbers(type, {1}, {result}))) << kind;
    }
  }
  const Tensor large = Int64s({int64_t{1} << 60, 1});
  EXPECT_TRUE(Same(Apply("ReduceSum", {large}), Int64s({(int64_t{1} << 60) + 1})));
}

TEST(Reduce, FindsNanAnywhereInAFewLongColumns) {
  for (const int row : {0, 17, 49}) {
    Line elements(100, 1);
    elements[2 * row] = kNan;
    elements[2 * row + 1] = 2;
    EXPECT_TRUE(Same(Apply("ReduceMax", {Numbers(kFloat64, {50, 2}, elements), Int64s({0})}),
                     Numbers(kFloat64, {1, 2}, {kNan, 2})));
  }
}

TEST(Reduce, AveragesLargeIntegersExactly) {
  constexpr int64_t kLarge = (int64_t{1} << 60) + 1;
  EXPECT_TRUE(Same(Apply("ReduceMean", {Int64s({2, 2}, {kLarge, kLarge, -3, -4}), Int64s({1})}),
                   Int64s({2, 1}, {kLarge, -3})));
}

TEST(Reduce, GivesTheIdentityOfAnEmptyLine) {
  const std::pair<const char*, double> kinds[] = {
      {"Sum", 0}, {"Prod", 1}, {"Min", kInfinity}, {"Max", -kInfinity}, {"LogSumExp", -kInfinity}};
  for (const auto& [kind, result] : kinds) {
    const Tensor found = Apply(Message("Reduce", kind), {Iota({2, 0}), Int64s({1})});
    EXPECT_TRUE(Same(found, Floats({2, 1}, {result, result}))) << kind;
  }
  EXPECT_TRUE(Same(Apply("ReduceMin", {Iota({0}, kBool)}), Numbers(kBool, {1}, {1})));
}

TEST(Reduce, StillSquaresWhereNoAxisIsReduced) {
  EXPECT_TRUE(
      Same(Apply("ReduceSumSquare<noop_with_empty_axes=1>", {Iota({3})}), Floats({3}, {0, 1, 4})));
  EXPECT_TRUE(Same(Apply("ReduceL1", {Floats({}, {-2})}), Floats({}, {2})));
}

TEST(Reduce, LogSumExpDoesNotOverflow) {
  const Tensor x = Floats({4, 2}, {1000, 1000, -kInfinity, -kInfinity, kInfinity, 1, kNan, 1});
  EXPECT_TRUE(Near(Apply("ReduceLogSumExp", {x, Int64s({-1})}),
                   Floats({4, 1}, {1000 + std::log(2), -kInfinity, kInfinity, kNan})));
}

TEST(GlobalPool, ReducesAllButBatchAndChannels) {
  const Tensor x = Floats({1, 2, 1, 2}, {3, -4, 0, 2});
  EXPECT_TRUE(Same(Apply("GlobalAveragePool", {x}), Floats({1, 2, 1, 1}, {-0.5, 1})));
  EXPECT_TRUE(Same(Apply("GlobalMaxPool", {x}), Floats({1, 2, 1, 1}, {3, 2})));
  EXPECT_TRUE(Same(Apply("GlobalLpPool", {x}), Floats({1, 2, 1, 1}, {5, 2})));
  EXPECT_TRUE(Near(Apply("GlobalLpPool<p=3>", {x}), Floats({1, 2, 1, 1}, {std::cbrt(91), 2})));
}

TEST(ArgMax, FindsTheFirstOrTheLastOfEqualElements) {
  const auto first = [](Line line) -> Line {
    return {1.0 * (std::ranges::max_element(line) - line.begin())};
  };
  const auto last = [&](Line line) -> Line {
    return {line.size() - 1 - first({line.rbegin(), line.rend()})[0]};
  };

  for (const ElementType type : {kFloat32, kInt16}) {
    const Tensor x = Random({100, 133}, 1, -30, 30, kInt16).ConvertedTo(type);
    for (const int axis : {0, 1}) {
      const std::string node = Message("ArgMax<axis=", axis);
      EXPECT_TRUE(Same(Apply(node + ">", {x}), MapLines(x, {axis}, first).ConvertedTo(kInt64)));
      EXPECT_TRUE(Same(Apply(node + ", select_last_index=1>", {x}),
                       MapLines(x, {axis}, last).ConvertedTo(kInt64)));
    }
  }
}

TEST(ArgMax, CountsNanAsTheExtremeAndRefusesAnEmptyAxis) {
  EXPECT_TRUE(Same(Apply("ArgMin", {Floats({3}, {1, kNan, 0})}), Int64s({1})));
  EXPECT_TRUE(FailsWith("is empty", [] { Apply("ArgMax", {Iota({0, 2})}); }));
  EXPECT_TRUE(
      Same(Apply("Hardmax<axis=0>", {Floats({2, 2}, {1, 5, 3, 5})}), Floats({2, 2}, {0, 1, 1, 0})));
}

TEST(Softmax, WorksAlongAnyAxis) {
  const auto softmax = [](Line line) {
    for (double& x : line) x = std::exp(x);
    const double sum = Sum(line);
    for (double& x : line) x /= sum;
    return line;
  };
  for (const ElementType type : {kFloat32, kFloat64}) {
    const Tensor x = Random({3, 20, 150}, 1, 95, 105, type);
    for (const int axis : {0, 1, 2}) {
      const Tensor expected = MapLines(x, {axis}, softmax);
      EXPECT_TRUE(Near(Apply(Message("Softmax<axis=", axis, ">"), {x}), expected));
      EXPECT_TRUE(
          Near(Apply(Message("LogSoftmax<axis=", axis, ">"), {x}), Apply("Log", {expected})));
    }
  }
}

TEST(Softmax, GivesNanOnlyForAFullyMaskedRow) {
  for (const ElementType type : {kFloat16, kFloat32, kFloat64}) {
    const Tensor x = Numbers(type, {2, 2}, {-kInfinity, -kInfinity, -kInfinity, 7});
    EXPECT_TRUE(Same(Apply("Softmax", {x}), Numbers(type, {2, 2}, {kNan, kNan, 0, 1})));
  }
}

TEST(RunningTotal, MayBeExclusiveOrReversed) {
  const Tensor x = Int64s({2, 3}, {1, 2, 3, 4, 5, -6});
  const auto axis = [](int64_t number) { return Tensor::Scalar(number); };
  EXPECT_TRUE(Same(Apply("CumSum", {x, axis(-1)}), Int64s({2, 3}, {1, 3, 6, 4, 9, 3})));
  EXPECT_TRUE(Same(Apply("CumSum<exclusive=1, reverse=1>", {x, axis(0)}),
                   Int64s({2, 3}, {4, 5, -6, 0, 0, 0})));
  EXPECT_TRUE(Same(Apply("CumProd<reverse=1>", {x, axis(1)}, {.opset = 26}),
                   Int64s({2, 3}, {6, 6, 3, -120, -30, -6})));
  EXPECT_TRUE(Near(Apply("LogCumSumExp", {Floats({3}, {-kInfinity, 500, 500})}, {.opset = 29}),
                   Floats({3}, {-kInfinity, 500, 500 + std::log(2)})));
}

TEST(RunningTotal, GoesDownManyColumns) {
  const Tensor x = Random({3, 1100}, 1, -9, 9, kInt32);
  const Tensor expected = MapLines(x, {0}, [](Line line) {
    std::partial_sum(line.rbegin(), line.rend(), line.rbegin());
    return line;
  });
  EXPECT_TRUE(Same(Apply("CumSum<reverse=1>", {x, Count(0)}), expected));
}

TEST(LayerNormalization, TakesAnyAxisAndAnyBroadcastOfTheScale) {
  for (const ElementType type : {kFloat32, kFloat64}) {
    const Tensor x = Random({3, 5, 19}, 1, 9, 11, type);
    for (const Extents& axes : {Extents{2}, {1, 2}}) {
      for (const Extents& shape : {Extents{19}, {5, 19}, {3, 1, 1}, {1}}) {
        const Tensor scale = Random(shape, 2, -1, 1, type);
        const Tensor shift = Random(shape, 3, -1, 1, type);
        const Values found = RunNode(Message("LayerNormalization<axis=", axes[0], ">"),
                                     {x, scale, shift}, {.outputs = 3});
        EXPECT_TRUE(
            Near(found[0], ScaledAndShifted(MapLines(x, axes, Standardized), scale, shift)));
        EXPECT_TRUE(Near(found[1], MapLines(x, axes, Mean).ConvertedTo(kFloat32)));
      }
    }
  }
}

TEST(LayerNormalization, RmsFormsLeaveTheMeanIn) {
  for (const ElementType type : {kFloat32, kFloat64}) {
    for (const char* node :
         {"RMSNormalization<epsilon=0.0>", "SimplifiedLayerNormalization<epsilon=0.0>"}) {
      const Tensor found =
          Apply(node, {Numbers(type, {1, 2}, {1, 7}), Numbers(type, {2}, {5, 10})});
      EXPECT_TRUE(Near(found, Numbers(type, {1, 2}, {1, 14})));
    }
  }
}

TEST(LayerNormalization, SkipFormsAddFirstAndGiveTheSum) {
  const Tensor x = Random({2, 3, 20}, 1);
  const Tensor scale = Random({20}, 2);
  const Tensor shift = Random({20}, 3);
  const Tensor bias = Random({20}, 4);
  for (const Tensor& skip : {Random({2, 3, 20}, 5), Random({3, 20}, 6)}) {
    const Tensor sum = Apply("Sum", {x, skip, bias});
    const Values found = RunNode("com.microsoft.SkipLayerNormalization<epsilon=0.00001>",
                                 {x, skip, scale, shift, bias}, {.outputs = 4});
    EXPECT_TRUE(Near(found[0], Apply("LayerNormalization", {sum, scale, shift})));
    EXPECT_TRUE(Same(found[3], sum));
    EXPECT_TRUE(Near(Apply("com.microsoft.SkipSimplifiedLayerNormalization<epsilon=0.00001>",
                           {x, skip, scale, bias}),
                     Apply("RMSNormalization", {sum, scale})));
  }
}

TEST(GroupNormalization, MeasuresEachGroupOfEachImage) {
  const Tensor scale = Random({6}, 2);
  const Tensor shift = Random({6}, 3);
  for (const int64_t pixels : {5, 17000}) {
    // The ramp gives each chunk of a long line another mean.
    const Tensor ramp = Apply("Div", {Iota({pixels}), Floats({}, {1.0 * pixels})});
    const Tensor x = Apply("Add", {Random({2, 6, pixels}, 1, 9, 11), ramp});
    for (const int64_t groups : {2, 6}) {
      const Tensor standard =
          MapLines(x.Reshaped({2, groups, 6 / groups * pixels}), {2}, Standardized);
      const Tensor expected = ScaledAndShifted(standard.Reshaped(x.shape()), scale.Reshaped({6, 1}),
                                               shift.Reshaped({6, 1}));
      const char* node = groups == 6 ? "InstanceNormalization" : "GroupNormalization<num_groups=2>";
      EXPECT_TRUE(Near(Apply(node, {x, scale, shift}), expected, 3e-5));
    }
  }
  EXPECT_TRUE(FailsWith("equal groups", [&] {
    Apply("GroupNormalization<num_groups=4>", {Iota({1, 6, 2}), scale, shift});
  }));
}

TEST(BatchNormalization, UsesTheGivenStatisticsOrThoseOfTheBatch) {
  const Values inputs = {Floats({2, 2}, {1, 10, 3, 30}), Floats({2}, {2, 3}), Floats({2}, {1, 0}),
                         Floats({2}, {0, 10}), Floats({2}, {4, 25})};
  EXPECT_TRUE(
      Near(Apply("BatchNormalization<epsilon=0.0>", inputs), Floats({2, 2}, {2, 0, 4, 12})));

  const Values trained = RunNode("BatchNormalization<epsilon=0.0, momentum=0.75, training_mode=1>",
                                 inputs, {.outputs = 3});
  EXPECT_TRUE(Near(trained[0], Floats({2, 2}, {-1, -3, 3, 3})));
  EXPECT_TRUE(Near(trained[1], Floats({2}, {0.5, 12.5})));
  EXPECT_TRUE(Near(trained[2], Floats({2}, {3.25, 43.75})));
}

TEST(Normalization, ByMeanAndVarianceTakesSeparateAxes) {
  const Tensor x = Random({3, 2, 4, 5}, 1, -9, 9);
  EXPECT_TRUE(Near(Apply("MeanVarianceNormalization", {x}), MapLines(x, {0, 2, 3}, Standardized)));
}

TEST(Normalization, ByNormSurvivesZerosAndExtremeMagnitudes) {
  const Tensor x = Floats({3, 2}, {0, 0, 3e30, -4e30, 3e-30, 4e-30});
  EXPECT_TRUE(Near(Apply("LpNormalization", {x}), Floats({3, 2}, {0, 0, 0.6, -0.8, 0.6, 0.8})));
  EXPECT_TRUE(Near(Apply("LpNormalization<p=1, axis=0>", {Floats({2}, {1, -3})}),
                   Floats({2}, {0.25, -0.75})));
}

TEST(Normalization, ByLocalResponseLeansAnEvenWindowForward) {
  for (const ElementType type : {kFloat32, kFloat64}) {
    const Tensor x = Numbers(type, {1, 3, 1}, {1, 2, 3});
    EXPECT_TRUE(Near(Apply("LRN<size=2, alpha=2.0, beta=1.0>", {x}),
                     Numbers(type, {1, 3, 1}, {1.0 / 6, 2.0 / 14, 0.3})));
    EXPECT_TRUE(Near(Apply("LRN<size=99, alpha=99.0, beta=1.0>", {x}),
                     Numbers(type, {1, 3, 1}, {1.0 / 15, 2.0 / 15, 0.2})));
  }
}

}  // namespace
}  // namespace ortolan::test
