// Depthwise convolution, line by line.

#include <algorithm>

#include "mlas/conv/algorithms.h"
#include "mlas/conv/depthwise_kernels.h"
#include "mlas/gemm/blocking.h"

namespace ortolan::mlas {
namespace {

// A line is cut no shorter than this, in whole tiles, when there are more tasks than lines.
constexpr size_t kPieceUnit = 8;

size_t FilterFloats(const ConvShape& shape, const ConvRecipe& /*recipe*/) {
  return PackedFloats(shape.group_depth(), shape.output_channels());
}

// The layout is that of matrix panels one vector wide.
void Pack(const FilterToPack& filter, Workers& /*workers*/) {
  const ConvShape& shape = filter.shape;
  const GemmKernels& kernels = *ActiveKernels().gemm;
  const size_t taps = shape.group_depth();
  const size_t channels = shape.output_channels();

  for (size_t channel = 0; channel < channels; channel += kernels.lanes) {
    const PanelSource source = {filter.weights + channel * taps, 1, static_cast<ptrdiff_t>(taps),
                                taps, std::min(channels - channel, kernels.lanes)};
    kernels.pack_panel(source, filter.packed + channel * taps);
  }
}

size_t WorkerBytes(const ConvShape& shape) {
  return RoundUp(shape.z.kernel * shape.y.kernel * sizeof(float*), kCacheLineBytes);
}

size_t ScratchBytes(const Conv& conv, int workers) { return workers * WorkerBytes(conv.shape); }

void ConvolvePiece(const Conv& conv, size_t line_index, Range xs, const float** inputs) {
  const ConvShape& shape = conv.shape;
  const OutputLine position(shape, line_index);
  for (size_t tap_z = 0; tap_z < shape.z.kernel; ++tap_z) {
    for (size_t tap_y = 0; tap_y < shape.y.kernel; ++tap_y) {
      const ptrdiff_t source = position.Source(shape, conv.strides, tap_z, tap_y);
      inputs[tap_z * shape.y.kernel + tap_y] =
          source == OutputLine::kPadding ? nullptr : conv.input + source;
    }
  }

  const size_t pixel = line_index * shape.x.output + xs.begin;
  DepthwiseLine line = {.channels = shape.output_channels(),
                        .x = shape.x,
                        .inputs = inputs,
                        .filter_rows = shape.z.kernel * shape.y.kernel,
                        .input_stride = conv.strides.x,
                        .filter = conv.filter,
                        .group_width = shape.group_inputs,
                        .output = conv.output + pixel * conv.output_stride,
                        .output_stride = conv.output_stride,
                        .epilogue = EpilogueAt(conv.epilogue, pixel, 0)};
  line.x.output = xs.size();
  line.x.pad = -shape.x.Source(xs.begin, 0);
  DepthwiseKernelsFor(conv.recipe.arithmetic).convolve_line(line);
}

void Run(const Conv& conv, std::byte* scratch, Workers& workers) {
  const ConvShape& shape = conv.shape;
  const size_t tasks = TaskCount(DepthwiseWork(shape, shape.output_lines()), workers.count());
  const size_t cuts = DivideUp(tasks, shape.output_lines());

  workers.Run(tasks, [&](size_t task, int worker) {
    auto* inputs = reinterpret_cast<const float**>(scratch + worker * WorkerBytes(shape));
    const Range pieces = EvenPart(shape.output_lines() * cuts, tasks, task);
    for (size_t piece = pieces.begin; piece < pieces.end; ++piece) {
      ConvolvePiece(conv, piece / cuts, EvenPart(shape.x.output, cuts, piece % cuts, kPieceUnit),
                    inputs);
    }
  });
}

}  // namespace

const DepthwiseKernels& DepthwiseKernelsFor(Arithmetic arithmetic) {
  return *(arithmetic == Arithmetic::kHalves ? ActiveKernels().half_depthwise
                                             : ActiveKernels().depthwise);
}

size_t DepthwiseWork(const ConvShape& shape, size_t lines) {
  return lines * shape.x.output * shape.output_channels() *
         (shape.group_depth() + 2 * kWorkPerValueMoved);
}

constinit const ConvMethod kDepthwiseMethod = {FilterFloats, nullptr, Pack, ScratchBytes, Run};

}  // namespace ortolan::mlas
