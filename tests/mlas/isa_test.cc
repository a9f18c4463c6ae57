#include "mlas/isa.h"

#include "mlas/harness.h"

namespace ortolan::mlas {
namespace {

TEST(IsaChoice, TakesTheFastestSupportedSet) {
  EXPECT_EQ(BestIsa(nullptr), SupportedIsas().back());
  EXPECT_EQ(BestIsa("no such set"), SupportedIsas().back());
}

TEST(IsaChoice, StopsAtTheCap) {
  for (const Isa isa : SupportedIsas()) {
    EXPECT_EQ(BestIsa(IsaName(isa)), isa);
  }
}

TEST(IsaChoice, NeverTakesAnUnsupportedSet) {
  for (const Isa isa : kAllIsas) {
    EXPECT_TRUE(IsSupported(BestIsa(IsaName(isa))));
  }
}

TEST(GuardedDeathTest, ReadingPastTheEndCrashes) {
  const Guarded<float> values(3);
  const volatile float* data = values.data();
  EXPECT_DEATH(static_cast<void>(data[3]), "");
}

}  // namespace
}  // namespace ortolan::mlas
