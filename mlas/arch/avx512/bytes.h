// Products of bytes on AVX-512, with and without VNNI. mlas/kernels/integer/bytes.h describes the
// interface.

#pragma once

#include "mlas/arch/avx512/vector.h"

namespace ortolan::mlas::MLAS_ISA {

inline constexpr bool kFirstIsSigned = false;

inline Ints Widen(const uint8_t* source) {
  return Ints(_mm512_cvtepu8_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(source))));
}

inline __m128i LowBytes(Ints x) { return _mm512_cvtepi32_epi8(__m512i(x)); }

inline void StoreFewBytes(uint8_t* target, __m128i bytes, size_t count) {
  _mm_mask_storeu_epi8(target, FirstLanes(count), bytes);
}

inline void StoreFewBytes(uint8_t* target, Ints bytes, size_t count) {
  _mm512_mask_storeu_epi8(target, (uint64_t{1} << count) - 1, __m512i(bytes));
}

#define MLAS_SHUFFLES_BYTES

inline Ints WidenInto(Ints x, int place, const uint8_t* source) {
  constexpr Ints kLaneNumbers = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(source));
  return Ints(_mm512_mask_shuffle_epi8(__m512i(x), uint64_t{0x1111111111111111} << place,
                                       _mm512_broadcast_i32x4(bytes),
                                       __m512i(kLaneNumbers * 0x01010101)));
}

inline Ints ToNearest(Floats x) { return Ints(_mm512_cvtps_epi32(x)); }

inline Ints NarrowAbove(int least, Ints a, Ints b, Ints c, Ints d) {
  constexpr Ints kOrder = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
  const __m512i origin = _mm512_set1_epi16(static_cast<int16_t>(least));
  const __m512i first = _mm512_subs_epi16(_mm512_packs_epi32(__m512i(a), __m512i(b)), origin);
  const __m512i second = _mm512_subs_epi16(_mm512_packs_epi32(__m512i(c), __m512i(d)), origin);
  return Ints(_mm512_permutexvar_epi32(__m512i(kOrder), _mm512_packus_epi16(first, second)));
}

inline Floats MaxOrSecond(Floats a, Floats b) { return Max(a, b); }

// A permutation looks up 64 entries of 16 bits, so two of them serve 32 bytes.
inline size_t LookUpVectors(const uint8_t* table, const uint8_t* input, uint8_t* output,
                            size_t count) {
  __m512i pairs[4];
  __builtin_memcpy(pairs, table, sizeof(pairs));

  size_t i = 0;
  for (; i + 32 <= count; i += 32) {
    const __m256i bytes = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(input + i));
    const __m512i index = _mm512_cvtepu8_epi16(bytes);
    const __m512i half = _mm512_srli_epi16(index, 1);
    const __m512i pair = _mm512_mask_blend_epi16(
        _mm256_movepi8_mask(bytes), _mm512_permutex2var_epi16(pairs[0], half, pairs[1]),
        _mm512_permutex2var_epi16(pairs[2], half, pairs[3]));
    const __m512i shift = _mm512_slli_epi16(index & _mm512_set1_epi16(1), 3);
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(output + i),
                        _mm512_cvtepi16_epi8(_mm512_srlv_epi16(pair, shift)));
  }
  return i;
}

#if defined(__AVX512VNNI__)

using Partial = Ints;

inline Partial Accumulate(Partial sums, Ints first, Ints second) {
  return Ints(_mm512_dpbusd_epi32(__m512i(sums), __m512i(first), __m512i(second)));
}

inline Ints Flush(Ints sums, Partial partial) { return sums + partial; }

#else

using Partial = int16_t __attribute__((vector_size(64)));

inline Partial Accumulate(Partial sums, Ints first, Ints second) {
  return sums + Partial(_mm512_maddubs_epi16(__m512i(first), __m512i(second)));
}

inline Ints Flush(Ints sums, Partial partial) {
  return sums + Ints(_mm512_madd_epi16(__m512i(partial), _mm512_set1_epi16(1)));
}

#define MLAS_MULTIPLIES_WORDS

inline Ints WidenToWords(const uint8_t* source, bool is_signed) {
  const __m256i bytes = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(source));
  return Ints(is_signed ? _mm512_cvtepi8_epi16(bytes) : _mm512_cvtepu8_epi16(bytes));
}

inline Ints MultiplyWords(Ints a, Ints b) {
  return Ints(_mm512_madd_epi16(__m512i(a), __m512i(b)));
}

#endif

}  // namespace ortolan::mlas::MLAS_ISA
