#include <cmath>

#include "base/message.h"
#include "support/harness.h"

namespace ortolan::test {
namespace {

// A square window over a plane of [1, channels, height, width], by the definition.
struct Square {
  int64_t kernel, stride, dilation, pad;

  std::string Node(std::string_view op) const {
    return Message(op, "<kernel_shape=", Extents(2, kernel), ", strides=", Extents(2, stride),
                   ", dilations=", Extents(2, dilation), ", pads=", Extents(4, pad), ">");
  }

  int64_t Output(int64_t input) const {
    return (input + 2 * pad - (kernel - 1) * dilation - 1) / stride + 1;
  }

  Tensor Pool(const Tensor& x, bool averages) const {
    const int64_t height = x.shape()[2];
    const int64_t width = x.shape()[3];
    const Extents shape = {x.shape()[0], x.shape()[1], Output(height), Output(width)};

    std::vector<double> results;
    for (int64_t i = 0; i < ElementCount(shape); ++i) {
      double best = -INFINITY;
      double sum = 0;
      int count = 0;
      for (int64_t tap = 0; tap < kernel * kernel; ++tap) {
        const int64_t row = i / shape[3] % shape[2] * stride + tap / kernel * dilation - pad;
        const int64_t column = i % shape[3] * stride + tap % kernel * dilation - pad;
        if (row < 0 || row >= height || column < 0 || column >= width) continue;

        const double value = x.Number((i / shape[3] / shape[2] * height + row) * width + column);
        best = std::max(best, value);
        sum += value;
        ++count;
      }
      results.push_back(averages ? sum / count : best);
    }
    return Numbers(x.type(), shape, results);
  }
};

constexpr Square kSquares[] = {{3, 2, 1, 1}, {2, 2, 1, 0}, {5, 1, 1, 2}, {3, 1, 2, 2}};

TEST(MaxPool, AgreesWithTheDefinitionInEveryTypeAndLayout) {
  for (const Square& square : kSquares) {
    for (const ElementType type : {kFloat32, kFloat64, kFloat16, kInt8, kUint8}) {
      for (const int64_t channels : {1, 19}) {
        const Tensor x = Random({2, channels, 5, 33}, 1, type == kUint8 ? 0 : -120, 120, type);
        EXPECT_TRUE(Same(Apply(square.Node("MaxPool"), {x}), square.Pool(x, false)));
      }
    }
  }
}

TEST(AveragePool, AgreesWithTheDefinition) {
  for (const Square& square : kSquares) {
    const Tensor x = Random({2, 5, 6, 33}, 2);
    EXPECT_TRUE(Near(Apply(square.Node("AveragePool"), {x}), square.Pool(x, true)));
  }
}

TEST(AveragePool, CountsPaddingButNotTheOverhangOfCeilMode) {
  const Tensor y = Apply(
      "AveragePool<kernel_shape=[3], strides=[2], pads=[1,1], ceil_mode=1, count_include_pad=1>",
      {Floats({1, 1, 4}, {3, 6, 9, 12})});
  EXPECT_TRUE(Near(y, Floats({1, 1, 3}, {3, 9, 6})));
}

// The sizes are those of ONNX's shape inference.
TEST(Pools, HaveOneOutputIfTheWindowOverhangsByLessThanAStride) {
  const Tensor x = Floats({1, 1, 2}, {3, 5});
  EXPECT_TRUE(Same(Apply("MaxPool<kernel_shape=[3], strides=[2]>", {x}), Floats({1, 1, 1}, {5})));
  EXPECT_TRUE(
      Same(Apply("AveragePool<kernel_shape=[4], strides=[3]>", {x}), Floats({1, 1, 1}, {4})));
  EXPECT_TRUE(Same(Apply("MaxPool<kernel_shape=[4], strides=[2]>", {x}), Iota({1, 1, 0})));
  EXPECT_TRUE(Same(Apply("MaxPool<kernel_shape=[3]>", {x}), Iota({1, 1, 0})));
  EXPECT_TRUE(FailsWith("leaves no output", [&] { Apply("MaxPool<kernel_shape=[4]>", {x}); }));
  EXPECT_TRUE(
      FailsWith("leaves no output", [&] { Apply("Conv<strides=[2]>", {x, Iota({1, 1, 3})}); }));
}

TEST(MaxPool, PaddingNeverWins) {
  EXPECT_TRUE(
      Same(Apply("MaxPool<kernel_shape=[2], pads=[1,1]>", {Floats({1, 1, 2}, {-INFINITY, -5})}),
           Floats({1, 1, 3}, {-INFINITY, -5, -5})));
}

TEST(MaxPool, TakesAnyNumberOfAxesAndEmptyBatches) {
  EXPECT_TRUE(Same(Apply("MaxPool<kernel_shape=[2,2,2,2]>", {Iota({1, 1, 3, 2, 2, 2})}),
                   Floats({1, 1, 2, 1, 1, 1}, {15, 23})));
  EXPECT_TRUE(Same(Apply("MaxPool<kernel_shape=[2]>", {Iota({0, 3, 4})}), Iota({0, 3, 3})));
}

TEST(MaxPool, IndicesNameTheFirstMaximumInEitherOrder) {
  const Tensor x = Floats({2, 1, 2, 3}, {0, 7, 7, 7, 0, 0, 0, 0, 0, 1, 0, 2});
  const Values rows = RunNode("MaxPool<kernel_shape=[2,2]>", {x}, {.outputs = 2});
  EXPECT_TRUE(Same(rows[0], Floats({2, 1, 1, 2}, {7, 7, 1, 2})));
  EXPECT_TRUE(Same(rows[1], Int64s({2, 1, 1, 2}, {1, 1, 9, 11})));

  const Values columns =
      RunNode("MaxPool<kernel_shape=[2,2], storage_order=1>", {x}, {.outputs = 2});
  EXPECT_TRUE(Same(columns[1], Int64s({2, 1, 1, 2}, {2, 2, 7, 11})));

  const Values deep = RunNode("MaxPool<kernel_shape=[2]>", {Iota({1, 4, 2})}, {.outputs = 2});
  EXPECT_TRUE(Same(deep[1], Int64s({1, 4, 1}, {1, 3, 5, 7})));
}

TEST(LpPool, TakesTheNormOfEachWindow) {
  const Tensor x = Floats({1, 1, 3}, {3, -4, 0});
  EXPECT_TRUE(Near(Apply("LpPool<kernel_shape=[2]>", {x}), Floats({1, 1, 2}, {5, 4})));
  EXPECT_TRUE(
      Near(Apply("LpPool<kernel_shape=[2], p=3>", {x}), Floats({1, 1, 2}, {std::cbrt(91), 4})));
  EXPECT_TRUE(
      Near(Apply("LpPool<kernel_shape=[2], p=1.0>", {x}, {.opset = 1}), Floats({1, 1, 2}, {7, 4})));
}

TEST(MaxUnpool, UndoesAPoolOverAnOddSize) {
  const Tensor x = Floats({1, 2, 3}, {1, 2, 0, 4, 3, 0});
  const Values pooled = RunNode("MaxPool<kernel_shape=[2], strides=[2]>", {x}, {.outputs = 2});
  EXPECT_TRUE(Same(
      Apply("MaxUnpool<kernel_shape=[2], strides=[2]>", {pooled[0], pooled[1], Int64s({1, 2, 3})}),
      Floats({1, 2, 3}, {0, 2, 0, 4, 0, 0})));
}

TEST(MaxUnpool, PadsWhenIndicesCountInTheCoveredShape) {
  EXPECT_TRUE(Same(Apply("MaxUnpool<kernel_shape=[2], strides=[2]>",
                         {Floats({1, 2, 1}, {2, 4}), Int64s({1, 2, 1}, {1, 2}), Int64s({1, 2, 3})}),
                   Floats({1, 2, 3}, {0, 2, 0, 4, 0, 0})));
}

TEST(MaxUnpool, RefusesAnIndexOutsideTheOutput) {
  EXPECT_TRUE(FailsWith("index 2 is outside", [] {
    Apply("MaxUnpool<kernel_shape=[2]>", {Iota({1, 1, 1}), Int64s({1, 1, 1}, {2})});
  }));
}

TEST(Col2Im, AddsOverlappingWindows) {
  for (const ElementType type : {kFloat32, kInt16}) {
    EXPECT_TRUE(Same(Apply("Col2Im", {Iota({1, 4, 2}, type), Int64s({2, 3}), Int64s({2, 2})}),
                     Numbers(type, {1, 1, 2, 3}, {0, 3, 3, 4, 11, 7})));
  }
  EXPECT_TRUE(FailsWith(
      "[1,4,3]", [] { Apply("Col2Im", {Iota({1, 4, 3}), Int64s({2, 3}), Int64s({2, 2})}); }));
}

}  // namespace
}  // namespace ortolan::test
