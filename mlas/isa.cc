#include "mlas/isa.h"

#include <cpuinfo.h>
#include <sys/auxv.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>

namespace ortolan::mlas {
namespace {

// cpuinfo fails where /proc or /sys is hidden, as in some sandboxes. The compiler's own probe needs
// only the cpuid instruction.
#if defined(__x86_64__)

bool HasAvx2() {
  if (cpuinfo_initialize()) {
    return cpuinfo_has_x86_avx2() && cpuinfo_has_x86_fma3() && cpuinfo_has_x86_f16c();
  }
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

bool HasAvx512() {
  if (cpuinfo_initialize()) {
    return cpuinfo_has_x86_avx512f() && cpuinfo_has_x86_avx512vl() && cpuinfo_has_x86_avx512bw() &&
           cpuinfo_has_x86_avx512dq();
  }
  return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
         __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
}

// Not every compiler's probe knows this one.
bool HasAvxVnni() {
  if (cpuinfo_initialize()) return cpuinfo_has_x86_avxvnni();

  constexpr unsigned kAvxVnniBit = 1U << 4;
  unsigned words[4] = {};
  __get_cpuid_count(7, 1, &words[0], &words[1], &words[2], &words[3]);
  return (words[0] & kAvxVnniBit) != 0;
}

#elif defined(__aarch64__)

// Linux's own word holds for every core, and needs no /proc. Old C libraries lack the names.
constexpr uint64_t kDotProductBit = uint64_t{1} << 20;
constexpr uint64_t kMatrixProductBit = uint64_t{1} << 13;

#else

constexpr uint32_t kNeonBit = uint32_t{1} << 12;

#endif

std::atomic<Isa>& ActiveIsaSlot() {
  static std::atomic<Isa> slot = BestIsa(std::getenv("ORTOLAN_ISA"));
  return slot;
}

size_t DetectLevel2CacheBytes() {
  // Virtual machines report anything, and phones share the cache between cores.
  constexpr size_t kSmallest = size_t{256} << 10;
  constexpr size_t kLargest = size_t{2} << 20;

  if (!cpuinfo_initialize() || cpuinfo_get_l2_caches_count() == 0) {
    return kSmallest;
  }
  return std::clamp<size_t>(cpuinfo_get_l2_cache(0)->size, kSmallest, kLargest);
}

}  // namespace

const char* IsaName(Isa isa) {
  constexpr const char* kNames[] = {"portable",   "avx2", "avxvnni", "avx512",
                                    "avx512vnni", "neon", "neondot", "neoni8mm"};
  return kNames[static_cast<size_t>(isa)];
}

bool IsSupported(Isa isa) {
  switch (isa) {
#if defined(__x86_64__)
    case Isa::kAvx2:
      return HasAvx2();
    case Isa::kAvxVnni:
      return HasAvx2() && HasAvxVnni();
    case Isa::kAvx512:
      return HasAvx2() && HasAvx512();
    case Isa::kAvx512Vnni:
      return IsSupported(Isa::kAvx512) && __builtin_cpu_supports("avx512vnni");
#elif defined(__aarch64__)
    case Isa::kNeonDot:
      return (getauxval(AT_HWCAP) & kDotProductBit) != 0;
    case Isa::kNeonI8mm:
      return IsSupported(Isa::kNeonDot) && (getauxval(AT_HWCAP2) & kMatrixProductBit) != 0;
    case Isa::kNeon:  // Part of the baseline.
#else
    case Isa::kNeon:
      return (getauxval(AT_HWCAP) & kNeonBit) != 0;
#endif
    case Isa::kPortable:
      return true;
    default:
      return false;
  }
}

Isa BestIsa(const char* cap) {
  Isa best = Isa::kPortable;
  for (const Isa isa : kAllIsas) {
    if (IsSupported(isa)) {
      best = isa;
    }
    if (cap != nullptr && std::strcmp(cap, IsaName(isa)) == 0) {
      break;
    }
  }
  return best;
}

Isa ActiveIsa() { return ActiveIsaSlot().load(std::memory_order_relaxed); }

void SetActiveIsa(Isa isa) { ActiveIsaSlot().store(isa, std::memory_order_relaxed); }

size_t Level2CacheBytes() {
  static const size_t bytes = DetectLevel2CacheBytes();
  return bytes;
}

}  // namespace ortolan::mlas
