// Matrix products whose multiply-adds are float16, at twice the rate of float32 on the Arm cores
// that have them. The left operand and the output are float32 in memory, as for any other product,
// so only the packed matrix tells the two kinds apart:
//
//   uint16_t* memory = Allocate(PackedNativeHalves(depth, columns));
//   Multiply({.right = PackHalves(b, false, depth, columns, memory, /*native=*/true), ...},
//   workers);

#pragma once

#include <cstddef>
#include <cstdint>

#include "mlas/gemm/blocking.h"

namespace ortolan::mlas {

// Whether this CPU has the instructions, and ORTOLAN_ISA allows them. Nothing may be packed for
// native products otherwise.
bool CanMultiplyHalves();

size_t PackedNativeHalves(size_t depth, size_t columns);

// Rounds a filter of [column][channel][tap] to float16, and packs it for native products.
void PackNativeFilter(const float* weights, size_t columns, size_t channels, size_t taps,
                      uint16_t* packed);

// The kernels that multiply a matrix that is, or is not, packed for native products.
const GemmKernels& KernelsFor(bool native);

}  // namespace ortolan::mlas
