// Integer convolution by the driver of mlas/conv/rows.h. Unless the input already is the matrix
// that the microkernel wants, a task first gathers each pixel's taps into a row. A byte is cheap to
// copy next to the products it takes part in, and one pass then settles padding, signedness and
// depths that are no whole unit.

#include "mlas/quantized/integer_conv.h"

#include <algorithm>
#include <cstring>

#include "mlas/conv/rows.h"
#include "mlas/gemm/blocking.h"

namespace ortolan::mlas {
namespace {

// A float multiply-add, by which tasks are measured, takes as long as this many on bytes.
constexpr size_t kByteProductsPerFloat = 3;

// A whole number of every kernel's tiles.
constexpr size_t kMostRows = 240;

// What stays in L1 beside a panel.
constexpr size_t kSmallBlockBytes = size_t{20} << 10;

// A band of this many pixels keeps its cache lines in L1 from one vector of channels to the next.
constexpr size_t kDepthwiseBandPixels = 128;

size_t GroupPanels(const ConvShape& shape) {
  return DivideUp(shape.group_outputs, ActiveKernels().integer_gemm->panel_width);
}

// A packed filter starts with whether any weight has a zero point, and then the offset of each
// group's each panel, and that of the end.
size_t DirectoryBytes(const ConvShape& shape) {
  return RoundUp((shape.groups * GroupPanels(shape) + 2) * sizeof(size_t), kCacheLineBytes);
}

int ValueOf(uint8_t byte, bool is_signed) { return is_signed ? static_cast<int8_t>(byte) : byte; }

int ZeroPointOf(const IntegerMatrix& weights, size_t column) {
  if (weights.zero_points == nullptr) return 0;
  return ValueOf(weights.zero_points[column * weights.zero_point_step], weights.is_signed);
}

size_t PackDepthwise(const IntegerMatrix& weights, float* packed) {
  for (size_t channel = 0; channel < weights.columns; ++channel) {
    const uint8_t* taps = weights.data + channel * weights.column_stride;
    for (size_t tap = 0; tap < weights.depth; ++tap) {
      packed[tap * weights.columns + channel] =
          static_cast<float>(ValueOf(taps[tap * weights.depth_stride], weights.is_signed) -
                             ZeroPointOf(weights, channel));
    }
  }
  return weights.depth * weights.columns * sizeof(float);
}

size_t InputPixels(const ConvShape& shape) {
  return shape.batch * shape.z.input * shape.y.input * shape.x.input;
}

DepthwiseAxis AxisOf(const ConvAxis& axis) {
  const auto number = [](size_t size) { return static_cast<ptrdiff_t>(size); };
  return {number(axis.input),  number(axis.output),   number(axis.kernel),
          number(axis.stride), number(axis.dilation), axis.pad};
}

void ConvolveDepthwise(const IntegerConv& conv, uint8_t* scratch, Workers& workers) {
  const ConvShape& shape = conv.shape;
  IntegerDepthwise whole = {.y = AxisOf(shape.y),
                            .x = AxisOf(shape.x),
                            .channels = shape.groups,
                            .input = conv.input,
                            .pixel_stride = static_cast<ptrdiff_t>(conv.pixel_stride),
                            .zero_point = conv.zero_point,
                            .filter = static_cast<const float*>(conv.filter),
                            .result = conv.result};
  if (conv.is_signed) {
    ActiveKernels().integer_gemm->copy_runs({conv.input, conv.pixel_stride, scratch, shape.groups,
                                             InputPixels(shape), shape.groups, 0x80});
    whole.input = scratch;
    whole.pixel_stride = static_cast<ptrdiff_t>(shape.groups);
    whole.zero_point += 128;
  }

  const size_t band = DivideUp(kDepthwiseBandPixels, shape.x.output * shape.x.stride);
  const size_t work = shape.output_pixels() * shape.groups * (shape.taps() + kWorkPerValueMoved);
  const size_t tasks = std::min({TaskCount(work, workers.count()), shape.output_lines(),
                                 std::max<size_t>(shape.output_lines() / band, workers.count())});
  workers.Run(tasks, [&](size_t task, int) {
    const Range part = EvenPart(shape.output_lines(), tasks, task);
    for (size_t line = part.begin; line < part.end;) {
      const size_t plane = line / shape.y.output;
      const size_t y = line % shape.y.output;
      const size_t count = std::min({band, shape.y.output - y, part.end - line});

      IntegerDepthwise lines = whole;
      lines.first_line = static_cast<ptrdiff_t>(y);
      lines.end_line = static_cast<ptrdiff_t>(y + count);
      lines.input += plane * shape.y.input * shape.x.input * whole.pixel_stride;
      lines.first_row = plane * shape.y.output * shape.x.output;
      ActiveKernels().integer_depthwise->convolve(lines);
      line += count;
    }
  });
}

// Gives the left operand of a block of output pixels.
class Rows {
 public:
  explicit Rows(const IntegerConv& conv)
      : conv_(conv),
        kernels_(*ActiveKernels().integer_gemm),
        flip_(conv.is_signed != kernels_.left_is_signed ? 0x80 : 0),
        strides_(ChannelsLast(conv.shape, conv.pixel_stride)),
        rows_(conv.shape, strides_, TapsFormRuns(conv.shape, strides_)),
        is_plain_(IsPlainMatrix(conv.shape, strides_)),
        is_in_place_(is_plain_ && flip_ == 0 && conv.shape.group_inputs % kIntegerDepthUnit == 0) {}

  bool is_in_place() const { return is_in_place_; }
  size_t depth() const { return RoundUp(conv_.shape.group_depth(), kIntegerDepthUnit); }
  size_t stride() const { return is_in_place_ ? conv_.pixel_stride : depth(); }

  int zero_point() const {
    return ValueOf(static_cast<uint8_t>(conv_.zero_point ^ flip_), kernels_.left_is_signed);
  }

  const uint8_t* Get(Range pixels, size_t group, uint8_t* buffer) const {
    const uint8_t* input = conv_.input + group * conv_.shape.group_inputs;
    if (is_in_place_) return input + pixels.begin * conv_.pixel_stride;

    if (is_plain_) {
      const ptrdiff_t offset = static_cast<ptrdiff_t>(pixels.begin) * strides_.x;
      Gather({0, {0, pixels.size()}, {0, 1}, offset}, input, buffer);
    } else {
      rows_.ForEachSpan(pixels, [&](const RowSpan& span) { Gather(span, input, buffer); });
    }
    return buffer;
  }

 private:
  void Gather(const RowSpan& span, const uint8_t* input, uint8_t* buffer) const {
    const size_t channels = conv_.shape.group_inputs;
    uint8_t* target = buffer + span.rows.begin * depth() + span.segment * rows_.segment_depth();

    if (span.taps.size() < rows_.run_taps()) {
      for (size_t row = 0; row < span.rows.size(); ++row) {
        std::memset(target + row * depth(), zero_point(), rows_.segment_depth());
      }
    }
    if (span.taps.size() != 0) {
      kernels_.copy_runs({input + span.offset, static_cast<size_t>(rows_.step()),
                          target + span.taps.begin * channels, depth(), span.rows.size(),
                          span.taps.size() * channels, flip_});
    }
  }

  const IntegerConv& conv_;
  const IntegerKernels& kernels_;
  uint8_t flip_;
  ImageStrides strides_;
  ConvRows rows_;
  bool is_plain_;
  bool is_in_place_;
};

// Small filters stay in cache anyway, so their blocks are cut to keep both ends in L1.
size_t MostBlockRows(const ConvShape& shape) {
  const size_t depth = shape.group_depth() + 1;
  const size_t level2_share = Level2CacheBytes() * 2 / 5;
  const size_t rows = depth * shape.group_outputs <= level2_share
                          ? kSmallBlockBytes / (depth + shape.group_outputs)
                          : level2_share / depth;
  return RoundUp(std::clamp(rows, BlockGrid::kLeastRows, kMostRows),
                 ActiveKernels().integer_gemm->tile_rows);
}

size_t WorkerScratchBytes(const ConvShape& shape, const Rows& rows) {
  const size_t block_rows = std::min(MostBlockRows(shape), shape.output_pixels());
  return rows.is_in_place() ? 0 : RoundUp(block_rows * rows.depth(), kCacheLineBytes);
}

void MultiplyGroup(const IntegerConv& conv, const Rows& rows, Range pixels, size_t group,
                   Range columns, uint8_t* buffer) {
  const IntegerKernels& kernels = *ActiveKernels().integer_gemm;
  const ConvShape& shape = conv.shape;
  const auto* directory = static_cast<const size_t*>(conv.filter);
  const size_t* offsets = directory + 1 + group * GroupPanels(shape);

  IntegerPanelProduct product = {.rows = pixels.size(),
                                 .depth = rows.depth(),
                                 .left = rows.Get(pixels, group, buffer),
                                 .left_stride = rows.stride(),
                                 .left_zero_point = rows.zero_point(),
                                 .result = conv.result,
                                 .first_row = pixels.begin};

  int32_t row_sums[kMostRows];
  if (directory[0] != 0) {
    for (size_t row = 0; row < pixels.size(); ++row) {
      row_sums[row] = kernels.sum_row(product.left + row * rows.stride(), shape.group_depth());
    }
    product.row_sums = row_sums;
  }

  for (size_t column = columns.begin; column < columns.end; column += kernels.panel_width) {
    const size_t panel = column / kernels.panel_width;
    product.columns = std::min(shape.group_outputs - column, kernels.panel_width);
    product.first_column = group * shape.group_outputs + column;
    product.panel = static_cast<const uint8_t*>(conv.filter) + offsets[panel];
    product.prefetch_bytes = offsets[panel + 1] - offsets[panel];
    kernels.multiply_panel(product);
  }
}

void ConvolveByRows(const IntegerConv& conv, uint8_t* scratch, Workers& workers) {
  const ConvShape& shape = conv.shape;
  const Rows rows(conv);
  const size_t pixels = shape.output_pixels();
  const size_t worker_bytes = WorkerScratchBytes(shape, rows);
  const IntegerKernels& kernels = *ActiveKernels().integer_gemm;

  const size_t work = std::max(pixels, kWorkPerValueMoved) * shape.output_channels() *
                      (rows.depth() / kByteProductsPerFloat + kWorkPerValueMoved);
  size_t tasks = TaskCount(work, workers.count());

  // With few pixels, tasks share their rows, and each of them gathers those anew.
  if (!rows.is_in_place() && pixels < shape.group_outputs) {
    tasks = std::min<size_t>(tasks, workers.count());
  }

  ForEachConvBlock(shape, {kernels.tile_rows, kernels.panel_width, MostBlockRows(shape)}, tasks,
                   workers, [&](const BlockGrid::Block& block, Range groups, int worker) {
                     for (size_t group = groups.begin; group < groups.end; ++group) {
                       MultiplyGroup(conv, rows, block.rows, group, block.columns,
                                     scratch + worker * worker_bytes);
                     }
                   });
}

}  // namespace

ConvShape ProductShape(size_t rows, size_t depth, size_t columns) {
  return {.group_inputs = depth, .group_outputs = columns, .x = {.input = rows, .output = rows}};
}

bool RunsDepthwise(const ConvShape& shape) {
  const IntegerDepthwiseKernels& kernels = *ActiveKernels().integer_depthwise;
  return shape.group_inputs == 1 && shape.group_outputs == 1 && shape.groups >= kernels.lanes &&
         shape.taps() <= kernels.most_taps && shape.z.IsPointwise();
}

size_t MostIntegerFilterBytes(const ConvShape& shape) {
  if (RunsDepthwise(shape)) return shape.taps() * shape.groups * sizeof(float);

  const IntegerKernels& kernels = *ActiveKernels().integer_gemm;
  const size_t widest = std::min(shape.group_outputs, kernels.panel_width);
  return DirectoryBytes(shape) +
         shape.groups * GroupPanels(shape) * kernels.most_panel_bytes(shape.group_depth(), widest);
}

size_t PackIntegerFilter(const ConvShape& shape, const IntegerMatrix& weights, void* packed) {
  if (RunsDepthwise(shape)) return PackDepthwise(weights, static_cast<float*>(packed));

  auto* directory = static_cast<size_t*>(packed);
  directory[0] = 0;
  for (size_t column = 0; column < weights.columns; ++column) {
    if (ZeroPointOf(weights, column) != (weights.is_signed ? 0 : 128)) directory[0] = 1;
  }

  const IntegerKernels& kernels = *ActiveKernels().integer_gemm;
  size_t* offset = directory + 1;
  *offset = DirectoryBytes(shape);
  for (size_t group = 0; group < shape.groups; ++group) {
    for (size_t column = 0; column < shape.group_outputs; column += kernels.panel_width, ++offset) {
      const size_t channel = group * shape.group_outputs + column;
      IntegerMatrix source = weights;
      source.data += channel * weights.column_stride;
      source.columns = std::min(shape.group_outputs - column, kernels.panel_width);
      if (weights.zero_points != nullptr) source.zero_points += channel * weights.zero_point_step;
      offset[1] = *offset + kernels.pack_panel(source, static_cast<uint8_t*>(packed) + *offset);
    }
  }
  return *offset;
}

size_t IntegerConvScratchBytes(const IntegerConv& conv, int workers) {
  const ConvShape& shape = conv.shape;
  if (RunsDepthwise(shape)) return conv.is_signed ? InputPixels(shape) * shape.groups : 0;
  return workers * WorkerScratchBytes(shape, Rows(conv));
}

void ConvolveIntegers(const IntegerConv& conv, void* scratch, Workers& workers) {
  if (conv.shape.output_pixels() == 0 || conv.shape.output_channels() == 0) return;

  const auto convolve = RunsDepthwise(conv.shape) ? ConvolveDepthwise : ConvolveByRows;
  convolve(conv, static_cast<uint8_t*>(scratch), workers);
}

}  // namespace ortolan::mlas
