// Convolution as a matrix product with one row for each output pixel. A row is never copied
// together: the microkernel follows one pointer for each tap, and padding points at a row of zeros.

#include <algorithm>

#include "mlas/blocking.h"
#include "mlas/conv_algorithms.h"
#include "mlas/gemm.h"
#include "mlas/half_gemm.h"

namespace ortolan::mlas {
namespace {

size_t GroupDepth(const ConvShape& shape) { return shape.taps() * shape.group_inputs; }

size_t GroupFloats(const ConvShape& shape) {
  return PackedFloats(GroupDepth(shape), shape.group_outputs);
}

size_t FilterFloats(const ConvShape& shape) { return shape.groups * GroupFloats(shape); }

void Pack(const ConvShape& shape, const float* weights, float* packed, Workers& workers) {
  const size_t depth = GroupDepth(shape);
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
  return PackedNativeHalves(GroupDepth(shape), shape.group_outputs) / 2;
}

size_t NativeFilterFloats(const ConvShape& shape) {
  return shape.groups * NativeGroupFloats(shape);
}

void PackNative(const ConvShape& shape, const float* weights, float* packed, Workers& /*workers*/) {
  for (size_t group = 0; group < shape.groups; ++group) {
    PackNativeFilter(weights + group * shape.group_outputs * GroupDepth(shape), shape.group_outputs,
                     shape.group_inputs, shape.taps(),
                     reinterpret_cast<uint16_t*>(packed + group * NativeGroupFloats(shape)));
  }
}

bool IsNative(const Conv& conv) { return conv.algorithm == ConvAlgorithm::kNativeHalves; }

// Whether the input already is the matrix: one tap, and every pixel at the same distance.
bool IsPlainMatrix(const Conv& conv) {
  const auto maps_one_to_one = [](const ConvAxis& axis) {
    return axis.kernel == 1 && axis.stride == 1 && axis.pad == 0 && axis.input == axis.output;
  };
  const ConvShape& shape = conv.shape;
  if (!maps_one_to_one(shape.z) || !maps_one_to_one(shape.y) || !maps_one_to_one(shape.x)) {
    return false;
  }

  const ImageStrides& strides = conv.strides;
  const ptrdiff_t line = strides.x * static_cast<ptrdiff_t>(shape.x.input);
  const ptrdiff_t plane = line * static_cast<ptrdiff_t>(shape.y.input);
  const ptrdiff_t image = plane * static_cast<ptrdiff_t>(shape.z.input);
  return shape.output_pixels() == 1 ||
         (strides.x >= 0 && (shape.y.input == 1 || strides.y == line) &&
          (shape.z.input == 1 || strides.z == plane) &&
          (shape.batch == 1 || strides.batch == image));
}

// Builds the table of row pointers, [segment][pixel], for a block of output pixels.
class RowFinder {
 public:
  explicit RowFinder(const Conv& conv)
      : conv_(conv),
        run_taps_(TapsAreAdjacent(conv.shape, conv.strides) ? conv.shape.x.kernel : 1) {}

  size_t segments() const { return conv_.shape.taps() / run_taps_; }
  size_t segment_depth() const { return run_taps_ * conv_.shape.group_inputs; }

  // The kernel adds a group's first channel to every pointer, that of the zeros included.
  size_t zero_floats() const { return run_taps_ * conv_.shape.input_channels(); }
  size_t zero_bytes() const { return RoundUp(zero_floats() * sizeof(float), kCacheLineBytes); }
  size_t table_bytes() const { return segments() * BlockGrid::kMostRows * sizeof(float*); }

  void Fill(Range pixels, const float* zeros, const float** table) const {
    const size_t width = conv_.shape.x.output;
    for (size_t pixel = pixels.begin; pixel < pixels.end;) {
      const size_t x = pixel % width;
      const size_t count = std::min(width - x, pixels.end - pixel);
      FillLine(OutputLine(conv_.shape, pixel / width), {x, x + count}, zeros,
               table + (pixel - pixels.begin), pixels.size());
      pixel += count;
    }
  }

 private:
  void FillLine(const OutputLine& line, Range xs, const float* zeros, const float** table,
                size_t table_stride) const {
    const ConvShape& shape = conv_.shape;
    for (size_t tap_z = 0; tap_z < shape.z.kernel; ++tap_z) {
      for (size_t tap_y = 0; tap_y < shape.y.kernel; ++tap_y) {
        const float* input = line.Input(conv_, tap_z, tap_y);
        for (size_t tap_x = 0; tap_x < shape.x.kernel; tap_x += run_taps_, table += table_stride) {
          FillTap(input, xs, tap_x, zeros, table);
        }
      }
    }
  }

  void FillTap(const float* input, Range xs, size_t tap, const float* zeros,
               const float** entry) const {
    const ConvAxis& axis = conv_.shape.x;
    const auto is_padding = [&](size_t x) {
      return input == nullptr || !axis.Contains(axis.Source(x, tap));
    };

    for (; xs.size() != 0 && is_padding(xs.begin); ++xs.begin) *entry++ = zeros;
    for (; xs.size() != 0 && is_padding(xs.end - 1); --xs.end) entry[xs.size() - 1] = zeros;

    const ptrdiff_t step = static_cast<ptrdiff_t>(axis.stride) * conv_.strides.x;
    ptrdiff_t offset = axis.Source(xs.begin, tap) * conv_.strides.x;
    for (size_t i = 0; i < xs.size(); ++i, offset += step) entry[i] = input + offset;
  }

  const Conv& conv_;
  size_t run_taps_;
};

size_t ScratchBytes(const Conv& conv, int workers) {
  if (IsPlainMatrix(conv)) return 0;

  const RowFinder finder(conv);
  return finder.zero_bytes() + workers * finder.table_bytes();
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
                                             GroupDepth(shape), shape.group_outputs);
    const size_t next_column = shape.groups == 1 ? block.next_column : filter.columns;
    MultiplyBlock(kernels, rows, filter, block.columns, next_column);
  }
}

void Run(const Conv& conv, std::byte* scratch, Workers& workers) {
  const ConvShape& shape = conv.shape;
  const size_t pixels = shape.output_pixels();
  const size_t depth = GroupDepth(shape);
  const bool plain = IsPlainMatrix(conv);
  const auto pixel_stride = static_cast<size_t>(conv.strides.x);
  if (plain && shape.groups == 1) {
    const PackedMatrix filter =
        FilterMatrix(conv.algorithm, conv.filter, depth, shape.group_outputs);
    Multiply(
        {pixels, conv.input, pixel_stride, filter, conv.output, conv.output_stride, conv.epilogue},
        workers);
    return;
  }

  const GemmKernels& kernels = TilingFor(IsNative(conv));
  const size_t tasks = TaskCount(pixels * FilterFloats(shape), workers.count());
  const size_t group_parts =
      std::min(shape.groups, DivideUp(tasks, DivideUp(pixels, BlockGrid::kLeastRows)));
  const BlockGrid grid(kernels, pixels, depth, shape.group_outputs, DivideUp(tasks, group_parts),
                       group_parts == 1 ? workers.count() : 1);

  const RowFinder finder(conv);
  auto* zeros = reinterpret_cast<float*>(scratch);
  if (!plain) std::fill_n(zeros, finder.zero_floats(), 0.0F);

  workers.Run(group_parts * grid.size(), [&](size_t task, int worker) {
    const BlockGrid::Block block = grid[task % grid.size()];
    PanelProduct rows = {.segments = finder.segments(), .depth = finder.segment_depth()};
    if (plain) {
      rows.left = conv.input + block.rows.begin * pixel_stride;
      rows.left_stride = pixel_stride;
    } else {
      auto* table = reinterpret_cast<const float**>(scratch + finder.zero_bytes() +
                                                    worker * finder.table_bytes());
      finder.Fill(block.rows, zeros, table);
      rows.row_pointers = table;
      rows.zeros = zeros;
      rows.left_stride = block.rows.size();
    }
    MultiplyGroups(kernels, conv, rows, block,
                   EvenPart(shape.groups, group_parts, task / grid.size()));
  });
}

}  // namespace

bool TapsAreAdjacent(const ConvShape& shape, const ImageStrides& strides) {
  const ConvAxis& x = shape.x;
  return shape.groups == 1 && x.dilation == 1 &&
         strides.x == static_cast<ptrdiff_t>(shape.group_inputs) && x.Contains(x.Source(0, 0)) &&
         x.Contains(x.Source(x.output - 1, x.kernel - 1));
}

PackedMatrix FilterMatrix(ConvAlgorithm algorithm, const float* packed, size_t depth,
                          size_t columns) {
  if (algorithm != ConvAlgorithm::kNativeHalves) return {packed, depth, columns};
  return {nullptr, depth, columns, reinterpret_cast<const uint16_t*>(packed), /*is_native=*/true};
}

constinit const ConvMethod kDirectMethod = {FilterFloats, Pack, ScratchBytes, Run};
constinit const ConvMethod kNativeHalvesMethod = {NativeFilterFloats, PackNative, ScratchBytes,
                                                  Run};

}  // namespace ortolan::mlas
