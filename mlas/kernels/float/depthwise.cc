// Depthwise convolution. A tile is up to eight neighbouring pixels of one vector of channels. With
// the filter's width and stride known, each input is loaded once for each filter row and feeds
// every sum that needs it: 8 sums, up to 7 weights and 1 input fit sixteen registers.

#include <type_traits>

#include "mlas/conv/depthwise_kernels.h"
#include "mlas/kernels/common/epilogue.h"
#include "mlas/kernels/common/vector.h"

namespace ortolan::mlas::MLAS_ISA {
namespace {

constexpr size_t kMostPixels = 8;

// Only a line that is itself shorter has a shorter tile.
constexpr size_t kLeastPixels = kMostPixels / 2;

// Whether a partial vector costs no more than a whole one.
constexpr bool kHasLaneMasks = kLanes == 16;

// A tile's place along x.
struct Place {
  size_t first;
  size_t count;
  ptrdiff_t source;  // The input under the first tap of the first pixel, perhaps in the padding.
};

// Each lane is a group of its own.
struct OwnLane {
  static constexpr size_t Count(const DepthwiseLine& /*line*/) { return 1; }

  MLAS_INLINE OwnLane(size_t /*group_width*/, size_t /*member*/) {}
  MLAS_INLINE Floats operator()(Floats inputs) const { return inputs; }
};

// Gives every lane one input of its group.
struct GroupMember {
  static size_t Count(const DepthwiseLine& line) { return line.group_width; }

  MLAS_INLINE GroupMember(size_t group_width, size_t member)
      : sources((LaneNumbers() & -static_cast<int32_t>(group_width)) +
                static_cast<int32_t>(member)) {}

  MLAS_INLINE Floats operator()(Floats inputs) const { return Permute(inputs, sources); }

  Ints sources;
};

// One filter row of a known width and stride, without dilation, over a known number of pixels.
template <size_t kWidth, size_t kStride, size_t kCount>
class FixedRow {
 public:
  static constexpr size_t kPixels = kCount;

  FixedRow(const ConvAxis& axis, const Place& place)
      : begin_(-place.source), end_(static_cast<ptrdiff_t>(axis.input) - place.source) {}

  // Only the inputs at either end are checked for padding.
  bool applies() const { return begin_ <= kEdge && end_ >= kInputs - kEdge; }
  size_t count() const { return kCount; }

  MLAS_INLINE static Floats Read(const float* input, size_t lanes) {
    return kHasLaneMasks ? LoadFirst(input, lanes) : Load(input);
  }

  template <typename Pick>
  MLAS_INLINE void Accumulate(const float* input, ptrdiff_t stride, const float* filter,
                              size_t lanes, Pick pick, Floats (&sums)[kPixels]) const {
    Floats weights[kWidth];
    MLAS_UNROLL for (size_t tap = 0; tap < kWidth; ++tap) weights[tap] =
        Load(filter + tap * kLanes);

    if constexpr (kWorksInBatches) return AccumulateInBatches(input, stride, weights, sums);

    MLAS_UNROLL for (ptrdiff_t i = 0; i < kInputs; ++i, input += stride) {
      if ((i < kEdge && i < begin_) || (i >= kInputs - kEdge && i >= end_)) continue;

      const Floats value = pick(Read(input, lanes));
      MLAS_UNROLL for (size_t tap = 0; tap < kWidth; ++tap) {
        const size_t offset = i - tap;
        if (offset % kStride == 0 && offset / kStride < kPixels) {
          AddProductTo(sums[offset / kStride], value, weights[tap]);
        }
      }
    }
  }

 private:
  static constexpr ptrdiff_t kInputs = (kCount - 1) * kStride + kWidth;
  static constexpr ptrdiff_t kEdge = kWidth / 2;

  // Loads all inputs, and then goes tap by tap, which keeps the additions to one sum far apart.
  MLAS_INLINE void AccumulateInBatches(const float* input, ptrdiff_t stride,
                                       const Floats (&weights)[kWidth],
                                       Floats (&sums)[kPixels]) const {
    // Offsets are kept for half of the inputs, and serve the other half too.
    constexpr ptrdiff_t kHalf = (kInputs + 1) / 2;
    const float* const halves[] = {input, Opaque(input + kHalf * stride)};

    Floats values[kInputs];
    MLAS_UNROLL for (ptrdiff_t i = 0; i < kInputs; ++i) {
      const ptrdiff_t offset = i % kHalf == 0 ? 0 : Opaque(i % kHalf * stride * sizeof(float));
      const auto* source = reinterpret_cast<const char*>(halves[i / kHalf]) + offset;
      const bool is_padding = i < kEdge ? i < begin_ : i >= kInputs - kEdge && i >= end_;
      values[i] = Pinned(is_padding ? Floats{} : Load(reinterpret_cast<const float*>(source)));
    }

    MLAS_UNROLL for (size_t tap = 0; tap < kWidth; ++tap) {
      MLAS_UNROLL for (size_t i = 0; i < kPixels; ++i) {
        AddProductTo(sums[i], values[i * kStride + tap], weights[tap]);
      }
    }
  }

  // The tile's inputs from `begin_` up to `end_` are not padding.
  ptrdiff_t begin_;
  ptrdiff_t end_;
};

// One filter row of any width, stride and dilation.
class AnyRow {
 public:
  static constexpr size_t kPixels = kMostPixels;

  AnyRow(const ConvAxis& axis, const Place& place) : axis_(axis), place_(place) {}

  size_t count() const { return place_.count; }

  template <typename Pick>
  MLAS_INLINE void Accumulate(const float* input, ptrdiff_t stride, const float* filter,
                              size_t lanes, Pick pick, Floats (&sums)[kPixels]) const {
    size_t tap = 0;
    if (axis_.stride == 1 && axis_.dilation == 1) {
      for (; tap + kRun <= axis_.kernel; tap += kRun) {
        AccumulateRun(input, stride, filter, tap, lanes, pick, sums);
      }
    }

    for (; tap < axis_.kernel; ++tap) {
      const Floats weight = Load(filter + tap * kLanes);
      const size_t offset = tap * axis_.dilation;
      const size_t first = place_.source + offset;
      const float* next = input + static_cast<ptrdiff_t>(offset) * stride;
      const ptrdiff_t step = static_cast<ptrdiff_t>(axis_.stride) * stride;

      if (lanes == kLanes && place_.count == kPixels && first < axis_.input &&
          first + (kPixels - 1) * axis_.stride < axis_.input) {
        MLAS_UNROLL for (size_t i = 0; i < kPixels; ++i, next += step) {
          AddProductTo(sums[i], pick(Load(next)), weight);
        }
        continue;
      }

      MLAS_UNROLL for (size_t i = 0; i < kPixels; ++i, next += step) {
        if (i < place_.count && first + i * axis_.stride < axis_.input) {
          AddProductTo(sums[i], pick(LoadUpTo(next, lanes)), weight);
        }
      }
    }
  }

 private:
  // Neighbouring taps of a wide filter, which share their loads.
  static constexpr size_t kRun = 4;

  template <typename Pick>
  MLAS_INLINE void AccumulateRun(const float* input, ptrdiff_t stride, const float* filter,
                                 size_t first_tap, size_t lanes, Pick pick,
                                 Floats (&sums)[kPixels]) const {
    Floats weights[kRun];
    MLAS_UNROLL for (size_t tap = 0; tap < kRun; ++tap) {
      weights[tap] = Load(filter + (first_tap + tap) * kLanes);
    }

    // The sums beyond the tile's count are computed too, and dropped.
    const size_t first = place_.source + first_tap;
    input += static_cast<ptrdiff_t>(first_tap) * stride;
    MLAS_UNROLL for (size_t i = 0; i < kPixels + kRun - 1; ++i, input += stride) {
      if (__builtin_expect(first + i >= axis_.input, 0)) continue;

      const Floats value = pick(kHasLaneMasks ? LoadFirst(input, lanes) : LoadUpTo(input, lanes));
      MLAS_UNROLL for (size_t tap = 0; tap < kRun; ++tap) {
        if (i - tap < kPixels) AddProductTo(sums[i - tap], value, weights[tap]);
      }
    }
  }

  ConvAxis axis_;
  Place place_;
};

// Computes channels `channel` to `end` of one tile. Without kPartial, those are whole vectors.
template <bool kPartial, typename Pick, typename Row>
[[gnu::noinline]] void ConvolveTile(const DepthwiseLine& line, const Place& place, const Row row,
                                    size_t channel, size_t end) {
  // A vector store may alias anything, so whatever is not copied would be loaded again after each.
  const Epilogue epilogue = line.epilogue;
  const float* const* inputs = line.inputs;
  const size_t filter_rows = line.filter_rows;
  const size_t row_floats = line.x.kernel * kLanes;
  const ptrdiff_t input_stride = line.input_stride;
  const ptrdiff_t input_offset = line.input_offset + place.source * input_stride;
  const size_t output_stride = line.output_stride;
  const size_t residual_offset = place.first * epilogue.residual_stride;
  float* output = line.output + place.first * output_stride;
  const size_t members = Pick::Count(line);
  const float* filter = line.filter + channel * members * filter_rows * line.x.kernel;

  for (; channel < end; channel += kLanes) {
    const size_t lanes = kPartial ? Smaller(end - channel, kLanes) : kLanes;
    const Floats bias = LoadBias(epilogue.bias, channel, lanes);
    Floats sums[Row::kPixels];
    MLAS_UNROLL for (Floats& sum : sums) sum = bias;

    for (size_t member = 0; member < members; ++member) {
      const Pick pick(members, member);
      for (size_t r = 0; r < filter_rows; ++r, filter += row_floats) {
        if (inputs[r] == nullptr) continue;
        row.Accumulate(inputs[r] + input_offset + channel, input_stride, filter, lanes, pick, sums);
      }
    }
    FinishPixels(sums, row.count(), lanes, epilogue, residual_offset + channel, output + channel,
                 output_stride);
  }
}

// Returns how many channels it could compute.
template <size_t kWidth, size_t kStride, typename Pick, size_t kCount = kMostPixels>
size_t ConvolveFixedTile(const DepthwiseLine& line, const Place& place) {
  if (place.count == kCount) {
    const FixedRow<kWidth, kStride, kCount> row(line.x, place);
    if (!row.applies()) return 0;

    const size_t end = kHasLaneMasks ? line.channels : line.channels / kLanes * kLanes;
    ConvolveTile<kHasLaneMasks, Pick>(line, place, row, 0, end);
    return end;
  }
  if constexpr (kCount > kLeastPixels) {
    return ConvolveFixedTile<kWidth, kStride, Pick, kCount - 1>(line, place);
  }
  return 0;
}

using FixedTile = size_t (*)(const DepthwiseLine& line, const Place& place);

template <typename Pick>
FixedTile FindFixedTile(const ConvAxis& x) {
  if (x.dilation != 1) return nullptr;
  if (x.kernel == 3 && x.stride == 1) return ConvolveFixedTile<3, 1, Pick>;
  if (x.kernel == 3 && x.stride == 2) return ConvolveFixedTile<3, 2, Pick>;
  if constexpr (std::is_same_v<Pick, OwnLane>) {
    if (x.kernel == 1 && x.stride == 1) return ConvolveFixedTile<1, 1, Pick>;
    if (x.kernel == 5 && x.stride == 1) return ConvolveFixedTile<5, 1, Pick>;
    if (x.kernel == 5 && x.stride == 2) return ConvolveFixedTile<5, 2, Pick>;
    if (x.kernel == 7 && x.stride == 1) return ConvolveFixedTile<7, 1, Pick>;
  }
  return nullptr;
}

template <typename Pick = OwnLane>
void ConvolveTiles(const DepthwiseLine& line) {
  if constexpr (kLanes > 4 && std::is_same_v<Pick, OwnLane>) {
    if (line.group_width > 1) return ConvolveTiles<GroupMember>(line);
  }
  const FixedTile fixed = FindFixedTile<Pick>(line.x);

  for (size_t first = 0; first < line.x.output;) {
    // The last two tiles share what is left evenly.
    const size_t left = line.x.output - first;
    const size_t count = left >= 2 * kMostPixels ? kMostPixels
                         : left > kMostPixels    ? left / 2
                                                 : left;
    const Place place = {first, count, static_cast<ptrdiff_t>(first * line.x.stride) - line.x.pad};

    const size_t done = fixed != nullptr ? fixed(line, place) : 0;
    if (done < line.channels) {
      ConvolveTile<true, Pick>(line, place, AnyRow(line.x, place), done, line.channels);
    }
    ActivateStored(line.epilogue.activation, line.output + first * line.output_stride, count,
                   line.channels, line.output_stride);
    first += count;
  }
}

// The outputs `first`, `first + dilation`, ... and the inputs that they read, as a line of its own
// without dilation.
DepthwiseLine Subgrid(const DepthwiseLine& whole, size_t first) {
  const size_t dilation = whole.x.dilation;
  const auto step = static_cast<ptrdiff_t>(dilation);
  const ptrdiff_t source = static_cast<ptrdiff_t>(first) - whole.x.pad;
  const ptrdiff_t first_input = (source % step + step) % step;

  DepthwiseLine line = whole;
  line.x.input = (whole.x.input + dilation - 1 - first_input) / dilation;
  line.x.output = (whole.x.output + dilation - 1 - first) / dilation;
  line.x.dilation = 1;
  line.x.pad = (first_input - source) / step;
  line.input_offset += first_input * whole.input_stride;
  line.input_stride *= step;
  line.output += first * whole.output_stride;
  line.output_stride *= dilation;
  if (line.epilogue.residual != nullptr) {
    line.epilogue.residual += first * whole.epilogue.residual_stride;
  }
  line.epilogue.residual_stride *= dilation;
  return line;
}

// Every way through adds a pixel's taps in the same order.
void ConvolveLine(const DepthwiseLine& line) {
  if (line.x.dilation == 1 || line.x.stride != 1 ||
      line.x.output < kLeastPixels * line.x.dilation) {
    ConvolveTiles(line);
    return;
  }
  for (size_t first = 0; first < line.x.dilation; ++first) ConvolveTiles(Subgrid(line, first));
}

}  // namespace

constinit const DepthwiseKernels kDepthwiseKernels = {.convolve_line = ConvolveLine};

}  // namespace ortolan::mlas::MLAS_ISA
