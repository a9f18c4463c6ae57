// What a caller has chosen for the sessions that it will create.
#pragma once

#include <optional>
#include <string>

#include "capi/environment.h"
#include "capi/pairs.h"
#include "session/options.h"
#include "session/saving.h"

struct OrtSessionOptions {
  ortolan::SessionOptions engine;
  ortolan::capi::Entries config;

  OrtThreadingOptions threads;
  bool uses_global_threads = false;

  std::vector<const OrtCustomOpDomain*> custom_domains;
  std::vector<std::shared_ptr<void>> custom_libraries;

  // Another thread may set it during a load.
  std::shared_ptr<std::atomic<bool>> load_cancelled = std::make_shared<std::atomic<bool>>();

  std::optional<std::string> profile_prefix;
  std::string optimized_model_path;

  // Where these are unset, the environment's hold.
  std::optional<OrtLoggingLevel> log_threshold;
  std::string log_id;
  OrtLoggingFunction log_function = nullptr;
  void* log_state = nullptr;

  // Hints that are only kept to be read back.
  bool memory_pattern = true;
  ExecutionMode execution_mode = ORT_SEQUENTIAL;
};

namespace ortolan::capi {

// What the options, their configuration entries and the environment come to.
Precision ResolvePrecision(const OrtSessionOptions& options);
OrtLogger ResolveLogger(const OrtEnv& env, const OrtSessionOptions& options);
SessionOptions ResolveOptions(const OrtEnv& env, const OrtSessionOptions& options);
std::optional<SaveOptions> ResolveSaving(const OrtSessionOptions& options);

}  // namespace ortolan::capi
