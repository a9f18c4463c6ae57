// Vectors of sixteen floats on AVX-512. mlas/kernels/common/vector.h describes the interface.

#pragma once

// GCC 12 warns about the deliberately undefined vectors inside its own intrinsics.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#include <cstddef>
#include <cstdint>

namespace ortolan::mlas::MLAS_ISA {

inline constexpr size_t kLanes = 16;
inline constexpr size_t kRegisters = 32;

using Floats = float __attribute__((vector_size(64)));
using Ints = int32_t __attribute__((vector_size(64)));

inline __mmask16 FirstLanes(size_t count) { return static_cast<__mmask16>((1U << count) - 1); }

inline Floats Load(const float* source) { return _mm512_loadu_ps(source); }
inline void Store(float* target, Floats x) { _mm512_storeu_ps(target, x); }

inline Floats LoadFirst(const float* source, size_t count) {
  return _mm512_maskz_loadu_ps(FirstLanes(count), source);
}

inline void StoreFirst(float* target, Floats x, size_t count) {
  _mm512_mask_storeu_ps(target, FirstLanes(count), x);
}

inline Floats Broadcast(float value) { return _mm512_set1_ps(value); }
inline Floats MultiplyAdd(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
inline Floats Min(Floats a, Floats b) { return _mm512_min_ps(a, b); }
inline Floats Max(Floats a, Floats b) { return _mm512_max_ps(a, b); }
inline Floats Sqrt(Floats x) { return _mm512_sqrt_ps(x); }
inline Floats RoundToEven(Floats x) { return _mm512_roundscale_ps(x, _MM_FROUND_NO_EXC); }

inline Floats LoadHalves(const uint16_t* source) {
  return _mm512_cvtph_ps(_mm256_loadu_si256(reinterpret_cast<const __m256i_u*>(source)));
}

inline void StoreHalves(uint16_t* target, Floats x) {
  _mm256_storeu_si256(reinterpret_cast<__m256i_u*>(target), _mm512_cvtps_ph(x, 0));
}

}  // namespace ortolan::mlas::MLAS_ISA
