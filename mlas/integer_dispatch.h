// Like mlas/dispatch.h, for the families of kernels that mlas/integer/ fills. They have a table for
// every instruction set.

#pragma once

#include "mlas/dispatch.h"

#if defined(MLAS_ISA)

#define MLAS_DECLARE_INTEGER_KERNELS MLAS_DECLARE_KERNELS

#else

// Calls EACH(Table, entry of Isa, namespace) for the sets of this architecture.
#if defined(__x86_64__)
#define MLAS_INTEGER_ISAS(EACH, Table) \
  EACH(Table, kAvx2, avx2)             \
  EACH(Table, kAvxVnni, avxvnni)       \
  EACH(Table, kAvx512, avx512)         \
  EACH(Table, kAvx512Vnni, avx512vnni)
#elif defined(__aarch64__)
#define MLAS_INTEGER_ISAS(EACH, Table) \
  EACH(Table, kNeon, neon)             \
  EACH(Table, kNeonDot, neondot)       \
  EACH(Table, kNeonI8mm, neoni8mm)
#else
#define MLAS_INTEGER_ISAS(EACH, Table) EACH(Table, kNeon, neon)
#endif

#define MLAS_DECLARE_TABLE(Table, entry, isa) \
  namespace isa {                             \
  extern const Table k##Table;                \
  }

#define MLAS_RETURN_IF_ACTIVE(Table, entry, isa) \
  if (active == Isa::entry) return isa::k##Table;

#define MLAS_DECLARE_INTEGER_KERNELS(Table)          \
  MLAS_DECLARE_TABLE(Table, kPortable, portable)     \
  MLAS_INTEGER_ISAS(MLAS_DECLARE_TABLE, Table)       \
  inline const Table& Active##Table() {              \
    [[maybe_unused]] const Isa active = ActiveIsa(); \
    MLAS_INTEGER_ISAS(MLAS_RETURN_IF_ACTIVE, Table)  \
    return portable::k##Table;                       \
  }                                                  \
  static_assert(true)

#endif
