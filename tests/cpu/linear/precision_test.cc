// What the precisions `fast` and `fastest` narrow, and what they leave alone.
#include <cmath>

#include "mlas/runtime/dispatch.h"
#include "support/harness.h"

namespace ortolan::test {
namespace {

struct Layer {
  std::string name;
  std::string nodes;  // From x and the constants w and r to t.
  Extents input;
  Extents weights;
  Extents more_weights = {1};
};

const Layer kLayers[] = {
    {"MatMul", "t = MatMul(x, w)", {2, 9, 256}, {256, 260}},
    {"Gemm", "t = Gemm<transB=1>(x, w)", {2, 300}, {500, 300}},
    {"Pointwise", "t = Conv(x, w)", {2, 256, 6, 6}, {270, 256, 1, 1}},
    {"Strided", "t = Conv<strides=[2,2], pads=[1,1,1,1]>(x, w)", {2, 256, 9, 9}, {256, 256, 3, 3}},
    {"Winograd", "t = Conv<pads=[1,1,1,1]>(x, w)", {2, 256, 8, 8}, {256, 256, 3, 3}},
    {"Transposed", "t = ConvTranspose<strides=[2,2]>(x, w)", {2, 256, 5, 5}, {256, 70, 2, 2}},
    {"Recurrent",
     "t = GRU<hidden_size=256, layout=1>(x, w, r)",
     {2, 5, 256},
     {1, 768, 256},
     {1, 768, 256}},
};

class Precisions : public testing::TestWithParam<Layer> {
 protected:
  static Tensor Input() { return Random(GetParam().input, 1); }

  static Tensor Result(const Tensor& x, SessionOptions session,
                       const std::string& ending = "y = Identity(t)") {
    const Layer& layer = GetParam();
    std::string axes = "N";
    for (size_t axis = 1; axis < layer.input.size(); ++axis)
      axes += Message(",", layer.input[axis]);
    const TestModel model(
        Message("g (float[", axes, "] x) => (y) { ", layer.nodes, " ", ending, "}"),
        {.constants = {{"w", Random(layer.weights, 2, -0.06, 0.06)},
                       {"r", Random(layer.more_weights, 3, -0.06, 0.06)}},
         .session = std::move(session)});
    return model.Run({x})[0].tensor();
  }

  static bool HasNarrowKernels() { return mlas::ActiveKernels().words != nullptr; }
};

INSTANTIATE_TEST_SUITE_P(, Precisions, testing::ValuesIn(kLayers),
                         [](const auto& each) { return each.param.name; });

double RelativeDistance(const Tensor& found, const Tensor& expected) {
  double distance = 0;
  double size = 0;
  for (int64_t i = 0; i < expected.size(); ++i) {
    distance += std::pow(found.data<float>()[i] - expected.data<float>()[i], 2);
    size += std::pow(expected.data<float>()[i], 2);
  }
  return std::sqrt(distance / size);
}

TEST_P(Precisions, StayWithinTheirErrorsAndChangeNothingWithoutKernels) {
  const Tensor wide = Result(Input(), {});
  const double fast = RelativeDistance(Result(Input(), {.precision = Precision::kFast}), wide);
  const double fastest =
      RelativeDistance(Result(Input(), {.precision = Precision::kFastest}), wide);
  EXPECT_LT(fast, 1e-3);
  EXPECT_LT(fastest, 2e-2);
  EXPECT_EQ(fastest > 0, HasNarrowKernels());
}

TEST_P(Precisions, GiveAnEntryOfABatchTheSameBitsAlone) {
  Extents shape = GetParam().input;
  shape[0] = 1;
  const Tensor both = Input();
  const Tensor first(kFloat32, shape, both.data(), both.storage());

  for (const Precision precision : {Precision::kFast, Precision::kFastest}) {
    const Tensor alone = Result(first, {.precision = precision});
    const Tensor among = Result(both, {.precision = precision});
    const bool is_narrow = !Same(alone, Result(first, {}));
    EXPECT_TRUE(Near(Tensor(kFloat32, alone.shape(), among.data(), among.storage()), alone,
                     is_narrow ? 0 : 1e-5));
  }
}

TEST_P(Precisions, LeaveAnInfinityWhereFloatsDo) {
  const Tensor x = Input();
  x.mutable_data<float>()[70] = -INFINITY;
  const Tensor wide = Result(x, {});
  EXPECT_TRUE(Near(Result(x, {.precision = Precision::kFast}), wide, 5e-3));
  EXPECT_TRUE(Near(Result(x, {.precision = Precision::kFastest}), wide, 0.1));
}

TEST_P(Precisions, KeepFloatsBeforeAJumpOrALogarithmAndWhereAsked) {
  for (const std::string ending : {"u = Floor(t) y = Sub(t, u)", "u = Mul(t, t) y = Log(u)"}) {
    EXPECT_TRUE(Same(Result(Input(), {.precision = Precision::kFastest}, ending),
                     Result(Input(), {}, ending)))
        << ending;
  }
  EXPECT_TRUE(Same(Result(Input(), {.precision = Precision::kFastest, .float32_layers = "a,t,y"}),
                   Result(Input(), {})));
}

TEST(Vocabularies, AreScoredInSixteenBits) {
  const Tensor x = Random({3, 128}, 1);
  const auto scores = [&](Precision precision) {
    const TestModel model(
        "g (float[3,128] x) => (y) { y = MatMul(x, w) }",
        {.constants = {{"w", Random({128, 32'000}, 2)}}, .session = {.precision = precision}});
    return model.Run({x})[0];
  };
  EXPECT_TRUE(Same(scores(Precision::kFastest), scores(Precision::kFast)));
}

}  // namespace
}  // namespace ortolan::test
