#include "capi/session/session_options.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/threads/thread_pool.h"
#include "capi/boundary.h"
#include "capi/values/value.h"

namespace ortolan::capi {
namespace {

using Options = OrtSessionOptions;

// Entries that ask for something which Ortolan does not do. Any other unknown key is a hint.
struct RefusedEntry {
  std::string_view key;
  std::string_view value;
  std::string_view reason;
};

constexpr RefusedEntry kRefusedEntries[] = {
    {"session.load_model_format", "ORT", "Ortolan reads only the ONNX format"},
    {"session.save_model_format", "ORT", "Ortolan writes only the ONNX format"},
    {"ep.context_enable", "1", "Ortolan compiles no models for other hardware"},
};

Precision ReadPrecision(std::string_view setting, std::string_view value) {
  if (value == "strict") return Precision::kStrict;
  if (value == "default") return Precision::kDefault;
  if (value == "fast") return Precision::kFast;
  if (value == "fastest") return Precision::kFastest;
  Fail(setting, R"( must be "strict", "default", "fast" or "fastest", and is )", Quoted(value));
}

// An entry wins over the environment, which serves programs that cannot be changed.
Precision PrecisionOf(const Entries& config) {
  if (const char* entry = FindEntry(config, "ortolan.precision")) {
    return ReadPrecision("ortolan.precision", entry);
  }
  const char* variable = std::getenv("ORTOLAN_PRECISION");
  return variable && *variable ? ReadPrecision("ORTOLAN_PRECISION", variable) : Precision::kDefault;
}

size_t ReadLimit(std::string_view value) {
  uint64_t bytes = 0;
  if (!absl::SimpleAtoi(value, &bytes)) {
    Fail("ortolan.memory_limit must be a number of bytes, and is ", Quoted(value));
  }
  return bytes == 0 ? HeapOptions::kNoLimit : std::min<uint64_t>(bytes, HeapOptions::kNoLimit);
}

uint64_t ReadSeed(std::string_view value) {
  int64_t seed = 0;
  if (!absl::SimpleAtoi(value, &seed))
    Fail("ortolan.seed must be an integer, and is ", Quoted(value));
  return seed;
}

std::string_view EntryOf(const Options& options, std::string_view key) {
  const char* value = FindEntry(options.config, key);
  return value ? value : "";
}

Allocator AllocatorOf(const OrtEnv& env, const Options& options) {
  if (EntryOf(options, "session.use_env_allocators") != "1") return {};
  OrtAllocator* registered = RegisteredAllocator(env);
  if (!registered) return {};

  return {registered,
          [](void* state, size_t bytes) {
            auto* allocator = static_cast<OrtAllocator*>(state);
            return allocator->Alloc(allocator, bytes);
          },
          [](void* state, void* block) {
            auto* allocator = static_cast<OrtAllocator*>(state);
            allocator->Free(allocator, block);
          }};
}

void ApplyConfig(const Entries& config, SessionOptions& engine) {
  engine.precision = PrecisionOf(config);
  for (const auto& [key, value] : config) {
    for (const RefusedEntry& refused : kRefusedEntries) {
      if (key == refused.key && value == refused.value) {
        Fail(ErrorCode::kNotImplemented, Quoted(key), " is ", Quoted(value), ", but ",
             refused.reason);
      }
    }

    if (key == "ortolan.memory_limit") {
      engine.memory.limit = ReadLimit(value);
    } else if (key == "session.model_external_initializers_file_folder_path") {
      engine.external_data_folder = value;
    } else if (key == "session.disable_cpu_ep_fallback") {
      engine.partition.allows_fallback = value != "1";
    } else if (key == "session.set_denormal_as_zero") {
      engine.flushes_subnormals = value == "1";
    } else if (key == "ortolan.native_float16") {
      engine.native_float16 = value == "1";
    } else if (key == "ortolan.float32_layers") {
      engine.float32_layers = value;
    } else if (key == "ortolan.seed") {
      engine.seed = ReadSeed(value);
    } else if (key == "ortolan.skip_padding") {
      engine.skips_padding = value == "1";
    } else if (key == "ortolan.disabled_rewrites") {
      for (const std::string_view name : absl::StrSplit(value, ',', absl::SkipEmpty())) {
        engine.disabled_rewrites.emplace_back(name);
      }
    }
  }
}

void CloneSessionOptions(const Options& options, Options*& out) {
  auto flag = std::make_shared<std::atomic<bool>>(options.load_cancelled->load());
  out = new Options(options);
  out->load_cancelled = std::move(flag);
}

void SetSessionGraphOptimizationLevel(Options& options, GraphOptimizationLevel level) {
  if (level == ORT_DISABLE_ALL) {
    options.engine.optimization = OptimizationLevel::kNone;
  } else if (level == ORT_ENABLE_BASIC) {
    options.engine.optimization = OptimizationLevel::kStandard;
  } else if (level == ORT_ENABLE_EXTENDED || level == ORT_ENABLE_LAYOUT ||
             level == ORT_ENABLE_ALL) {
    options.engine.optimization = OptimizationLevel::kAll;
  } else {
    Fail("an optimization level is 0, 1, 2, 3 or 99, and not ", static_cast<int>(level));
  }
}

void SetIntraOpNumThreads(Options& options, int count) {
  options.engine.thread_count = std::max(count, 0);
}

void SessionOptionsSetCustomCreateThreadFn(Options& options, OrtCustomCreateThreadFn create) {
  options.threads.create_thread = create;
}

void SessionOptionsSetCustomJoinThreadFn(Options& options, OrtCustomJoinThreadFn join) {
  options.threads.join_thread = join;
}

void SessionOptionsSetCustomThreadCreationOptions(Options& options, void* state) {
  options.threads.thread_state = state;
}

void SessionOptionsSetLoadCancellationFlag(Options& options, bool cancel) {
  *options.load_cancelled = cancel;
}

void DisablePerSessionThreads(Options& options) { options.uses_global_threads = true; }

void SetSessionExecutionMode(Options& options, ExecutionMode mode) {
  if (mode != ORT_SEQUENTIAL && mode != ORT_PARALLEL) {
    Fail("an execution mode is 0 or 1, and not ", static_cast<int>(mode));
  }
  options.execution_mode = mode;
}

void GetSessionExecutionMode(const Options& options, ExecutionMode& out) {
  out = options.execution_mode;
}

void EnableCpuMemArena(Options& options) { options.engine.memory.keeps_blocks = true; }

void DisableCpuMemArena(Options& options) { options.engine.memory.keeps_blocks = false; }

void EnableMemPattern(Options& options) { options.memory_pattern = true; }

void DisableMemPattern(Options& options) { options.memory_pattern = false; }

void GetMemPatternEnabled(const Options& options, int& out) { out = options.memory_pattern; }

void SetOptimizedModelFilePath(Options& options, std::string_view path) {
  options.optimized_model_path = path;
}

void EnableProfiling(Options& options, std::string_view prefix) { options.profile_prefix = prefix; }

void DisableProfiling(Options& options) { options.profile_prefix.reset(); }

void SetSessionLogId(Options& options, std::string_view id) { options.log_id = id; }

void SetSessionLogSeverityLevel(Options& options, int severity) {
  options.log_threshold = severity == -1 ? std::nullopt : std::optional(ReadSeverity(severity));
}

void SetUserLoggingFunction(Options& options, OrtLoggingFunction function, void* state) {
  options.log_function = function;
  options.log_state = state;
}

void AddSessionConfigEntry(Options& options, std::string_view key, std::string_view value) {
  SetConfigEntry(options.config, key, value);
}

void HasSessionConfigEntry(const Options& options, std::string_view key, int& out) {
  out = options.config.contains(key);
}

void GetSessionConfigEntry(const Options& options, std::string_view key, char* buffer,
                           size_t& size) {
  const char* value = FindEntry(options.config, key);
  if (!value) Fail("the session options have no entry ", Quoted(key));
  FillBuffer(value, buffer, size);
}

void GetSessionOptionsConfigEntries(const Options& options, OrtKeyValuePairs*& out) {
  out = new OrtKeyValuePairs(options.config);
}

void AddFreeDimensionOverride(Options& options, std::string_view denotation, int64_t size) {
  options.engine.dimensions_by_denotation.emplace_back(denotation, size);
}

void AddFreeDimensionOverrideByName(Options& options, std::string_view name, int64_t size) {
  options.engine.dimensions_by_name.emplace_back(name, size);
}

void AddInitializer(Options& options, std::string_view name, const OrtValue& value) {
  TensorOf(value);
  for (const auto& [known, tensor] : options.engine.initializers) {
    if (known == name) Fail("an initializer named ", Quoted(name), " was added before");
  }
  options.engine.initializers.emplace_back(name, ToEngine(value).tensor());
}

// Unlike AddInitializer, this lets the caller free its buffers once a session is created.
void AddExternalInitializers(Options& options, const char* const* names,
                             const OrtValue* const* values, size_t count) {
  const OrtValue* const* value = Array(values, count, "initializers").data();
  for (const char* name : Array(names, count, "names")) {
    const OrtValue copy = {CopyValue(TensorOf(*Required(*value++, "an initializer")))};
    AddInitializer(options, Required(name, "the name of an initializer"), copy);
  }
}

void AddExternalInitializersFromFilesInMemory(Options& options, const char* const* names,
                                              char* const* buffers, const size_t* lengths,
                                              size_t count) {
  char* const* buffer = Array(buffers, count, "buffers").data();
  const size_t* length = Array(lengths, count, "lengths").data();
  for (const char* name : Array(names, count, "names")) {
    options.engine.external_files.emplace_back(Required(name, "the name of a file"),
                                               std::as_bytes(Array(*buffer++, *length++, "bytes")));
  }
}

}  // namespace

Precision ResolvePrecision(const OrtSessionOptions& options) { return PrecisionOf(options.config); }

OrtLogger ResolveLogger(const OrtEnv& env, const OrtSessionOptions& options) {
  OrtLogger logger = env.logger;
  logger.threshold = options.log_threshold.value_or(logger.threshold);
  if (!options.log_id.empty()) logger.id = options.log_id;
  if (options.log_function) {
    logger.function = options.log_function;
    logger.state = options.log_state;
  }
  return logger;
}

SessionOptions ResolveOptions(const OrtEnv& env, const OrtSessionOptions& options) {
  SessionOptions engine = options.engine;
  ApplyConfig(options.config, engine);
  engine.partition.warn = [logger = ResolveLogger(env, options)](const std::string& message) {
    logger.Log(ORT_LOGGING_LEVEL_WARNING, message);
  };

  engine.memory.allocator = AllocatorOf(env, options);

  if (engine.workers) return engine;
  if (options.uses_global_threads) {
    if (!env.thread_pool) {
      Fail(ErrorCode::kRuntimeException, "DisablePerSessionThreads needs an environment from ",
           "CreateEnvWithGlobalThreadPools");
    }
    engine.workers = env.thread_pool;
    engine.flushes_subnormals |= env.pool_flushes_subnormals;
  } else {
    OrtThreadingOptions threads = options.threads;
    threads.thread_count = engine.thread_count;
    threads.allow_spinning = EntryOf(options, "session.intra_op.allow_spinning") != "0";
    threads.affinities = EntryOf(options, "session.intra_op_thread_affinities");
    engine.workers = StartThreads(threads);
  }
  return engine;
}

std::optional<SaveOptions> ResolveSaving(const OrtSessionOptions& options) {
  if (options.optimized_model_path.empty()) return std::nullopt;

  SaveOptions saving = {.path = options.optimized_model_path};
  if (saving.path.ends_with(".ort")) {
    Fail(ErrorCode::kNotImplemented, "cannot save ", saving.path,
         ": Ortolan writes only the ONNX format");
  }

  const std::string prefix = "session.optimized_model_external_initializers_";
  if (const char* name = FindEntry(options.config, prefix + "file_name")) {
    saving.external_data_name = name;
  }
  const char* size = FindEntry(options.config, prefix + "min_size_in_bytes");
  if (size && !absl::SimpleAtoi(size, &saving.fewest_external_bytes)) {
    Fail(prefix, "min_size_in_bytes must be a size, and is ", Quoted(size));
  }
  return saving;
}

void ServeSessionOptions(OrtApi& api) {
  ORTOLAN_SERVE_WITH(CreateSessionOptions, Create<Options>);
  ORTOLAN_SERVE_WITH(ReleaseSessionOptions, Release<Options>);
  ORTOLAN_SERVE(CloneSessionOptions);
  ORTOLAN_SERVE(SetSessionGraphOptimizationLevel);
  ORTOLAN_SERVE(SessionOptionsSetLoadCancellationFlag);
  ORTOLAN_SERVE(SetOptimizedModelFilePath);
  ORTOLAN_SERVE(EnableProfiling);
  ORTOLAN_SERVE(DisableProfiling);

  ORTOLAN_SERVE(SetIntraOpNumThreads);
  ORTOLAN_SERVE(DisablePerSessionThreads);
  ORTOLAN_SERVE(SessionOptionsSetCustomCreateThreadFn);
  ORTOLAN_SERVE(SessionOptionsSetCustomJoinThreadFn);
  ORTOLAN_SERVE(SessionOptionsSetCustomThreadCreationOptions);

  ORTOLAN_ACCEPT(SetSessionExecutionMode);
  ORTOLAN_SERVE(GetSessionExecutionMode);
  ORTOLAN_ACCEPT(EnableMemPattern);
  ORTOLAN_ACCEPT(DisableMemPattern);
  ORTOLAN_SERVE(GetMemPatternEnabled);
  ORTOLAN_SERVE(EnableCpuMemArena);
  ORTOLAN_SERVE(DisableCpuMemArena);
  ORTOLAN_IGNORE(SetInterOpNumThreads);
  ORTOLAN_IGNORE(SetDeterministicCompute);  // Results never depend on timing or thread count.

  ORTOLAN_SERVE(SetSessionLogId);
  ORTOLAN_SERVE(SetSessionLogSeverityLevel);
  ORTOLAN_SERVE(SetUserLoggingFunction);
  ORTOLAN_IGNORE(SetSessionLogVerbosityLevel);

  ORTOLAN_SERVE(AddSessionConfigEntry);
  ORTOLAN_SERVE(HasSessionConfigEntry);
  ORTOLAN_SERVE(GetSessionConfigEntry);
  ORTOLAN_SERVE(GetSessionOptionsConfigEntries);

  ORTOLAN_SERVE(AddFreeDimensionOverride);
  ORTOLAN_SERVE(AddFreeDimensionOverrideByName);
  ORTOLAN_SERVE(AddInitializer);
  ORTOLAN_SERVE(AddExternalInitializers);
  ORTOLAN_SERVE(AddExternalInitializersFromFilesInMemory);
}

}  // namespace ortolan::capi
