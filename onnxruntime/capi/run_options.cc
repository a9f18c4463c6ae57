// What a caller may choose for one run.

#include "capi/boundary.h"
#include "capi/run.h"

namespace ortolan::capi {
namespace {

using Options = OrtRunOptions;

template <int Options::* kLevel>
void SetLevel(Options& options, int level) {
  options.*kLevel = level;
}

template <int Options::* kLevel>
void GetLevel(const Options& options, int& level) {
  level = options.*kLevel;
}

void RunOptionsSetRunTag(Options& options, const char* tag) {
  if (tag) options.tag = tag;
}

void RunOptionsGetRunTag(const Options& options, const char*& tag) { tag = options.tag.c_str(); }

void RunOptionsSetTerminate(Options& options) { options.terminate = true; }

void RunOptionsUnsetTerminate(Options& options) { options.terminate = false; }

void RunOptionsEnableProfiling(Options& options, std::string_view prefix) {
  options.profile_prefix = prefix;
}

void RunOptionsDisableProfiling(Options& options) { options.profile_prefix.reset(); }

void AddRunConfigEntry(Options& options, std::string_view key, std::string_view value) {
  SetConfigEntry(options.config, key, value);
}

const char* GetRunConfigEntry(const Options& options, std::string_view key) {
  return FindEntry(options.config, key);
}

}  // namespace

void ServeRunOptions(OrtApi& api) {
  ORTOLAN_SERVE_WITH(CreateRunOptions, Create<Options>);
  ORTOLAN_SERVE_WITH(ReleaseRunOptions, Release<Options>);
  ORTOLAN_SERVE_WITH(RunOptionsSetRunLogVerbosityLevel, SetLevel<&Options::log_verbosity>);
  ORTOLAN_SERVE_WITH(RunOptionsGetRunLogVerbosityLevel, GetLevel<&Options::log_verbosity>);
  ORTOLAN_SERVE_WITH(RunOptionsSetRunLogSeverityLevel, SetLevel<&Options::log_severity>);
  ORTOLAN_SERVE_WITH(RunOptionsGetRunLogSeverityLevel, GetLevel<&Options::log_severity>);
  ORTOLAN_SERVE(RunOptionsSetRunTag);
  ORTOLAN_SERVE(RunOptionsGetRunTag);
  ORTOLAN_SERVE(RunOptionsSetTerminate);
  ORTOLAN_SERVE(RunOptionsUnsetTerminate);
  ORTOLAN_SERVE(RunOptionsEnableProfiling);
  ORTOLAN_SERVE(RunOptionsDisableProfiling);
  ORTOLAN_SERVE(AddRunConfigEntry);
  ORTOLAN_SERVE(GetRunConfigEntry);
}

}  // namespace ortolan::capi
