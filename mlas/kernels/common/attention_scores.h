// The steps of a softmax over scores that both attention kernels take.

#pragma once

#include "mlas/attention/attention_kernels.h"
#include "mlas/kernels/common/math.h"
#include "mlas/kernels/common/vector.h"

namespace ortolan::mlas::MLAS_ISA {

// Where a running maximum starts. Being finite, it gives a masked score the weight exp(-infinity)
// even if the whole row is masked.
inline constexpr float kLeastMaximum = -__FLT_MAX__;

MLAS_INLINE Floats CapScores(Floats scores, float softcap) {
  return Tanh(scores * (1 / softcap)) * softcap;
}

MLAS_INLINE Floats MaskScores(MaskKind kind, Floats scores, Floats mask, Floats fill) {
  if (kind == MaskKind::kAdd) [[likely]] {
    return scores + mask;
  }
  if (kind == MaskKind::kPenalize) return mask > 0 ? scores : scores + fill;
  return kind == MaskKind::kKeep ? (mask != 0 ? scores : fill) : (mask != 0 ? fill : scores);
}

// The mask's values for the keys from `key` on, of which `available` exist.
MLAS_INLINE Floats LoadMask(const AttentionMask& mask, const float* row, size_t key,
                            size_t available) {
  return mask.repeats_over_keys ? Broadcast(*row) : LoadUpTo(row + key, available);
}

// Divides by the sum of a row's weights, unless the row is one that reads zero.
MLAS_INLINE Floats Normalize(Floats values, Floats sum, ZeroRows zero_rows) {
  const Floats quotient = values / sum;
  if (zero_rows == ZeroRows::kNone) return quotient;
  const Ints is_kept = zero_rows == ZeroRows::kMasked ? sum != 0 : sum > 0;
  return is_kept ? quotient : Floats{};
}

// Stays zero for as long as every vector that it takes in is finite.
struct FiniteWatch {
  MLAS_INLINE void Take(Floats x) { poison = MultiplyAdd(x, Floats{}, poison); }
  MLAS_INLINE bool all_finite() const { return SumOfLanes(poison)[0] == 0; }

  Floats poison = {};
};

bool AttendWide(const Attention& attention, const AttentionTile& tile);

}  // namespace ortolan::mlas::MLAS_ISA
