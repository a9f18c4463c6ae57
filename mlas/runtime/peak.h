// A loop of nothing but independent multiply-adds. Timing it gives the arithmetic peak of one core,
// against which kernels are judged.

#pragma once

#include <cstddef>

#include "mlas/runtime/dispatch.h"

namespace ortolan::mlas {

struct PeakKernels {
  // Returns the number of floating-point operations that it did.
  size_t (*multiply_add)(size_t rounds);
};

}  // namespace ortolan::mlas
