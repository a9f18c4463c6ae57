// A pointwise convolution runs before the Resize that enlarges its input.
#include "support/harness.h"

namespace ortolan::test {
namespace {

constexpr int64_t kChannels = 40;

std::string DecoderCalls(const std::string& body, const Extents& filter,
                         SessionOptions session = {}) {
  const std::string text = Message(R"(g (float[1,40,3,4] a, float[1,40,6,8] c) => (y) {
    twice = Constant<value_floats=[1.0,1.0,2.0,2.0]>()   sizes = Constant<value_ints=[1,40,6,8]>() )",
                                   body, "}");
  return CheckRewrite(
      text, {Random({1, kChannels, 3, 4}, 1), Random({1, kChannels, 6, 8}, 2)},
      {.constants = {{"w", Random(filter, 3, -0.2, 0.2)}, {"b", Random({filter[0]}, 4)}},
       .session = std::move(session)});
}

bool ConvolvesFirst(const std::string& calls) { return calls.find("Conv") < calls.find("Resize"); }

TEST(PointwiseBeforeResize, TakesEveryModeByScalesOrBySizes) {
  for (const char* mode : {"nearest", "linear", "cubic"}) {
    for (const char* target : {"twice", ", sizes"}) {
      const std::string body =
          Message("r = Resize<mode=\"", mode, "\">(a, , ", target, ")   y = Conv(r, w, b)");
      EXPECT_TRUE(ConvolvesFirst(DecoderCalls(body, {16, kChannels, 1, 1}))) << body;
    }
  }
}

TEST(PointwiseBeforeResize, TakesTheEnlargedPartsOfAConcat) {
  const std::string start = R"(r = Resize<mode="linear">(a, , twice)   s = Resize(a, , , sizes) )";
  EXPECT_TRUE(ConvolvesFirst(DecoderCalls(
      start + "j = Concat<axis=1>(c, r, c, s)   y = Conv(j, w, b)", {16, 4 * kChannels, 1, 1})));
  EXPECT_TRUE(ConvolvesFirst(DecoderCalls(start + "j = Concat<axis=1>(r, s)   y = Conv(j, w, b)",
                                          {16, 2 * kChannels, 1, 1})));
}

TEST(PointwiseBeforeResize, LeavesWhatItWouldChangeOrSlowDown) {
  const Extents pointwise = {16, kChannels, 1, 1};
  const std::string plain = "r = Resize(a, , twice)   y = Conv(r, w, b)";
  EXPECT_FALSE(ConvolvesFirst(DecoderCalls(plain, {16, kChannels, 3, 3})));
  EXPECT_FALSE(ConvolvesFirst(DecoderCalls(plain, {400, kChannels, 1, 1})));
  EXPECT_FALSE(ConvolvesFirst(DecoderCalls(plain, pointwise, {.precision = Precision::kStrict})));
  EXPECT_FALSE(ConvolvesFirst(
      DecoderCalls("r = Resize(a, , twice)   y = Conv<pads=[1,1,1,1]>(r, w, b)", pointwise)));
  EXPECT_FALSE(ConvolvesFirst(
      DecoderCalls(R"(crop = Constant<value_floats=[0.0,0.0,-1.0,0.0,1.0,1.0,1.0,2.0]>()
    r = Resize<coordinate_transformation_mode="tf_crop_and_resize">(a, crop, twice)   y = Conv(r, w, b))",
                   pointwise)));
  EXPECT_FALSE(ConvolvesFirst(DecoderCalls(R"(all = Constant<value_floats=[1.0,2.0,2.0,2.0]>()
    r = Resize(a, , all)   y = Conv(r, w, b))",
                                           {16, 2 * kChannels, 1, 1})));
}

}  // namespace
}  // namespace ortolan::test
