// Layers leave out the rows that nothing reads, and no result shows it.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "execute/observer.h"
#include "session/session.h"
#include "support/harness.h"

namespace ortolan::test {
namespace {

constexpr int64_t kBatch = 3;
constexpr int64_t kLength = 12;
constexpr int64_t kWidth = 8;

// Two layers of one head, from the tokens `x` and the additive `mask` to `h2`.
std::string Encoder(const std::string& ending) {
  std::string text = R"(g (float[B,L,8] x, float[B,L] keep, float[1] level) => (y) {
    one = Constant<value_float=1.0>()   zero = Constant<value_int=0>()
    middle = Constant<value_ints=[1,2]>()   last = Constant<value_ints=[-1]>()
    joined = Constant<value_ints=[0,0,8]>()   cut = Constant<value_ints=[0,0,1,8]>()
    hidden = Sub(one, keep)   low = Mul(hidden, level)   mask = Unsqueeze(low, middle)
    h0 = Identity(x))";
  for (const int layer : {1, 2}) {
    std::string block = R"(
      a# = MatMul(h$, wq)   b# = Reshape(a#, cut)   q# = Transpose<perm=[0,2,1,3]>(b#)
      c# = MatMul(h$, wk)   d# = Reshape(c#, cut)   k# = Transpose<perm=[0,2,3,1]>(d#)
      e# = MatMul(h$, wv)   f# = Reshape(e#, cut)   v# = Transpose<perm=[0,2,1,3]>(f#)
      s# = MatMul(q#, k#)   m# = Add(s#, mask)   p# = Softmax(m#)   o# = MatMul(p#, v#)
      t# = Transpose<perm=[0,2,1,3]>(o#)   u# = Reshape(t#, joined)
      r# = MatMul(u#, wo)   n# = Add(r#, h$)   h# = LayerNormalization(n#, gain))";
    std::ranges::replace(block, '#', static_cast<char>('0' + layer));
    std::ranges::replace(block, '$', static_cast<char>('0' + layer - 1));
    text += block;
  }
  return text + " " + ending + "}";
}

constexpr const char* kFirstToken = "y = Gather<axis=1>(h2, zero)";
constexpr const char* kPooled = R"(weights = Unsqueeze(keep, last)   kept = Mul(h2, weights)
  axis = Constant<value_ints=[1]>()   y = ReduceSum(kept, axis))";

ModelSetup Weights(SessionOptions session = {}) {
  ModelSetup setup = {.constants = {{"gain", Random({kWidth}, 9, 0.5, 1)}},
                      .session = std::move(session)};
  for (const char* name : {"wq", "wk", "wv", "wo"}) {
    setup.constants.emplace_back(name, Random({kWidth, kWidth}, name[1], -0.5, 0.5));
  }
  setup.constants.emplace_back("wqkv", Random({kWidth, 3 * kWidth}, 3, -0.5, 0.5));
  return setup;
}

// One row of "1" and "0" for each sequence.
Values InputsOf(const std::vector<std::string>& rows, double level = -1e4, double scale = 1) {
  std::vector<double> keep;
  for (const std::string& row : rows) {
    for (const char digit : row) keep.push_back(digit - '0');
  }
  return {Random({kBatch, kLength, kWidth}, 1, -scale, scale), Floats({kBatch, kLength}, keep),
          Floats({1}, {level})};
}

const std::vector<std::string> kPadded = {"111111111111", "111110000000", "100000000000"};

struct ChoiceWatcher : Observer {
  void Observe(const CallReport& report) override {
    if (report.op != "ortolan.LiveRows") return;
    const auto* rows = static_cast<const bool*>(report.outputs[0].data);
    counts.push_back(
        std::count(rows, rows + ElementCount(report.outputs[0].placement.shape), true));
  }

  Extents counts;
};

// Checks the result against that without rewrites, and returns how many rows each choice kept.
Extents KeptRows(const std::string& text, const Values& inputs,
                 const SessionOptions& options = {}) {
  ChoiceWatcher watcher;
  Values outputs(1);
  TestModel(text, Weights(options)).session().Run(inputs, outputs, {.observer = &watcher});

  const TestModel plain(text, Weights({.optimization = OptimizationLevel::kNone}));
  EXPECT_TRUE(Near(outputs[0], plain.Run(inputs)[0], 1e-4));
  return watcher.counts;
}

TEST(UnreadRows, AClassifierSkipsPaddingAndInItsLastLayerAllButOneToken) {
  for (const double level : {-1e4, -3e38}) {
    EXPECT_EQ(KeptRows(Encoder(kFirstToken), InputsOf(kPadded, level)), (Extents{18, 3}));
  }
}

TEST(UnreadRows, MaskedPoolingSkipsPadding) {
  EXPECT_EQ(KeptRows(Encoder(kPooled), InputsOf(kPadded)), Extents{18});
}

TEST(UnreadRows, AMaskThatIsNoPrefixKeepsItsSpanAndWhatIsRead) {
  const Values inputs = InputsOf({"000001111111", "001001010000", "000000000000"});
  EXPECT_EQ(KeptRows(Encoder(kPooled), inputs), Extents{7 + 6 + 12});
  EXPECT_EQ(KeptRows(Encoder(kFirstToken), inputs), (Extents{12 + 8 + 12, 3}));

  const std::string last_token = "end = Constant<value_int=-1>()   y = Gather<axis=1>(h2, end)";
  EXPECT_EQ(KeptRows(Encoder(last_token), inputs), (Extents{7 + 10 + 12, 3}));
}

TEST(UnreadRows, PaddingThatCouldMatterIsComputed) {
  EXPECT_EQ(KeptRows(Encoder(kPooled), InputsOf(kPadded, -5)), Extents{36});
  EXPECT_EQ(KeptRows(Encoder(kPooled), InputsOf(kPadded, -1e4, 300)), Extents{36});

  Values inputs = InputsOf(kPadded);
  inputs[0].tensor().mutable_data<float>()[(kLength + 9) * kWidth] = NAN;
  EXPECT_EQ(KeptRows(Encoder(kPooled), inputs), Extents{12 + 12 + 1});
}

TEST(UnreadRows, WeightsThatLetScoresOutweighTheMaskKeepThePadding) {
  for (const char* weights : {"wk)", "gain)"}) {
    std::string text = Encoder(kPooled);
    text.replace(text.find(weights), std::strlen(weights), "large)");
    text.insert(
        text.find("h0 ="),
        Message("factor = Constant<value_float=1e4>()   large = Mul(factor, ", weights, " "));
    EXPECT_EQ(KeptRows(text, InputsOf(kPadded)), Extents{36}) << weights;
    EXPECT_EQ(KeptRows(text, InputsOf(kPadded, -3e38)), Extents{18}) << weights;
  }
}

TEST(UnreadRows, OutputsAndPlainSumsReadEveryRow) {
  EXPECT_EQ(KeptRows(Encoder("y = Identity(h2)"), InputsOf(kPadded)), Extents{});
  EXPECT_EQ(KeptRows(Encoder("y = GlobalMaxPool(h2)"), InputsOf(kPadded)), Extents{});
}

TEST(UnreadRows, StrictPrecisionTrustsNoMask) {
  EXPECT_EQ(KeptRows(Encoder(kFirstToken), InputsOf(kPadded), {.precision = Precision::kStrict}),
            Extents{3});
}

TEST(UnreadRows, AReshapeThatMovesRowsForbidsSkippingAny) {
  const std::string text = R"(g (float[B,L,8] x, int64[3] sizes) => (y) {
    zero = Constant<value_int=0>()   h = MatMul(x, wq)   r = Reshape(h, sizes)
    y = Gather<axis=1>(r, zero) })";
  const Tensor x = Random({kBatch, kLength, kWidth}, 1);
  EXPECT_EQ(KeptRows(text, {x, Int64s({3, 12, 8})}), Extents{3});
  EXPECT_EQ(KeptRows(text, {x, Int64s({12, 3, 8})}), Extents{36});
}

TEST(UnreadRows, AMaskMayTakeItsShapeFromAnEarlyLayer) {
  std::string text = Encoder(kFirstToken);
  text.insert(text.find("hidden = Sub(one, keep)"),
              "early = MatMul(x, wo)   sizes = Shape<end=2>(early)   ones = Expand(one, sizes) ");
  text.replace(text.find("Sub(one,"), 8, "Sub(ones,");
  text.replace(text.find("Identity(x)"), 11, "Identity(early)");
  EXPECT_EQ(KeptRows(text, InputsOf(kPadded)), (Extents{18, 3}));
}

TEST(UnreadRows, BundledOperatorsSkipPaddingGivenAsAMaskOrAsLengths) {
  for (const char* padding : {"mask", "lengths"}) {
    const std::string text = Message(R"(g (float[B,L,8] x, float[B,L] keep, float[1] level) => (y) {
      zero = Constant<value_int=0>()   axis = Constant<value_ints=[1]>()
      mask = Cast<to=6>(keep)   lengths = ReduceSum<keepdims=0>(mask, axis)   padding = Identity()",
                                     padding, R"()
      a = com.microsoft.Attention<num_heads=2>(x, wqkv, , padding)
      b = MatMul(a, wo)   c = com.microsoft.BiasGelu(b, gain)
      d = com.microsoft.SkipLayerNormalization(c, x, gain)
      e = com.microsoft.Attention<num_heads=2>(d, wqkv, , padding)
      f = MatMul(e, wo)   y = Gather<axis=1>(f, zero) })");
    EXPECT_EQ(KeptRows(text, InputsOf(kPadded)), (Extents{18, 3})) << padding;
  }
}

TEST(UnreadRows, OnRequestOutputsHoldZerosForPadding) {
  const Values inputs = InputsOf({"111111111111", "110110000000", "000000000011"});
  const std::string text = Encoder("y = Identity(h2)");
  const Tensor expected = TestModel(text, Weights()).Run(inputs)[0].tensor();
  for (int64_t i = 0; i < expected.size(); ++i) {
    expected.mutable_data<float>()[i] *= inputs[1].tensor().data<float>()[i / kWidth];
  }
  EXPECT_TRUE(Near(TestModel(text, Weights({.skips_padding = true})).Run(inputs)[0], expected));
}

}  // namespace
}  // namespace ortolan::test
