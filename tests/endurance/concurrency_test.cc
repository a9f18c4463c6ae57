// Gives the thread sanitizer something to watch, and checks the results meanwhile.

#include <atomic>
#include <random>
#include <thread>

#include "endurance/models.h"

namespace capi_test {
namespace {

constexpr int kMostRows = 40;  // More shapes than a session keeps plans for.

constexpr const char* kEndless = R"(g (float[1] x) => (float[1] y) {
  t = Constant<value = bool {1}>()
  y = Loop("", t, x) <body = b (int64 i, bool c, float[1] v) => (bool d, float[1] w) {
    d = Identity(c) w = Neg(v) }> })";

// Large enough for the pool's workers to take part, in packing too.
constexpr const char* kProduct = R"(g (float[N] x) => (float[M] y)
  <int64[2] column = {-1, 1}, int64[2] wide = {1, 256}, int64[2] square = {256, 256},
   int64[1] flat = {-1}> {
  w = ConstantOfShape<value = float[1] {0.25}>(square)
  tall = Reshape(x, column)
  rows = Expand(tall, wide)
  product = MatMul(rows, w)
  largest = ReduceMax(product, flat)
  y = Reshape(largest, flat)
})";

class Threads : public Fixture {
 protected:
  struct Subject {
    std::string model;
    Session session;
    std::vector<Floats> expected;  // By the number of rows.
  };

  Threads() {
    options.Threads(2);
    for (const char* text : {kNetwork, kProgram, kProduct}) {
      Subject& subject = subjects.emplace_back(Subject{Serialize(text), Load(text), {{}}});
      const Session alone = Load(text);
      for (int rows = 1; rows <= kMostRows; ++rows) {
        subject.expected.push_back(Apply(alone, Wave(rows)));
      }
    }
  }

  void RunSharedSessions(int seed) const {
    std::minstd_rand random(seed);
    for (int turn = 0; turn < 150; ++turn) {
      const Subject& subject = subjects[random() % subjects.size()];
      const int rows = 1 + random() % kMostRows;
      ASSERT_EQ(Apply(subject.session, Wave(rows)), subject.expected[rows]);
    }
  }

  // The sessions share their packed weights, and each has an environment handle of its own.
  void CreateAndRelease(OrtPrepackedWeightsContainer* weights) const {
    for (const Subject& subject : subjects) {
      const ortolan::Runtime own_runtime(Table(), ORT_LOGGING_LEVEL_FATAL);
      const std::string& model = subject.model;
      const auto sharing =
          api.Create(api->ReleaseSession, api->CreateSessionFromArrayWithPrepackedWeightsContainer,
                     own_runtime.get(), model.data(), model.size(), options.get(), weights);
      const Session session(own_runtime, model.data(), model.size(), options);
      ASSERT_EQ(Apply(session, Wave(5)), subject.expected[5]);
    }
  }

  void StartAndCancel(const Session& session, const Floats& x, bool must_fail) const {
    const auto run_options = RunOptions();
    const std::jthread stopper([&] { api.Check(api->RunOptionsSetTerminate(run_options.get())); });

    OrtValue* y = nullptr;
    const OrtErrorCode code = Code(Run(session, Tensor(x), &y, run_options.get()));
    api->ReleaseValue(y);
    EXPECT_TRUE(code == ORT_FAIL || (code == ORT_OK && !must_fail));
  }

  std::vector<Subject> subjects;
};

TEST_F(Threads, ShareSessionsAtChangingShapesWhileOthersCreateCancelAndRelease) {
  const auto weights =
      api.Create(api->ReleasePrepackedWeightsContainer, api->CreatePrepackedWeightsContainer);
  const Session endless = Load(kEndless);

  const auto until_stopped = [](auto action) {
    return std::jthread([action](const std::stop_token& stop) {
      do action();
      while (!stop.stop_requested());
    });
  };
  const std::jthread others[] = {
      until_stopped([&] { CreateAndRelease(weights.get()); }),
      until_stopped([&] { CreateAndRelease(weights.get()); }),
      until_stopped([&] { StartAndCancel(endless, {1}, true); }),
      until_stopped([&] { StartAndCancel(subjects[1].session, Wave(7), false); })};

  std::vector<std::jthread> runners;
  for (int seed = 1; seed <= 8; ++seed) {
    runners.emplace_back([this, seed] { RunSharedSessions(seed); });
  }
}

}  // namespace
}  // namespace capi_test
