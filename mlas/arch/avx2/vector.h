// Vectors of eight floats on AVX2 with FMA. mlas/kernels/common/vector.h describes the interface.

#pragma once

#include <immintrin.h>

#include <cstddef>
#include <cstdint>

namespace ortolan::mlas::MLAS_ISA {

inline constexpr size_t kLanes = 8;
inline constexpr size_t kRegisters = 16;

using Floats = float __attribute__((vector_size(32)));
using Ints = int32_t __attribute__((vector_size(32)));

inline Floats Load(const float* source) { return _mm256_loadu_ps(source); }
inline void Store(float* target, Floats x) { _mm256_storeu_ps(target, x); }

// Partial accesses go in pieces of four, two and one. A masked store takes about 18 cycles on Zen,
// and AMD does not promise that a masked-off lane cannot fault.
inline Floats LoadFirst(const float* source, size_t count) {
  if (count >= kLanes) {
    return Load(source);
  }

  const float* rest = source + (count & 4);
  float odd = 0;
  if ((count & 1) != 0) __builtin_memcpy(&odd, rest + (count & 2), sizeof(odd));
  __m128 tail = _mm_set_ss(odd);
  if ((count & 2) != 0) {
    tail = _mm_movelh_ps(_mm_castsi128_ps(_mm_loadu_si64(rest)), tail);
  }
  return (count & 4) != 0 ? _mm256_set_m128(tail, _mm_loadu_ps(source))
                          : _mm256_zextps128_ps256(tail);
}

inline void StoreFirst(float* target, Floats x, size_t count) {
  if (count >= kLanes) {
    Store(target, x);
    return;
  }

  __m128 rest = _mm256_castps256_ps128(x);
  if ((count & 4) != 0) {
    _mm_storeu_ps(target, rest);
    rest = _mm256_extractf128_ps(x, 1);
    target += 4;
  }
  if ((count & 2) != 0) {
    _mm_storeu_si64(target, _mm_castps_si128(rest));
    rest = _mm_movehl_ps(rest, rest);
    target += 2;
  }
  if ((count & 1) != 0) {
    _mm_store_ss(target, rest);
  }
}

inline Floats Broadcast(float value) { return _mm256_set1_ps(value); }
inline Floats MultiplyAdd(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
inline Floats Min(Floats a, Floats b) { return _mm256_min_ps(a, b); }
inline Floats Max(Floats a, Floats b) { return _mm256_max_ps(a, b); }
inline Floats Sqrt(Floats x) { return _mm256_sqrt_ps(x); }
inline Floats RoundToEven(Floats x) { return _mm256_round_ps(x, _MM_FROUND_NO_EXC); }

inline Floats LoadHalves(const uint16_t* source) {
  return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i_u*>(source)));
}

inline void StoreHalves(uint16_t* target, Floats x) {
  _mm_storeu_si128(reinterpret_cast<__m128i_u*>(target), _mm256_cvtps_ph(x, 0));
}

}  // namespace ortolan::mlas::MLAS_ISA
