// The settings that decide how a session rounds.
#include <algorithm>
#include <cfenv>
#include <cstdlib>

#include "capi/fixture.h"

namespace capi_test {
namespace {

// Enough elements for every worker to take some.
constexpr size_t kCount = 1 << 20;

TEST_F(Own, FlushesSubnormalsOnEveryThreadIfAsked) {
  const Floats tiny(kCount, 1e-20F);
  options.Threads(2);
  const Session keeping = Load(kSquare);
  options.Config("session.set_denormal_as_zero", "1");
  const Session flushing = Load(kSquare);

  EXPECT_EQ(std::ranges::count(Apply(flushing, tiny), 0), kCount);
#ifndef __arm__  // Its vector unit always flushes.
  EXPECT_EQ(std::ranges::count(Apply(keeping, tiny), 0), 0);
#endif
}

#if defined(__x86_64__) || defined(__aarch64__)
TEST_F(Own, WorkersFollowTheCallersFloatingPointMode) {
  options.Threads(2);
  const Session session = Load(kSquare);
  const Floats tiny(kCount, 1e-20F);

  std::fenv_t usual;
  std::fegetenv(&usual);
  std::fenv_t flushing = usual;
#ifdef __x86_64__
  flushing.__mxcsr |= 1 << 15;
#else
  flushing.__fpcr |= 1 << 24;
#endif
  std::fesetenv(&flushing);
  const Floats flushed = Apply(session, tiny);
  std::fesetenv(&usual);

  EXPECT_EQ(std::ranges::count(flushed, 0), kCount);
  EXPECT_EQ(std::ranges::count(Apply(session, tiny), 0), 0);
}
#endif

TEST_F(Own, TakesThePrecisionFromAnEntryOrElseFromTheEnvironment) {
  const std::string bytes = Serialize(R"(g (float[1,64] x) => (float[1,64] y) <float f = {0.7}> {
      p = MatMul(x, w)  y = Mul(p, f) })",
                                      {"w"}, {64, 64});
  const auto result = [&] {
    const Session session(runtime, bytes.data(), bytes.size(), options);
    return Elements(session.Run({{"x", Tensor(Floats(64, 0.3F), {1, 64})}}).at(0));
  };

  const Floats folded = result();
  setenv("ORTOLAN_PRECISION", "strict", 1);
  EXPECT_NE(result(), folded);
  setenv("ORTOLAN_PRECISION", "exact", 1);
  EXPECT_THROW(result(), std::exception);
  options.Config("ortolan.precision", "default");
  EXPECT_EQ(result(), folded);
  unsetenv("ORTOLAN_PRECISION");
}

}  // namespace
}  // namespace capi_test
