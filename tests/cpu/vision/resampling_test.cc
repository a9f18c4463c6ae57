#include <cmath>

#include "base/message.h"
#include "support/harness.h"

namespace ortolan::test {
namespace {

Tensor ResizeTo(const std::string& attributes, const Tensor& x, const std::vector<int64_t>& sizes) {
  return Apply("Resize<" + attributes + ">", {x, {}, {}, Int64s(sizes)});
}

TEST(Resize, RoundsExactTiesAsAsked) {
  // The sources of outputs 1 and 4 are 4.5 and 14.5.
  EXPECT_TRUE(Same(ResizeTo(R"(nearest_mode="round_prefer_ceil")", Iota({20}), {6}),
                   Floats({6}, {1, 5, 8, 11, 15, 18})));
  EXPECT_TRUE(Same(ResizeTo(R"(nearest_mode="round_prefer_floor")", Iota({20}), {6}),
                   Floats({6}, {1, 4, 8, 11, 14, 18})));
}

TEST(Resize, ReadsAScaleAsItWasMeant) {
  EXPECT_TRUE(
      Same(Apply(R"(Resize<coordinate_transformation_mode="asymmetric", nearest_mode="floor">)",
                 {Iota({10}), {}, Floats({1}, {0.6})}),
           Floats({6}, {0, 1, 3, 5, 6, 8})));
  EXPECT_EQ(Apply("Resize", {Iota({10}), {}, Floats({1}, {0.7})}).size(), 7);
}

TEST(Resize, CopiesStrings) {
  EXPECT_TRUE(Same(ResizeTo("axes=[-1]", Strings({1, 2}, {"a", "b"}), {4}),
                   Strings({1, 4}, {"a", "a", "b", "b"})));
}

TEST(Resize, InterpolatesARampExactlyAlongEveryAxis) {
  std::vector<double> expected;
  for (int i = 0; i < 3 * 3 * 5 * 3; ++i) {
    const int position[] = {i / 45, i / 15 % 3, i / 3 % 5, i % 3};
    expected.push_back(position[0] * 9 + position[1] * 6 + position[2] + position[3] / 2.0);
  }
  EXPECT_TRUE(Near(ResizeTo(R"(mode="linear", coordinate_transformation_mode="align_corners")",
                            Iota({2, 3, 3, 2}), {3, 3, 5, 3}),
                   Floats({3, 3, 5, 3}, expected)));
}

TEST(Resize, OfSmallPlanesEqualsOneAxisAfterTheOther) {
  const Tensor x = Random({5, 12, 14}, 1);
  for (const char* mode :
       {R"(mode="linear")", R"(mode="cubic")", R"(mode="linear", antialias=1)"}) {
    EXPECT_TRUE(Near(ResizeTo(mode, x, {5, 4, 3}),
                     ResizeTo(mode, ResizeTo(mode, x, {5, 12, 3}), {5, 4, 3})));
  }
}

TEST(Resize, SpreadsNanNoFartherThanItsWindowAtAnEdge) {
  EXPECT_TRUE(Near(ResizeTo(R"(mode="linear")", Floats({3}, {1, kNan, 3}), {6}),
                   Floats({6}, {1, kNan, kNan, kNan, kNan, 3})));
  EXPECT_TRUE(Near(ResizeTo(R"(mode="cubic")", Floats({4}, {2, 2, 2, kNan}), {8}),
                   Floats({8}, {2, 2, 2, kNan, kNan, kNan, kNan, kNan})));
  EXPECT_TRUE(Near(ResizeTo(R"(mode="linear", antialias=1)", Floats({5}, {2, 2, kNan, 2, 2}), {4}),
                   Floats({4}, {2, kNan, kNan, 2})));
}

TEST(Resize, AlignsCornersUnderAFractionalScale) {
  EXPECT_TRUE(Near(Apply(R"(Resize<mode="linear", coordinate_transformation_mode="align_corners">)",
                         {Iota({5}), {}, Floats({1}, {0.5})}),
                   Floats({2}, {0, 4})));
}

TEST(Resize, RoundsAndSaturatesIntegers) {
  EXPECT_TRUE(Same(ResizeTo(R"(mode="linear")", Numbers(kUint8, {2}, {0, 3}), {4}),
                   Numbers(kUint8, {4}, {0, 1, 2, 3})));
  EXPECT_TRUE(Same(ResizeTo(R"(mode="cubic")", Numbers(kUint8, {2}, {0, 255}), {4}),
                   Numbers(kUint8, {4}, {0, 58, 197, 255})));
}

TEST(Resize, AntialiasingWidensTheFilter) {
  EXPECT_TRUE(Near(ResizeTo(R"(mode="linear", antialias=1)", Floats({4}, {0, 8, 0, 0}), {2}),
                   Floats({2}, {3, 1})));
}

TEST(Resize, ExtrapolatesOutsideACrop) {
  const Tensor y = Apply(
      R"(Resize<mode="linear", coordinate_transformation_mode="tf_crop_and_resize", extrapolation_value=9.0>)",
      {Iota({2, 2}), Floats({4}, {0.5, -1, 1.5, 1}), {}, Int64s({2, 3})});
  EXPECT_TRUE(Near(y, Floats({2, 3}, {9, 1, 2, 9, 9, 9})));
}

TEST(Resize, KeepsTheAspectRatio) {
  EXPECT_EQ(ResizeTo(R"(keep_aspect_ratio_policy="not_larger")", Iota({2, 5}), {3, 20}).shape(),
            (Extents{3, 8}));
  EXPECT_EQ(ResizeTo(R"(keep_aspect_ratio_policy="not_smaller")", Iota({2, 5}), {3, 20}).shape(),
            (Extents{8, 20}));
}

TEST(Resize, RefusesBadScales) {
  for (const double scale : {0.0, -1.0, double{NAN}, double{INFINITY}}) {
    EXPECT_TRUE(
        FailsWith("scale", [&] { Apply("Resize", {Iota({2}), {}, Floats({1}, {scale})}); }));
  }
  EXPECT_TRUE(FailsWith("is empty", [] { ResizeTo("axes=[0]", Iota({0}), {2}); }));
}

TEST(GridSample, PadsAsAsked) {
  const auto sample = [](const std::string& padding) {
    return Apply("GridSample<align_corners=1, padding_mode=\"" + padding + "\">",
                 {Floats({1, 1, 3}, {2, 4, 8}), Floats({1, 3, 1}, {0.5, 1.5, -3})});
  };
  EXPECT_TRUE(Near(sample("zeros"), Floats({1, 1, 3}, {6, 4, 0})));
  EXPECT_TRUE(Near(sample("border"), Floats({1, 1, 3}, {6, 8, 2})));
  EXPECT_TRUE(Near(sample("reflection"), Floats({1, 1, 3}, {6, 6, 8})));
}

TEST(GridSample, ListsCoordinatesFromTheLastAxis) {
  EXPECT_TRUE(Same(Apply(R"(GridSample<mode="nearest">)",
                         {Iota({1, 2, 2, 2}, kInt64), Floats({1, 1, 1, 2}, {0.5, -0.5})}),
                   Int64s({1, 2, 1, 1}, {1, 5})));
}

TEST(GridSample, TreatsWildCoordinatesAsOutside) {
  EXPECT_TRUE(Same(Apply("GridSample", {Floats({1, 1, 2}, {INFINITY, 1}),
                                        Floats({1, 3, 1}, {NAN, INFINITY, -1e30})}),
                   Floats({1, 1, 3}, {0, 0, 0})));
}

TEST(RoiAlign, AveragesARampToTheCentreOfEachBin) {
  for (const int ratio : {0, 2, 3}) {
    const Tensor y = Apply(Message("RoiAlign<output_width=2, sampling_ratio=", ratio, ">"),
                           {Iota({2, 2, 6, 6}), Floats({1, 4}, {1, 1, 5, 4}), Int64s({1})});
    EXPECT_TRUE(Near(y, Floats({1, 2, 1, 2}, {85.5, 87.5, 121.5, 123.5})));
  }
}

TEST(RoiAlign, HasNoHalfPixelShiftBeforeOpset16) {
  EXPECT_TRUE(
      Near(Apply("RoiAlign", {Iota({1, 1, 6, 6}), Floats({1, 4}, {1, 1, 3, 3}), Int64s({0})},
                 {.opset = 10}),
           Floats({1, 1, 1, 1}, {14})));
}

TEST(RoiAlign, SurvivesWildRegionsAndChecksTheImageIndex) {
  const Tensor wild = Floats({2, 4}, {-1e30, -1e30, 1e30, 1e30, NAN, 0, INFINITY, 1});
  EXPECT_TRUE(Near(Apply("RoiAlign", {Iota({1, 1, 4, 4}), wild, Int64s({0, 0})}),
                   Floats({2, 1, 1, 1}, {0, 0})));
  EXPECT_TRUE(FailsWith("names image 1",
                        [&] { Apply("RoiAlign", {Iota({1, 1, 4, 4}), wild, Int64s({0, 1})}); }));
}

TEST(MaxRoiPool, TakesTheMaximumOfEachBinAndZeroOutside) {
  EXPECT_TRUE(Same(Apply("MaxRoiPool<pooled_shape=[1,2]>",
                         {Iota({1, 1, 4, 4}), Floats({2, 5}, {0, 0, 0, 3, 1, 0, 2, 2, 5, 9})}),
                   Floats({2, 1, 1, 2}, {5, 7, 15, 0})));
}

TEST(DeformConv, IsAConvolutionWhenNothingIsDisplaced) {
  for (const ElementType type : {kFloat32, kFloat64}) {
    const Tensor x = Random({2, 6, 7, 9}, 1, -1, 1, type);
    const Tensor filter = Random({4, 3, 3, 2}, 2, -1, 1, type);
    const Tensor bias = Random({4}, 3, -1, 1, type);
    const Tensor offsets = Numbers(type, {2, 36, 7, 4}, std::vector<double>(2 * 36 * 28));
    const std::string window = "group=2, pads=[1,0,1,0], strides=[1,2]>";
    EXPECT_TRUE(Near(Apply("DeformConv<offset_group=3, " + window, {x, filter, offsets, bias}),
                     Apply("Conv<" + window, {x, filter, bias})));
  }
}

TEST(DeformConv, InterpolatesDisplacedTapsAndMasksThem) {
  const Tensor y = Apply("DeformConv", {Floats({1, 1, 3}, {2, 4, 8}),
                                        Floats({1, 1, 1}, {1}),
                                        Floats({1, 1, 3}, {0.5, 1.5, NAN}),
                                        {},
                                        Floats({1, 1, 3}, {2, 1, 1})});
  EXPECT_TRUE(Near(y, Floats({1, 1, 3}, {6, 4, 0})));
}

TEST(AffineGrid, TakesABatchOfOne) {
  const Tensor turn = Floats({1, 2, 3}, {0, 1, 10, 2, 0, 20});
  EXPECT_TRUE(Near(Apply("AffineGrid", {turn, Int64s({1, 7, 1, 2})}),
                   Floats({1, 1, 2, 2}, {10, 19, 10, 21})));
  EXPECT_TRUE(FailsWith("4 or 5 sizes", [&] { Apply("AffineGrid", {turn, Int64s({1, 2, 2})}); }));
}

TEST(GridSample, GivesAFewChannelsWhatItGivesMany) {
  const Tensor many = Random({2, 9, 5, 6}, 1);
  const Tensor grid = Random({2, 11, 13, 2}, 2, -1.6, 1.6);
  const auto first_two = [](const Tensor& image) {
    return Apply("Slice", {image, Int64s({0}), Int64s({2}), Int64s({1})});
  };

  for (const char* settings :
       {"", R"(<mode="nearest">)", R"(<padding_mode="reflection", align_corners=1>)"}) {
    const std::string node = Message("GridSample", settings);
    EXPECT_TRUE(Near(Apply(node, {first_two(many), grid}), first_two(Apply(node, {many, grid}))))
        << settings;
  }
}

}  // namespace
}  // namespace ortolan::test
