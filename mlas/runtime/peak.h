// A loop of nothing but independent multiply-adds. Timing it gives the arithmetic peak of one core,
// against which kernels are judged.

#pragma once

#include <cstddef>

#include "mlas/runtime/arithmetic.h"
#include "mlas/runtime/dispatch.h"

namespace ortolan::mlas {

struct PeakKernels {
  // Returns the number of operations that it did, two for each product.
  size_t (*multiply_add)(size_t rounds);
};

// Those of an arithmetic, or null if this CPU lacks it.
inline const PeakKernels* PeakOf(const KernelTable& table, Arithmetic arithmetic) {
  const PeakKernels* const peaks[] = {table.peak,      table.peak,      table.peak,
                                      table.half_peak, table.word_peak, table.byte_peak};
  return peaks[static_cast<int>(arithmetic)];
}

}  // namespace ortolan::mlas
