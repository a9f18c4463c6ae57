#include "mlas/runtime/peak.h"

#include "mlas/kernels/integer/bytes.h"

namespace ortolan::mlas::MLAS_ISA {
namespace {

size_t MultiplyBytesRounds(size_t rounds) {
  constexpr size_t kChains = kRegisters * 5 / 8;

  // The compiler can neither foresee the operands nor drop the result.
  volatile int32_t opaque = 1;
  const Ints factor = Repeat(opaque);
  Ints sums[kChains];
  MLAS_UNROLL for (Ints& sum : sums) sum = Repeat(opaque);

  for (size_t round = 0; round < rounds; ++round) {
    MLAS_UNROLL for (Ints& sum : sums) {
#if defined(__ARM_FEATURE_MATMUL_INT8)
      sum = vmmlaq_s32(sum, int8x16_t(factor), int8x16_t(factor));
#elif defined(__AVX512VNNI__) || defined(__AVXVNNI__) || defined(__ARM_FEATURE_DOTPROD)
      sum = Settled(Accumulate(sum, factor, factor));
#else
      sum = Flush(sum, Accumulate(Partial{}, sum, factor));
#endif
    }
  }

  MLAS_UNROLL for (const Ints& sum : sums) opaque = sum[0];
#if defined(__ARM_FEATURE_MATMUL_INT8)
  rounds *= 2;
#endif
  return rounds * kChains * kVectorBytes * 2;
}

}  // namespace

constinit const PeakKernels kBytePeakKernels = {.multiply_add = MultiplyBytesRounds};

}  // namespace ortolan::mlas::MLAS_ISA
