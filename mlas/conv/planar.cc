// Convolution to a few output channels, which would leave most of a matrix tile empty. Vectors run
// along x instead. A task turns the inputs under a patch of the output into padded planes,
//
//   [z tap][line][x modulo the stride][input channel][x over the stride]
//
// in which the inputs under one tap of neighbouring outputs are neighbours too.

#include <algorithm>

#include "mlas/conv/algorithms.h"
#include "mlas/conv/planar_kernels.h"
#include "mlas/gemm/blocking.h"
#include "mlas/vector/elementwise.h"
#include "mlas/vector/transpose.h"

namespace ortolan::mlas {
namespace {

// A patch is at most this wide: whole tiles of every kernel, whose sums stay in L1.
constexpr size_t kMostPixels = 384;

// Copies a matrix whose columns lie `step` apart to the rows of another, whatever its strides.
void CopyTransposed(const float* source, ptrdiff_t row_step, ptrdiff_t column_step, size_t rows,
                    size_t columns, float* target, size_t target_stride) {
  if (column_step == 1 && columns > 1 && rows > 1) {
    return ActiveKernels().transpose->of_32_bits(source, row_step, target, target_stride, rows,
                                                 columns);
  }
  if (rows == 1 && column_step == 1 && target_stride == 1)
    return void(std::copy_n(source, columns, target));

  for (size_t column = 0; column < columns;
       ++column, source += column_step, target += target_stride) {
    if (row_step == 1 && rows > 1) {
      std::copy_n(source, rows, target);
      continue;
    }
    const float* next = source;
    for (size_t row = 0; row < rows; ++row, next += row_step) target[row] = *next;
  }
}

class Patches {
 public:
  explicit Patches(const Conv& conv)
      : conv_(conv),
        shape_(conv.shape),
        lanes_(ActiveKernels().gemm->lanes),
        pieces_(DivideUp(shape_.x.output, kMostPixels)),
        pixels_(RoundUp(DivideUp(shape_.x.output, pieces_), lanes_)),
        phases_(std::min(shape_.x.stride, Reach(shape_.x) + 1)),
        plane_floats_((DivideUp(pixels_ + Reach(shape_.x) / shape_.x.stride, kLineFloats) | 1) *
                      kLineFloats),
        line_floats_(phases_ * shape_.group_inputs * plane_floats_),
        lines_(CachedLines()) {}

  size_t TableBytes() const {
    return RoundUp(shape_.group_depth() * sizeof(ptrdiff_t), kCacheLineBytes);
  }

  size_t WorkerBytes() const {
    const size_t floats = shape_.z.kernel * LayerFloats() + shape_.group_outputs * pixels_;
    return RoundUp(floats * sizeof(float), kCacheLineBytes);
  }

  void Run(std::byte* scratch, Workers& workers) const {
    auto* offsets = reinterpret_cast<ptrdiff_t*>(scratch);
    ListOffsets(offsets);

    const size_t bands = DivideUp(shape_.y.output, lines_);
    const size_t count = shape_.batch * shape_.z.output * bands * pieces_;
    const size_t work = shape_.output_pixels() * shape_.group_depth() * (shape_.group_outputs + 1);
    const size_t tasks = std::min(TaskCount(work, workers.count()), count);
    workers.Run(tasks, [&](size_t task, int worker) {
      auto* planes = reinterpret_cast<float*>(scratch + TableBytes() + worker * WorkerBytes());
      const Range patches = EvenPart(count, tasks, task);
      for (size_t patch = patches.begin; patch < patches.end; ++patch) {
        RunPatch(patch / pieces_ / bands, EvenPart(shape_.y.output, bands, patch / pieces_ % bands),
                 EvenPart(shape_.x.output, pieces_, patch % pieces_, lanes_), offsets, planes);
      }
    });
  }

 private:
  static constexpr size_t kLineFloats = kCacheLineBytes / sizeof(float);

  static size_t Reach(const ConvAxis& axis) { return (axis.kernel - 1) * axis.dilation; }

  size_t InputLines(size_t lines) const {
    return (lines - 1) * shape_.y.stride + Reach(shape_.y) + 1;
  }
  size_t LayerFloats() const { return InputLines(lines_) * line_floats_; }

  // Neighbouring patches both copy the lines that they share, so a patch is a few filters high.
  size_t CachedLines() const {
    constexpr size_t kMostLines = 32;
    const size_t bytes =
        std::max<size_t>(shape_.z.kernel * shape_.y.stride * line_floats_ * sizeof(float), 1);
    const size_t fitting = std::min(Level2CacheBytes() / 2 / bytes, kMostLines);
    return std::min(std::max(fitting, 2 * Reach(shape_.y) + 1), shape_.y.output);
  }

  // In the order of the packed filter's depth.
  void ListOffsets(ptrdiff_t* offsets) const {
    for (size_t tap = 0; tap < shape_.taps(); ++tap) {
      const size_t x = tap % shape_.x.kernel * shape_.x.dilation;
      const size_t y = tap / shape_.x.kernel % shape_.y.kernel * shape_.y.dilation;
      const size_t first =
          tap / shape_.x.kernel / shape_.y.kernel * LayerFloats() + y * line_floats_ +
          x % shape_.x.stride * shape_.group_inputs * plane_floats_ + x / shape_.x.stride;
      for (size_t channel = 0; channel < shape_.group_inputs; ++channel) {
        *offsets++ = static_cast<ptrdiff_t>(first + channel * plane_floats_);
      }
    }
  }

  // `layer` counts through the images and their z.
  void RunPatch(size_t layer, Range ys, Range xs, const ptrdiff_t* offsets, float* planes) const {
    const ImageStrides& strides = conv_.strides;
    const float* image =
        conv_.input + static_cast<ptrdiff_t>(layer / shape_.z.output) * strides.batch;
    for (size_t tap = 0; tap < shape_.z.kernel; ++tap) {
      const ptrdiff_t z = shape_.z.Source(layer % shape_.z.output, tap);
      for (size_t line = 0; line < InputLines(ys.size()); ++line) {
        const ptrdiff_t y = shape_.y.Source(ys.begin, 0) + static_cast<ptrdiff_t>(line);
        float* target = planes + tap * LayerFloats() + line * line_floats_;
        if (shape_.z.Contains(z) && shape_.y.Contains(y)) {
          StageLine(image + z * strides.z + y * strides.y, xs, target);
        } else {
          std::fill_n(target, line_floats_, 0.0F);
        }
      }
    }

    float* sums = planes + shape_.z.kernel * LayerFloats();
    for (size_t y = ys.begin; y < ys.end; ++y, planes += shape_.y.stride * line_floats_) {
      const size_t pixel = (layer * shape_.y.output + y) * shape_.x.output + xs.begin;
      ConvolveLine(planes, offsets, pixel, xs.size(), sums);
    }
  }

  void StageLine(const float* source, Range xs, float* target) const {
    const ConvAxis& axis = shape_.x;
    const auto stride = static_cast<ptrdiff_t>(axis.stride);
    const auto width =
        static_cast<ptrdiff_t>(RoundUp(xs.size(), lanes_) + Reach(axis) / axis.stride);

    for (size_t phase = 0; phase < phases_; ++phase) {
      const ptrdiff_t first = axis.Source(xs.begin, 0) + static_cast<ptrdiff_t>(phase);
      const auto steps_to = [&](ptrdiff_t x) {
        return std::clamp<ptrdiff_t>((x - first + stride - 1) / stride, 0, width);
      };
      const ptrdiff_t begin = steps_to(0);
      const ptrdiff_t end = steps_to(static_cast<ptrdiff_t>(axis.input));
      if (begin < end) {
        CopyTransposed(source + (first + begin * stride) * conv_.strides.x,
                       stride * conv_.strides.x, conv_.strides.channel, end - begin,
                       shape_.group_inputs, target + begin, plane_floats_);
      }

      for (size_t channel = 0; channel < shape_.group_inputs; ++channel, target += plane_floats_) {
        std::fill(target, target + begin, 0.0F);
        std::fill(target + end, target + width, 0.0F);
      }
    }
  }

  void ConvolveLine(const float* planes, const ptrdiff_t* offsets, size_t pixel, size_t count,
                    float* sums) const {
    const size_t outputs = shape_.group_outputs;
    const size_t pixels = RoundUp(count, lanes_);
    const Epilogue epilogue = EpilogueAt(conv_.epilogue, pixel, 0);
    if (epilogue.residual != nullptr) {
      for (size_t output = 1; output <= outputs; ++output)
        std::fill_n(sums + output * pixels - lanes_, lanes_, 0.0F);
      CopyTransposed(epilogue.residual, epilogue.residual_stride, 1, count, outputs, sums, pixels);
    }

    ActiveKernels().planar->convolve_line({.input = planes,
                                           .offsets = offsets,
                                           .depth = shape_.group_depth(),
                                           .weights = conv_.filter,
                                           .weight_stride = RoundUp(outputs, lanes_),
                                           .bias = epilogue.bias,
                                           .outputs = outputs,
                                           .sums = sums,
                                           .pixels = pixels,
                                           .accumulates = epilogue.residual != nullptr});

    if (epilogue.activation.kind != ActivationKind::kNone) {
      Activate(epilogue.activation, sums, sums, outputs * pixels);
    }
    CopyTransposed(sums, pixels, 1, outputs, count, conv_.output + pixel * conv_.output_stride,
                   conv_.output_stride);
  }

  const Conv& conv_;
  const ConvShape& shape_;
  size_t lanes_;
  size_t pieces_;  // Of a line.
  size_t pixels_;
  size_t phases_;
  size_t
      plane_floats_;  // An odd number of cache lines, so that the planes fall into different sets.
  size_t line_floats_;
  size_t lines_;  // Of the output, in a patch.
};

size_t ScratchBytes(const Conv& conv, int workers) {
  const Patches patches(conv);
  return patches.TableBytes() + workers * patches.WorkerBytes();
}

void Run(const Conv& conv, std::byte* scratch, Workers& workers) {
  Patches(conv).Run(scratch, workers);
}

}  // namespace

constinit const ConvMethod kPlanarMethod = {DirectFilterFloats, nullptr, PackDirectFilter,
                                            ScratchBytes, Run};

}  // namespace ortolan::mlas
