// The settings that say which memory and which cores a session takes.

#include <sched.h>

#include "capi/counting_allocator.h"
#include "capi/fixture.h"

namespace capi_test {
namespace {

constexpr char kTwoSteps[] = "g (float[N] x) => (float[N] y) { t = Softmax(x) y = Softmax(t) }";

class Resources : public Fixture {
 protected:
  int64_t HeldBy(const Session& session) const {
    const auto allocator =
        api.Create(api->ReleaseAllocator, api->CreateAllocator, session.get(), CpuMemory().get());
    const auto statistics =
        api.Create(api->ReleaseKeyValuePairs, api->AllocatorGetStats, allocator.get());
    return std::stoll(api->GetKeyValue(statistics.get(), "TotalAllocated"));
  }

  std::string Refusal() const {
    const std::string model = Serialize(kTwoSteps);
    OrtSession* session = nullptr;
    return Message(api->CreateSessionFromArray(runtime.get(), model.data(), model.size(),
                                               options.get(), &session));
  }
};

using OwnResources = Resources;

TEST_F(OwnResources, AnArenaIsKeptUnlessTheSessionOrTheRunSaysOtherwise) {
  const Floats large(4 << 20);
  const Session session = Load(kTwoSteps);
  Apply(session, large);
  EXPECT_GE(HeldBy(session), 16 << 20);

  const auto shrinking = RunOptions();
  api.Check(
      api->AddRunConfigEntry(shrinking.get(), "memory.enable_memory_arena_shrinkage", "cpu:0"));
  Apply(session, {1}, shrinking.get());
  EXPECT_LT(HeldBy(session), 1 << 20);

  api.Check(api->DisableCpuMemArena(options.get()));
  const Session without = Load(kTwoSteps);
  Apply(without, large);
  EXPECT_LT(HeldBy(without), 1 << 20);
}

TEST_F(OwnResources, ALimitIsANumberOfBytes) {
  options.Config("ortolan.memory_limit", "1000000");
  const Session session = Load(kTwoSteps);
  OrtValue* y = nullptr;
  EXPECT_NE(Message(Run(session, Tensor(Floats(300'000)), &y)).find("memory_limit is 1000000"),
            std::string::npos);
  EXPECT_EQ(Apply(session, {5}), Floats({1}));

  options.Config("ortolan.memory_limit", "64MB");
  EXPECT_EQ(Refusal(), R"(ortolan.memory_limit must be a number of bytes, and is "64MB")");
}

TEST_F(Resources, ARegisteredAllocatorServesTheSessionsThatAskForIt) {
  const auto memory = CpuMemory();
  CountingAllocator allocator(memory.get());
  api.Check(api->RegisterAllocator(runtime.get(), &allocator));
  {
    OrtValue* y = nullptr;
    const Session other = Load(kTwoSteps);
    api.Check(Run(other, Tensor(Floats(100'000)), &y));
    const Value others_result(api, std::exchange(y, nullptr));
    EXPECT_EQ(allocator.blocks, 0);

    options.Config("session.use_env_allocators", "1");
    api.Check(Run(Load(kTwoSteps), Tensor(Floats(100'000)), &y));
    const Value result(api, y);
    EXPECT_EQ(allocator.blocks, 1);
    EXPECT_EQ(Elements(result), Elements(others_result));
  }
  EXPECT_EQ(allocator.blocks, 0);
  api.Check(api->UnregisterAllocator(runtime.get(), memory.get()));
}

TEST_F(OwnResources, AffinitiesConfineTheWorkers) {
  cpu_set_t allowed;
  ASSERT_EQ(sched_getaffinity(0, sizeof(allowed), &allowed), 0);
  int cpu = CPU_SETSIZE - 1;
  while (!CPU_ISSET(cpu, &allowed)) --cpu;

  const auto confined = [&] {
    int count = 0;
    for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
      cpu_set_t mask;
      count += sched_getaffinity(std::stoi(task.path().filename()), sizeof(mask), &mask) == 0 &&
               CPU_COUNT(&mask) == 1 && CPU_ISSET(cpu, &mask);
    }
    return count;
  };

  const int before = confined();
  const std::string one = std::to_string(cpu + 1);
  options.Threads(3).Config("session.intra_op_thread_affinities", one + ";" + one);
  const Session session = Load(kTwoSteps);
  EXPECT_EQ(confined(), before + 2);

  options.Threads(4);
  EXPECT_EQ(Refusal(),
            "the thread affinities must list the 3 threads beside the caller, and list 2");
}

}  // namespace
}  // namespace capi_test
