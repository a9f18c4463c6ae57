#include <deque>
#include <future>
#include <optional>
#include <thread>

#include "capi/fixture.h"
#include "ortolan/extensions.h"

namespace capi_test {
namespace {

using Runs = Fixture;

constexpr const char* kTwoWays =
    "g (float[N] a, float[N] b) => (float[N] sum, float[N] rest) { sum = Add(a, b) rest = Sub(a, "
    "b) }";

const OrtolanApi& Extensions() {
  return *reinterpret_cast<decltype(&OrtolanGetApi)>(Export("OrtolanGetApi"))(ORTOLAN_API_VERSION);
}

TEST_F(Runs, NamesMayComeInAnyOrderAndOutputsBeLeftOut) {
  const Session session = Load(kTwoWays);
  const ortolan::Feeds feeds = {{"b", Tensor({1})}, {"a", Tensor({5})}};
  const auto outputs = session.Run(feeds, {"rest", "sum"});
  EXPECT_EQ(Elements(outputs[0]), Floats({4}));
  EXPECT_EQ(Elements(outputs[1]), Floats({6}));
  EXPECT_EQ(Elements(session.Run(feeds, {"rest"})[0]), Floats({4}));
}

TEST_F(Runs, WrongNamesTypesAndShapesAreInvalidArguments) {
  const Session session = Load(kSquare);
  const auto code = [&](const ortolan::Feeds& feeds, const Strings& outputs) {
    try {
      session.Run(feeds, outputs);
    } catch (const ortolan::Error& error) {
      return error.code();
    }
    return ORT_OK;
  };
  EXPECT_EQ(code({{"z", Tensor({1})}}, {"y"}), ORT_INVALID_ARGUMENT);
  EXPECT_EQ(code({{"x", Tensor({1})}}, {"z"}), ORT_INVALID_ARGUMENT);
  EXPECT_EQ(code({{"x", Tensor({1})}}, {}), ORT_INVALID_ARGUMENT);
  EXPECT_EQ(code({{"x", Tensor({1}, {1, 1})}}, {"y"}), ORT_INVALID_ARGUMENT);
  EXPECT_EQ(code({{"x", runtime.Strings({"a"}, {1})}}, {"y"}), ORT_INVALID_ARGUMENT);
  EXPECT_NE(code({}, {"y"}), ORT_OK);
}

TEST_F(Runs, AListOfOneServesAsAScalar) {
  const Session session = Load("g (float[2] v, float s) => (float[2] y) { y = Mul(v, s) }");
  EXPECT_EQ(Elements(session.Run({{"v", Tensor({1, 2})}, {"s", Tensor({3})}})[0]), Floats({3, 6}));
}

TEST_F(Runs, APreallocatedOutputIsFilledAndMustFit) {
  const Session session = Load(kSquare);
  Floats buffer(2);
  const Value y = runtime.Wrap(buffer.data(), {2});
  OrtValue* slot = y.get();

  api.Check(Run(session, Tensor({2, 3}), &slot));
  EXPECT_EQ(slot, y.get());
  EXPECT_EQ(buffer, Floats({4, 9}));
  EXPECT_NE(Code(Run(session, Tensor({1, 2, 3}), &slot)), ORT_OK);
  EXPECT_EQ(y.data<float>(), buffer.data());
}

TEST_F(Runs, TerminationHoldsUntilItIsUnset) {
  const Session session = Load(kSquare);
  const auto run_options = RunOptions();
  OrtValue* y = nullptr;

  api.Check(api->RunOptionsSetTerminate(run_options.get()));
  EXPECT_EQ(Code(Run(session, Tensor({2}), &y, run_options.get())), ORT_FAIL);
  EXPECT_EQ(y, nullptr);
  api.Check(api->RunOptionsUnsetTerminate(run_options.get()));
  EXPECT_EQ(Apply(session, {2}, run_options.get()), Floats({4}));
}

TEST_F(Runs, AnotherThreadCanEndAnEndlessLoop) {
  const Session session = Load(R"(g (float[1] x) => (float[1] y) {
    t = Constant<value = bool {1}>()
    y = Loop("", t, x) <body = b (int64 i, bool c, float[1] v) => (bool d, float[1] w) { d = Identity(c) w = Neg(v) }> })");
  const auto run_options = RunOptions();
  const std::jthread stopper([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    api.Check(api->RunOptionsSetTerminate(run_options.get()));
  });

  OrtValue* y = nullptr;
  EXPECT_EQ(Code(Run(session, Tensor({2}), &y, run_options.get())), ORT_FAIL);
}

class Bindings : public Fixture {
 protected:
  std::shared_ptr<OrtIoBinding> Bind(const Session& session) const {
    return api.Create(api->ReleaseIoBinding, api->CreateIoBinding, session.get());
  }

  std::vector<Value> Results(const OrtIoBinding* binding) const {
    OrtValue** values = nullptr;
    const auto count =
        api.Get<size_t>(api->GetBoundOutputValues, binding, api.allocator(), &values);
    std::vector<Value> results;
    for (size_t index = 0; index < count; ++index) results.emplace_back(api, values[index]);
    api.Check(api->AllocatorFree(api.allocator(), values));
    return results;
  }
};

TEST_F(Bindings, KeepTheirValuesAndGiveResultsInTheOrderOfBinding) {
  const Session session = Load(kTwoWays);
  const auto binding = Bind(session);
  const Value sum = Tensor({0});
  api.Check(api->BindInput(binding.get(), "a", Tensor({9}).get()));
  api.Check(api->BindInput(binding.get(), "a", Tensor({5}).get()));
  api.Check(api->BindInput(binding.get(), "b", Tensor({1}).get()));
  api.Check(api->BindOutputToDevice(binding.get(), "rest", CpuMemory().get()));
  api.Check(api->BindOutput(binding.get(), "sum", sum.get()));
  api.Check(api->RunWithBinding(session.get(), nullptr, binding.get()));

  const auto results = Results(binding.get());
  ASSERT_EQ(results.size(), 2);
  EXPECT_EQ(Elements(results[0]), Floats({4}));
  EXPECT_EQ(results[1].data<float>(), sum.data<float>());
  EXPECT_EQ(Elements(sum), Floats({6}));

  api->ClearBoundOutputs(binding.get());
  EXPECT_TRUE(Results(binding.get()).empty());
  EXPECT_NE(Code(api->BindInput(binding.get(), "c", sum.get())), ORT_OK);
}

TEST_F(Bindings, OneBufferMayBeBothAnInputAndAnOutput) {
  const Session session = Load(kSquare);
  const auto binding = Bind(session);
  const Value state = Tensor({2, 3});
  api.Check(api->BindInput(binding.get(), "x", state.get()));
  api.Check(api->BindOutput(binding.get(), "y", state.get()));
  for (int run = 0; run < 2; ++run) {
    api.Check(api->RunWithBinding(session.get(), nullptr, binding.get()));
  }
  EXPECT_EQ(Elements(state), Floats({16, 81}));
}

using OwnBindings = Bindings;

TEST_F(OwnBindings, ASharedBufferIsNotOverwrittenBeforeItIsRead) {
  const Session session = Load(R"(g (float[2,2] x) => (float[2,2] y, float[2,2] z, float[2,2] old) {
    y = MatMul(x, x)
    z = Add(x, y)
    old = Identity(x) })");
  const auto binding = Bind(session);
  const Value state = Tensor({1, 2, 3, 4}, {2, 2});
  api.Check(api->BindInput(binding.get(), "x", state.get()));
  api.Check(api->BindOutput(binding.get(), "y", state.get()));
  api.Check(api->BindOutputToDevice(binding.get(), "z", CpuMemory().get()));
  api.Check(api->BindOutputToDevice(binding.get(), "old", CpuMemory().get()));
  api.Check(api->RunWithBinding(session.get(), nullptr, binding.get()));
  EXPECT_EQ(Elements(state), Floats({7, 10, 15, 22}));
  EXPECT_EQ(Elements(Results(binding.get())[1]), Floats({8, 12, 18, 26}));
  EXPECT_EQ(Elements(Results(binding.get())[2]), Floats({1, 2, 3, 4}));
}

TEST_F(OwnBindings, ACacheThatIsItsOwnOutputIsUpdatedInPlace) {
  const Session session = Load(R"(<ir_version: 10, opset_import: ["": 24]>
    g (float[1,3,1] past, float[1,1,1] row, int64[1] at) => (float[1,3,1] present) {
      present = TensorScatter(past, row, at) })");
  const auto binding = Bind(session);
  const Value cache = Tensor({1, 2, 3}, {1, 3, 1});
  const int64_t at = 1;
  api.Check(api->BindInput(binding.get(), "past", cache.get()));
  api.Check(api->BindInput(binding.get(), "row", Tensor({9}, {1, 1, 1}).get()));
  api.Check(api->BindInput(binding.get(), "at", runtime.Wrap(&at, {1}).get()));
  api.Check(api->BindOutput(binding.get(), "present", cache.get()));

  const void* written = nullptr;
  const auto observe = [](void* state, const OrtolanCall* call) {
    *static_cast<const void**>(state) = call->outputs[0].data;
  };
  const auto run_options = RunOptions();
  api.Check(Extensions().SetObserver(run_options.get(), observe, &written));
  api.Check(api->RunWithBinding(session.get(), run_options.get(), binding.get()));
  EXPECT_EQ(Elements(cache), Floats({1, 9, 3}));
  EXPECT_EQ(written, cache.data<void>());
}

struct AsyncRun {
  OrtStatus* Start(const Session& session) {
    const auto finish = [](void* state, OrtValue**, size_t, OrtStatus* outcome) {
      auto& run = *static_cast<AsyncRun*>(state);
      run.session_to_release.reset();
      run.status.set_value(outcome);
    };
    input = x.get();
    return session.api()->RunAsync(session.get(), nullptr, &input_name, &input, 1, &output_name, 1,
                                   &y, finish, this);
  }

  Value x;
  const char* input_name = "x";
  const char* output_name = "y";
  const OrtValue* input = nullptr;
  OrtValue* y = nullptr;
  std::promise<OrtStatus*> status;
  std::optional<Session> session_to_release;
};

TEST_F(Runs, AsynchronousOnesReportTheirResultsAndFailures) {
  options.Threads(2);
  std::deque<AsyncRun> runs;
  AsyncRun wrong = {Tensor({1}), "z"};
  const Session session = Load(kSquare);
  for (float x = 0; x < 20; ++x) api.Check(runs.emplace_back(Tensor({x})).Start(session));
  api.Check(wrong.Start(session));

  for (size_t x = 0; x < runs.size(); ++x) {
    api.Check(runs[x].status.get_future().get());
    EXPECT_EQ(Elements(Value(api, runs[x].y))[0], x * x);
  }
  EXPECT_EQ(Code(wrong.status.get_future().get()), ORT_INVALID_ARGUMENT);
}

TEST_F(Own, ACallbackMayReleaseItsSession) {
  // A thread that outlives the session still touches the promise for a moment.
  static auto& run = *new AsyncRun{Tensor({3})};
  std::future<OrtStatus*> status = run.status.get_future();
  api.Check(run.Start(run.session_to_release.emplace(Load(kSquare))));
  api.Check(status.get());
  EXPECT_EQ(Elements(Value(api, run.y)), Floats({9}));
}

TEST_F(Runs, AProfileIsAChromeTrace) {
  api.Check(api->EnableProfiling(options.get(), (folder() / "run").c_str()));
  const Session session = Load(kSquare);
  Apply(session, {1, 2, 3});
  EXPECT_GT(api.Get<uint64_t>(api->SessionGetProfilingStartTimeNs, session.get()), 0);

  const std::string path =
      api.TakeString(api.Get<char*>(api->SessionEndProfiling, session.get(), api.allocator()));
  EXPECT_TRUE(path.starts_with((folder() / "run_").string()) && path.ends_with(".json"));
  const std::string trace = ReadFile(path);
  EXPECT_TRUE(trace.starts_with("[") && trace.ends_with("]\n"));
  for (const char* part : {"\"model_run\"", "_kernel_time\"", "\"op_name\"", R"({"float":[3]})"}) {
    EXPECT_NE(trace.find(part), std::string::npos) << part;
  }
}

TEST_F(Runs, OneRunCanBeProfiled) {
  const auto run_options = RunOptions();
  api.Check(api->RunOptionsEnableProfiling(run_options.get(), (folder() / "one").c_str()));
  Apply(Load(kSquare), {1}, run_options.get());
  EXPECT_NE(ReadFile(*std::filesystem::directory_iterator(folder())).find("Mul"),
            std::string::npos);
}

// Sets the input "w" to [7, 8].
std::string Adapter() {
  const int32_t words[] = {20,
                           0x54524F54,  // Where the adapter is, and "TORT".
                           12 | 12 << 16,
                           4,
                           8 << 16,  // Its fields: the format and the parameters.
                           12,
                           1,
                           4,  // The adapter.
                           1,
                           16,  // One parameter.
                           12 | 20 << 16,
                           4 | 8 << 16,
                           12 | 16 << 16,  // Its fields.
                           12,
                           16,
                           20,
                           1,
                           24,  // The parameter.
                           1,
                           'w',  // Its name,
                           1,
                           2,
                           0,  // shape
                           8,
                           0x40E00000,
                           0x41000000};  // and elements.
  return {reinterpret_cast<const char*>(words), sizeof(words)};
}

TEST_F(Own, AnAdapterOverridesInitializersAndIsCheckedWhenRead) {
  const Session session =
      Load("g (float[2] x, float[2] w = {1, 1}) => (float[2] y) { y = Mul(x, w) }");
  const std::string bytes = Adapter();
  const auto adapter = api.Create(api->ReleaseLoraAdapter, api->CreateLoraAdapterFromArray,
                                  bytes.data(), bytes.size(), nullptr);
  const auto run_options = RunOptions();
  api.Check(api->RunOptionsAddActiveLoraAdapter(run_options.get(), adapter.get()));
  EXPECT_EQ(Apply(session, {1, 2}, run_options.get()), Floats({7, 16}));
  EXPECT_EQ(Apply(session, {1, 2}), Floats({1, 2}));

  for (size_t length = 0; length < bytes.size(); ++length) {
    OrtLoraAdapter* cut = nullptr;
    EXPECT_EQ(Code(api->CreateLoraAdapterFromArray(bytes.data(), length, nullptr, &cut)), ORT_FAIL);
  }
}

TEST_F(Own, AnObserverSeesEachCallAndItsResult) {
  std::vector<std::pair<std::string, OrtValue*>> calls;
  const auto observe = [](void* state, const OrtolanCall* call) {
    OrtValue* copy = nullptr;
    EXPECT_EQ(Extensions().CopyOperand(&call->outputs[0], &copy), nullptr);
    EXPECT_LE(call->start_ns, call->end_ns);
    static_cast<decltype(calls)*>(state)->emplace_back(call->op, copy);
  };
  const auto run_options = RunOptions();
  api.Check(Extensions().SetObserver(run_options.get(), observe, &calls));
  options.Optimization(ORT_DISABLE_ALL);
  Apply(Load("g (float[2] x) => (float[2] y) { t = Neg(x) y = Relu(t) }"), {1, -2},
        run_options.get());

  ASSERT_EQ(calls.size(), 2);
  EXPECT_EQ(calls[0].first + calls[1].first, "NegRelu");
  EXPECT_EQ(Elements(Value(api, calls[0].second)), Floats({-1, 2}));
  EXPECT_EQ(Elements(Value(api, calls[1].second)), Floats({0, 2}));
}

TEST_F(Own, TheMachineIsDescribed) {
  const auto machine = api.Get<OrtolanMachine>(Extensions().DescribeMachine);
  EXPECT_GE(machine.thread_count, 1);
  EXPECT_STRNE(machine.instruction_set, "");
  EXPECT_STRNE(machine.thread_count_reason, "");
  EXPECT_GT(api.Get<double>(Extensions().MeasurePeak, 0), 0);
  EXPECT_EQ(api->GetBuildInfoString(), std::string("Ortolan ") + Extensions().GetVersion());
}

}  // namespace
}  // namespace capi_test
