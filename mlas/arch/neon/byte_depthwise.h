// Depthwise convolution of bytes by a square filter on aarch64, eight channels at a time.
//
// One subtraction takes away the zero point and widens eight inputs, where making floats of them
// would take four or more instructions. A tile is a few neighbouring pixels. It takes all the
// inputs under one filter row through each stage before the next, so an in-order core seldom waits.
//
//   filter  stride  pixels  sums  inputs
//   3 x 3     1       8      16     10     of 32 registers, with the zero point and the weights
//   3 x 3     2       7      14     15
//   5 x 5     1       8      16     12
//   5 x 5     2       6      12     15

#pragma once

#include "mlas/kernels/integer/epilogue.h"

namespace ortolan::mlas::MLAS_ISA {

inline constexpr size_t kTileChannels = 2 * kLanes;

// The sums of some pixels, each with its lower and its upper four channels.
template <ptrdiff_t kSize, ptrdiff_t kStride>
struct PixelTile {
  static constexpr ptrdiff_t kPixels = kStride == 1 ? 8 : kSize == 3 ? 7 : 6;
  static constexpr ptrdiff_t kInputs = (kPixels - 1) * kStride + kSize;
  static constexpr uint32_t kAllInside = (uint32_t{1} << kInputs) - 1;

  // One bit for each of the first `count` inputs.
  MLAS_INLINE static uint32_t FirstInputs(ptrdiff_t count) {
    return count <= 0 ? 0 : (uint32_t{1} << Smaller(count, kInputs)) - 1;
  }

  // Input `i` lies at `row + i * step`, and is padding unless bit `i` of `inside` is set.
  template <bool kHasPadding>
  MLAS_INLINE void AddRow(const uint8_t* row, ptrdiff_t step, uint32_t inside, uint8x8_t zero_point,
                          const int16x8_t* weights) {
    uint8x8_t bytes[kInputs];
    MLAS_UNROLL for (ptrdiff_t i = 0; i < kInputs; ++i) {
      const bool is_padding = kHasPadding && (inside >> i & 1) == 0;
      bytes[i] = Pinned(is_padding ? zero_point : vld1_u8(row + Opaque(i * step)));
    }

    int16x8_t values[kInputs];
    MLAS_UNROLL for (ptrdiff_t i = 0; i < kInputs; ++i) {
      values[i] = Pinned(int16x8_t(vsubl_u8(bytes[i], zero_point)));
    }

    MLAS_UNROLL for (ptrdiff_t tap = 0; tap < kSize; ++tap) {
      const int16x8_t weight = weights[tap];
      MLAS_UNROLL for (ptrdiff_t i = 0; i < kPixels; ++i) {
        asm volatile("smlal %0.4s, %2.4h, %3.4h\n\tsmlal2 %1.4s, %2.8h, %3.8h"
                     : "+&w"(sums[0][i]), "+w"(sums[1][i])
                     : "w"(values[i * kStride + tap]), "w"(weight));
      }
    }
  }

  Ints sums[2][kPixels];
};

// The epilogue for eight channels.
class TileFinisher {
 public:
  TileFinisher(const IntegerResult& result, size_t channel)
      : round_(ToFloats(Repeat(result.epilogue.zero_point)), result.epilogue.low,
               result.epilogue.high),
        kind_(result.epilogue.kind) {
    const IntegerEpilogue& epilogue = result.epilogue;
    const size_t element_bytes = kind_ == IntegerOutput::kByte ? 1 : sizeof(float);
    first_ = static_cast<uint8_t*>(result.data) + channel * element_bytes;
    pixel_bytes_ = result.stride * element_bytes;
    has_float_bias_ = epilogue.float_bias != nullptr;

    for (size_t half = 0; half < 2; ++half, channel += kLanes) {
      bias_[half] = epilogue.bias != nullptr ? Read(epilogue.bias + channel) : Ints{};
      if (kind_ != IntegerOutput::kInt32) scales_[half] = ColumnScales(epilogue, channel, kLanes);
      float_bias_[half] = FloatBias(epilogue, channel, kLanes);
    }
  }

  Ints bias(size_t half) const { return bias_[half]; }

  // Stores the first `count` pixels of a tile that starts at `pixel`.
  template <size_t kPixels>
  MLAS_INLINE void Finish(Ints (&sums)[2][kPixels], size_t pixel, size_t count) const {
    uint8_t* output = first_ + pixel * pixel_bytes_;
    if (kind_ == IntegerOutput::kByte) [[likely]] {
      Requantize(sums[0], 0);
      Requantize(sums[1], 1);
      MLAS_UNROLL for (size_t i = 0; i < kPixels; ++i) {
        sums[0][i] = Pinned(Ints(vuzp1q_u16(uint16x8_t(sums[0][i]), uint16x8_t(sums[1][i]))));
      }
      MLAS_UNROLL for (Ints& sum : sums[0]) {
        sum = Pinned(Ints(vuzp1q_u8(uint8x16_t(sum), uint8x16_t(sum))));
      }
      MLAS_UNROLL for (size_t i = 0; i < kPixels; ++i, output += pixel_bytes_) {
        if (i < count) Write(output, vget_low_s32(sums[0][i]));
      }
      return;
    }

    MLAS_UNROLL for (size_t i = 0; i < kPixels; ++i, output += pixel_bytes_) {
      MLAS_UNROLL for (size_t half = 0; half < 2; ++half) {
        const Floats real = ToFloats(sums[half][i]) * scales_[half] + float_bias_[half];
        const Ints bits = kind_ == IntegerOutput::kFloat ? As<Ints>(real) : sums[half][i];
        if (i < count) Write(output + half * kVectorBytes, bits);
      }
    }
  }

 private:
  // What ByteRounder does, a stage at a time.
  template <size_t kPixels>
  MLAS_INLINE void Requantize(Ints (&sums)[kPixels], size_t half) const {
    Floats reals[kPixels];
    MLAS_UNROLL for (size_t i = 0; i < kPixels; ++i) reals[i] = Pinned(ToFloats(sums[i]));
    MLAS_UNROLL for (Floats& real : reals) real = Pinned(real * scales_[half]);
    if (has_float_bias_) [[unlikely]] {
      MLAS_UNROLL for (Floats& real : reals) real += float_bias_[half];
    }
    MLAS_UNROLL for (Floats& real : reals) real = Pinned(MaxOrSecond(real, round_.least));
    MLAS_UNROLL for (Floats& real : reals) real = Pinned(Min(real, round_.most));
    MLAS_UNROLL for (Floats& real : reals) real = Pinned(real + Broadcast(kRounder));
    MLAS_UNROLL for (size_t i = 0; i < kPixels; ++i) {
      sums[i] = Pinned(As<Ints>(reals[i]) + round_.offset);
    }
  }

  ByteRounder round_;
  IntegerOutput kind_;
  Ints bias_[2];
  Floats scales_[2] = {};
  Floats float_bias_[2];
  bool has_float_bias_;
  uint8_t* first_;
  size_t pixel_bytes_;
};

// Computes kTileChannels channels of all the lines.
template <ptrdiff_t kSize, ptrdiff_t kStride>
[[gnu::noinline]] void ConvolveInTiles(const IntegerDepthwise& lines, size_t channel) {
  using Tile = PixelTile<kSize, kStride>;
  const DepthwiseAxis y = lines.y;
  const DepthwiseAxis x = lines.x;
  const ptrdiff_t step = lines.pixel_stride;
  const uint8x8_t zero_point = vdup_n_u8(static_cast<uint8_t>(lines.zero_point));
  const TileFinisher finisher(lines.result, channel);

  int16x8_t weights[kSize * kSize];
  for (ptrdiff_t tap = 0; tap < kSize * kSize; ++tap) {
    const float* source = lines.filter + tap * lines.channels + channel;
    weights[tap] =
        vuzp1q_s16(int16x8_t(ToInts(Load(source))), int16x8_t(ToInts(Load(source + kLanes))));
  }

  const ptrdiff_t row_step = y.dilation * x.input * step;
  for (ptrdiff_t line = lines.first_line; line < lines.end_line; ++line) {
    // Filter rows over the padding are left out.
    const ptrdiff_t top = line * y.stride - y.pad;
    ptrdiff_t begin = 0;
    ptrdiff_t end = kSize;
    while (begin < end && top + begin * y.dilation < 0) ++begin;
    while (begin < end && top + (end - 1) * y.dilation >= y.input) --end;
    const uint8_t* input = lines.input + (top + begin * y.dilation) * x.input * step + channel;

    for (ptrdiff_t position = 0; position < x.output; position += Tile::kPixels) {
      const ptrdiff_t first = position * kStride - x.pad;
      const uint32_t inside = Tile::FirstInputs(x.input - first) & ~Tile::FirstInputs(-first);

      Tile tile;
      MLAS_UNROLL for (size_t half = 0; half < 2; ++half) {
        MLAS_UNROLL for (Ints& sum : tile.sums[half]) sum = finisher.bias(half);
      }

      const auto add_rows = [&]<bool kHasPadding>() MLAS_INLINE_LAMBDA {
        const uint8_t* row = input + first * step;
        _Pragma("GCC unroll 1") for (ptrdiff_t r = begin; r < end; ++r, row += row_step) {
          tile.template AddRow<kHasPadding>(row, step, inside, zero_point, weights + r * kSize);
        }
      };
      if (inside == Tile::kAllInside) {
        add_rows.template operator()<false>();
      } else {
        add_rows.template operator()<true>();
      }
      finisher.Finish(tile.sums, lines.first_row + line * x.output + position, x.output - position);
    }
  }
}

}  // namespace ortolan::mlas::MLAS_ISA
