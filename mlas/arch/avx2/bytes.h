// Products of bytes on AVX2 and AVX-VNNI. mlas/kernels/integer/bytes.h describes the interface.

#pragma once

#include "mlas/arch/avx2/vector.h"

namespace ortolan::mlas::MLAS_ISA {

inline constexpr bool kFirstIsSigned = false;

inline Ints Widen(const uint8_t* source) {
  return Ints(_mm256_cvtepu8_epi32(_mm_loadu_si64(source)));
}

inline uint64_t LowBytes(Ints x) {
  const __m256i halves = _mm256_shuffle_epi8(__m256i(x), _mm256_set1_epi32(0x0C080400));
  return _mm_cvtsi128_si64(
      _mm_unpacklo_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1)));
}

#define MLAS_SHUFFLES_BYTES

inline Ints WidenInto(Ints x, int place, const uint8_t* source) {
  constexpr Ints kLaneNumbers = {0, 1, 2, 3, 4, 5, 6, 7};
  const Ints sources = ~((kLaneNumbers ^ 0xFF) << (8 * place));
  return x | Ints(_mm256_shuffle_epi8(_mm256_broadcastq_epi64(_mm_loadu_si64(source)),
                                      __m256i(sources)));
}

inline Ints ToNearest(Floats x) { return Ints(_mm256_cvtps_epi32(x)); }

inline Ints NarrowAbove(int least, Ints a, Ints b, Ints c, Ints d) {
  constexpr Ints kOrder = {0, 4, 1, 5, 2, 6, 3, 7};
  const __m256i origin = _mm256_set1_epi16(static_cast<int16_t>(least));
  const __m256i first = _mm256_subs_epi16(_mm256_packs_epi32(__m256i(a), __m256i(b)), origin);
  const __m256i second = _mm256_subs_epi16(_mm256_packs_epi32(__m256i(c), __m256i(d)), origin);
  return Ints(_mm256_permutevar8x32_epi32(_mm256_packus_epi16(first, second), __m256i(kOrder)));
}

inline Floats MaxOrSecond(Floats a, Floats b) { return Max(a, b); }

// A shuffle looks up 16 entries, and gives 0 for an index whose top bit is set.
inline size_t LookUpVectors(const uint8_t* table, const uint8_t* input, uint8_t* output,
                            size_t count) {
  size_t i = 0;
  for (; i + 32 <= count; i += 32) {
    __m256i index = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(input + i));
    __m256i result = _mm256_setzero_si256();
    _Pragma("GCC unroll 16") for (size_t first = 0; first < 256; first += 16) {
      const __m128i entries = _mm_loadu_si128(reinterpret_cast<const __m128i*>(table + first));
      result |= _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(entries),
                                    _mm256_adds_epu8(index, _mm256_set1_epi8(0x70)));
      index = _mm256_sub_epi8(index, _mm256_set1_epi8(16));
    }
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(output + i), result);
  }
  return i;
}

#if defined(__AVXVNNI__)

using Partial = Ints;

inline Partial Accumulate(Partial sums, Ints first, Ints second) {
  return Ints(_mm256_dpbusd_avx_epi32(__m256i(sums), __m256i(first), __m256i(second)));
}

inline Ints Flush(Ints sums, Partial partial) { return sums + partial; }

#else

using Partial = int16_t __attribute__((vector_size(32)));

inline Partial Accumulate(Partial sums, Ints first, Ints second) {
  return sums + Partial(_mm256_maddubs_epi16(__m256i(first), __m256i(second)));
}

inline Ints Flush(Ints sums, Partial partial) {
  return sums + Ints(_mm256_madd_epi16(__m256i(partial), _mm256_set1_epi16(1)));
}

#define MLAS_MULTIPLIES_WORDS

inline Ints WidenToWords(const uint8_t* source, bool is_signed) {
  const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(source));
  return Ints(is_signed ? _mm256_cvtepi8_epi16(bytes) : _mm256_cvtepu8_epi16(bytes));
}

inline Ints MultiplyWords(Ints a, Ints b) {
  return Ints(_mm256_madd_epi16(__m256i(a), __m256i(b)));
}

#endif

}  // namespace ortolan::mlas::MLAS_ISA
