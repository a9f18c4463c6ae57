// The math library's tests check the arithmetic. These check how each spelling is lowered onto it.
#include <cmath>

#include "session/session.h"
#include "support/harness.h"

namespace ortolan::test {
namespace {

constexpr const char* kTwoHeads = "Attention<q_num_heads=2, kv_num_heads=2>";

Tensor Int32s(Extents shape, const std::vector<double>& elements) {
  return Numbers(kInt32, std::move(shape), elements);
}

// With a query of zeros, attention is the mean of the values that it sees: here 1, 2, 4 and 8.
Tensor MeanOfSeen(const std::string& node, const Values& rest, int64_t queries = 1) {
  Values inputs = {Floats({1, 1, queries, 1}, std::vector<double>(queries)), Iota({1, 1, 4, 1}),
                   Floats({1, 1, 4, 1}, {1, 2, 4, 8})};
  inputs.insert(inputs.end(), rest.begin(), rest.end());
  return Apply(node, inputs, {.opset = 25}).Reshaped({queries});
}

TEST(Attention, WeighsValuesByTheSoftmaxOfScaledScores) {
  const Tensor key = Floats({1, 1, 2, 1}, {0, std::log(3)});
  const Values inputs = {Floats({1, 1, 1, 1}, {2}), key, Floats({1, 1, 2, 1}, {4, 8})};
  EXPECT_TRUE(Near(Apply("Attention<scale=0.5>", inputs), Floats({1, 1, 1, 1}, {7})));
}

TEST(Attention, SeesWhatMasksAndWindowsLeave) {
  EXPECT_TRUE(Near(MeanOfSeen("Attention", {Numbers(kBool, {4}, {0, 1, 1, 0})}), Floats({1}, {3})));
  EXPECT_TRUE(Near(MeanOfSeen("Attention", {Floats({1, 2}, {0, 0})}), Floats({1}, {1.5})));
  EXPECT_TRUE(Near(MeanOfSeen("Attention<is_causal=1>", {}, 2), Floats({2}, {1, 1.5})));
  EXPECT_TRUE(Near(MeanOfSeen("Attention<left_window_size=0, right_window_size=1>", {}, 4),
                   Floats({4}, {1.5, 3, 6, 8})));
}

TEST(Attention, GivesZerosWhereNothingIsSeen) {
  EXPECT_TRUE(Same(MeanOfSeen("Attention", {Numbers(kBool, {4}, {0, 0, 0, 0})}), Floats({1}, {0})));
  EXPECT_TRUE(Same(Apply("Attention", {Iota({1, 1, 1, 2}), Iota({1, 1, 0, 2}), Iota({1, 1, 0, 2})}),
                   Floats({1, 1, 1, 2}, {0, 0})));
}

TEST(Attention, PutsQueriesAtTheEndOfAnOutsideCache) {
  const auto with_count = [](int64_t count) {
    return MeanOfSeen("Attention<is_causal=1>", {{}, {}, {}, Int64s({count})}, 2);
  };
  EXPECT_TRUE(Near(with_count(2), Floats({2}, {1, 1.5})));
  EXPECT_TRUE(Near(with_count(1), Floats({2}, {0, 1})));
  EXPECT_TRUE(FailsWith("nonpad_kv_seqlen holds 5", [&] { with_count(5); }));
}

TEST(Attention, AppendsToItsPastInEveryFloatType) {
  for (const ElementType type : {kFloat32, kFloat16, kBfloat16, kFloat64}) {
    const Tensor zero = Numbers(type, {1, 1, 1, 1}, {0});
    const Tensor past = Numbers(type, {1, 1, 1, 1}, {2});
    const Values inputs = {zero, zero, Numbers(type, {1, 1, 1, 1}, {4}), {}, past, past};
    const Values outputs = RunNode("Attention", inputs, {.outputs = 3});
    EXPECT_TRUE(Near(outputs[0], Numbers(type, {1, 1, 1, 1}, {3})));
    EXPECT_TRUE(Same(outputs[2], Numbers(type, {1, 1, 2, 1}, {2, 4})));
    EXPECT_TRUE(Near(Apply("Attention", inputs), outputs[0]));
  }
}

TEST(Attention, RefusesOperandsThatDoNotFit) {
  const Tensor x = Iota({1, 3, 2, 4});
  const Tensor y = Iota({1, 2, 2, 4});
  const Tensor odd = Iota({1, 2, 3});
  EXPECT_TRUE(FailsWith("do not divide", [&] { Apply("Attention", {x, y, y}); }));
  EXPECT_TRUE(FailsWith("into 2 heads", [&] { Apply(kTwoHeads, {odd, odd, odd}); }));
  EXPECT_TRUE(FailsWith("not broadcast", [&] { Apply("Attention", {x, x, x, Iota({3, 2})}); }));
}

class Spellings : public testing::Test {
 protected:
  const Tensor query = Random({2, 20, 8}, 1);
  const Tensor key = Random({2, 20, 8}, 2);
  const Tensor value = Random({2, 20, 8}, 3);
};

TEST_F(Spellings, MultiHeadAttentionAddsItsBiasAndReadsEachFormOfPadding) {
  const Tensor bias = Random({3, 8}, 4);
  const auto biased = [&](const Tensor& x, int64_t part) {
    return Apply("Add", {x, Apply("Gather", {bias, Int64s({part})})});
  };
  std::vector<double> kept(40, 1);
  std::fill(kept.begin() + 25, kept.end(), 0);
  const Tensor expected = Apply(kTwoHeads, {biased(query, 0), biased(key, 1), biased(value, 2),
                                            Numbers(kBool, {2, 1, 1, 20}, kept)});

  for (const Tensor& padding : {Int32s({2}, {20, 5}), Int32s({4}, {20, 5, 0, 0}),
                                Int32s({2, 20}, kept), Int32s({2, 1, 20}, kept)}) {
    EXPECT_TRUE(Near(Apply("com.microsoft.MultiHeadAttention<num_heads=2>",
                           {query, key, value, bias.Reshaped({24}), padding}),
                     expected));
  }
}

TEST_F(Spellings, MultiHeadAttentionTakesPackedOperands) {
  const auto part = [](const Tensor& x) { return x.Reshaped({2, 20, 2, 1, 4}); };
  const Tensor all = Apply("Concat<axis=3>", {part(query), part(key), part(value)});
  const Tensor pair = Apply("Concat<axis=3>", {part(key), part(value)});
  const Tensor expected = Apply(kTwoHeads, {query, key, value});
  EXPECT_TRUE(Near(Apply("com.microsoft.MultiHeadAttention<num_heads=2>", {all}), expected));
  EXPECT_TRUE(
      Near(Apply("com.microsoft.MultiHeadAttention<num_heads=2>", {query, pair}), expected));
}

TEST_F(Spellings, MicrosoftsAttentionProjectsFirstAndStacksItsCache) {
  const Tensor weights = Random({8, 24}, 4);
  const Tensor past = Random({2, 2, 2, 3, 4}, 5);
  const auto half = [&](int64_t index) { return Apply("Gather", {past, Int64s({}, {index})}); };

  Values inputs =
      RunNode("Split<axis=2, num_outputs=3>", {Apply("MatMul", {query, weights})}, {.outputs = 3});
  inputs.insert(inputs.end(), {Value(), half(0), half(1)});
  const Values expected =
      RunNode("Attention<q_num_heads=2, kv_num_heads=2, is_causal=1>", inputs, {.outputs = 3});

  const Values found = RunNode("com.microsoft.Attention<num_heads=2, unidirectional=1>",
                               {query, weights, {}, {}, past}, {.outputs = 2});
  EXPECT_TRUE(Near(found[0], expected[0]));
  EXPECT_TRUE(Near(found[1],
                   Apply("Concat<axis=0>", {expected[1], expected[2]}).Reshaped({2, 2, 2, 23, 4})));
}

TEST(GroupQueryAttention, DecodesTokenByTokenWhatItComputesAtOnce) {
  const std::string node =
      "com.microsoft.GroupQueryAttention<num_heads=4, kv_num_heads=2, do_rotary=1, "
      "local_window_size=3>";
  const Tensor packed = Random({1, 6, 64}, 1);
  const Tensor cosines = Random({8, 4}, 2);
  const Tensor sines = Random({8, 4}, 3);
  const auto token = [](const Tensor& x, int64_t index) {
    return Apply("Gather<axis=1>", {x, Int64s({index})});
  };
  const auto run = [&](const Tensor& tokens, const Values& before, double total) {
    return RunNode(node,
                   {tokens,
                    {},
                    {},
                    before[1],
                    before[2],
                    Int32s({1}, {total - 1}),
                    Int32s({}, {total}),
                    cosines,
                    sines},
                   {.outputs = 3});
  };
  const Values whole = run(packed, Values(3), 6);

  // The cache has room to spare, or grows with each step.
  for (const int64_t room : {6, 0}) {
    Values step(3, Random({1, 2, room, 8}, 4));
    for (int index = 0; index < 6; ++index) {
      step = run(token(packed, index), step, index + 1);
      EXPECT_TRUE(Near(step[0], token(whole[0].tensor(), index)));
    }
    EXPECT_TRUE(Near(step[1], whole[1]));
    EXPECT_TRUE(Same(step[2], whole[2]));
  }
}

TEST_F(Spellings, GroupQueryAttentionIsCausalAttention) {
  const Tensor shared = Random({2, 20, 4}, 4);
  EXPECT_TRUE(
      Near(Apply("com.microsoft.GroupQueryAttention<num_heads=2, kv_num_heads=1, softcap=0.5>",
                 {query, shared, shared, {}, {}, Int32s({2}, {19, 19}), Int32s({}, {20})}),
           Apply("Attention<q_num_heads=2, kv_num_heads=1, is_causal=1, softcap=0.5>",
                 {query, shared, shared})));
}

TEST(GroupQueryAttention, CountsAPromptsPositionsFromTheFirstAndReportsUnseenScoresAsZero) {
  const Values outputs = RunNode(
      "com.microsoft.GroupQueryAttention<num_heads=1, kv_num_heads=1, do_rotary=1, scale=1.0, "
      "qk_output=1>",
      {Floats({1, 2, 6}, {1, 0, 1, 0, 0, 0, 1, 0, 1, 0, 0, 0}),
       {},
       {},
       {},
       {},
       Int32s({1}, {1}),
       Int32s({}, {2}),
       Floats({3, 1}, {1, 2, 3}),
       Floats({3, 1}, {0, 0, 0}),
       Int64s({1, 2}, {1, 0})},
      {.outputs = 4});
  EXPECT_TRUE(Near(outputs[3], Floats({1, 1, 2, 2}, {4, 0, 6, 9})));
}

TEST(GroupQueryAttention, WritesOnlyTheNewRowOfACacheThatIsAlsoItsOutput) {
  for (const ElementType type : {kFloat32, kFloat16}) {
    const std::string name = type == kFloat32 ? "float" : "float16";
    const TestModel model(Message("g (", name, "[1,1,3] x, ", name, "[1,1,3,1] k, ", name,
                                  R"([1,1,3,1] v,
        int32[1] last, int32 total) => (y, k2, v2) {
          y, k2, v2 = com.microsoft.GroupQueryAttention<num_heads=1, kv_num_heads=1>(
              x, , , k, v, last, total) })"));
    const Tensor keys = Numbers(type, {1, 1, 3, 1}, {1, 7, 7});
    const Tensor values = Numbers(type, {1, 1, 3, 1}, {2, 9, 9});
    const Values inputs = {Numbers(type, {1, 1, 3}, {0, 3, 4}), keys, values, Int32s({1}, {1}),
                           Int32s({}, {2})};
    Values outputs = {{}, keys, values};
    model.session().Run(inputs, outputs);

    EXPECT_TRUE(Near(outputs[0], Numbers(type, {1, 1, 1}, {3})));
    EXPECT_TRUE(Same(keys, Numbers(type, {1, 1, 3, 1}, {1, 3, 7})));
    EXPECT_TRUE(Same(values, Numbers(type, {1, 1, 3, 1}, {2, 4, 9})));
  }
}

TEST(GroupQueryAttention, FollowsTheLengthWhileItsPlanIsAmended) {
  // Enough other steps that a change of length amends the plan.
  std::string text = R"(g (float[1,1,12] x0, float[1,1,P,4] k, float[1,1,P,4] v, int32[1] last,
    int32 total) => (y, k2, v2) {)";
  for (int step = 0; step < 8; ++step) text += Message(" x", step + 1, " = Softmax(x", step, ")");
  text += R"(
    y, k2, v2 = com.microsoft.GroupQueryAttention<num_heads=1, kv_num_heads=1>(
        x8, , , k, v, last, total) })";

  const TestModel model(text);
  const auto inputs = [](int64_t room, double last, double total) -> Values {
    return {Random({1, 1, 12}, 1), Random({1, 1, room, 4}, 2), Random({1, 1, room, 4}, 3),
            Int32s({1}, {last}), Int32s({}, {total})};
  };
  const std::pair<int64_t, double> turns[] = {{8, 1}, {8, 2}, {8, 7}, {6, 7},
                                              {8, 3}, {8, 8}, {8, 9}};
  for (const auto& [room, total] : turns) {
    const Values found = model.Run(inputs(room, total - 1, total));
    const Values expected = TestModel(text).Run(inputs(room, total - 1, total));
    for (int output = 0; output < 3; ++output) EXPECT_TRUE(Same(found[output], expected[output]));
  }

  model.Run(inputs(8, 4, 5));
  EXPECT_TRUE(FailsWith("total_sequence_length is 4", [&] { model.Run(inputs(8, 4, 4)); }));
}

TEST(GroupQueryAttention, RefusesLengthsBeyondItsCache) {
  const auto run = [](double last, double total) {
    const Tensor past = Iota({1, 1, 2, 2});
    Apply("com.microsoft.GroupQueryAttention<num_heads=1, kv_num_heads=1>",
          {Iota({1, 1, 6}), {}, {}, past, past, Int32s({1}, {last}), Int32s({}, {total})});
  };
  EXPECT_TRUE(FailsWith("seqlens_k holds 3", [&] { run(3, 3); }));
  EXPECT_TRUE(FailsWith("seqlens_k holds -2", [&] { run(-2, 3); }));
  EXPECT_TRUE(FailsWith("the past holds 2", [&] { run(3, 4); }));
}

TEST(RotaryEmbedding, TurnsPairsByTheAngleOfTheirPosition) {
  const Tensor cosines = Floats({2, 2}, {1, 1, 0, 0});
  const Tensor sines = Floats({2, 2}, {0, 0, 1, 1});
  const Tensor x = Iota({1, 2, 4});
  EXPECT_TRUE(
      Near(Apply("RotaryEmbedding<num_heads=1>", {x, cosines, sines, Int64s({1, 2}, {1, 0})}),
           Floats({1, 2, 4}, {-2, -3, 0, 1, 4, 5, 6, 7})));
  EXPECT_TRUE(
      Near(Apply("com.microsoft.RotaryEmbedding<interleaved=1>", {x, Int64s({0}), cosines, sines}),
           Floats({1, 2, 4}, {0, 1, 2, 3, -5, 4, -7, 6})));
  EXPECT_TRUE(FailsWith("position 2 is outside", [&] {
    Apply("com.microsoft.RotaryEmbedding", {x, Int64s({1}), cosines, sines});
  }));
}

TEST(EmbedLayerNormalization, NormalizesTheSumOfThreeLookups) {
  const auto run = [](double word) {
    return RunNode("com.microsoft.EmbedLayerNormalization",
                   {Int32s({1, 2}, {word, 0}), Int32s({1, 2}, {0, 0}), Floats({2, 2}, {0, 1, 9, 0}),
                    Floats({2, 2}, {0, 1, 0, 2}), Floats({1, 2}, {1, 1}), Floats({2}, {2, 2}),
                    Floats({2}, {0, 1}), Int32s({1, 2}, {1, 0})},
                   {.outputs = 3});
  };
  const Values outputs = run(1);
  EXPECT_TRUE(Near(outputs[0], Floats({1, 2, 2}, {2, -1, -2, 3})));
  EXPECT_TRUE(Same(outputs[1], Int32s({1}, {1})));
  EXPECT_TRUE(Same(outputs[2], Floats({1, 2, 2}, {10, 2, 1, 4})));
  EXPECT_TRUE(FailsWith("index 2 is outside", [&] { run(2); }));
}

}  // namespace
}  // namespace ortolan::test
