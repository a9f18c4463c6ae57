#include <fstream>
#include <thread>

#include "capi/fixture.h"

namespace capi_test {
namespace {

using Sessions = Fixture;

constexpr const char* kScale =
    "g (float[2] x) => (float[2] y) <float[2] w = {1, 2}> { y = Mul(x, w) }";
constexpr const char* kScaleByFile = R"(g (float[2] x) => (float[2] y)
  <float[2] w = ["location": "weights", "offset": "4", "length": "8"]> { y = Mul(x, w) })";

TEST_F(Sessions, FailuresToLoadHaveTheirCodes) {
  OrtSession* session = nullptr;
  const auto load = [&](const std::string& bytes) {
    return Code(
        api->CreateSessionFromArray(runtime.get(), bytes.data(), bytes.size(), nullptr, &session));
  };
  EXPECT_EQ(Code(api->CreateSession(runtime.get(), (folder() / "none").c_str(), nullptr, &session)),
            ORT_NO_SUCHFILE);
  EXPECT_EQ(load("not a model"), ORT_INVALID_PROTOBUF);
  EXPECT_EQ(load(Serialize("g (float x) => (float y) { y = Relu<slope = 1>(x) }")),
            ORT_INVALID_GRAPH);
  EXPECT_EQ(session, nullptr);

  api.Check(api->SessionOptionsSetLoadCancellationFlag(options.get(), true));
  const std::string model = Serialize(kSquare);
  EXPECT_EQ(Code(api->CreateSessionFromArray(runtime.get(), model.data(), model.size(),
                                             options.get(), &session)),
            ORT_MODEL_LOAD_CANCELED);
}

TEST_F(Sessions, InputsWithDefaultsAreListedApart) {
  const Session session =
      Load("g (float[1] w = {2}, float[batch,3] x) => (float[batch,3] y) { y = Mul(x, w) }");
  ASSERT_EQ(session.inputs().size(), 1);
  EXPECT_EQ(session.inputs()[0].name, "x");
  EXPECT_EQ(session.inputs()[0].type.shape, Shape({-1, 3}));
  EXPECT_EQ(session.inputs()[0].type.dimension_names, Strings({"batch", ""}));
  EXPECT_EQ(session.defaulted_inputs().at(0).name, "w");

  char* name = nullptr;
  EXPECT_EQ(Code(api->SessionGetInputName(session.get(), 1, api.allocator(), &name)), ORT_FAIL);
}

TEST_F(Sessions, AFreeDimensionCanBeFixed) {
  options.Dimension("N", 2);
  const Session session = Load(kSquare);
  EXPECT_EQ(session.inputs()[0].type.shape, Shape({2}));
  EXPECT_EQ(session.outputs()[0].type.shape, Shape({2}));
  EXPECT_THROW(Apply(session, {1, 2, 3}), ortolan::Error);
}

TEST_F(Sessions, AnInitializerCanBeReplaced) {
  const Floats weights = {10, 20};
  const Value w = runtime.Wrap(weights.data(), {2});
  api.Check(api->AddInitializer(options.get(), "w", w.get()));
  EXPECT_EQ(Apply(Load(kScale), {1, 2}), Floats({10, 40}));
  EXPECT_EQ(Code(api->AddInitializer(options.get(), "w", w.get())), ORT_INVALID_ARGUMENT);
}

TEST_F(Sessions, ExternalDataMayBeATensor) {
  const Floats weights = {10, 20};
  const Value w = runtime.Wrap(weights.data(), {2});
  const char* name = "w";
  const OrtValue* value = w.get();
  api.Check(api->AddExternalInitializers(options.get(), &name, &value, 1));
  EXPECT_EQ(Apply(Load(kScaleByFile), {1, 2}), Floats({10, 40}));
}

TEST_F(Sessions, ExternalDataMayBeAFileInMemory) {
  Floats file = {0, 10, 20};
  const char* name = "weights";
  char* buffer = reinterpret_cast<char*>(file.data());
  const size_t length = 12;
  api.Check(
      api->AddExternalInitializersFromFilesInMemory(options.get(), &name, &buffer, &length, 1));
  const Session session = Load(kScaleByFile);
  file = {0, 0, 0};
  EXPECT_EQ(Apply(session, {1, 2}), Floats({10, 40}));
}

TEST_F(Sessions, ExternalDataOfAModelInMemoryMayLieInAFolder) {
  const float file[] = {0, 10, 20};
  std::ofstream(folder() / "weights").write(reinterpret_cast<const char*>(file), sizeof(file));
  options.Config("session.model_external_initializers_file_folder_path", folder());
  EXPECT_EQ(Apply(Load(kScaleByFile), {1, 2}), Floats({10, 40}));
}

TEST_F(Sessions, ConfigurationIsReadBackThroughASizeQuery) {
  options.Config("some.key", "value");
  const auto copy = api.Create(api->ReleaseSessionOptions, api->CloneSessionOptions, options.get());
  size_t size = 0;
  api.Check(api->GetSessionConfigEntry(copy.get(), "some.key", nullptr, &size));
  EXPECT_EQ(size, 6);

  char text[6] = {};
  size = 5;
  EXPECT_EQ(Code(api->GetSessionConfigEntry(copy.get(), "some.key", text, &size)),
            ORT_INVALID_ARGUMENT);
  api.Check(api->GetSessionConfigEntry(copy.get(), "some.key", text, &size));
  EXPECT_STREQ(text, "value");
  EXPECT_EQ(Code(api->GetSessionConfigEntry(copy.get(), "other", text, &size)),
            ORT_INVALID_ARGUMENT);
  EXPECT_EQ(Code(api->AddSessionConfigEntry(copy.get(), "", "1")), ORT_INVALID_ARGUMENT);
}

TEST_F(Sessions, PackedWeightsMayBeShared) {
  const std::string model = Serialize(
      "g (float[2] x) => (float[2] y) <float[2,2] w = {1, 2, 3, 4}> { y = MatMul(x, w) }");
  const auto container =
      api.Create(api->ReleasePrepackedWeightsContainer, api->CreatePrepackedWeightsContainer);
  const auto load = [&] {
    return api.Create(api->ReleaseSession, api->CreateSessionFromArrayWithPrepackedWeightsContainer,
                      runtime.get(), model.data(), model.size(), options.get(), container.get());
  };
  auto first = load();
  const auto second = load();
  first.reset();

  const Value x = Tensor({1, 1});
  const char* names[] = {"x", "y"};
  const OrtValue* input = x.get();
  const Value y(
      api, api.Get<OrtValue*>(api->Run, second.get(), nullptr, &names[0], &input, 1, &names[1], 1));
  EXPECT_EQ(Elements(y), Floats({4, 6}));
}

TEST_F(Sessions, TheCallerMayStartAndJoinTheWorkers) {
  static int joined = 0;
  int started = 0;
  api.Check(api->SessionOptionsSetCustomThreadCreationOptions(options.get(), &started));
  api.Check(api->SessionOptionsSetCustomCreateThreadFn(
      options.get(), [](void* count, OrtThreadWorkerFn work, void* argument) {
        ++*static_cast<int*>(count);
        return reinterpret_cast<OrtCustomThreadHandle>(new std::jthread(work, argument));
      }));
  api.Check(
      api->SessionOptionsSetCustomJoinThreadFn(options.get(), [](OrtCustomThreadHandle thread) {
        delete reinterpret_cast<const std::jthread*>(thread);
        ++joined;
      }));
  options.Threads(3);

  EXPECT_EQ(Apply(Load(kSquare), {3}), Floats({9}));
  EXPECT_EQ(started, 2);
  EXPECT_EQ(joined, 2);
}

TEST_F(Sessions, MessagesGoToTheCallersLogger) {
  Strings ids;
  const auto log = [](void* state, OrtLoggingLevel, const char*, const char* id, const char*,
                      const char*) { static_cast<Strings*>(state)->emplace_back(id); };
  api.Check(api->SetUserLoggingFunction(options.get(), log, &ids));
  api.Check(api->SetSessionLogId(options.get(), "mine"));
  api.Check(api->SetSessionLogSeverityLevel(options.get(), ORT_LOGGING_LEVEL_ERROR));
  Load(kSquare);
  EXPECT_TRUE(ids.empty());

  api.Check(api->SetSessionLogSeverityLevel(options.get(), ORT_LOGGING_LEVEL_INFO));
  Load(kSquare);
  EXPECT_EQ(ids.at(0), "mine");
}

TEST_F(Sessions, TheCpuIsADeviceThatCanBeChosen) {
  const OrtEpDevice* const* devices = nullptr;
  ASSERT_GE(api.Get<size_t>(api->GetEpDevices, runtime.get(), &devices), 1);
  EXPECT_STREQ(api->EpDevice_EpName(devices[0]), "CPUExecutionProvider");
  EXPECT_EQ(api->HardwareDevice_Type(api->EpDevice_Device(devices[0])), OrtHardwareDeviceType_CPU);

  api.Check(api->SessionOptionsAppendExecutionProvider_V2(options.get(), runtime.get(), devices, 1,
                                                          nullptr, nullptr, 0));
  EXPECT_EQ(Code(api->SessionOptionsAppendExecutionProvider(options.get(), "Abacus", nullptr,
                                                            nullptr, 0)),
            ORT_INVALID_ARGUMENT);
  EXPECT_EQ(Apply(Load(kSquare), {3}), Floats({9}));
}

TEST_F(Sessions, TheSimplifiedModelCanBeSaved) {
  const auto path = folder() / "saved.onnx";
  api.Check(api->SetOptimizedModelFilePath(options.get(), path.c_str()));
  Load("g (float[2] x) => (float[2] y) <float[2] w = {1, 4}> { r = Sqrt(w) y = Mul(x, r) }");

  EXPECT_EQ(ReadFile(path).find("Sqrt"), std::string::npos);
  EXPECT_EQ(Apply(Session(runtime, path), {3, 3}), Floats({3, 6}));
}

TEST_F(Sessions, TheirAllocatorsReportOnTheArena) {
  const Session session = Load("g (float[N] x) => (float[N] y) { t = Softmax(x) y = Softmax(t) }");
  const auto allocator =
      api.Create(api->ReleaseAllocator, api->CreateAllocator, session.get(), CpuMemory().get());
  Apply(session, Floats(1000));

  const auto statistics =
      api.Create(api->ReleaseKeyValuePairs, api->AllocatorGetStats, allocator.get());
  EXPECT_GE(std::stoll(api->GetKeyValue(statistics.get(), "MaxInUse")), 4000);
}

TEST_F(Own, WhatWouldChangeAResultIsRefusedByName) {
  OrtCUDAProviderOptionsV2* cuda = nullptr;
  EXPECT_EQ(Code(api->CreateCUDAProviderOptions(&cuda)), ORT_NOT_IMPLEMENTED);
  EXPECT_EQ(Message(api->CreateCUDAProviderOptions(&cuda)),
            "CreateCUDAProviderOptions: Ortolan runs on the CPU only");

  options.Config("session.load_model_format", "ORT");
  EXPECT_THROW(Load(kSquare), ortolan::Error);
}

}  // namespace
}  // namespace capi_test
