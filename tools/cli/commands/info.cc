// ortolan info: the engine, the processor, and what the one has chosen for the other.

#include <sys/auxv.h>

#include <cstdlib>

#include "absl/strings/str_join.h"
#include "cli/engine/steps.h"
#include "cli/support/terminal.h"
#include "cli/support/text.h"

namespace ortolan::cli {
namespace {

// The processor's features that matter to inference.
std::vector<std::string> ListFeatures() {
  const std::pair<const char*, bool> features[] = {
#if defined(__x86_64__)
      {"sse2", __builtin_cpu_supports("sse2")},
      {"sse4.2", __builtin_cpu_supports("sse4.2")},
      {"avx", __builtin_cpu_supports("avx")},
      {"avx2", __builtin_cpu_supports("avx2")},
      {"fma", __builtin_cpu_supports("fma")},
      {"avx512f", __builtin_cpu_supports("avx512f")},
      {"avx512bw", __builtin_cpu_supports("avx512bw")},
      {"avx512vl", __builtin_cpu_supports("avx512vl")},
      {"avx512vnni", __builtin_cpu_supports("avx512vnni")},
#elif defined(__aarch64__)
      // The bits are Linux's. Older C libraries lack names for some of them.
      {"neon", getauxval(AT_HWCAP) >> 1 & 1},     {"fp16", getauxval(AT_HWCAP) >> 10 & 1},
      {"dotprod", getauxval(AT_HWCAP) >> 20 & 1}, {"sve", getauxval(AT_HWCAP) >> 22 & 1},
      {"i8mm", getauxval(AT_HWCAP2) >> 13 & 1},   {"bf16", getauxval(AT_HWCAP2) >> 14 & 1},
#elif defined(__arm__)
      {"neon", getauxval(AT_HWCAP) >> 12 & 1},
      {"vfpv4", getauxval(AT_HWCAP) >> 16 & 1},
#endif
  };

  std::vector<std::string> present;
  for (const auto& [name, is_present] : features) {
    if (is_present) present.emplace_back(name);
  }
  return present;
}

std::string WhyTheseKernels() {
  const char* limit = std::getenv("ORTOLAN_ISA");
  const bool is_limited = limit != nullptr && *limit != '\0';
  return absl::StrCat("the best that this processor runs",
                      is_limited ? ", within ORTOLAN_ISA=" : "", is_limited ? limit : "");
}

}  // namespace

Exit Info(const CommonOptions& common) {
  const Library library(common.engine.library);
  const OrtolanApi& extensions = RequireExtensions(library, "info");
  const auto machine = library.runtime().api().Get<OrtolanMachine>(extensions.DescribeMachine);

  const auto arithmetic_of = [&](const EngineOptions& options) {
    return OnEngineError(Exit::kUsage, [&] {
      return library.runtime().api().Get<const char*>(extensions.GetArithmetic,
                                                      ConfigureSession(library, options).get());
    });
  };
  const char* used = arithmetic_of(common.engine);
  const char* fast = arithmetic_of({.precision = "fast"});
  const char* fastest = arithmetic_of({.precision = "fastest"});

  if (common.json) {
    Json::Object({{"engine", library.name()},
                  {"compatible_version", library.compatible_version()},
                  {"library", library.path().string()},
                  {"cpu", machine.cpu_name},
                  {"features", ListFeatures()},
                  {"level2_cache_bytes", machine.level2_cache_bytes},
                  {"kernels", machine.instruction_set},
                  {"kernels_reason", WhyTheseKernels()},
                  {"arithmetic", used},
                  {"fast_arithmetic", fast},
                  {"fastest_arithmetic", fastest},
                  {"threads", machine.thread_count},
                  {"threads_reason", machine.thread_count_reason}})
        .Print();
    return Exit::kSuccess;
  }

  Table table("<<");
  const auto add = [&](const char* name, const auto&... parts) {
    table.Add({Paint(Colour::kBold, name), absl::StrCat(parts...)});
  };
  add("engine", library.name(), ", with the ABI of ONNX Runtime ", library.compatible_version());
  add("library", library.path().string());
  add("processor", machine.cpu_name, ", with ", machine.level2_cache_bytes / 1024,
      " KiB of L2 cache");
  add("features", absl::StrJoin(ListFeatures(), " "));
  add("kernels", machine.instruction_set, ": ", WhyTheseKernels());
  add("products", used, "; precision fast takes ", fast, ", and fastest ", fastest);
  add("threads", machine.thread_count, ": ", machine.thread_count_reason);
  table.Print();
  return Exit::kSuccess;
}

}  // namespace ortolan::cli
