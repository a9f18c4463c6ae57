#include "support/harness.h"

namespace ortolan::test {
namespace {

Tensor Ones(const Extents& shape, ElementType type = kFloat32) {
  return Numbers(type, shape, std::vector<double>(ElementCount(shape), 1));
}

// The float64 path shares no arithmetic with the float32 one.
void ExpectBothPathsAgree(const std::string& node, const std::vector<Extents>& shapes) {
  Values floats;
  Values doubles;
  for (const Extents& shape : shapes) {
    const Tensor values = Random(shape, static_cast<int>(floats.size()));
    floats.emplace_back(values);
    doubles.emplace_back(values.ConvertedTo(kFloat64));
  }
  EXPECT_TRUE(Near(Apply(node, floats), Apply(node, doubles).ConvertedTo(kFloat32), 2e-5)) << node;
}

TEST(Conv, SlidesAFilterInEveryFloatType) {
  for (const ElementType type : {kFloat32, kFloat64, kFloat16, kBfloat16}) {
    EXPECT_TRUE(
        Same(Apply("Conv", {Iota({1, 1, 3, 3}, type), Iota({1, 1, 2, 2}, type), Ones({1}, type)}),
             Numbers(type, {1, 1, 2, 2}, {20, 26, 38, 44})));
  }
}

TEST(Conv, PadsAsAsked) {
  const auto conv = [](const std::string& attributes) {
    return Apply("Conv<" + attributes + ">", {Floats({1, 1, 3}, {1, 2, 4}), Ones({1, 1, 2})});
  };
  EXPECT_TRUE(Same(conv("pads=[2,0]"), Floats({1, 1, 4}, {0, 1, 3, 6})));
  EXPECT_TRUE(Same(conv("auto_pad=\"SAME_UPPER\""), Floats({1, 1, 3}, {3, 6, 4})));
  EXPECT_TRUE(Same(conv("auto_pad=\"SAME_LOWER\", strides=[2]"), Floats({1, 1, 2}, {1, 6})));
  EXPECT_TRUE(Same(conv("auto_pad=\"SAME_UPPER\", dilations=[2]"), Floats({1, 1, 3}, {2, 5, 2})));
  EXPECT_TRUE(Same(conv("auto_pad=\"VALID\""), Floats({1, 1, 2}, {3, 6})));
}

TEST(Conv, EveryMethodAgreesWithThePlainOne) {
  ExpectBothPathsAgree("Conv", {{2, 20, 3, 4}, {5, 20, 1, 1}, {5}});
  ExpectBothPathsAgree("Conv<pads=[1,1,1,1]>", {{1, 17, 16, 15}, {33, 17, 3, 3}, {33}});
  ExpectBothPathsAgree("Conv<strides=[2,1], pads=[0,1,2,3]>", {{2, 3, 7, 6}, {4, 3, 3, 5}});
  ExpectBothPathsAgree("Conv<group=10, pads=[1,1,1,1]>", {{1, 10, 5, 9}, {20, 1, 3, 3}, {20}});
  ExpectBothPathsAgree("Conv<group=2, dilations=[1,2,1]>", {{2, 4, 3, 5, 2}, {6, 2, 2, 2, 1}, {6}});
}

TEST(Conv, TakesMoreThanThreeSpatialAxes) {
  EXPECT_TRUE(Same(Apply("Conv", {Iota({1, 1, 2, 1, 2, 2}), Ones({1, 1, 2, 1, 1, 2})}),
                   Floats({1, 1, 1, 1, 2, 1}, {10, 18})));
}

TEST(Conv, GivesTheBiasForAnInputWithoutChannels) {
  EXPECT_TRUE(Same(Apply("Conv", {Iota({1, 0, 3}), Iota({1, 0, 2}), Floats({1}, {7})}),
                   Floats({1, 1, 2}, {7, 7})));
}

TEST(Conv, NamesWhatDoesNotFit) {
  const auto fails = [](const char* text, const char* node, const Extents& filter) {
    return FailsWith(text, [&] { Apply(node, {Iota({1, 4, 3, 3}), Iota(filter)}); });
  };
  EXPECT_TRUE(fails("takes 3 channels", "Conv", {2, 3, 1, 1}));
  EXPECT_TRUE(fails("does not divide into 2 groups", "Conv<group=2>", {3, 2, 1, 1}));
  EXPECT_TRUE(fails("need the same rank", "Conv", {2, 4, 1}));
  EXPECT_TRUE(fails("leaves no output along axis 3", "Conv", {2, 4, 1, 4}));
  EXPECT_TRUE(fails("\"strides\" must be from 1", "Conv<strides=[0,1]>", {2, 4, 1, 1}));
  EXPECT_TRUE(fails("needs 4 values", "Conv<pads=[1,1]>", {2, 4, 1, 1}));
  EXPECT_TRUE(fails("the filter has size [1,1]", "Conv<kernel_shape=[2,2]>", {2, 4, 1, 1}));
}

TEST(FusedConv, AddsTheResidualBeforeTheActivation) {
  EXPECT_TRUE(
      Same(Apply("com.microsoft.FusedConv<activation=\"Clip\", activation_params=[0.0,6.0]>",
                 {Iota({1, 1, 4}), Ones({1, 1, 2}), Ones({1}), Floats({1, 1, 3}, {-5, 1, 1})}),
           Floats({1, 1, 3}, {0, 5, 6})));
}

TEST(ConvTranspose, SpreadsEachInputOverTheFilter) {
  for (const ElementType type : {kFloat32, kFloat64}) {
    const auto conv = [&](const std::string& attributes) {
      return Apply("ConvTranspose<strides=[2]" + attributes + ">",
                   {Numbers(type, {1, 1, 2}, {1, 10}), Numbers(type, {1, 1, 3}, {1, 2, 3})});
    };
    const auto line = [&](const std::vector<double>& values) {
      return Numbers(type, {1, 1, std::ssize(values)}, values);
    };
    EXPECT_TRUE(Same(conv(""), line({1, 2, 13, 20, 30})));
    EXPECT_TRUE(Same(conv(", pads=[1,0], output_padding=[1]"), line({2, 13, 20, 30, 0})));
    EXPECT_TRUE(Same(conv(", output_shape=[4]"), line({2, 13, 20, 30})));
    EXPECT_TRUE(Same(conv(", auto_pad=\"SAME_UPPER\""), line({1, 2, 13, 20})));
    EXPECT_TRUE(Same(conv(", dilations=[2]"), line({1, 0, 12, 0, 23, 0, 30})));
  }
}

TEST(ConvTranspose, SamePaddingNeverExtendsTheOutput) {
  EXPECT_TRUE(Same(Apply("ConvTranspose<strides=[3], auto_pad=\"SAME_UPPER\">",
                         {Ones({1, 1, 2}), Ones({1, 1, 1})}),
                   Floats({1, 1, 4}, {1, 0, 0, 1})));
}

TEST(ConvTranspose, LoadsWithLargePadsAndAnUnknownSize) {
  const TestModel model("g (float[1,1,L] x) => (y) { y = ConvTranspose<pads=[3000,3000]>(x, w) }",
                        {.constants = {{"w", Ones({1, 1, 1})}}});
  EXPECT_TRUE(Same(model.Run({Iota({1, 1, 6001})})[0], Floats({1, 1, 1}, {3000})));
}

TEST(ConvTranspose, AgreesWithThePlainMethod) {
  ExpectBothPathsAgree("ConvTranspose<strides=[2,2], pads=[1,1,1,1]>",
                       {{2, 9, 3, 4}, {9, 5, 4, 4}, {5}});
  ExpectBothPathsAgree("ConvTranspose<strides=[3,1], group=3>", {{1, 6, 3, 4}, {6, 2, 2, 3}, {6}});
  ExpectBothPathsAgree("ConvTranspose<strides=[7], pads=[3,2]>", {{1, 2, 601}, {2, 17, 4}, {17}});
  ExpectBothPathsAgree("ConvTranspose<strides=[2,3], pads=[1,1,0,0]>",
                       {{1, 3, 4, 3}, {3, 35, 3, 4}, {35}});
  ExpectBothPathsAgree("ConvTranspose<strides=[2,2,2]>", {{1, 2, 2, 3, 2}, {2, 3, 3, 2, 1}});
}

}  // namespace
}  // namespace ortolan::test
