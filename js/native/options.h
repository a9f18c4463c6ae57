// Builds the engine's options from the objects that src/options.ts prepares.

#ifndef ORTOLAN_JS_NATIVE_OPTIONS_H_
#define ORTOLAN_JS_NATIVE_OPTIONS_H_

#include <napi.h>

#include <string>

#include "engine.h"

namespace ortolan::js {

// The text for a C string, which would silently end at a null character.
inline std::string Text(const Napi::Value& value) {
  std::string text = value.ToString();
  if (text.find('\0') != std::string::npos) {
    throw EngineError(ORT_INVALID_ARGUMENT, "a name or path contains a null character");
  }
  return text;
}

// Passes each property that is present to the function of the C API that sets it.
template <typename Options>
struct OptionCopier {
  template <typename Integer>
  void Number(const char* key, OrtStatus* (*set)(Options*, Integer)) const {
    const Napi::Value value = source.Get(key);
    if (!value.IsUndefined()) Check(set(target, Integer(value.ToNumber().Int32Value())));
  }

  void String(const char* key, OrtStatus* (*set)(Options*, const char*)) const {
    const Napi::Value value = source.Get(key);
    if (!value.IsUndefined()) Check(set(target, Text(value).c_str()));
  }

  void When(const char* key, bool state, OrtStatus* (*set)(Options*)) const {
    const Napi::Value value = source.Get(key);
    if (!value.IsUndefined() && value.ToBoolean().Value() == state) Check(set(target));
  }

  template <typename Set>
  void Entries(const char* key, Set set) const {
    const Napi::Value entries = source.Get(key);
    if (entries.IsUndefined()) return;
    for (const auto& [name, value] : entries.As<Napi::Object>()) {
      Check(set(Text(name).c_str(), Napi::Value(value)));
    }
  }

  Napi::Object source;
  Options* target;
};

inline Owned<OrtSessionOptions> ImportSessionOptions(const Napi::Object& source) {
  const OrtApi& api = Api();
  auto options = Make<OrtSessionOptions>(api.CreateSessionOptions);

  const OptionCopier<OrtSessionOptions> copy{source, options.get()};
  copy.Number("intraOpNumThreads", api.SetIntraOpNumThreads);
  copy.Number("interOpNumThreads", api.SetInterOpNumThreads);
  copy.Number("graphOptimizationLevel", api.SetSessionGraphOptimizationLevel);
  copy.Number("executionMode", api.SetSessionExecutionMode);
  copy.Number("logSeverityLevel", api.SetSessionLogSeverityLevel);
  copy.Number("logVerbosityLevel", api.SetSessionLogVerbosityLevel);
  copy.String("logId", api.SetSessionLogId);
  copy.String("optimizedModelFilePath", api.SetOptimizedModelFilePath);
  copy.String("profileFilePrefix", api.EnableProfiling);
  copy.When("enableCpuMemArena", false, api.DisableCpuMemArena);
  copy.When("enableMemPattern", false, api.DisableMemPattern);
  copy.Entries("freeDimensionOverrides", [&](const char* name, const Napi::Value& size) {
    return api.AddFreeDimensionOverrideByName(options.get(), name, size.ToNumber());
  });
  copy.Entries("extra", [&](const char* key, const Napi::Value& value) {
    return api.AddSessionConfigEntry(options.get(), key, Text(value).c_str());
  });
  return options;
}

inline Owned<OrtRunOptions> ImportRunOptions(const Napi::Object& source) {
  const OrtApi& api = Api();
  auto options = Make<OrtRunOptions>(api.CreateRunOptions);

  const OptionCopier<OrtRunOptions> copy{source, options.get()};
  copy.Number("logSeverityLevel", api.RunOptionsSetRunLogSeverityLevel);
  copy.Number("logVerbosityLevel", api.RunOptionsSetRunLogVerbosityLevel);
  copy.String("tag", api.RunOptionsSetRunTag);
  copy.When("terminate", true, api.RunOptionsSetTerminate);
  copy.Entries("extra", [&](const char* key, const Napi::Value& value) {
    return api.AddRunConfigEntry(options.get(), key, Text(value).c_str());
  });
  return options;
}

}  // namespace ortolan::js

#endif  // ORTOLAN_JS_NATIVE_OPTIONS_H_
