// Float convolution by the driver of rows.h. A row is never copied together: the microkernel
// follows one pointer for each tap, and padding points at a row of zeros.

#include <algorithm>

#include "mlas/conv/algorithms.h"
#include "mlas/conv/rows.h"
#include "mlas/gemm/blocking.h"
#include "mlas/gemm/gemm.h"
#include "mlas/gemm/half_gemm.h"

namespace ortolan::mlas {
namespace {

size_t GroupFloats(const ConvShape& shape) {
  return PackedFloats(shape.group_depth(), shape.group_outputs);
}

size_t FilterFloats(const ConvShape& shape) { return shape.groups * GroupFloats(shape); }

void Pack(const ConvShape& shape, const float* weights, float* packed, Workers& workers) {
  const size_t depth = shape.group_depth();
  for (size_t group = 0; group < shape.groups; ++group) {
    const RightMatrix filter = {.data = weights + group * shape.group_outputs * depth,
                                .depth_stride = 1,
                                .column_stride = static_cast<ptrdiff_t>(depth),
                                .depth = depth,
                                .columns = shape.group_outputs,
                                .taps = shape.taps()};
    PackMatrix(filter, packed + group * GroupFloats(shape), workers);
  }
}

// Two halves take the room of a float.
size_t NativeGroupFloats(const ConvShape& shape) {
  return PackedNativeHalves(shape.group_depth(), shape.group_outputs) / 2;
}

size_t NativeFilterFloats(const ConvShape& shape) {
  return shape.groups * NativeGroupFloats(shape);
}

void PackNative(const ConvShape& shape, const float* weights, float* packed, Workers& /*workers*/) {
  for (size_t group = 0; group < shape.groups; ++group) {
    PackNativeFilter(weights + group * shape.group_outputs * shape.group_depth(),
                     shape.group_outputs, shape.group_inputs, shape.taps(),
                     reinterpret_cast<uint16_t*>(packed + group * NativeGroupFloats(shape)));
  }
}

bool IsNative(const Conv& conv) { return conv.algorithm == ConvAlgorithm::kNativeHalves; }

// The scratch holds a row of zeros, and for each worker a table of row pointers, [segment][pixel].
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

size_t ScratchBytes(const Conv& conv, int workers) {
  return IsPlainMatrix(conv.shape, conv.strides) ? 0 : RowPointers(conv).TableOffset(workers);
}

// `rows` describes the left operand of the first group.
void MultiplyGroups(const GemmKernels& kernels, const Conv& conv, PanelProduct rows,
                    const BlockGrid::Block& block, Range groups) {
  const ConvShape& shape = conv.shape;
  const size_t group_floats = IsNative(conv) ? NativeGroupFloats(shape) : GroupFloats(shape);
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
    MultiplyBlock(kernels, rows, filter, block.columns, next_column);
  }
}

void Run(const Conv& conv, std::byte* scratch, Workers& workers) {
  const ConvShape& shape = conv.shape;
  const size_t pixels = shape.output_pixels();
  const size_t depth = shape.group_depth();
  const bool plain = IsPlainMatrix(shape, conv.strides);
  const auto pixel_stride = static_cast<size_t>(conv.strides.x);
  if (plain && shape.groups == 1) {
    const PackedMatrix filter =
        FilterMatrix(conv.algorithm, conv.filter, depth, shape.group_outputs);
    Multiply(
        {pixels, conv.input, pixel_stride, filter, conv.output, conv.output_stride, conv.epilogue},
        workers);
    return;
  }

  const GemmKernels& kernels = KernelsFor(IsNative(conv));
  const size_t tasks = TaskCount(pixels * FilterFloats(shape), workers.count());
  const RowPointers pointers(conv);
  if (!plain) std::fill_n(reinterpret_cast<float*>(scratch), pointers.zero_floats(), 0.0F);

  ForEachConvBlock(shape, LimitsOf(kernels, depth), tasks, workers,
                   [&](const BlockGrid::Block& block, Range groups, int worker) {
                     const PanelProduct rows =
                         plain ? PanelProduct{.depth = depth,
                                              .left = conv.input + block.rows.begin * pixel_stride,
                                              .left_stride = pixel_stride}
                               : pointers.Find(block.rows, scratch, worker);
                     MultiplyGroups(kernels, conv, rows, block, groups);
                   });
}

}  // namespace

PackedMatrix FilterMatrix(ConvAlgorithm algorithm, const float* packed, size_t depth,
                          size_t columns) {
  if (algorithm != ConvAlgorithm::kNativeHalves) return {packed, depth, columns};
  return {nullptr, depth, columns, reinterpret_cast<const uint16_t*>(packed), /*is_native=*/true};
}

constinit const ConvMethod kDirectMethod = {FilterFloats, Pack, ScratchBytes, Run};
constinit const ConvMethod kNativeHalvesMethod = {NativeFilterFloats, PackNative, ScratchBytes,
                                                  Run};

}  // namespace ortolan::mlas
