#include <cmath>

#include "support/harness.h"

namespace ortolan::test {
namespace {

TEST(Det, PivotsAndKeepsTheSign) {
  EXPECT_TRUE(Near(Apply("Det", {Floats({3, 3}, {0, 2, 1, 3, 0, 1, 1, 1, 0})}), Floats({}, {5})));
  EXPECT_TRUE(Same(Apply("Det", {Floats({3, 2, 2}, {0, 1, 1, 0, 0, 1, 0, 2, 0, 1, NAN, 1})}),
                   Floats({3}, {-1, 0, NAN})));
}

TEST(Det, TakesOnlySquareMatricesOfAnySize) {
  EXPECT_TRUE(Same(Apply("Det", {Iota({0, 0})}), Floats({}, {1})));
  EXPECT_TRUE(FailsWith("must be equal", [] { Apply("Det", {Iota({2, 3})}); }));
}

}  // namespace
}  // namespace ortolan::test
