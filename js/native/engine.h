// The bundled library: loading it, checking its statuses and owning its objects.

#ifndef ORTOLAN_JS_NATIVE_ENGINE_H_
#define ORTOLAN_JS_NATIVE_ENGINE_H_

#include <dlfcn.h>

#include <memory>
#include <stdexcept>
#include <string>

#include "ortolan/c_api.h"

namespace ortolan::js {

// Holds nothing of JavaScript's, so any thread may throw it.
struct EngineError : std::runtime_error {
  EngineError(OrtErrorCode error_code, const std::string& message)
      : std::runtime_error(message), code(error_code) {}

  OrtErrorCode code;
};

// Opens the library beside this addon. It stays open, as tensors may live until the process ends.
inline const OrtApi& LoadApi() {
  Dl_info addon{};
  dladdr(reinterpret_cast<void*>(&LoadApi), &addon);
  std::string path = addon.dli_fname;
  path.replace(path.rfind('/') + 1, std::string::npos, "libonnxruntime.so.1");

  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library ? dlsym(library, "OrtGetApiBase") : nullptr;
  if (!entry) throw EngineError(ORT_FAIL, dlerror());

  const OrtApi* api = reinterpret_cast<decltype(&OrtGetApiBase)>(entry)()->GetApi(ORT_API_VERSION);
  if (!api) throw EngineError(ORT_FAIL, path + " is older than this package");
  return *api;
}

inline const OrtApi& Api() {
  static const OrtApi& api = LoadApi();
  return api;
}

struct Release {
  void operator()(OrtRunOptions* object) const { Api().ReleaseRunOptions(object); }
  void operator()(OrtSession* object) const { Api().ReleaseSession(object); }
  void operator()(OrtSessionOptions* object) const { Api().ReleaseSessionOptions(object); }
  void operator()(OrtStatus* object) const { Api().ReleaseStatus(object); }
  void operator()(OrtTypeInfo* object) const { Api().ReleaseTypeInfo(object); }
  void operator()(OrtValue* object) const { Api().ReleaseValue(object); }
  void operator()(OrtTensorTypeAndShapeInfo* object) const {
    Api().ReleaseTensorTypeAndShapeInfo(object);
  }
};

template <typename T>
using Owned = std::unique_ptr<T, Release>;

inline void Check(OrtStatus* status) {
  if (!status) return;
  const Owned<OrtStatus> owner(status);
  throw EngineError(Api().GetErrorCode(status), Api().GetErrorMessage(status));
}

// Calls a function whose last parameter receives its result, and returns that result.
template <typename T, typename Function, typename... Arguments>
T Get(Function function, Arguments... arguments) {
  T result{};
  Check(function(arguments..., &result));
  return result;
}

// As Get, for a result that the caller must release.
template <typename T, typename Function, typename... Arguments>
Owned<T> Make(Function function, Arguments... arguments) {
  return Owned<T>(Get<T*>(function, arguments...));
}

// The main thread and all workers share one environment.
inline const OrtEnv* Environment() {
  static const auto* env = Get<OrtEnv*>(Api().CreateEnv, ORT_LOGGING_LEVEL_WARNING, "ortolan");
  return env;
}

inline OrtAllocator* Allocator() {
  return Get<OrtAllocator*>(Api().GetAllocatorWithDefaultOptions);
}

// Copies a string that came from Allocator(), and frees it.
inline std::string TakeString(char* text) {
  std::string copy = text;
  Check(Api().AllocatorFree(Allocator(), text));
  return copy;
}

}  // namespace ortolan::js

#endif  // ORTOLAN_JS_NATIVE_ENGINE_H_
