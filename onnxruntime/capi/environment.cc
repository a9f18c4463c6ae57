#include "capi/environment.h"

#include <cstdio>
#include <mutex>

#include "base/threads/thread_pool.h"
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
    environment = new OrtEnv{std::move(logger), threading ? StartThreads(*threading) : nullptr,
                             threading && threading->flushes_subnormals};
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

void SetGlobalIntraOpThreadAffinity(OrtThreadingOptions& options, std::string_view affinities) {
  options.affinities = affinities;
}

void SetGlobalDenormalAsZero(OrtThreadingOptions& options) { options.flushes_subnormals = true; }

void SetGlobalCustomCreateThreadFn(OrtThreadingOptions& options, OrtCustomCreateThreadFn create) {
  options.create_thread = create;
}

void SetGlobalCustomJoinThreadFn(OrtThreadingOptions& options, OrtCustomJoinThreadFn join) {
  options.join_thread = join;
}

void SetGlobalCustomThreadCreationOptions(OrtThreadingOptions& options, void* state) {
  options.thread_state = state;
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
  if (provider != kCpuProviderName) Fail("there is no allocator for ", Quoted(provider));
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

}  // namespace

std::shared_ptr<ThreadPool> StartThreads(const OrtThreadingOptions& options) {
  ThreadLauncher launcher;
  if (options.create_thread) {
    if (!options.join_thread) Fail("a function that creates threads needs one that joins them");
    launcher.start = [options](void (*body)(void*), void* argument) {
      return options.create_thread(options.thread_state, body, argument);
    };
    launcher.join = [options](const void* thread) {
      options.join_thread(static_cast<OrtCustomThreadHandle>(thread));
    };
  }
  return MakeThreadPool(
      {options.thread_count, options.allow_spinning, options.affinities, std::move(launcher)});
}

OrtAllocator* RegisteredAllocator(const OrtEnv& env) {
  const std::lock_guard lock(mutex);
  return env.shared_allocator && !IsOwnAllocator(*env.shared_allocator) ? env.shared_allocator
                                                                        : nullptr;
}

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
  ORTOLAN_SERVE(SetGlobalDenormalAsZero);
  ORTOLAN_SERVE(SetGlobalCustomCreateThreadFn);
  ORTOLAN_SERVE(SetGlobalCustomJoinThreadFn);
  ORTOLAN_SERVE(SetGlobalCustomThreadCreationOptions);
  ORTOLAN_IGNORE(SetGlobalInterOpNumThreads);
  ORTOLAN_SERVE(SetGlobalIntraOpThreadAffinity);

  ORTOLAN_ACCEPT(CreateAndRegisterAllocator);
  ORTOLAN_ACCEPT(CreateAndRegisterAllocatorV2);
  ORTOLAN_SERVE(RegisterAllocator);
  ORTOLAN_SERVE(UnregisterAllocator);
  ORTOLAN_SERVE(GetSharedAllocator);
}

}  // namespace ortolan::capi
