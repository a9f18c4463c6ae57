// Float products in narrow integers. A slice of the depth is cut into blocks. Each block of a row,
// and each of a column, has a scale of its own, so an outlier costs only its block any digits.
// Within a block the sums are exact, and so the same whichever instructions form them.
//
// A step is the few values that share a 32-bit lane. They come from as many neighbouring vectors of
// the row, so that no lanes are exchanged.
//
//   piece   [segment][block] { factors [width], terms [width], signs [width], [step][width] }
//   row     [block][step], and on a line of their own BlockScale [kMostBlocks]
//   steps   how large each step's weights are beside the others
//
// A step's weights are divided by that number, and the row's value is multiplied by it. A value
// then counts in its block's scale for as much as it adds to the result, whatever its own units
// are.

#pragma once

#include "mlas/gemm/converted_kernels.h"
#include "mlas/kernels/common/math.h"
#include "mlas/kernels/common/product_tile.h"
#include "mlas/kernels/integer/bytes.h"

// Provides, for sums of [kRows][kVectors] vectors:
//
//   AddByteSteps, AddWordSteps, AddPairedSteps    the inner loops; the last two on x86 alone
//   ByteRows, WordRows                            the height of a tile
//   LoadStep, StoreStep                           a vector of a piece, wherever the loops want it
//   kStepUnit                                     what they need the number of steps a multiple of
#include MLAS_STEPS_HEADER

namespace ortolan::mlas::MLAS_ISA {

struct BlockScale {
  float factor;
  int32_t term;
};

inline constexpr size_t kMostBlocks = kLineBytes / sizeof(BlockScale);
inline constexpr size_t kPieceTables = 3;

// A weight that rounds to zero still decides what an infinity becomes. So the signs of a column's
// first zeros in a block are kept aside, in two bits each. Any further ones round to 1 or -1.
class LostSigns {
 public:
  MLAS_INLINE explicit LostSigns(Ints bits = Ints{}) : bits_(bits) {}

  MLAS_INLINE Ints bits() const { return bits_; }

  // Returns what to store for a weight that rounds to `whole`.
  MLAS_INLINE Ints Keep(Floats weight, Ints whole) {
    const Ints sign = (weight < 0) - (weight > 0);
    const Ints is_lost = (whole == 0) & (used_ < 32);
    bits_ |= is_lost & (sign & 3) << (used_ & 31);
    used_ += is_lost & 2;
    return (whole == 0) & ~is_lost ? sign : whole;
  }

  // For the stored weights in the same order. A lost one comes back as a quarter of a step.
  MLAS_INLINE Floats Restore(Ints whole) {
    const Ints is_lost = (whole == 0) & (used_ < 32);
    const Ints sign = bits_ << ((30 - used_) & 31) >> 30;
    used_ += is_lost & 2;
    return is_lost ? ToFloats(sign) * 0.25F : ToFloats(whole);
  }

 private:
  Ints bits_;
  Ints used_ = {};
};

// Puts the low bits of each of `kCount` numbers side by side, and takes one out again.
template <size_t kCount>
MLAS_INLINE Ints Join(const Ints (&values)[kCount]) {
  constexpr int kBits = 32 / kCount;
  Ints step = values[kCount - 1] << (32 - kBits);
  MLAS_UNROLL for (size_t i = 0; i + 1 < kCount; ++i) {
    step |= (values[i] & ((1 << kBits) - 1)) << (kBits * i);
  }
  return step;
}

template <size_t kCount>
MLAS_INLINE Ints Part(Ints step, size_t index) {
  constexpr int kBits = 32 / kCount;
  return step << (32 - kBits * static_cast<int>(index + 1)) >> (32 - kBits);
}

// What a coding is unless it says otherwise. Its steps may lie in several planes, one after
// another.
template <size_t kValuesInStep>
struct Coding {
  static constexpr size_t kValues = kValuesInStep;
  static constexpr size_t kPlanes = 1;

  // No block has a larger L2 norm, if this is not zero.
  static constexpr float kMostNorm = 0;

  // Whether a row's block spans the numbers from its least to its largest, with a zero point.
  static constexpr bool kHasZeroPoint = false;

  static constexpr bool kIsPaired = false;
  static constexpr size_t kRequests = Prefetcher::kRequests;

  // How much the sum of a block is worth.
  static constexpr float kUnit = 1;

  // What must not exceed kLargest.
  MLAS_INLINE static Floats Extent(const Floats (&weights)[kValues]) {
    Floats largest = Abs(weights[0]);
    MLAS_UNROLL for (size_t i = 1; i < kValues; ++i) largest = Max(largest, Abs(weights[i]));
    return largest;
  }

  MLAS_INLINE static Ints RowPlane(const Ints (&values)[kValues], size_t /*plane*/) {
    return Join(values);
  }
  static constexpr auto WeightPlane = RowPlane;

  MLAS_INLINE static Ints Weight(const Ints (&planes)[kPlanes], size_t index) {
    return Part<kValues>(planes[0], index);
  }
};

struct Bytes : Coding<4> {
  static constexpr size_t kBlock = 128;
  static constexpr size_t kMostDepth = kMostBlocks * kBlock;
  static constexpr float kLargest = kHasDotProduct ? 127 : 126;
  static constexpr bool kHasZeroPoint = true;
  static constexpr float kSpeed = kByteSpeed;

  // Without a dot product, neighbours are first added in 16 bits, which saturate.
  MLAS_INLINE static Floats Extent(const Floats (&weights)[kValues]) {
    const Floats each = Coding::Extent(weights);
    if (kHasDotProduct) return each;
    return Max(each, Max(Abs(weights[0] + weights[1]), Abs(weights[2] + weights[3])));
  }

  static constexpr size_t Rows(size_t vectors) { return ByteRows(vectors); }

  template <typename... Operands>
  MLAS_INLINE static void AddBlock(Operands&&... operands) {
    AddByteSteps(operands...);
  }
};

#if defined(MLAS_HAS_WORD_STEPS)

struct Words : Coding<2> {
  static constexpr size_t kBlock = 192;

  // 24 KB of a 16-column piece fit L1. A wider one is read from L2 at any useful depth.
  static constexpr size_t kMostDepth = (kLanes == 16 ? 8 : 4) * kBlock;
  static constexpr float kLargest = 32767;
  static constexpr float kSpeed = kWordSpeed;

  // By the inequality of Cauchy and Schwarz, no sum then leaves int32.
  static constexpr float kMostNorm = 46300;

  static constexpr size_t Rows(size_t vectors) { return WordRows(vectors); }

  template <typename... Operands>
  MLAS_INLINE static void AddBlock(Operands&&... operands) {
    AddWordSteps(operands...);
  }
};

// Of every three steps, two form a pair as in mlas/kernels/paired/kernels.h. In integers that is
// exact, as long as a value and a weight together fit 16 bits. The terms may wrap around.
struct PairedWords : Words {
  static constexpr float kLargest = 16383;
  static constexpr bool kIsPaired = true;
  static constexpr size_t kRequests = kPairedRequests;
  static constexpr float kSpeed = 2.7F;

  template <typename... Operands>
  MLAS_INLINE static void AddBlock(Operands&&... operands) {
    AddPairedSteps(operands...);
  }

  // The products of the pairs in a vector of columns.
  MLAS_INLINE static Ints ColumnTerms(const int32_t* first, size_t steps, size_t width) {
    Ints sum = {};
    for (size_t step = 0; step + 3 <= steps; step += 3) {
      AddWords(sum, Read(first + step * width), Read(first + (step + 1) * width));
    }
    return sum;
  }

  // Those in some rows, spread over the lanes. It reads up to a vector past the steps.
  template <size_t kRows>
  MLAS_INLINE static void RowTerms(const int32_t* const* rows, size_t offset, size_t steps,
                                   Ints (&terms)[kRows]) {
    constexpr int kStride = kLanes / 3 * 3;
    const auto end = static_cast<int>(steps / 3 * 3);
    const Ints firsts = (LaneNumbers() % 3 == 0) & (LaneNumbers() < kStride);
    MLAS_UNROLL for (Ints& term : terms) term = Ints{};

    for (int step = 0; step < end; step += kStride, offset += kStride) {
      const Ints mask = firsts & (LaneNumbers() < end - step);
      MLAS_UNROLL for (size_t i = 0; i < kRows; ++i) {
        AddWords(terms[i], Read(rows[i] + offset) & mask, Read(rows[i] + offset + 1));
      }
    }
  }
};

#else

// Where only bytes multiply quickly, a word is 256 * high + low, with both of them signed. Three
// products of bytes serve for one of words, since that of the two low ones is below the rounding.
// Rows lie high before low, and weights low before high, so one pass gives both mixed products.
struct Words : Coding<4> {
  static constexpr size_t kPlanes = 2;
  static constexpr size_t kBlock = 128;
  static constexpr size_t kMostDepth = 4 * kBlock;
  static constexpr float kLargest = 127 * 256 + 127;
  static constexpr float kUnit = 256 * 256;
  static constexpr float kSpeed = kByteSpeed / 3;

  MLAS_INLINE static Ints RowPlane(const Ints (&values)[kValues], size_t plane) {
    if (plane == 1) return Join(values);
    return Join({(values[0] + 128) >> 8, (values[1] + 128) >> 8, (values[2] + 128) >> 8,
                 (values[3] + 128) >> 8});
  }

  MLAS_INLINE static Ints WeightPlane(const Ints (&values)[kValues], size_t plane) {
    return RowPlane(values, 1 - plane);
  }

  MLAS_INLINE static Ints Weight(const Ints (&planes)[kPlanes], size_t index) {
    return Part<kValues>(planes[0], index) + 256 * Part<kValues>(planes[1], index);
  }

  static constexpr size_t Rows(size_t vectors) { return ByteRows(vectors); }

  template <size_t kRows, size_t kVectors>
  MLAS_INLINE static void AddBlock(Ints (&sums)[kRows][kVectors],
                                   const int32_t* const (&left)[kRows], size_t steps,
                                   const int32_t* panel, Prefetcher& prefetcher) {
    AddByteSteps(sums, left, 2 * steps, panel, prefetcher);
    MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
      MLAS_UNROLL for (Ints& sum : sums[r]) sum = (sum + 128) >> 8;
    }
    AddByteSteps(sums, left, steps, panel + steps * kVectors * kLanes, prefetcher);
  }
};

#endif

// The blocks of a slice. All but the last consist of whole groups: the values of kLanes steps.
template <typename Code>
struct Blocks {
  static constexpr size_t kGroup = Code::kValues * kLanes;

  MLAS_INLINE explicit Blocks(size_t slice_depth)
      : depth(slice_depth),
        count((depth + Code::kBlock - 1) / Code::kBlock),
        size(count <= 1 ? depth : (depth + count * kGroup - 1) / (count * kGroup) * kGroup) {}

  // Of one plane. Value j of step i is number j * steps + i within its group.
  static constexpr size_t StepsOf(size_t values) {
    return (values + Code::kValues * kStepUnit - 1) / (Code::kValues * kStepUnit) * kStepUnit;
  }

  // Where a row's scales start, in lanes.
  static constexpr size_t ScalesStart(size_t depth) {
    return (Code::kPlanes * StepsOf(depth) + kLineFloats - 1) / kLineFloats * kLineFloats;
  }

  MLAS_INLINE size_t SizeOf(size_t block) const { return Smaller(size, depth - block * size); }

  size_t depth;
  size_t count;
  size_t size;
};

// Calls `visit(step, first, stride)` for each step of a block. Its values are those from `first`
// on, `stride` apart, as far as the block has them.
template <typename Code, typename Visit>
MLAS_INLINE void ForEachStep(size_t size, Visit visit) {
  for (size_t group = 0, step = 0; group < size; group += Blocks<Code>::kGroup) {
    const size_t steps = Smaller(Blocks<Code>::StepsOf(size - group), kLanes);
    for (size_t i = 0; i < steps; ++i) visit(step++, group + i, steps);
  }
}

}  // namespace ortolan::mlas::MLAS_ISA
