#include "capi/table.h"

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "base/os/libraries.h"
#include "base/os/threads.h"
#include "capi/boundary.h"

namespace ortolan::capi {
namespace {

// The newest release of ONNX Runtime whose clients we serve, and its version of the table.
constexpr const char* kCompatibleRelease = "1.32.0";
constexpr uint32_t kNewestVersion = 32;

// That version has one slot more than our header names.
struct Table {
  OrtApi named;
  OrtStatus* (*unnamed)();
};

OrtStatus* RefuseUnnamed() {
  return MakeStatus(ORT_NOT_IMPLEMENTED, {"slot 428 of OrtApi: Ortolan does not implement it"});
}

const char* GetVersionString() { return kCompatibleRelease; }

const char* GetBuildInfoString() { return "Ortolan " ORTOLAN_VERSION; }

const OrtApi* GetApi(uint32_t version) {
  if (version >= 1 && version <= kNewestVersion) return &Api();

  // There is no status to carry this, and most clients go on to use the null pointer.
  std::fprintf(stderr, "%s serves versions 1 to %u of the ONNX Runtime API, and not version %u.\n",
               GetBuildInfoString(), kNewestVersion, version);
  return nullptr;
}

OrtApi MakeApi() {
  OrtApi api{};
  api.GetBuildInfoString = GetBuildInfoString;
  ServeAdapters(api);
  ServeBindings(api);
  ServeBuiltinCalls(api);
  ServeContainers(api);
  ServeCustomOperators(api);
  ServeDevices(api);
  ServeEnvironment(api);
  ServeKernelContext(api);
  ServeKernelInfo(api);
  ServeMemory(api);
  ServeMetadata(api);
  ServePairs(api);
  ServeRefusals(api);
  ServeRun(api);
  ServeRunOptions(api);
  ServeSession(api);
  ServeSessionOptions(api);
  ServeSparse(api);
  ServeStatus(api);
  ServeStrings(api);
  ServeTensors(api);
  ServeTypeInfo(api);
  return api;
}

}  // namespace

const OrtApiBase& ApiBase() {
  static constexpr OrtApiBase kBase = {GetApi, GetVersionString};
  return kBase;
}

void AnnounceIfAsked() {
  static constinit std::atomic<bool> was_called = false;
  if (was_called.load(std::memory_order_relaxed) || was_called.exchange(true)) return;

  const char* asked = std::getenv("ORTOLAN_ANNOUNCE");
  if (asked && std::string_view(asked) == "1") {
    std::fprintf(stderr, "%s serves process %d, from %s\n", GetBuildInfoString(), os::ProcessId(),
                 os::OwnFile());
  }
}

OrtStatus* RefuseProvider(const char* name) {
  return MakeStatus(ORT_NOT_IMPLEMENTED, {"OrtSessionOptionsAppendExecutionProvider_", name,
                                          ": Ortolan runs on the CPU only"});
}

const OrtApi& Api() {
  static const Table table = {MakeApi(), RefuseUnnamed};
  return table.named;
}

}  // namespace ortolan::capi
