// What kernels are chosen by: the instructions that a CPU has, and the family of its cores.

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace ortolan::mlas {

using Features = uint32_t;

inline constexpr Features kAvx2 = 1 << 0;  // With FMA and F16C.
inline constexpr Features kAvxVnni = 1 << 1;
inline constexpr Features kAvx512 = 1 << 2;  // The F, VL, BW and DQ subsets.
inline constexpr Features kAvx512Vnni = 1 << 3;
inline constexpr Features kNeon = 1 << 4;  // ARMv8.0, or ARMv7 with NEON.
inline constexpr Features kNeonHalf = 1 << 5;
inline constexpr Features kNeonDot = 1 << 6;
inline constexpr Features kNeonI8mm = 1 << 7;

// Cores with the same instructions may have other units to run them on. A family is named here
// once it can be told from the rest.
using CoreFamilies = uint32_t;

inline constexpr CoreFamilies kOtherCores = 1 << 0;
inline constexpr CoreFamilies kZen3And4 = 1 << 1;
inline constexpr CoreFamilies kZen5 = 1 << 2;
inline constexpr CoreFamilies kAllCores = ~CoreFamilies{0};

struct Cpu {
  Features features = 0;
  CoreFamilies family = kOtherCores;
};

// Needs neither /proc nor /sys.
Cpu DetectCpu();

// A combination of features that has a name.
struct InstructionSet {
  const char* name;
  Features features;
};

// Those of every architecture. Within one, a later set is preferred.
std::span<const InstructionSet> InstructionSets();

// The last set of which the CPU has every feature.
const InstructionSet& BestSetOf(const Cpu& cpu);

// The CPU without the features that only the sets after the named one have. A null or unknown name
// takes nothing away.
Cpu CappedAt(const char* set_name, Cpu cpu);

// The size of one core's second-level cache, which blocked algorithms are cut to fit.
size_t Level2CacheBytes();

}  // namespace ortolan::mlas
