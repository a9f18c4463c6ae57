#include <malloc.h>

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

#include "capi/fixture.h"

namespace capi_test {
namespace {

constexpr const char* kModel =
    "g (float[2] x) => (float[2] y) <float[2,2] w = {1, 2, 3, 4}> { t = MatMul(x, w) y = Relu(t) }";

size_t CountEntries(const char* folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

// Under a sanitizer this is zero, and the sanitizer reports leaks itself.
size_t HeapBytes() {
#if __GLIBC_PREREQ(2, 33)
  return mallinfo2().uordblks;
#else
  return mallinfo().uordblks;
#endif
}

// One of each object, which can be released one by one.
struct Objects {
  explicit Objects(const std::string& model, const OrtThreadingOptions* threading = nullptr) {
    env = threading ? api.Get<OrtEnv*>(api->CreateEnvWithGlobalThreadPools, ORT_LOGGING_LEVEL_FATAL,
                                       "", threading)
                    : api.Get<OrtEnv*>(api->CreateEnv, ORT_LOGGING_LEVEL_FATAL, "");
    options = api.Get<OrtSessionOptions*>(api->CreateSessionOptions);
    api.Check(threading ? api->DisablePerSessionThreads(options)
                        : api->SetIntraOpNumThreads(options, 2));
    session =
        api.Get<OrtSession*>(api->CreateSessionFromArray, env, model.data(), model.size(), options);

    const int64_t size = 2;
    x = api.Get<OrtValue*>(api->CreateTensorAsOrtValue, api.allocator(), &size, 1, kFloat);
    std::fill_n(static_cast<float*>(api.Get<void*>(api->GetTensorMutableData, x)), size, 1);
    const char* names[] = {"x", "y"};
    y = api.Get<OrtValue*>(api->Run, session, nullptr, &names[0], &x, 1, &names[1], 1);
    type = api.Get<OrtTypeInfo*>(api->SessionGetInputTypeInfo, session, 0);
  }

  // Whatever is left must still work.
  void Release(int which) {
    if (which == 0) api->ReleaseSessionOptions(options);
    if (which == 1) api->ReleaseValue(x);
    if (which == 2) api->ReleaseValue(std::exchange(y, nullptr));
    if (which == 3) api->ReleaseTypeInfo(std::exchange(type, nullptr));
    if (which == 4) api->ReleaseSession(session);
    if (which == 5) api->ReleaseEnv(env);

    if (y) {
      EXPECT_EQ(static_cast<float*>(api.Get<void*>(api->GetTensorMutableData, y))[1], 6);
    }
    if (type) {
      EXPECT_EQ(api.Get<ONNXType>(api->GetOnnxTypeFromTypeInfo, type), ONNX_TYPE_TENSOR);
    }
  }

  static constexpr int kCount = 6;

  ortolan::Api api{Table()};
  OrtEnv* env;
  OrtSessionOptions* options;
  OrtSession* session;
  OrtValue* x;
  OrtValue* y;
  OrtTypeInfo* type;
};

TEST(OwnLifetimes, ObjectsMayBeReleasedInAnyOrder) {
  const std::string model = Serialize(kModel);
  std::array<int, Objects::kCount> order{};
  std::iota(order.begin(), order.end(), 0);
  do {
    Objects objects(model);
    for (const int which : order) objects.Release(which);
  } while (std::next_permutation(order.begin(), order.end()));
}

TEST(OwnLifetimes, AThousandCyclesLeakNothing) {
  const std::string model = Serialize(kModel);
  const auto cycle = [&](int count) {
    while (count-- > 0) {
      Objects objects(model);
      for (int which = 0; which < Objects::kCount; ++which) objects.Release(which);
    }
  };

  // Schemas are made once, and blocks in the allocator's caches count as used.
  cycle(100);
  const size_t bytes = HeapBytes();
  const size_t files = CountEntries("/proc/self/fd");
  const size_t threads = CountEntries("/proc/self/task");
  cycle(1000);

  // The smallest block takes 32 bytes, so losing one in every cycle would take twice this.
  EXPECT_LT(HeapBytes(), bytes + 16 * 1000);
  EXPECT_EQ(CountEntries("/proc/self/fd"), files);
  EXPECT_LE(CountEntries("/proc/self/task"), threads + 1);  // The last worker may still be exiting.
}

TEST(Lifetimes, SessionsShareTheThreadsOfTheEnvironment) {
  const ortolan::Api api(Table());
  const auto threading = api.Create(api->ReleaseThreadingOptions, api->CreateThreadingOptions);
  api.Check(api->SetGlobalIntraOpNumThreads(threading.get(), 3));

  Objects first(Serialize(kModel), threading.get());
  const size_t threads = CountEntries("/proc/self/task");
  Objects second(Serialize(kModel), threading.get());
  EXPECT_EQ(first.env, second.env);
  EXPECT_LE(CountEntries("/proc/self/task"), threads);

  for (int which = 0; which < Objects::kCount; ++which) {
    first.Release(which);
    second.Release(which);
  }
}

}  // namespace
}  // namespace capi_test
