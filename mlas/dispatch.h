// How a family of kernels is found at run time. A family is a struct of function pointers:
//
//   struct SoftmaxKernels { void (*softmax)(const float* input, float* output, size_t count); };
//   MLAS_DECLARE_KERNELS(SoftmaxKernels);
//
// One file in mlas/generic/, which is compiled once for each instruction set, fills it:
//
//   namespace ortolan::mlas::MLAS_ISA {
//   constinit const SoftmaxKernels kSoftmaxKernels = {.softmax = Softmax};
//   }
//
// Ordinary code then calls `ActiveSoftmaxKernels().softmax(...)`.

#pragma once

#include "mlas/isa.h"

#if defined(MLAS_ISA)

// Code that is compiled for one instruction set sees that set's table alone.
#define MLAS_DECLARE_KERNELS(Table) \
  namespace MLAS_ISA {              \
  extern const Table k##Table;      \
  }                                 \
  static_assert(true)

#elif defined(__x86_64__)

#define MLAS_DECLARE_KERNELS(Table)     \
  namespace portable {                  \
  extern const Table k##Table;          \
  }                                     \
  namespace avx2 {                      \
  extern const Table k##Table;          \
  }                                     \
  namespace avx512 {                    \
  extern const Table k##Table;          \
  }                                     \
  inline const Table& Active##Table() { \
    switch (ActiveIsa()) {              \
      case Isa::kAvx512Vnni:            \
      case Isa::kAvx512:                \
        return avx512::k##Table;        \
      case Isa::kAvxVnni:               \
      case Isa::kAvx2:                  \
        return avx2::k##Table;          \
      default:                          \
        return portable::k##Table;      \
    }                                   \
  }                                     \
  static_assert(true)

#else

#define MLAS_DECLARE_KERNELS(Table)                                         \
  namespace portable {                                                      \
  extern const Table k##Table;                                              \
  }                                                                         \
  namespace neon {                                                          \
  extern const Table k##Table;                                              \
  }                                                                         \
  inline const Table& Active##Table() {                                     \
    return ActiveIsa() >= Isa::kNeon ? neon::k##Table : portable::k##Table; \
  }                                                                         \
  static_assert(true)

#endif
