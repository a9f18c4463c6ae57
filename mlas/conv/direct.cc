// Float convolution by the driver of rows.h. A row is never copied together: the microkernel
// follows one pointer for each tap, and padding points at a row of zeros.

#include <algorithm>

#include "mlas/conv/algorithms.h"
#include "mlas/conv/rows.h"
#include "mlas/gemm/blocking.h"
#include "mlas/gemm/gemm.h"
#include "mlas/gemm/half_gemm.h"
#include "mlas/gemm/paired.h"

namespace ortolan::mlas {
namespace {

using enum ConvAlgorithm;

size_t GroupFloats(const ConvShape& shape, ConvAlgorithm algorithm) {
  const size_t depth = shape.group_depth();
  if (algorithm == kPaired) return PairedFloats(depth, shape.group_outputs);

  // Two halves take the room of a float.
  if (algorithm == kNativeHalves) return PackedNativeHalves(depth, shape.group_outputs) / 2;
  return PackedFloats(depth, shape.group_outputs);
}

template <ConvAlgorithm kAlgorithm>
size_t FilterFloats(const ConvShape& shape) {
  return shape.groups * GroupFloats(shape, kAlgorithm);
}

template <ConvAlgorithm kAlgorithm>
void Pack(const ConvShape& shape, const float* weights, float* packed, Workers& workers) {
  const size_t depth = shape.group_depth();
  for (size_t group = 0; group < shape.groups; ++group) {
    const RightMatrix filter = {.data = weights + group * shape.group_outputs * depth,
                                .depth_stride = 1,
                                .column_stride = static_cast<ptrdiff_t>(depth),
                                .depth = depth,
                                .columns = shape.group_outputs,
                                .taps = shape.taps()};
    (kAlgorithm == kPaired ? PackPaired : PackMatrix)(
        filter, packed + group * GroupFloats(shape, kAlgorithm), workers);
  }
}

void PackNative(const ConvShape& shape, const float* weights, float* packed, Workers& /*workers*/) {
  for (size_t group = 0; group < shape.groups; ++group) {
    PackNativeFilter(
        weights + group * shape.group_outputs * shape.group_depth(), shape.group_outputs,
        shape.group_inputs, shape.taps(),
        reinterpret_cast<uint16_t*>(packed + group * GroupFloats(shape, kNativeHalves)));
  }
}

// Its scratch holds a row of zeros, and for each worker a table of row pointers, [segment][pixel].
class RowPointers {
 public:
  explicit RowPointers(const Conv& conv)
      : conv_(conv), rows_(conv.shape, conv.strides, TapsAreAdjacent(conv.shape, conv.strides)) {}

  // The kernel adds a group's first channel to every pointer, that of the zeros included.
  size_t zero_floats() const { return rows_.run_taps() * conv_.shape.input_channels(); }

  // Where the table of a worker starts, and that of the one before ends.
  size_t TableOffset(int worker) const {
    return RoundUp(zero_floats() * sizeof(float), kCacheLineBytes) +
           worker * rows_.segments() * BlockGrid::kMostRows * sizeof(float*);
  }

  PanelProduct Find(Range pixels, std::byte* scratch, int worker) const {
    const auto* zeros = reinterpret_cast<const float*>(scratch);
    auto* table = reinterpret_cast<const float**>(scratch + TableOffset(worker));

    rows_.ForEachSpan(pixels, [&](const RowSpan& span) {
      const bool is_padding = span.taps.size() == 0;
      const float* first = is_padding ? zeros : conv_.input + span.offset;
      const ptrdiff_t step = is_padding ? 0 : rows_.step();
      const float** entry = table + span.segment * pixels.size() + span.rows.begin;
      for (size_t i = 0; i < span.rows.size(); ++i) {
        entry[i] = first + static_cast<ptrdiff_t>(i) * step;
      }
    });
    return {.segments = rows_.segments(),
            .depth = rows_.segment_depth(),
            .row_pointers = table,
            .left_stride = pixels.size(),
            .zeros = zeros};
  }

 private:
  const Conv& conv_;
  ConvRows rows_;
};

// For each worker. These come first in the scratch.
size_t PairingFloatsOf(const Conv& conv) {
  return conv.algorithm == kPaired ? PairingFloats(conv.shape.output_pixels()) : 0;
}

size_t ScratchBytes(const Conv& conv, int workers) {
  return workers * PairingFloatsOf(conv) * sizeof(float) +
         (IsPlainMatrix(conv.shape, conv.strides) ? 0 : RowPointers(conv).TableOffset(workers));
}

// `rows` describes the left operand of the first group.
void MultiplyGroups(const GemmKernels& kernels, const Conv& conv, PanelProduct rows,
                    const BlockGrid::Block& block, Range groups, float* pairing) {
  const ConvShape& shape = conv.shape;
  const size_t group_floats = GroupFloats(shape, conv.algorithm);
  rows.rows = block.rows.size();
  rows.output_stride = conv.output_stride;

  for (size_t group = groups.begin; group < groups.end; ++group) {
    const size_t channel = group * shape.group_outputs;
    rows.row_offset = group * shape.group_inputs;
    rows.output = conv.output + block.rows.begin * conv.output_stride + channel;
    rows.epilogue = EpilogueAt(conv.epilogue, block.rows.begin, channel);

    const PackedMatrix filter = FilterMatrix(conv.algorithm, conv.filter + group * group_floats,
                                             shape.group_depth(), shape.group_outputs);
    const size_t next_column = shape.groups == 1 ? block.next_column : filter.columns;
    MultiplyBlock(kernels, rows, filter, block.columns, next_column, pairing);
  }
}

void Run(const Conv& conv, std::byte* scratch, Workers& workers) {
  const ConvShape& shape = conv.shape;
  const size_t pixels = shape.output_pixels();
  const size_t depth = shape.group_depth();
  const bool plain = IsPlainMatrix(shape, conv.strides);
  const auto pixel_stride = static_cast<size_t>(conv.strides.x);
  auto* pairing = reinterpret_cast<float*>(scratch);
  if (plain && shape.groups == 1) {
    const PackedMatrix filter =
        FilterMatrix(conv.algorithm, conv.filter, depth, shape.group_outputs);
    Multiply({pixels, conv.input, pixel_stride, filter, conv.output, conv.output_stride,
              conv.epilogue, pairing},
             workers);
    return;
  }

  const GemmKernels& kernels = KernelsFor(conv.algorithm == kNativeHalves);
  const size_t pairing_floats = PairingFloatsOf(conv);
  scratch += workers.count() * pairing_floats * sizeof(float);

  const size_t tasks = TaskCount(pixels * FilterFloats<kDirect>(shape), workers.count());
  const RowPointers pointers(conv);
  if (!plain) std::fill_n(reinterpret_cast<float*>(scratch), pointers.zero_floats(), 0.0F);

  ForEachConvBlock(shape, LimitsOf(kernels, depth, conv.algorithm == kPaired), tasks, workers,
                   [&](const BlockGrid::Block& block, Range groups, int worker) {
                     const PanelProduct rows =
                         plain ? PanelProduct{.depth = depth,
                                              .left = conv.input + block.rows.begin * pixel_stride,
                                              .left_stride = pixel_stride}
                               : pointers.Find(block.rows, scratch, worker);
                     MultiplyGroups(kernels, conv, rows, block, groups,
                                    pairing + worker * pairing_floats);
                   });
}

}  // namespace

size_t DirectFilterFloats(const ConvShape& shape) { return FilterFloats<kDirect>(shape); }

void PackDirectFilter(const ConvShape& shape, const float* weights, float* packed,
                      Workers& workers) {
  Pack<kDirect>(shape, weights, packed, workers);
}

PackedMatrix FilterMatrix(ConvAlgorithm algorithm, const float* packed, size_t depth,
                          size_t columns) {
  if (algorithm != kNativeHalves) {
    return {.data = packed, .depth = depth, .columns = columns, .is_paired = algorithm == kPaired};
  }
  return {nullptr, depth, columns, reinterpret_cast<const uint16_t*>(packed), /*is_native=*/true};
}

constinit const ConvMethod kDirectMethod = {DirectFilterFloats, PackDirectFilter, ScratchBytes,
                                            Run};
constinit const ConvMethod kPairedMethod = {FilterFloats<kPaired>, Pack<kPaired>, ScratchBytes,
                                            Run};
constinit const ConvMethod kNativeHalvesMethod = {FilterFloats<kNativeHalves>, PackNative,
                                                  ScratchBytes, Run};

}  // namespace ortolan::mlas
