#include "execute/plan/memory_plan.h"

#include <gtest/gtest.h>

#include <random>

namespace ortolan {
namespace {

TEST(MemoryPlan, RunsAChainInTwoPlacesOrInOne) {
  std::vector<Lifetime> chain;
  for (size_t call = 0; call < 10; ++call) chain.push_back({640, call, call + 1});
  EXPECT_EQ(PlanMemory(chain).bytes, 2 * 640);

  for (int buffer = 1; buffer < 10; ++buffer) chain[buffer].predecessor = buffer - 1;
  EXPECT_EQ(PlanMemory(chain).bytes, 640);
}

TEST(MemoryPlan, NeverOverlapsBuffersThatLiveTogether) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 50; ++trial) {
    std::vector<Lifetime> buffers;
    for (size_t index = 0; index < 60; ++index) {
      buffers.push_back({random() % 1000, index / 2, index / 2 + random() % 8});
    }
    const MemoryPlan plan = PlanMemory(buffers);

    for (size_t a = 0; a < buffers.size(); ++a) {
      ASSERT_EQ(plan.offsets[a] % 64, 0);
      ASSERT_LE(plan.offsets[a] + buffers[a].bytes, plan.bytes);
      for (size_t b = a + 1; b < buffers.size() && buffers[b].first_call <= buffers[a].last_call;
           ++b) {
        ASSERT_TRUE(buffers[a].bytes == 0 || buffers[b].bytes == 0 ||
                    plan.offsets[a] + buffers[a].bytes <= plan.offsets[b] ||
                    plan.offsets[b] + buffers[b].bytes <= plan.offsets[a]);
      }
    }
  }
}

}  // namespace
}  // namespace ortolan
