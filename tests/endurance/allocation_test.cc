// Fails each allocation of a load and of a run in turn.

#include <fstream>

#include "endurance/failing_heap.h"
#include "endurance/models.h"

namespace capi_test {
namespace {

using testing::Combine;

// The sanitizer is twenty times slower, so it takes a sample of a load's many allocations.
#ifdef ORTOLAN_ADDRESS_SANITIZER
constexpr int kLoadStride = 13;
#else
constexpr int kLoadStride = 1;
#endif

class Allocations : public Fixture,
                    public testing::WithParamInterface<std::tuple<const char*, Shortage>> {
 protected:
  Allocations() {
    std::ofstream(path, std::ios::binary) << Serialize(std::get<0>(GetParam()));

    // The first exception of a thread allocates its state in the C library, which cannot fail
    // softly.
    EXPECT_THROW(Session(runtime, path + ".missing"), ortolan::Error);
  }

  // Calls `call` with allocation number `count` failing. Returns false if it made fewer.
  bool Starve(int64_t count, const auto& call) {
    FailAllocationAfter(count, std::get<1>(GetParam()));
    OrtStatus* status = call();
    const bool has_failed = StopFailingAllocations();

    // Some allocations are optional, such as the buffer of a stable sort.
    if (status) {
      const std::string message = Message(status);
      EXPECT_TRUE(has_failed && message.find("memory") != std::string::npos) << message;
      ++errors;
    }
    return has_failed;
  }

  bool StarveALoad(int64_t count) {
    OrtSession* session = nullptr;
    const bool has_failed = Starve(count, [&] {
      return api->CreateSession(runtime.get(), path.c_str(), options.get(), &session);
    });
    api->ReleaseSession(session);
    return has_failed;
  }

  // Tries every count, and expects each attempt to leave the heap as it found it.
  void Sweep(const auto& attempt) {
    errors = 0;
    for (int64_t count = 0; !HasFailure(); ++count) {
      const int64_t before = HeapInUse();
      const bool has_failed = attempt(count);
      const int64_t after = HeapInUse();
      ASSERT_EQ(after, before) << "when allocation " << count << " fails";
      if (!has_failed) break;
    }
    EXPECT_GT(errors, 50);
  }

  const std::string path = folder() / "model.onnx";
  int errors = 0;
};

TEST_P(Allocations, ThatFailInALoadGiveAnErrorAndLeakNothing) {
  // The first load also fills tables that last as long as the process, early on.
  for (int64_t count = 0; StarveALoad(count) && !HasFailure(); count += 1 + count / 100) continue;
  Sweep([&](int64_t count) { return StarveALoad(count * kLoadStride); });
}

TEST_P(Allocations, ThatFailInARunGiveAnErrorAndLeaveTheSessionWorking) {
  const Floats x = Wave(3);
  const Value input = Tensor(x);
  const Floats expected = Apply(Session(runtime, path, options), x);

  for (const bool has_run_before : {false, true}) {
    Sweep([&](int64_t count) {
      const Session session(runtime, path, options);
      if (has_run_before) Apply(session, Wave(2));

      OrtValue* y = nullptr;
      const bool has_failed = Starve(count, [&] { return Run(session, input, &y); });
      if (y) {
        EXPECT_EQ(Elements(Value(api, y)), expected);
      }
      EXPECT_EQ(Apply(session, x), expected) << "after allocation " << count << " failed";
      return has_failed;
    });
  }
}

std::string NameOf(const testing::TestParamInfo<Allocations::ParamType>& test) {
  const auto [model, shortage] = test.param;
  return std::string(model == kNetwork ? "Network" : "Program") +
         (shortage == Shortage::kOnce ? "Once" : "Lasting");
}

INSTANTIATE_TEST_SUITE_P(, Allocations,
                         Combine(testing::Values(kNetwork, kProgram),
                                 testing::Values(Shortage::kOnce, Shortage::kLasting)),
                         NameOf);

#ifndef ORTOLAN_ADDRESS_SANITIZER  // It ends the process on such a request.
TEST_F(Own, MoreMemoryThanThereIsFailsNamingTheNode) {
  const Session session = Load(R"(g (float[1] x) => (float[1] y) {
    shape = Cast<to = 7>(x)
    [huge] ones = ConstantOfShape<value = float[1] {1}>(shape)
    y = ReduceSum(ones) })");

  OrtValue* y = nullptr;
  EXPECT_EQ(Message(Run(session, Tensor({0x1p45}), &y)),
            R"(node "huge" (ConstantOfShape): out of memory)");
  EXPECT_EQ(Apply(session, {7}), Floats({7}));
}
#endif

}  // namespace
}  // namespace capi_test
