#include "support/harness.h"

namespace ortolan::test {
namespace {

const Tensor& Filter() {
  static const Tensor filter = Random({5, 5, 1, 1}, 1);
  return filter;
}

Tensor Conv(const Tensor& x) { return Apply("Conv", {x, Filter()}); }
Tensor Join(const Values& parts) { return Apply("Concat<axis=1>", parts); }

Values RunBody(const std::string& outputs, const std::string& body, const Tensor& x) {
  return TestModel("g (float[N,5,H,W] x) => (" + outputs + ") {" + body + "}",
                   {.constants = {{"w", Filter()}}})
      .Run({x});
}

TEST(ConcatInPlace, JoinsPartsThatAreNestedRepeatedOrMadeElsewhere) {
  for (const Extents& shape : {Extents{2, 5, 3, 4}, Extents{1, 5, 1, 1}, Extents{0, 5, 2, 2}}) {
    const Tensor x = Random(shape, 2);
    const Tensor a = Conv(x);
    const Tensor b = Conv(a);
    const Tensor c = Conv(b);

    const Values found = RunBody("y, z", R"(
        a = Conv(x, w)  b = Conv(a, w)  ab = Concat<axis=1>(a, b)  c = Conv(b, w)
        y = Concat<axis=1>(a, b, x, c, a)  z = Neg(ab))",
                                 x);
    EXPECT_TRUE(Near(found[0], Join({a, b, x, c, a})));
    EXPECT_TRUE(Near(found[1], Apply("Neg", {Join({a, b})})));
  }
}

TEST(ConcatInPlace, APartOutlivesAChangeToTheWhole) {
  const Tensor x = Random({1, 5, 3, 4}, 3);
  const Values found = RunBody("y, z", R"(
      a = Conv(x, w)  b = Conv(a, w)  ab = Concat<axis=1>(a, b)  negated = Neg(ab)
      y = ReduceMax(negated)  z = Add(a, y))",
                               x);
  EXPECT_TRUE(Near(found[1], Apply("Add", {Conv(x), found[0]})));
}

TEST(ConcatInPlace, APartIsNormalizedWhereItLies) {
  const Tensor x = Random({2, 5, 3, 4}, 4);
  const Values found = RunBody("y, z", R"(
      a = Conv(x, w)  b = Conv(a, w)  y = Concat<axis=1>(b, a)
      p = Constant<value_floats=[1.0,2.0,3.0,4.0,5.0]>()  z = BatchNormalization(a, p, p, p, p))",
                               x);
  const Tensor p = Floats({5}, {1, 2, 3, 4, 5});
  EXPECT_TRUE(Near(found[1], Apply("BatchNormalization", {Conv(x), p, p, p, p})));
}

TEST(ConcatInPlace, PoolsAndResizesLeaveTheOtherPartsAlone) {
  const Tensor x = Random({2, 5, 3, 4}, 5);
  const Tensor a = Conv(x);
  const Tensor scales = Floats({4}, {1, 1, 1.3, 1.2});
  const std::string window = "<kernel_shape=[3,3], pads=[1,1,1,1]>";

  const Values found = RunBody("y",
                               R"(
      a = Conv(x, w)  s = Constant<value_floats=[1.0,1.0,1.3,1.2]>()
      b = Resize(a, , s)  c = Resize<mode="linear">(a, , s)
      d = MaxPool)" + window + "(a)  e = AveragePool" +
                                   window + R"((a)
      y = Concat<axis=1>(e, d, c, b, a))",
                               x);
  EXPECT_TRUE(
      Near(found[0], Join({Apply("AveragePool" + window, {a}), Apply("MaxPool" + window, {a}),
                           Apply(R"(Resize<mode="linear">)", {a, {}, scales}),
                           Apply("Resize", {a, {}, scales}), a})));
}

TEST(ConcatInPlace, ReportsPartsOfDifferentSizes) {
  EXPECT_TRUE(FailsWith("must have the shape [1,5,2,2] apart from axis 1", [] {
    RunBody("y", "a = Conv(x, w)  b = Conv<strides=[2,2]>(x, w)  y = Concat<axis=1>(b, a)",
            Iota({1, 5, 4, 4}));
  }));
}

TEST(ConcatParts, RejoinsASplitOnlyInItsOwnOrder) {
  const auto model = [](const std::string& parts) {
    return "g (float[1,4,2] x) => (y) { a, b = Split<axis=1, num_outputs=2>(x)  y = "
           "Concat<axis=1>(" +
           parts + ") }";
  };
  EXPECT_EQ(CheckRewrite(model("a, b"), {Iota({1, 4, 2})}), "");
  EXPECT_EQ(CheckRewrite(model("b, a"), {Iota({1, 4, 2})}), "Concat");
}

}  // namespace
}  // namespace ortolan::test
