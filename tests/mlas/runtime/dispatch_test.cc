#include "mlas/runtime/dispatch.h"

#include "mlas/harness.h"

namespace ortolan::mlas {
namespace {

constexpr Cpu kZen5Cpu = {kAvx2 | kAvxVnni | kAvx512 | kAvx512Vnni, kZen5};
constexpr Cpu kAlderLakeCpu = {kAvx2 | kAvxVnni};
constexpr Cpu kCortexA76Cpu = {kNeon | kNeonHalf | kNeonDot};

TEST(IsaChoice, TakesTheFastestSupportedSet) {
  EXPECT_STREQ(BestSetOf(CappedAt(nullptr, DetectCpu())).name, SupportedIsas().back().name);
  EXPECT_STREQ(BestSetOf(CappedAt("no such set", kZen5Cpu)).name, "avx512vnni");
  EXPECT_STREQ(BestSetOf(kCortexA76Cpu).name, "neondot");
}

TEST(IsaChoice, StopsAtTheCap) {
  for (const char* name : {"portable", "avx2", "avxvnni", "avx512", "avx512vnni"}) {
    EXPECT_STREQ(BestSetOf(CappedAt(name, kZen5Cpu)).name, name);
  }
  EXPECT_EQ(CappedAt("neon", kCortexA76Cpu).features, kNeon | kNeonHalf);
}

TEST(IsaChoice, NeverTakesAnUnsupportedSet) {
  EXPECT_STREQ(BestSetOf(CappedAt("avx512", kAlderLakeCpu)).name, "avxvnni");
  EXPECT_STREQ(BestSetOf(CappedAt("neoni8mm", kCortexA76Cpu)).name, "neondot");
  EXPECT_STREQ(BestSetOf({kAvx512}).name, "portable");
}

TEST(IsaChoice, GivesEachSetItsOwnIntegerKernels) {
  const std::vector<InstructionSet> sets = SupportedIsas();
  for (size_t i = 1; i < sets.size(); ++i) {
    EXPECT_NE(KernelsOf(sets[i]).integer_gemm, KernelsOf(sets[i - 1]).integer_gemm) << sets[i].name;
  }
}

TEST(GuardedDeathTest, ReadingPastTheEndCrashes) {
  const Guarded<float> values(3);
  const volatile float* data = values.data();
  EXPECT_DEATH(static_cast<void>(data[3]), "");
}

}  // namespace
}  // namespace ortolan::mlas
