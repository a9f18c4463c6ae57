// What a caller may choose for one run.

#include "capi/boundary.h"
#include "capi/session/run.h"

namespace ortolan::capi {
namespace {

template <int OrtRunOptions::* kLevel>
void SetLevel(OrtRunOptions& options, int level) {
  options.*kLevel = level;
}

template <int OrtRunOptions::* kLevel>
void GetLevel(const OrtRunOptions& options, int& level) {
  level = options.*kLevel;
}

void RunOptionsSetRunTag(OrtRunOptions& options, const char* tag) {
  if (tag) options.tag = tag;
}

void RunOptionsGetRunTag(const OrtRunOptions& options, const char*& tag) {
  tag = options.tag.c_str();
}

void RunOptionsSetTerminate(OrtRunOptions& options) { options.terminate = true; }

void RunOptionsUnsetTerminate(OrtRunOptions& options) { options.terminate = false; }

void RunOptionsEnableProfiling(OrtRunOptions& options, std::string_view prefix) {
  options.profile_prefix = prefix;
}

void RunOptionsDisableProfiling(OrtRunOptions& options) { options.profile_prefix.reset(); }

void AddRunConfigEntry(OrtRunOptions& options, std::string_view key, std::string_view value) {
  SetConfigEntry(options.config, key, value);

  // Its value lists devices, such as "cpu:0;gpu:0".
  if (key == "memory.enable_memory_arena_shrinkage") {
    options.shrinks_memory = value.find("cpu") != std::string_view::npos;
  }
}

const char* GetRunConfigEntry(const OrtRunOptions& options, std::string_view key) {
  return FindEntry(options.config, key);
}

}  // namespace

void ServeRunOptions(OrtApi& api) {
  ORTOLAN_SERVE_WITH(CreateRunOptions, Create<OrtRunOptions>);
  ORTOLAN_SERVE_WITH(ReleaseRunOptions, Release<OrtRunOptions>);
  ORTOLAN_ACCEPT_WITH(RunOptionsSetRunLogVerbosityLevel, SetLevel<&OrtRunOptions::log_verbosity>);
  ORTOLAN_SERVE_WITH(RunOptionsGetRunLogVerbosityLevel, GetLevel<&OrtRunOptions::log_verbosity>);
  ORTOLAN_ACCEPT_WITH(RunOptionsSetRunLogSeverityLevel, SetLevel<&OrtRunOptions::log_severity>);
  ORTOLAN_SERVE_WITH(RunOptionsGetRunLogSeverityLevel, GetLevel<&OrtRunOptions::log_severity>);
  ORTOLAN_ACCEPT(RunOptionsSetRunTag);
  ORTOLAN_SERVE(RunOptionsGetRunTag);
  ORTOLAN_SERVE(RunOptionsSetTerminate);
  ORTOLAN_SERVE(RunOptionsUnsetTerminate);
  ORTOLAN_SERVE(RunOptionsEnableProfiling);
  ORTOLAN_SERVE(RunOptionsDisableProfiling);
  ORTOLAN_SERVE(AddRunConfigEntry);
  ORTOLAN_SERVE(GetRunConfigEntry);
}

}  // namespace ortolan::capi
