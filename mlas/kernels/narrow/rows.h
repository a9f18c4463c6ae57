// Turns rows of a left operand into those of mlas/kernels/narrow/codings.h. They go kLanes at a
// time, so that their scales are found side by side, and a block is still in L1 when it is rounded.

#pragma once

#include "mlas/kernels/common/fold.h"
#include "mlas/kernels/common/shuffle.h"
#include "mlas/kernels/narrow/codings.h"

namespace ortolan::mlas::MLAS_ISA {

// No block has a finer scale, which keeps its sums in range even if its squares underflow. A row
// that is nowhere much larger is unfit.
inline constexpr float kLeastFactor = 0x1p-64F;
inline constexpr float kLeastFitValue = 0x1p-48F;

// An odd number of lines, so that the rows of a tile fall into different sets of the cache. The
// last block may be read or written a vector too far.
template <typename Code>
size_t RowBytes(size_t depth) {
  const size_t steps = Code::kPlanes * Blocks<Code>::StepsOf(depth);
  return ((steps + 3 * kLineFloats) / kLineFloats | 1) * kLineBytes;
}

template <typename Code>
class RowRounder {
 public:
  MLAS_INLINE RowRounder(const RowsToConvert& task, size_t first)
      : source_(task.source + first * task.source_stride),
        source_stride_(task.source_stride),
        steps_(task.steps),
        stride_(RowBytes<Code>(task.depth)),
        rows_(task.target + first * stride_),
        count_(Smaller(task.rows - first, kLanes)) {}

  MLAS_INLINE void Convert(const Blocks<Code>& blocks, bool* are_unfit) {
    for (size_t block = 0; block < blocks.count; ++block) {
      const size_t first = block * blocks.size;
      const size_t size = blocks.SizeOf(block);
      const size_t offset = kLineBytes + Code::kPlanes * first / Code::kValues * sizeof(int32_t);
      FindScales(first, size);
      for (size_t row = 0; row < count_; ++row) {
        Round(row, first, size, reinterpret_cast<int32_t*>(rows_ + row * stride_ + offset));
      }
      if constexpr (Code::kIsPaired) SumPairs(offset, Blocks<Code>::StepsOf(size));

      for (size_t row = 0; row < count_; ++row) {
        reinterpret_cast<BlockScale*>(rows_ + row * stride_)[block] = {factors_[row], terms_[row]};
      }
    }

    const Ints unfit = overflows_ | ((largest_ > 0) & (largest_ < kLeastFitValue));
    for (size_t row = 0; row < count_; ++row) are_unfit[row] = unfit[row] != 0;
  }

 private:
  MLAS_INLINE Floats Values(size_t row, size_t k, size_t count) const {
    return LoadUpTo(source_ + row * source_stride_ + k, count) * LoadUpTo(steps_ + k, count);
  }

  // A NaN in a block makes its factor NaN, and so the whole row of the result.
  MLAS_INLINE void FindScales(size_t first, size_t size) {
    Floats energies[kLanes];
    Floats highs[kLanes];
    [[maybe_unused]] Floats lows[kLanes];
    for (size_t row = 0; row < count_; ++row) {
      Floats energy = {};
      Floats high = {};
      Floats low = {};
      ForEachVector(size, [&](size_t k, size_t count) MLAS_INLINE_LAMBDA {
        const Floats values = Values(row, first + k, count);
        energy = MultiplyAdd(values, values, energy);
        high = Max(high, Code::kHasZeroPoint ? values : Abs(values));
        if (Code::kHasZeroPoint) low = Min(low, values);
      });
      energies[row] = energy;
      highs[row] = high;
      if (Code::kHasZeroPoint) lows[row] = low;
    }

    const Floats energy = FoldEach(energies, count_, [](Floats a, Floats b) { return a + b; });
    Floats span = FoldEach(highs, count_, [](Floats a, Floats b) { return Max(a, b); });
    Floats factor = span * (1 / Code::kLargest);
    Floats low = {};
    if constexpr (Code::kHasZeroPoint) {
      // The zero point is rounded too, which takes up one number.
      low = FoldEach(lows, count_, [](Floats a, Floats b) { return Min(a, b); });
      span -= low;
      factor = span * (1.0F / 254);
    } else if constexpr (Code::kMostNorm != 0) {
      factor = Max(factor, Sqrt(energy) * (1 / Code::kMostNorm));
    }

    factor = Max(Broadcast(kLeastFactor), factor) + energy * 0;
    largest_ = Max(largest_, span);
    overflows_ |= energy == kInfinity;

    const Floats scale = 1 / factor;
    Floats zero_point = {};
    if (Code::kHasZeroPoint)
      zero_point = RoundToEven((kFirstIsSigned ? -127.5F : 0.5F) - low * scale);
    Store(factors_, factor);
    Store(scales_, scale);
    Store(shifts_, zero_point + kRounder);
    Write(terms_, As<int32_t>(kRounder) - As<Ints>(zero_point + kRounder));
  }

  MLAS_INLINE void Round(size_t row, size_t first, size_t size, int32_t* target) const {
    const Floats scale = Broadcast(scales_[row]);
    const Floats shift = Broadcast(shifts_[row]);
    const size_t steps = Blocks<Code>::StepsOf(size);
    const auto round_group = [&](size_t group, size_t stride, size_t count) MLAS_INLINE_LAMBDA {
      Ints whole[Code::kValues];
      MLAS_UNROLL for (size_t j = 0; j < Code::kValues; ++j) {
        const size_t start = Smaller(j * stride, count);
        const Floats values = Values(row, first + group + start, Smaller(count - start, stride));
        whole[j] = As<Ints>(MultiplyAdd(values, scale, shift));
      }
      MLAS_UNROLL for (size_t plane = 0; plane < Code::kPlanes; ++plane) {
        Write(target + plane * steps + group / Code::kValues, Code::RowPlane(whole, plane));
      }
    };

    constexpr size_t kGroup = Blocks<Code>::kGroup;
    size_t group = 0;
    for (; group + kGroup <= size; group += kGroup) round_group(group, kLanes, kGroup);
    if (group < size) round_group(group, Blocks<Code>::StepsOf(size - group), size - group);
  }

  MLAS_INLINE void SumPairs(size_t offset, size_t steps) {
    Floats sums[kLanes];
    for (size_t row = 0; row < count_; ++row) {
      sums[row] = As<Floats>(
          Code::RowTerms(reinterpret_cast<const int32_t*>(rows_ + row * stride_ + offset), steps));
    }
    Write(terms_, -As<Ints>(FoldEach(sums, count_, [](Floats a, Floats b) {
            return As<Floats>(As<Ints>(a) + As<Ints>(b));
          })));
  }

  const float* source_;
  size_t source_stride_;
  const float* steps_;
  size_t stride_;
  std::byte* rows_;
  size_t count_;

  // These have a lane for each row. The arrays are of the current block.
  Floats largest_ = {};
  Ints overflows_ = {};
  float factors_[kLanes];
  float scales_[kLanes];
  float shifts_[kLanes];
  int32_t terms_[kLanes];
};

template <typename Code>
void ConvertRows(const RowsToConvert& task) {
  const Blocks<Code> blocks(task.depth);
  for (size_t first = 0; first < task.rows; first += kLanes) {
    RowRounder<Code>(task, first).Convert(blocks, task.are_unfit + first);
  }
}

}  // namespace ortolan::mlas::MLAS_ISA
