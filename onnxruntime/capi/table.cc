#include "capi/table.h"

#include <cstdio>

namespace ortolan::capi {
namespace {

// The release of ONNX Runtime whose ABI this is. Clients parse it.
constexpr const char* kCompatibleRelease = "1.31.1";

const char* GetVersionString() { return kCompatibleRelease; }

const char* GetBuildInfoString() { return "Ortolan " ORTOLAN_VERSION; }

const OrtApi* GetApi(uint32_t version) {
  if (version >= 1 && version <= ORT_API_VERSION) return &Api();

  // There is no status to carry this, and most clients go on to use the null pointer.
  std::fprintf(stderr, "%s serves versions 1 to %d of the ONNX Runtime API, and not version %u.\n",
               GetBuildInfoString(), ORT_API_VERSION, version);
  return nullptr;
}

OrtApi MakeApi() {
  OrtApi api{};
  api.GetBuildInfoString = GetBuildInfoString;
  ServeRefusals(api);
  ServeBindings(api);
  ServeContainers(api);
  ServeEnvironment(api);
  ServeMemory(api);
  ServeMetadata(api);
  ServePairs(api);
  ServeRun(api);
  ServeRunOptions(api);
  ServeSession(api);
  ServeSessionOptions(api);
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

const OrtApi& Api() {
  static const OrtApi api = MakeApi();
  return api;
}

}  // namespace ortolan::capi
