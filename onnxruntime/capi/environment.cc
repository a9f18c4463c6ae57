#include "capi/environment.h"

#include <cstdio>
#include <mutex>

#include "base/thread_count.h"
#include "base/thread_pool.h"
#include "capi/boundary.h"
#include "capi/memory.h"

void OrtLogger::Log(OrtLoggingLevel severity, const std::string& message,
                    const char* location) const {
  if (severity < threshold) return;

  if (function) {
    function(state, severity, "onnxruntime", id.c_str(), location, message.c_str());
  } else {
    std::fprintf(stderr, "[%c:ortolan:%s%s%s] %s\n", "VIWEF"[severity], id.c_str(),
                 *location ? ", " : "", location, message.c_str());
  }
}

namespace ortolan::capi {
namespace {

// None of these has a destructor, so ReleaseEnv also works while the process exits.
constinit std::mutex mutex;
constinit OrtEnv* environment = nullptr;
constinit size_t references = 0;

// The first caller's settings hold until the last reference is released.
OrtEnv* Acquire(OrtLogger logger, const OrtThreadingOptions* threading) {
  ReadSeverity(logger.threshold);

  const std::lock_guard lock(mutex);
  if (!environment) {
    std::shared_ptr<ThreadPool> pool;
    if (threading) {
      const int count = threading->thread_count;
      pool = std::make_shared<ThreadPool>(count > 0 ? count : DefaultThreadCount().count,
                                          threading->allow_spinning);
    }
    environment = new OrtEnv{std::move(logger), std::move(pool)};
  }
  ++references;
  return environment;
}

void ReleaseEnv(OrtEnv* env) {
  const std::lock_guard lock(mutex);
  if (env && env == environment && --references == 0) delete std::exchange(environment, nullptr);
}

void CreateEnvWithCustomLoggerAndGlobalThreadPools(OrtLoggingFunction function, void* state,
                                                   OrtLoggingLevel level, const char* id,
                                                   const OrtThreadingOptions* threading,
                                                   OrtEnv*& out) {
  out = Acquire({level, id ? id : "", function, state}, threading);
}

void CreateEnvWithCustomLogger(OrtLoggingFunction function, void* state, OrtLoggingLevel level,
                               const char* id, OrtEnv*& out) {
  CreateEnvWithCustomLoggerAndGlobalThreadPools(function, state, level, id, nullptr, out);
}

void CreateEnvWithGlobalThreadPools(OrtLoggingLevel level, const char* id,
                                    const OrtThreadingOptions* threading, OrtEnv*& out) {
  CreateEnvWithCustomLoggerAndGlobalThreadPools(nullptr, nullptr, level, id, threading, out);
}

void CreateEnv(OrtLoggingLevel level, const char* id, OrtEnv*& out) {
  CreateEnvWithGlobalThreadPools(level, id, nullptr, out);
}

void CreateEnvWithOptions(const OrtEnvCreationOptions& options, OrtEnv*& out) {
  CreateEnvWithCustomLoggerAndGlobalThreadPools(
      options.custom_logging_function, options.custom_logging_param,
      ReadSeverity(options.logging_severity_level), options.log_id, options.threading_options, out);
}

void UpdateEnvWithCustomLogLevel(OrtEnv& env, OrtLoggingLevel level) {
  env.logger.threshold = ReadSeverity(level);
}

void SetGlobalIntraOpNumThreads(OrtThreadingOptions& options, int count) {
  options.thread_count = count;
}

void SetGlobalSpinControl(OrtThreadingOptions& options, int allow) {
  if (allow != 0 && allow != 1) Fail("spinning is allowed by 1 and forbidden by 0, not by ", allow);
  options.allow_spinning = allow;
}

void Share(OrtEnv& env, const OrtMemoryInfo& info, OrtAllocator& allocator) {
  LastingCpuMemory(info);
  const std::lock_guard lock(mutex);
  env.shared_allocator = &allocator;
}

void CreateAndRegisterAllocator(OrtEnv& env, const OrtMemoryInfo& info, const OrtArenaCfg*) {
  Share(env, info, DefaultAllocator());
}

void CreateAndRegisterAllocatorV2(OrtEnv& env, std::string_view provider, const OrtMemoryInfo& info,
                                  const OrtArenaCfg*, const char* const*, const char* const*,
                                  size_t) {
  if (provider != "CPUExecutionProvider") Fail("there is no allocator for ", Quoted(provider));
  Share(env, info, DefaultAllocator());
}

void RegisterAllocator(OrtEnv& env, OrtAllocator& allocator) {
  const OrtMemoryInfo& info = *Required(allocator.Info(&allocator), "the allocator's description");
  if (info.allocator_type == OrtArenaAllocator) {
    Fail("a caller's allocator is registered as an OrtDeviceAllocator, even if it is an arena");
  }
  Share(env, info, allocator);
}

void UnregisterAllocator(OrtEnv& env, const OrtMemoryInfo& info) {
  LastingCpuMemory(info);
  const std::lock_guard lock(mutex);
  if (!std::exchange(env.shared_allocator, nullptr)) Fail("no allocator is registered");
}

void GetSharedAllocator(OrtEnv& env, const OrtMemoryInfo& info, OrtAllocator*& out) {
  const std::lock_guard lock(mutex);
  out = env.shared_allocator ? env.shared_allocator : &DefaultAllocator();
  if (info.device_type != OrtMemoryInfoDeviceType_CPU) out = nullptr;
}

void GetAvailableProviders(char**& names, int& count) {
  const std::string providers[] = {"CPUExecutionProvider"};
  names = CopyStrings(providers, DefaultAllocator());
  count = std::size(providers);
}

void ReleaseAvailableProviders(char** names, int count) {
  OrtAllocator& allocator = DefaultAllocator();
  for (int index = 0; names && index < count; ++index) allocator.Free(&allocator, names[index]);
  allocator.Free(&allocator, names);
}

}  // namespace

OrtLoggingLevel ReadSeverity(int severity) {
  if (severity < ORT_LOGGING_LEVEL_VERBOSE || severity > ORT_LOGGING_LEVEL_FATAL) {
    Fail("a severity is between 0 (verbose) and 4 (fatal), and not ", severity);
  }
  return static_cast<OrtLoggingLevel>(severity);
}

void ServeEnvironment(OrtApi& api) {
  ORTOLAN_SERVE(CreateEnv);
  ORTOLAN_SERVE(CreateEnvWithCustomLogger);
  ORTOLAN_SERVE(CreateEnvWithGlobalThreadPools);
  ORTOLAN_SERVE(CreateEnvWithCustomLoggerAndGlobalThreadPools);
  ORTOLAN_SERVE(CreateEnvWithOptions);
  ORTOLAN_SERVE(ReleaseEnv);
  ORTOLAN_SERVE(UpdateEnvWithCustomLogLevel);
  ORTOLAN_IGNORE(EnableTelemetryEvents);
  ORTOLAN_IGNORE(DisableTelemetryEvents);
  ORTOLAN_IGNORE(SetLanguageProjection);

  ORTOLAN_SERVE_WITH(CreateThreadingOptions, Create<OrtThreadingOptions>);
  ORTOLAN_SERVE_WITH(ReleaseThreadingOptions, Release<OrtThreadingOptions>);
  ORTOLAN_SERVE(SetGlobalIntraOpNumThreads);
  ORTOLAN_SERVE(SetGlobalSpinControl);
  ORTOLAN_IGNORE(SetGlobalInterOpNumThreads);
  ORTOLAN_IGNORE(SetGlobalDenormalAsZero);
  ORTOLAN_IGNORE(SetGlobalIntraOpThreadAffinity);

  ORTOLAN_SERVE(CreateAndRegisterAllocator);
  ORTOLAN_SERVE(CreateAndRegisterAllocatorV2);
  ORTOLAN_SERVE(RegisterAllocator);
  ORTOLAN_SERVE(UnregisterAllocator);
  ORTOLAN_SERVE(GetSharedAllocator);

  ORTOLAN_SERVE(GetAvailableProviders);
  ORTOLAN_SERVE(ReleaseAvailableProviders);
}

}  // namespace ortolan::capi
