// The process's one environment: its logger, and what sessions may share.
#pragma once

#include <memory>
#include <string>

#include "ortolan/c_api.h"

namespace ortolan {
class ThreadPool;
}

struct OrtLogger {
  // Passes the message on if it is severe enough: to `function`, or else to standard error.
  void Log(OrtLoggingLevel severity, const std::string& message, const char* location = "") const;

  OrtLoggingLevel threshold = ORT_LOGGING_LEVEL_WARNING;
  std::string id;
  OrtLoggingFunction function = nullptr;
  void* state = nullptr;
};

struct OrtThreadingOptions {
  int thread_count = 0;
  bool allow_spinning = true;
  bool flushes_subnormals = false;
  std::string affinities;

  // If set, the caller starts and joins the workers.
  OrtCustomCreateThreadFn create_thread = nullptr;
  OrtCustomJoinThreadFn join_thread = nullptr;
  void* thread_state = nullptr;
};

// Sessions copy what they need from it, so it may be released before them.
struct OrtEnv {
  OrtLogger logger;
  std::shared_ptr<ortolan::ThreadPool> thread_pool;
  bool pool_flushes_subnormals = false;
  OrtAllocator* shared_allocator = nullptr;
};

namespace ortolan::capi {

inline constexpr const char* kCpuProviderName = "CPUExecutionProvider";

std::shared_ptr<ThreadPool> StartThreads(const OrtThreadingOptions& options);

// Null unless the application has registered one of its own.
OrtAllocator* RegisteredAllocator(const OrtEnv& env);

OrtLoggingLevel ReadSeverity(int severity);  // Fails on a number that names none.

}  // namespace ortolan::capi
