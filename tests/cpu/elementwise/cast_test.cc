// Cast and BitCast, and through them the conversions and copies in base/.
#include <algorithm>
#include <cmath>

#include "base/copy/convert.h"
#include "base/copy/copy.h"
#include "base/message.h"
#include "support/harness.h"

namespace ortolan::test {
namespace {

Tensor CastTo(ElementType type, const Tensor& x, const std::string& attributes = "") {
  return Apply(Message("Cast<to=", static_cast<int>(type), attributes, ">"), {x}, {.opset = 28});
}

Tensor Doubles(const std::vector<double>& list) {
  return Numbers(kFloat64, {std::ssize(list)}, list);
}

// What these numbers are after a visit to `type`.
Tensor Through(ElementType type, const std::vector<double>& list,
               const std::string& attributes = "") {
  return CastTo(type, Doubles(list), attributes).ConvertedTo(kFloat64);
}

std::vector<ElementType> NumericTypes() {
  std::vector<ElementType> types;
  for (int number = 1; number <= static_cast<int>(kFloat6E3M2); ++number) {
    const ElementType type = ElementTypeFromOnnx(number);
    if (IsFloat(type) || IsInteger(type) || type == kBool) types.push_back(type);
  }
  return types;
}

TEST(Convert, JoinsEveryPairOfTypes) {
  for (const ElementType from : NumericTypes()) {
    for (const ElementType to : NumericTypes()) {
      // Longer than a block. float8e8m0 has no zero.
      std::vector<double> numbers(600, 1);
      if (from != kFloat8E8M0 && to != kFloat8E8M0) numbers[1] = numbers[598] = 0;
      const Tensor converted = Doubles(numbers).ConvertedTo(from).ConvertedTo(to);
      ASSERT_TRUE(Same(converted.ConvertedTo(kFloat64), Doubles(numbers)))
          << ToString(from) << " to " << ToString(to);
    }
  }
}

TEST(Convert, KeepsEveryCodeOfTheSmallFloats) {
  for (const ElementType type : NumericTypes()) {
    if (!IsFloat(type) || BitsOf(type) > 8) continue;
    for (int code = 0; code < 1 << BitsOf(type); ++code) {
      uint8_t byte = code;
      float number = 0;
      FindConverter(type, kFloat32)(&byte, &number, 1);
      FindConverter(kFloat32, type, {.saturate = false})(&number, &byte, 1);
      EXPECT_TRUE(byte == code || std::isnan(number)) << ToString(type) << " " << code;
    }
  }
}

TEST(Convert, PacksNarrowElementsFromTheLowestBit) {
  const auto check = [](ElementType type, std::vector<int8_t> elements,
                        std::vector<uint8_t> bytes) {
    std::vector<uint8_t> packed(PackedByteSize(type, elements.size()));
    PackElements(type, elements.data(), packed.data(), elements.size());
    EXPECT_EQ(packed, bytes);

    std::vector<int8_t> unpacked(elements.size());
    UnpackElements(type, bytes.data(), unpacked.data(), elements.size());
    EXPECT_EQ(unpacked, elements);
  };
  check(kInt4, {-1, 7, -8}, {0x7F, 0x08});
  check(kUint4, {15, 7, 8}, {0x7F, 0x08});
  check(kInt2, {1, -2, -1, 0, -1}, {0x39, 0x03});
  check(kFloat6E2M3, {63, 1, 32}, {0x7F, 0x00, 0x02});
}

TEST(Copy, PermutesAndConvertsElementsOfEveryWidth) {
  mlas::Workers workers;
  for (const Extents& shape :
       {Extents{2, 3, 7, 150}, Extents{1, 70, 5, 33}, Extents{2, 150, 4, 4}}) {
    for (const auto& [from, to] : {std::pair{kUint8, kUint8},
                                   {kInt16, kInt16},
                                   {kFloat32, kFloat32},
                                   {kInt64, kInt64},
                                   {kUint8, kFloat32},
                                   {kFloat32, kFloat16}}) {
      const Tensor source = Random(shape, 1, 0, 200, kUint8).ConvertedTo(from);
      AxisOrder order = RowMajorOrder(shape.size());
      do {
        const Layout permuted = {to, PackedStrides(shape, order)};
        const Tensor between(to, shape);
        PlanCopy(shape, {from, RowMajorStrides(shape)}, permuted)(source.data(),
                                                                  between.mutable_data(), workers);

        const int64_t last_row = source.size() - shape[3];
        ASSERT_EQ(between.Number(source.size() - 1 - (shape[3] - 2) * permuted.strides[3]),
                  source.Number(last_row + 1));

        const Tensor back(from, shape);
        PlanCopy(shape, permuted, {from, RowMajorStrides(shape)})(between.data(),
                                                                  back.mutable_data(), workers);
        ASSERT_TRUE(Identical(back, source));
      } while (std::ranges::next_permutation(order).found);
    }
  }
}

TEST(Copy, RepeatsReversesAndLeavesGaps) {
  mlas::Workers workers;
  const Tensor source = Iota({3});
  const Tensor target = Numbers(kInt32, {2, 4}, std::vector<double>(8, 9));
  PlanCopy({2, 3}, {kFloat32, {0, -1}}, {kInt32, {4, 1}})(source.data<float>() + 2,
                                                          target.mutable_data(), workers);
  EXPECT_TRUE(Same(target, Numbers(kInt32, {2, 4}, {2, 1, 0, 9, 2, 1, 0, 9})));
}

TEST(Cast, TruncatesAndSaturatesFloatsButWrapsIntegers) {
  EXPECT_TRUE(
      Same(Through(kInt8, {-1.9, 1.9, 300, -kInfinity, kNan}), Doubles({-1, 1, 127, -128, 0})));
  for (const ElementType type : {kInt8, kUint8, kInt16, kUint16, kInt32, kUint32, kInt64}) {
    const Tensor edges =
        Doubles({-0.5, 1.9, -127.5, 255.5, 0x1p31, -0x1p31, 1e30, -kInfinity, kNan});
    EXPECT_TRUE(Same(CastTo(type, edges.ConvertedTo(kFloat32)), CastTo(type, edges)));
  }
  EXPECT_TRUE(Same(Through(kInt4, {7.5, 8, -9}), Doubles({7, -8, 7})));
  EXPECT_TRUE(Same(CastTo(kInt8, Int64s({200, -129})), Numbers(kInt8, {2}, {-56, 127})));
}

TEST(Cast, MakesAnyNumberButZeroTrue) {
  EXPECT_TRUE(Same(Through(kBool, {0, -0.0, 1e-300, 256, kNan}), Doubles({0, 0, 1, 1, 1})));
  EXPECT_TRUE(Same(CastTo(kBool, Int64s({int64_t{1} << 32})), Numbers(kBool, {1}, {1})));
}

TEST(Cast, RoundsOnlyOnce) {
  EXPECT_TRUE(
      Same(Through(kFloat16, {1 + 0x1p-11, 1 + 0x1p-11 + 0x1p-40}), Doubles({1, 1 + 0x1p-10})));
  EXPECT_EQ(CastTo(kBfloat16, Int64s({(int64_t{257} << 50) + 1})).Number(), 258 * 0x1p50);
  EXPECT_EQ(CastTo(kBfloat16, Int64s({-(int64_t{257} << 50) - 1})).Number(), -258 * 0x1p50);
  EXPECT_EQ(CastTo(kBfloat16, Int64s({-(int64_t{259} << 50) + 1})).Number(), -258 * 0x1p50);
}

TEST(Cast, SaturatesSmallFloatsUnlessToldNotTo) {
  const std::vector<double> large = {1e6, -kInfinity, kNan};
  EXPECT_TRUE(Same(Through(kFloat8E4M3FN, large), Doubles({448, -448, kNan})));
  EXPECT_TRUE(Same(Through(kFloat8E4M3FNUZ, large), Doubles({240, -240, kNan})));
  EXPECT_TRUE(Same(Through(kFloat8E4M3FN, large, ", saturate=0"), Doubles({kNan, kNan, kNan})));
  EXPECT_TRUE(
      Same(Through(kFloat8E5M2, large, ", saturate=0"), Doubles({kInfinity, -kInfinity, kNan})));
  EXPECT_TRUE(Same(Through(kFloat4E2M1, {0.25, 0.75, 2.5, 5, 99}), Doubles({0, 1, 2, 4, 6})));
  EXPECT_TRUE(Same(Through(kFloat6E3M2, {0.07, -99}), Doubles({0.0625, -28})));
}

TEST(Cast, RoundsToPowersOfTwoAsAsked) {
  EXPECT_TRUE(Same(Through(kFloat8E8M0, {4, 5, 6}), Doubles({4, 8, 8})));
  EXPECT_TRUE(Same(Through(kFloat8E8M0, {4, 5, 6}, ", round_mode=\"down\""), Doubles({4, 4, 4})));
  EXPECT_TRUE(
      Same(Through(kFloat8E8M0, {4, 5, 6}, ", round_mode=\"nearest\""), Doubles({4, 4, 8})));
}

TEST(Cast, WritesAndReadsNumbersAsText) {
  const Tensor numbers = Floats({6}, {0.1, 100000, -1e-20, kNan, kInfinity, -kInfinity});
  const Tensor texts = Strings({6}, {"0.1", "100000", "-1e-20", "NaN", "INF", "-INF"});
  EXPECT_TRUE(Same(CastTo(kString, numbers), texts));
  EXPECT_TRUE(Same(CastTo(kFloat32, texts), numbers));

  EXPECT_TRUE(Same(CastTo(kInt64, Strings({2}, {"9007199254740993", "+100.5"})),
                   Int64s({9007199254740993, 100})));
  EXPECT_TRUE(FailsWith("is not a number", [] { CastTo(kFloat32, Strings({}, {"ten"})); }));
}

TEST(Cast, TakesTheTypeOfASecondInput) {
  EXPECT_TRUE(Same(Apply("CastLike", {Iota({2, 3}), Iota({0}, kInt32)}), Iota({2, 3}, kInt32)));
}

TEST(BitCast, KeepsTheBitsAndRefusesAnotherWidth) {
  const ModelSetup setup = {.opset = 26};
  EXPECT_TRUE(
      Same(Apply("BitCast<to=6>", {Floats({1}, {1})}, setup), Numbers(kInt32, {1}, {0x3F800000})));
  EXPECT_TRUE(Same(Apply("BitCast<to=22>", {Numbers(kUint4, {1}, {15})}, setup),
                   Numbers(kInt4, {1}, {-1})));
  EXPECT_TRUE(FailsWith("cannot be read as", [&] { Apply("BitCast<to=7>", {Iota({2})}, setup); }));
}

}  // namespace
}  // namespace ortolan::test
