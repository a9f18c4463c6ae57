// The packed form of up to kPanelWidth columns of 8-bit weights, which are all made signed.
//
// A step is four values of depth for each column, [column][4]; with i8mm, two steps lie together as
// [column][8].
//
// Without a dot-product instruction, neighbouring products are first added in 16 bits, which large
// weights would overflow. Packing finds those weights, and moves them out of the way into extra
// steps, so the sums are exact. It then chooses the panel's Method by how many there are.
//
//   PanelHeader | column sums | zero points | steps | extra steps | the depth of each extra step

#pragma once

#include "mlas/kernels/integer/bytes.h"
#include "mlas/quantized/integer_kernels.h"

namespace ortolan::mlas::MLAS_ISA {

inline constexpr size_t kPanelVectors = kRegisters / 8;
inline constexpr size_t kPanelWidth = kPanelVectors * kLanes;
inline constexpr size_t kStepDepth = 4;
inline constexpr size_t kLineBytes = 64;

#if defined(__ARM_FEATURE_MATMUL_INT8)
inline constexpr bool kHasMatrixProduct = true;
#else
inline constexpr bool kHasMatrixProduct = false;
#endif

// With the rates of one Zen 5 core under AVX2, in 10^9 operations a second, for weights of a normal
// distribution with the deviation in brackets.
enum class Method : uint8_t {
  kPlain,    // 230 at best, and half of that if every step has an extra one.
  kJoined,   // Even the products of two steps are added in 16 bits: 285 (12), 260 (22).
  kWidened,  // Both operands become 16 bits, and a step is [2][column][2]: 195 whatever they are.
};

struct PanelHeader {
  size_t extra_steps;
  Method method;
};

// Offsets from the start of a panel, in bytes.
struct PanelLayout {
  PanelLayout(size_t depth, size_t columns)
      : step_bytes((columns + kLanes - 1) / kLanes * kVectorBytes),
        step_count((depth + kIntegerDepthUnit - 1) / kIntegerDepthUnit * 2) {}

  size_t column_sums() const { return kLineBytes; }  // Of the weights less their zero points.
  size_t zero_points() const { return column_sums() + step_bytes; }
  size_t step(size_t index) const { return zero_points() + (1 + index) * step_bytes; }
  size_t extra_depths(size_t extra_steps) const { return step(step_count + extra_steps); }

  size_t bytes(size_t extra_steps) const {
    const size_t end = extra_depths(extra_steps) + extra_steps * sizeof(uint32_t);
    return (end + kLineBytes - 1) / kLineBytes * kLineBytes;
  }

  size_t step_bytes;
  size_t step_count;
};

size_t MostPanelBytes(size_t depth, size_t columns);
size_t PackPanel(const IntegerMatrix& source, uint8_t* panel);

// Adds the products of one step, which must not overflow a Partial.
template <typename Sums>
MLAS_INLINE Sums Dot(Sums sums, Ints left, Ints weights) {
  if constexpr (kHasDotProduct) {
    return Accumulate(sums, left, weights);
  } else {
    return Flush(sums, Accumulate(Partial{}, left, weights));
  }
}

}  // namespace ortolan::mlas::MLAS_ISA
