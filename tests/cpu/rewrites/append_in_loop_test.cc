#include "support/harness.h"

namespace ortolan::test {
namespace {

std::string Appending(const std::string& piece) {
  return R"(g (int64 count, bool go, float[2,N] start, float[2,1] step) => (y) {
      y = Loop<body = b (int64 i, bool c, float[2,M] x) => (bool d, float[2,K] grown) {
        d = Identity(c)
        piece = )" +
         piece + R"(
        grown = Concat<axis=-1>(x, piece)
      }>(count, go, start) })";
}

Values Inputs(int64_t count) {
  return {Int64s({}, {count}), Numbers(kBool, {}, {1}), Iota({2, 1}), Floats({2, 1}, {5, 6})};
}

TEST(AppendInLoop, JoinsThePiecesOnce) {
  const std::string text = Appending("Neg(step)");
  EXPECT_NE(CheckRewrite(text, Inputs(0)).find("ConcatFromSequence"), std::string::npos);
  EXPECT_TRUE(Same(TestModel(text).Run(Inputs(2))[0], Floats({2, 3}, {0, -5, -5, 1, -6, -6})));
}

TEST(AppendInLoop, LeavesATensorThatTheBodyReads) {
  EXPECT_EQ(CheckRewrite(Appending("Neg(x)"), Inputs(2)).find("Sequence"), std::string::npos);
}

}  // namespace
}  // namespace ortolan::test
