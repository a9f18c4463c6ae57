// Turns the panels of a right operand into the pieces of mlas/kernels/narrow/codings.h.

#pragma once

#include "mlas/kernels/common/shuffle.h"
#include "mlas/kernels/narrow/codings.h"

namespace ortolan::mlas::MLAS_ISA {

// Smaller weights count for this much where they would be divided by.
inline constexpr float kLeastDivisor = 0x1p-100F;

// A step's weights are raised by no more than the inverse of this.
inline constexpr float kLeastStepShare = 0x1p-40F;

template <typename Code>
size_t PieceBytes(size_t depth, size_t width) {
  const size_t steps = Code::kPlanes * Blocks<Code>::StepsOf(depth);
  return (Blocks<Code>(depth).count * kPieceTables + steps) * width * sizeof(int32_t);
}

// Adds each step's share of every column's magnitude to its entry, which thus stays below 1. The
// table's last entry is not used.
inline void WeighSteps(const PieceToConvert& piece) {
  const size_t width = piece.width;
  Floats shares[kPieceVectors] = {};
  for (size_t k = 0; k < piece.depth; ++k) {
    MLAS_UNROLL for (size_t v = 0; v < kPieceVectors; ++v) {
      if (v * kLanes < width) shares[v] += Abs(Load(piece.panel + k * piece.stride + v * kLanes));
    }
  }
  MLAS_UNROLL for (Floats& share : shares) {
    share = 1 / (Max(share, Broadcast(kLeastDivisor)) * static_cast<float>(piece.matrix_columns));
  }

  for (size_t first = 0; first < piece.depth; first += kLanes) {
    const size_t count = Smaller(piece.depth - first, kLanes);
    Floats sums[kLanes];
    for (size_t i = 0; i < count; ++i) {
      Floats sum = {};
      MLAS_UNROLL for (size_t v = 0; v < kPieceVectors; ++v) {
        if (v * kLanes >= width) continue;
        sum = MultiplyAdd(Abs(Load(piece.panel + (first + i) * piece.stride + v * kLanes)),
                          shares[v], sum);
      }
      sums[i] = sum;
    }

    const Floats total = LoadUpTo(piece.steps + first, count) +
                         FoldEach(sums, count, [](Floats a, Floats b) { return a + b; });
    StoreUpTo(piece.steps + first, total > 0 ? Max(total, Broadcast(kLeastStepShare)) : total,
              count);
  }
}

// One vector of columns within a block.
template <typename Code>
class BlockColumns {
 public:
  MLAS_INLINE BlockColumns(const float* weights, size_t stride, size_t size, const float* raises)
      : weights_(weights), stride_(stride), size_(size), raises_(raises) {}

  // Writes them from `column` on into a block of a piece.
  MLAS_INLINE void Convert(int32_t* target, size_t width, size_t column, bool keeps_signs) const {
    const Floats factor = Factor();
    const Floats scale = 1 / factor;
    const size_t steps = Blocks<Code>::StepsOf(size_);
    int32_t* first_step = target + kPieceTables * width;

    Ints term = {};
    LostSigns signs;
    ForEach([&](size_t step, const Floats(&weights)[Code::kValues]) MLAS_INLINE_LAMBDA {
      Ints whole[Code::kValues];
      MLAS_UNROLL for (size_t j = 0; j < Code::kValues; ++j) {
        whole[j] = As<Ints>(weights[j] * scale + kRounder) - As<int32_t>(kRounder);
        if (keeps_signs) whole[j] = signs.Keep(weights[j], whole[j]);
        if (Code::kHasZeroPoint) term += whole[j];
      }
      MLAS_UNROLL for (size_t plane = 0; plane < Code::kPlanes; ++plane) {
        StoreStep(first_step, width, plane * steps + step, column, Code::WeightPlane(whole, plane));
      }
    });

    if constexpr (Code::kIsPaired) term = Code::ColumnTerms(first_step + column, steps, width);
    Write(target + column, factor * Code::kUnit);
    Write(target + width + column, term);
    Write(target + 2 * width + column, signs.bits());
  }

 private:
  template <typename Visit>
  MLAS_INLINE void ForEach(Visit visit) const {
    ForEachStep<Code>(size_, [&](size_t step, size_t first, size_t stride) MLAS_INLINE_LAMBDA {
      Floats weights[Code::kValues];
      MLAS_UNROLL for (size_t j = 0; j < Code::kValues; ++j) {
        const size_t k = first + j * stride;
        weights[j] = k < size_ ? Load(weights_ + k * stride_) * raises_[k] : Floats{};
      }
      visit(step, weights);
    });
  }

  // What a weight of 1 stands for.
  MLAS_INLINE Floats Factor() const {
    Floats largest = Broadcast(kLeastDivisor);
    ForEach([&](size_t /*step*/, const Floats(&weights)[Code::kValues])
                MLAS_INLINE_LAMBDA { largest = Max(largest, Code::Extent(weights)); });
    if (Code::kMostNorm == 0) return largest / Code::kLargest;

    // Squares of the weights themselves might underflow.
    const Floats scale = 1 / largest;
    Floats energies[Code::kValues] = {};
    ForEach([&](size_t /*step*/, const Floats(&weights)[Code::kValues]) MLAS_INLINE_LAMBDA {
      MLAS_UNROLL for (size_t j = 0; j < Code::kValues; ++j) {
        energies[j] = MultiplyAdd(weights[j] * scale, weights[j] * scale, energies[j]);
      }
    });
    MLAS_UNROLL for (size_t j = 1; j < Code::kValues; ++j) energies[0] += energies[j];
    return largest * Max(Broadcast(1 / Code::kLargest), Sqrt(energies[0]) / Code::kMostNorm);
  }

  const float* weights_;
  size_t stride_;
  size_t size_;
  const float* raises_;
};

template <typename Code>
void ConvertPiece(const PieceToConvert& piece) {
  const Blocks<Code> blocks(piece.depth);
  const size_t width = piece.width;
  auto* target = static_cast<int32_t*>(piece.piece);

  for (size_t block = 0; block < blocks.count; ++block) {
    const size_t first = block * blocks.size;
    const size_t size = blocks.SizeOf(block);
    float raises[Code::kBlock];
    for (size_t k = 0; k < size; k += kLanes) {
      Store(raises + k,
            1 / Max(LoadUpTo(piece.steps + first + k, size - k), Broadcast(kLeastStepShare)));
    }

    for (size_t column = 0; column < width; column += kLanes) {
      BlockColumns<Code>(piece.panel + first * piece.stride + column, piece.stride, size, raises)
          .Convert(target, width, column, piece.keeps_signs);
    }
    target += (kPieceTables + Code::kPlanes * Blocks<Code>::StepsOf(size)) * width;
  }
}

}  // namespace ortolan::mlas::MLAS_ISA
