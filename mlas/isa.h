// The instruction sets that kernels are compiled for, and the choice among them at run time.

#pragma once

#include <cstddef>
#include <cstdint>

namespace ortolan::mlas {

// Within one architecture, a later entry is faster. The indented remarks mark sets that add only
// integer products to the one above, and share its other kernels.
enum class Isa : uint8_t {
  kPortable,    // The architecture's baseline, through the compiler's vector extensions.
  kAvx2,        // With FMA and F16C.
  kAvxVnni,     //   and AVX-VNNI.
  kAvx512,      // The F, VL, BW and DQ subsets.
  kAvx512Vnni,  //   and VNNI.
  kNeon,        // ARMv8.0, or ARMv7 with NEON.
  kNeonDot,     //   and the dot product,
  kNeonI8mm,    //   and the 8-bit matrix product.
};

inline constexpr Isa kAllIsas[] = {Isa::kPortable,   Isa::kAvx2, Isa::kAvxVnni, Isa::kAvx512,
                                   Isa::kAvx512Vnni, Isa::kNeon, Isa::kNeonDot, Isa::kNeonI8mm};

// The spelling that ORTOLAN_ISA takes: the entry's name in lower case, such as "avx512vnni".
const char* IsaName(Isa isa);

// Whether this build has kernels for `isa` and this CPU can run them.
bool IsSupported(Isa isa);

// The fastest supported set that does not come after the one named `cap`. A null or unknown name
// caps nothing.
Isa BestIsa(const char* cap);

// The set that kernels are chosen from: the best one under the environment's ORTOLAN_ISA.
Isa ActiveIsa();

// Lets tests and benchmarks visit every supported set. Packed weights belong to the set that was
// active when they were packed.
void SetActiveIsa(Isa isa);

// The size of one core's second-level cache, which blocked algorithms are cut to fit.
size_t Level2CacheBytes();

}  // namespace ortolan::mlas
