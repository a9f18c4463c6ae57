#include "base/shape.h"

#include "support/harness.h"

namespace ortolan::test {
namespace {

TEST(Dim, ProvesPolynomialIdentities) {
  const Dim a = Dim::Unknown();
  const Dim b = Dim::Unknown();
  EXPECT_TRUE((a + 2) * b == a * b + 2 * b);
  EXPECT_TRUE(a * b != a + b);
  EXPECT_TRUE(a != b);
  EXPECT_FALSE(Differ(a, b));
  EXPECT_FALSE((a - 1).known());
}

TEST(Dim, BecomesANumberWhenUnknownsCancel) {
  const Dim batch = Dim::Unknown();
  const Dim length = Dim::Unknown();
  EXPECT_TRUE(DivideExactly(batch * length * 384, length * 32 * batch) == 12);
  EXPECT_TRUE(length - (length + 3) == -3);
  EXPECT_TRUE(batch * 0 == 0);
}

TEST(Dim, CountsEqualWindowsEqually) {
  const Dim height = Dim::Unknown();
  EXPECT_TRUE(FloorDivide(height + 2 - 3, 2) + 1 == CeilDivide(height, 2));
  EXPECT_TRUE(FloorDivide(height, 2) * 2 != height);
}

TEST(Dim, RoundsNumbersInTheNamedDirection) {
  EXPECT_TRUE(FloorDivide(-7, 2) == -4);
  EXPECT_TRUE(CeilDivide(-7, 2) == -3);
  EXPECT_TRUE(CeilDivide(7, -2) == -3);
  EXPECT_TRUE(CeilDivide(0, 5) == 0);
}

TEST(Dim, RefusesOverflowAndDivisionByZero) {
  EXPECT_TRUE(FailsWith("overflows", [] { Dim(INT64_MAX) + 1; }));
  EXPECT_TRUE(FailsWith("overflows", [] { FloorDivide(INT64_MIN, -1); }));
  EXPECT_TRUE(FailsWith("divided by zero", [] { FloorDivide(1, 0); }));
}

TEST(Broadcast, KeepsWhatItCanProve) {
  const Dim a = Dim::Unknown();
  const Dim b = Dim::Unknown();
  EXPECT_TRUE(Broadcast({a, 1, b}, {a, 3, 5}) == Shape({a, 3, 5}));
  EXPECT_TRUE(Broadcast({a}, {b}) == Broadcast({b}, {a}));
  EXPECT_TRUE(Broadcast({a}, {b}) != Shape({a}));
  EXPECT_TRUE(Broadcast({0, 1}, {1}) == Shape({0, 1}));
  EXPECT_TRUE(FailsWith("do not broadcast", [] { Broadcast({2, 3}, {2}); }));
}

TEST(ByteSize, RefusesWhatNoMemoryHolds) {
  EXPECT_EQ(ByteSize(kFloat32, Extents{2, 0, 3}), 0);
  EXPECT_TRUE(FailsWith("negative", [] { ByteSize(kFloat32, Extents{2, -1}); }));
  EXPECT_TRUE(FailsWith("too large", [] { ByteSize(kFloat32, Extents(2, int64_t{1} << 32)); }));
}

TEST(MemoryOrder, IgnoresAxesOfSizeOne) {
  EXPECT_EQ(MemoryOrder({2, 3, 4, 5}, {60, 1, 15, 3}), ChannelsLastOrder(4));
  EXPECT_EQ(MemoryOrder({1, 3, 4, 5}, {1, 1, 15, 3}), ChannelsLastOrder(4));
  EXPECT_TRUE(IsPacked({2, 3}, {1, 2}));
  EXPECT_FALSE(IsPacked({2, 3}, {4, 1}));
  EXPECT_FALSE(IsPacked({2, 3}, {0, 1}));
}

}  // namespace
}  // namespace ortolan::test
