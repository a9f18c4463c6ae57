
#include "support/harness.h"

namespace ortolan::test {
namespace {

// A graph from queries, keys and values [batch, 2, length, 4] and a mask to `y`.
std::string Graph(const std::string& body, const std::string& mask = "float[B,1,L,L] mask") {
  return "g (float[B,2,L,4] q, float[B,2,L,4] k, float[B,2,L,4] v, " + mask + R"() => (y)
      <float half = {0.5}, float zero = {0}, float three = {3}, float low = {-5}> {
        kt = Transpose<perm=[0,1,3,2]>(k) )" +
         body + "}";
}

Values Inputs(const Tensor& mask) {
  const Extents shape = {2, 2, 19, 4};
  return {Random(shape, 1), Random(shape, 2), Random(shape, 3), mask};
}

// The first query of each batch entry sees nothing.
Tensor MaskWithHiddenRow(double hidden) {
  Tensor mask = Random({2, 1, 19, 19}, 4);
  for (const int start : {0, 19 * 19}) std::fill_n(mask.mutable_data<float>() + start, 19, hidden);
  return mask;
}

bool IsFused(const std::string& calls) {
  return calls.find("ortolan.Attention") != std::string::npos &&
         calls.find("MatMul") == std::string::npos;
}

TEST(AttentionRewrite, TakesTheScaleFromWhereverItIs) {
  for (const std::string scores : {
           "a = Mul(q, half) s = MatMul(a, kt)",
           "a = Div(kt, three) s = MatMul(q, a)",
           "a = Mul(half, q) b = Mul(kt, half) s = MatMul(a, b)",
           "a = Mul(k, half) b = Transpose<perm=[0,1,3,2]>(a) s = MatMul(q, b)",
           "a = MatMul(q, kt) s = Div(a, three)",
           "a = MatMul(q, kt) b = Div(a, half) c = Tanh(b) s = Mul(c, half)",
       }) {
    const std::string body = scores + " m = Add(mask, s) p = Softmax(m) y = MatMul(p, v)";
    const std::string calls = CheckRewrite(Graph(body), Inputs(Random({2, 1, 19, 19}, 4)));
    EXPECT_TRUE(calls.starts_with("ortolan.Attention")) << calls;
  }
}

TEST(AttentionRewrite, TakesAFactorForEachHeadButNotOneForEachKey) {
  const std::string text = Graph(
      "a = MatMul(q, kt) s = Mul(factors, a) m = Add(s, mask) p = Softmax(m) y = MatMul(p, v)");
  const auto is_fused_with = [&](const Tensor& factors) {
    return IsFused(CheckRewrite(text, Inputs(Random({2, 1, 19, 19}, 4)),
                                {.constants = {{"factors", factors}}}));
  };
  EXPECT_TRUE(is_fused_with(Floats({2, 1, 1}, {0.5, -3})));
  EXPECT_FALSE(is_fused_with(Floats({2, 1, 1}, {0.5, 1e30})));
  EXPECT_FALSE(is_fused_with(Random({19}, 5, 1, 2)));
}

TEST(AttentionRewrite, SeesThroughTheSoftmaxOfOldOpsets) {
  const std::string body =
      "s = MatMul(q, kt) m = Add(s, mask) p = Softmax<axis=3>(m) y = MatMul(p, v)";
  EXPECT_TRUE(IsFused(CheckRewrite(Graph(body), Inputs(Random({2, 1, 19, 19}, 4)), {.opset = 11})));
}

TEST(AttentionRewrite, KeepsAScaleThatOthersRead) {
  const std::string body = "a = Mul(q, half) s = MatMul(a, kt) p = Softmax(s) y = MatMul(p, a)";
  EXPECT_TRUE(IsFused(CheckRewrite(Graph(body), Inputs(Random({2, 1, 19, 19}, 4)))));
}

TEST(AttentionRewrite, PreservesWhatAFullyMaskedRowGives) {
  const std::string softmax = "s = MatMul(q, kt) m = Add(s, mask) p = Softmax(m) ";
  for (const std::string rest :
       {"y = MatMul(p, v)", "n = IsNaN(p) g = Where(n, zero, p) y = MatMul(g, v)"}) {
    for (const double hidden : {-kInfinity, kInfinity, -3.4028234663852886e38}) {
      EXPECT_TRUE(IsFused(CheckRewrite(Graph(softmax + rest), Inputs(MaskWithHiddenRow(hidden)))));
    }
  }
}

TEST(AttentionRewrite, FillsWhereAConditionSays) {
  for (const std::string fill : {"Where(mask, s, low)", "Where(mask, low, s)"}) {
    const std::string body =
        "s = MatMul(q, kt) m = " + fill + " n = Add(m, half) p = Softmax(n) y = MatMul(p, v)";
    const Tensor mask = Random({19, 19}, 4, 0, 2, kInt32).ConvertedTo(kBool);
    EXPECT_TRUE(IsFused(CheckRewrite(Graph(body, "bool[L,L] mask"), Inputs(mask))));
  }
}

TEST(AttentionRewrite, BroadcastsAsTheNodesDid) {
  const std::string text =
      R"(g (float[A,B,C,4] q, float[D,4,E] k, float[F,G] v, float[H,I,J,K] m) => (y) {
        s = MatMul(q, k) a = Add(s, m) p = Softmax(a) y = MatMul(p, v) })";
  const Tensor value = Random({5, 3}, 3);
  EXPECT_TRUE(IsFused(CheckRewrite(
      text, {Random({1, 1, 1, 4}, 1), Random({3, 4, 1}, 2), value, Random({2, 1, 20, 5}, 4)})));
  EXPECT_TRUE(IsFused(CheckRewrite(
      text, {Random({2, 3, 7, 4}, 1), Random({1, 4, 5}, 2), value, Random({1, 3, 7, 1}, 4)})));
}

TEST(AttentionRewrite, FindsAMaskBetweenReshapes) {
  const std::string text = R"(
      g (float[6,9,4] q, float[6,4,7] k, float[6,7,4] v, float[2,1,9,7] mask) => (y)
      <int64[4] apart = {-1,3,9,7}, int64[3] folded = {-1,9,7}> {
        s = MatMul(q, k) a = Reshape(s, apart) b = Add(a, mask) c = Reshape(b, folded)
        p = Softmax(c) y = MatMul(p, v) })";
  EXPECT_TRUE(IsFused(CheckRewrite(text, {Random({6, 9, 4}, 1), Random({6, 4, 7}, 2),
                                          Random({6, 7, 4}, 3), Random({2, 1, 9, 7}, 4)})));
}

TEST(AttentionRewrite, ReadsRepeatedHeadsOnce) {
  const std::string text = R"(g (float[1,6,1,4] q, float[1,2,5,4] k, float[1,2,5,4] v) => (y)
      <int64[1] axis = {2}, int64[5] wide = {1,2,3,5,4}, int64[4] joined = {1,6,5,4}> {
        k1 = Unsqueeze(k, axis) k2 = Expand(k1, wide) k3 = Reshape(k2, joined)
        v1 = Unsqueeze(v, axis) v2 = Expand(v1, wide) v3 = Reshape(v2, joined)
        kt = Transpose<perm=[0,1,3,2]>(k3) s = MatMul(q, kt) p = Softmax(s) y = MatMul(p, v3) })";
  EXPECT_EQ(CheckRewrite(
                text, {Random({1, 6, 1, 4}, 1), Random({1, 2, 5, 4}, 2), Random({1, 2, 5, 4}, 3)}),
            "ortolan.Attention");
}

TEST(AttentionRewrite, ProvesRepetitionFromShapesComputedAtRunTime) {
  const std::string text = R"(g (float[1,6,1,4] q, float[1,2,L,4] k) => (y)
      <int64[1] axis = {2}, int64[3] front = {1,2,3}, int64[2] heads = {1,6},
       int64[5] marks = {-1,-1,-1,-1,-1}, int64[5] ones = {1,1,1,1,1}> {
        rest = Shape<start=2>(k) asked = Concat<axis=0>(front, rest)
        marked = Equal(asked, marks) wide = Where(marked, ones, asked)
        joined = Concat<axis=0>(heads, rest)
        k1 = Unsqueeze(k, axis) k2 = Expand(k1, wide) k3 = Reshape(k2, joined)
        kt = Transpose<perm=[0,1,3,2]>(k3) s = MatMul(q, kt) p = Softmax(s) y = MatMul(p, k3) })";
  EXPECT_EQ(CheckRewrite(text, {Random({1, 6, 1, 4}, 1), Random({1, 2, 5, 4}, 2)}),
            "ortolan.Attention");
}

TEST(AttentionRewrite, FollowsHeadsIntoABatchOfUnknownSize) {
  const std::string text = R"(g (float[B,3,L,4] x, float[B,1,L,L] mask) => (y)
      <int64[1] three = {3}, int64[2] rows = {-1,4}> {
        batch = Shape<end=1>(x) length = Shape<start=2, end=3>(x) stack = Mul(batch, three)
        cut = Concat<axis=0>(stack, rows) apart = Concat<axis=0>(batch, three, length, length)
        folded = Concat<axis=0>(stack, length, length)
        h = Reshape(x, cut) t = Transpose<perm=[0,2,1]>(h) s = MatMul(h, t)
        a = Reshape(s, apart) b = Add(a, mask) c = Reshape(b, folded)
        p = Softmax(c) y = MatMul(p, h) })";
  EXPECT_TRUE(IsFused(CheckRewrite(text, {Random({2, 3, 9, 4}, 1), Random({2, 1, 9, 9}, 2)})));
}

TEST(AttentionRewrite, LeavesOtherSoftmaxesAlone) {
  for (const std::string body : {
           "s = MatMul(q, kt) p = Softmax<axis=2>(s) y = MatMul(p, v)",
           "s = MatMul(q, kt) m = Add(s, mask) n = Mul(m, half) p = Softmax(n) y = MatMul(p, v)",
           "s = MatMul(q, kt) p = Softmax(s) o = MatMul(p, v) y = MatMul(p, o)",
       }) {
    const std::string calls = CheckRewrite(Graph(body), Inputs(Random({2, 1, 19, 19}, 4)));
    EXPECT_EQ(calls.find("ortolan.Attention"), std::string::npos) << calls;
  }
}

TEST(AttentionRewrite, TransposesWithoutACopy) {
  const std::string text = R"(g (float[2,5,3,4] x) => (y)
      <int64[3] flat = {-1,5,4}, int64[4] back = {2,3,4,5}> {
        h = Transpose<perm=[0,2,1,3]>(x) a = Reshape(h, flat) b = Transpose<perm=[0,2,1]>(a)
        c = Reshape(b, back) y = Transpose<perm=[0,3,1,2]>(c) })";
  const std::string calls = CheckRewrite(text, {Iota({2, 5, 3, 4})});
  EXPECT_EQ(calls.find(' '), std::string::npos) << calls;
}

}  // namespace
}  // namespace ortolan::test
