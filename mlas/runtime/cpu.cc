#include "mlas/runtime/cpu.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <algorithm>
#include <cstring>

#include "base/os/processor.h"

namespace ortolan::mlas {
namespace {

constexpr InstructionSet kInstructionSets[] = {
    {"portable", 0},
    {"avx2", kAvx2},
    {"avxvnni", kAvx2 | kAvxVnni},
    {"avx512", kAvx2 | kAvx512},
    {"avx512vnni", kAvx2 | kAvx512 | kAvx512Vnni},
    {"neon", kNeon},
    {"neondot", kNeon | kNeonDot},
    {"neoni8mm", kNeon | kNeonDot | kNeonI8mm},
};

constexpr bool HasAll(uint64_t word, uint64_t bits) { return (word & bits) == bits; }

#if defined(__x86_64__)

// A leaf that the CPU lacks reads as zeros.
struct Cpuid {
  explicit Cpuid(unsigned leaf, unsigned subleaf = 0) {
    __get_cpuid_count(leaf, subleaf, &eax, &ebx, &ecx, &edx);
  }

  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
};

Features DetectFeatures() {
  constexpr unsigned kAvxVnniBit = 1U << 4;
  if (!HasAll(Cpuid(1).ecx, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C)) return 0;

  // The registers that the operating system saves when it switches threads.
  constexpr unsigned kYmmState = 0x06;
  constexpr unsigned kZmmState = 0xE6;
  unsigned saved = 0;
  asm volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");

  const Cpuid extended(7);
  if (!HasAll(saved, kYmmState) || !HasAll(extended.ebx, bit_AVX2)) return 0;

  Features features = kAvx2;
  if (extended.eax >= 1 && HasAll(Cpuid(7, 1).eax, kAvxVnniBit)) features |= kAvxVnni;
  if (HasAll(saved, kZmmState) &&
      HasAll(extended.ebx, bit_AVX512F | bit_AVX512VL | bit_AVX512BW | bit_AVX512DQ)) {
    features |= kAvx512 | (HasAll(extended.ecx, bit_AVX512VNNI) ? kAvx512Vnni : 0);
  }
  return features;
}

CoreFamilies DetectFamily() {
  if (Cpuid(0).ebx != signature_AMD_ebx) return kOtherCores;

  const unsigned version = Cpuid(1).eax;
  const unsigned family = (version >> 8 & 0xF) + (version >> 20 & 0xFF);
  return family == 0x19 ? kZen3And4 : family == 0x1A ? kZen5 : kOtherCores;
}

#elif defined(__aarch64__)

// The bits are Linux's, and hold for every core. Old C libraries lack their names.
Features DetectFeatures() {
  const auto [first, second] = os::HardwareCapabilities();
  return kNeon | (HasAll(first, 1 << 10) ? kNeonHalf : 0) |
         (HasAll(first, 1 << 20) ? kNeonDot : 0) | (HasAll(second, 1 << 13) ? kNeonI8mm : 0);
}

CoreFamilies DetectFamily() { return kOtherCores; }

#elif defined(__arm__)

Features DetectFeatures() { return HasAll(os::HardwareCapabilities()[0], 1 << 12) ? kNeon : 0; }

CoreFamilies DetectFamily() { return kOtherCores; }

#else
#error "There is no way to detect the features of this architecture."
#endif

}  // namespace

Cpu DetectCpu() { return {DetectFeatures(), DetectFamily()}; }

std::span<const InstructionSet> InstructionSets() { return kInstructionSets; }

const InstructionSet& BestSetOf(const Cpu& cpu) {
  return *std::find_if(
      std::rbegin(kInstructionSets), std::rend(kInstructionSets),
      [&](const InstructionSet& set) { return HasAll(cpu.features, set.features); });
}

Cpu CappedAt(const char* set_name, Cpu cpu) {
  // Float16 arithmetic has no set of its own, and goes with any that has NEON.
  Features allowed = kNeonHalf;
  for (const InstructionSet& set : kInstructionSets) {
    allowed |= set.features;
    if (set_name != nullptr && std::strcmp(set_name, set.name) == 0) break;
  }
  cpu.features &= allowed;
  return cpu;
}

size_t Level2CacheBytes() {
  // Virtual machines report anything, and phones share the cache between cores.
  constexpr size_t kSmallest = size_t{256} << 10;
  constexpr size_t kLargest = size_t{2} << 20;

  static const size_t bytes =
      std::clamp(os::DescribeProcessor().level2_cache_bytes, kSmallest, kLargest);
  return bytes;
}

}  // namespace ortolan::mlas
