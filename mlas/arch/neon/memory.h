// The vector types of NEON and their way to and from memory, which ARMv7 and ARMv8 share.

#pragma once

#include <arm_neon.h>

#include <cstddef>
#include <cstdint>

namespace ortolan::mlas::MLAS_ISA {

inline constexpr size_t kLanes = 4;

using Floats = float32x4_t;
using Ints = int32x4_t;

inline Floats Load(const float* source) { return vld1q_f32(source); }
inline void Store(float* target, Floats x) { vst1q_f32(target, x); }

inline Floats LoadFirst(const float* source, size_t count) {
  if (count >= kLanes) {
    return Load(source);
  }

  const float32x2_t zero = vdup_n_f32(0);
  float last = 0;
  if ((count & 1) != 0) __builtin_memcpy(&last, source + (count & 2), sizeof(last));
  const float32x2_t odd = vset_lane_f32(last, zero, 0);
  return (count & 2) != 0 ? vcombine_f32(vld1_f32(source), odd) : vcombine_f32(odd, zero);
}

inline void StoreFirst(float* target, Floats x, size_t count) {
  if (count >= kLanes) {
    Store(target, x);
    return;
  }

  float32x2_t rest = vget_low_f32(x);
  if ((count & 2) != 0) {
    vst1_f32(target, rest);
    rest = vget_high_f32(x);
    target += 2;
  }
  if ((count & 1) != 0) {
    vst1_lane_f32(target, rest, 0);
  }
}

inline Floats Broadcast(float value) { return vdupq_n_f32(value); }

}  // namespace ortolan::mlas::MLAS_ISA
