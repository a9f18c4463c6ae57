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

// No multiple of four lines, so that the rows of a tile fall into different sets of the cache.
template <typename Code>
size_t RowBytes(size_t depth) {
  const size_t lines = Blocks<Code>::ScalesStart(depth) / kLineFloats + 1;
  return (lines + (lines % 4 == 0 ? 1 : 0)) * kLineBytes;
}

template <typename Code>
class RowRounder {
 public:
  // Rows past the last repeat it.
  MLAS_INLINE RowRounder(const RowsToConvert& task, size_t first)
      : steps_(task.steps),
        ahead_(kLanes * task.source_stride),
        count_(Smaller(task.rows - first, kLanes)) {
    for (size_t index = 0; index < count_ || index % kTogether != 0; ++index) {
      const size_t row = first + Smaller(index, count_ - 1);
      sources_[index] = task.source + row * task.source_stride;
      targets_[index] = reinterpret_cast<int32_t*>(task.target + row * task.target_stride);
    }
  }

  MLAS_INLINE void Convert(const Blocks<Code>& blocks, bool* are_unfit) {
    const size_t scales = Blocks<Code>::ScalesStart(blocks.depth);
    for (size_t block = 0; block < blocks.count; ++block) {
      const size_t first = block * blocks.size;
      const size_t size = blocks.SizeOf(block);
      const size_t offset = Code::kPlanes * first / Code::kValues;
      FindScales(first, size);
      for (size_t row = 0; row < count_; row += kTogether) Round(row, first, size, offset);
      if constexpr (Code::kIsPaired) SumPairs(offset, Blocks<Code>::StepsOf(size));

      for (size_t row = 0; row < count_; ++row) {
        Write(targets_[row] + scales + 2 * block, BlockScale{factors_[row], terms_[row]});
      }
    }

    const Ints unfit = overflows_ | ((largest_ > 0) & (largest_ < kLeastFitValue));
    StoreLowBytes(reinterpret_cast<uint8_t*>(are_unfit), unfit & 1, count_);
  }

 private:
  // The rows that share one loop, and its loads of the steps.
  static constexpr size_t kTogether = 4;

  // A NaN in a block makes its factor NaN, and so the whole row of the result.
  MLAS_INLINE void FindScales(size_t first, size_t size) {
    Floats energies[kLanes];
    Floats highs[kLanes];
    [[maybe_unused]] Floats lows[kLanes];
    for (size_t row = 0; row < count_; row += kTogether) {
      Floats energy[kTogether] = {};
      Floats high[kTogether] = {};
      Floats low[kTogether] = {};
      const auto take = [&](size_t k, size_t count) MLAS_INLINE_LAMBDA {
        const Floats steps = LoadUpTo(steps_ + k, count);
        MLAS_UNROLL for (size_t i = 0; i < kTogether; ++i) {
          const Floats values = LoadUpTo(sources_[row + i] + k, count) * steps;
          energy[i] = MultiplyAdd(values, values, energy[i]);
          high[i] = Max(high[i], Code::kHasZeroPoint ? values : Abs(values));
          if (Code::kHasZeroPoint) low[i] = Min(low[i], values);
        }
      };

      size_t k = first;
      for (; k + kLanes <= first + size; k += kLanes) take(k, kLanes);
      if (k < first + size) take(k, first + size - k);

      MLAS_UNROLL for (size_t i = 0; i < kTogether; ++i) {
        energies[row + i] = energy[i];
        highs[row + i] = high[i];
        if (Code::kHasZeroPoint) lows[row + i] = low[i];
      }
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
    if (Code::kHasZeroPoint) {
      zero_point = RoundToEven((kFirstIsSigned ? -127.5F : 0.5F) - low * scale);
    }
    Store(factors_, factor);
    Store(scales_, scale);
    Store(shifts_, zero_point + kRounder);
    Write(terms_, As<int32_t>(kRounder) - As<Ints>(zero_point + kRounder));
  }

  MLAS_INLINE void Round(size_t row, size_t first, size_t size, size_t offset) const {
    const float* sources[kTogether];
    int32_t* targets[kTogether];
    Floats scales[kTogether];
    Floats shifts[kTogether];
    MLAS_UNROLL for (size_t i = 0; i < kTogether; ++i) {
      sources[i] = sources_[row + i] + first;
      targets[i] = targets_[row + i] + offset;
      scales[i] = Broadcast(scales_[row + i]);
      shifts[i] = Broadcast(Code::kHasZeroPoint ? shifts_[row + i] : kRounder);
    }

    const float* const steps = steps_ + first;
    const size_t plane_steps = Blocks<Code>::StepsOf(size);
    const auto round_group = [&, ahead = ahead_](size_t group, size_t stride,
                                                 size_t count) MLAS_INLINE_LAMBDA {
      const auto load = [&](const float* values, size_t j) MLAS_INLINE_LAMBDA {
        const size_t start = Smaller(j * stride, count);
        return LoadUpTo(values + group + start, Smaller(count - start, stride));
      };
      Floats weights[Code::kValues];
      MLAS_UNROLL for (size_t j = 0; j < Code::kValues; ++j) weights[j] = load(steps, j);

      MLAS_UNROLL for (size_t i = 0; i < kTogether; ++i) {
        Ints whole[Code::kValues];
        MLAS_UNROLL for (size_t j = 0; j < Code::kValues; ++j) {
          if (j * kLanes % kLineFloats == 0)
            __builtin_prefetch(sources[i] + group + ahead + j * kLanes, 0, 2);
          whole[j] = As<Ints>(MultiplyAdd(load(sources[i], j) * weights[j], scales[i], shifts[i]));
        }
        MLAS_UNROLL for (size_t plane = 0; plane < Code::kPlanes; ++plane) {
          Write(targets[i] + plane * plane_steps + group / Code::kValues,
                Code::RowPlane(whole, plane));
        }
      }
    };

    constexpr size_t kGroup = Blocks<Code>::kGroup;
    size_t group = 0;
    for (; group + kGroup <= size; group += kGroup) round_group(group, kLanes, kGroup);
    if (group < size) round_group(group, Blocks<Code>::StepsOf(size - group), size - group);
  }

  MLAS_INLINE void SumPairs(size_t offset, size_t steps) {
    Floats sums[kLanes];
    for (size_t row = 0; row < count_; row += kTogether) {
      Ints terms[kTogether];
      Code::RowTerms(targets_ + row, offset, steps, terms);
      MLAS_UNROLL for (size_t i = 0; i < kTogether; ++i) sums[row + i] = As<Floats>(terms[i]);
    }
    Write(terms_, -As<Ints>(FoldEach(sums, count_, [](Floats a, Floats b) {
            return As<Floats>(As<Ints>(a) + As<Ints>(b));
          })));
  }

  const float* steps_;
  size_t ahead_;  // From a row to its place among the next kLanes.
  size_t count_;
  const float* sources_[kLanes];
  int32_t* targets_[kLanes];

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
