#include "mlas/runtime/peak.h"

#include "mlas/kernels/common/vector.h"

namespace ortolan::mlas::MLAS_ISA {
namespace {

size_t MultiplyAddRounds(size_t rounds) {
  // More chains than latency times throughput, on any core.
  constexpr size_t kChains = kRegisters * 3 / 4;

  // The compiler can neither foresee the operands nor drop the result.
  volatile float opaque = 1e-9F;
  const Floats factor = Broadcast(opaque);
  Floats sums[kChains];
  MLAS_UNROLL for (Floats& sum : sums) sum = Broadcast(opaque);

  for (size_t round = 0; round < rounds; ++round) {
    MLAS_UNROLL for (Floats& sum : sums) sum = MultiplyAdd(sum, -factor, sum);
  }

  MLAS_UNROLL for (const Floats& sum : sums) opaque = sum[0];
  return rounds * kChains * kLanes * 2;
}

}  // namespace

constinit const PeakKernels kPeakKernels = {.multiply_add = MultiplyAddRounds};

}  // namespace ortolan::mlas::MLAS_ISA
