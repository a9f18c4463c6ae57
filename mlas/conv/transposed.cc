#include "mlas/conv/transposed.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "mlas/runtime/tasks.h"
#include "mlas/vector/elementwise.h"
#include "mlas/vector/reduce.h"

namespace ortolan::mlas {
namespace {

// Where an output position, or a tap, is found in the ordinary convolution.
struct Phased {
  size_t index;
  size_t phase;
};

size_t Extent(const ConvAxis& axis) { return (axis.kernel - 1) * axis.dilation + 1; }

// The phases that a stride longer than the filter leaves without taps are all computed as one.
size_t PhaseCount(const ConvAxis& axis) { return std::min(axis.stride, Extent(axis) + 1); }

// The position of output 0 within its period. The padding may be negative.
size_t FirstPhase(const ConvAxis& axis) {
  const auto stride = static_cast<ptrdiff_t>(axis.stride);
  return (axis.pad % stride + stride) % stride;
}

Phased PhasedOutput(const ConvAxis& axis, size_t output) {
  const size_t position = FirstPhase(axis) + output;
  return {position / axis.stride, std::min(position % axis.stride, PhaseCount(axis) - 1)};
}

// A later tap meets an earlier input, so the order is reversed.
Phased PhasedTap(const ConvAxis& axis, const ConvAxis& phased, size_t tap) {
  const size_t offset = tap * axis.dilation / phased.dilation;
  return {phased.kernel - 1 - offset / axis.stride, offset % axis.stride};
}

ConvAxis PhasedAxis(const ConvAxis& axis) {
  ConvAxis phased = {.input = axis.input};
  phased.output = axis.output == 0 ? 0 : PhasedOutput(axis, axis.output - 1).index + 1;

  // With both a stride and a dilation, the gaps between taps are filled with zeros.
  phased.kernel = axis.stride == 1 ? axis.kernel : DivideUp(Extent(axis), axis.stride);
  phased.dilation = axis.stride == 1 ? axis.dilation : 1;

  const ptrdiff_t skipped_periods =
      (axis.pad - static_cast<ptrdiff_t>(FirstPhase(axis))) / static_cast<ptrdiff_t>(axis.stride);
  phased.pad = static_cast<ptrdiff_t>(Extent(phased) - 1) - skipped_periods;
  return phased;
}

// The same axis for one phase alone, without the leading taps that it lacks.
ConvAxis AxisOfPhase(const ConvAxis& axis, size_t phase) {
  ConvAxis phased = PhasedAxis(axis);
  if (axis.stride == 1) return phased;

  const size_t taps = DivideUp(Extent(axis) - phase, axis.stride);
  phased.pad -= static_cast<ptrdiff_t>(phased.kernel - taps);
  phased.kernel = taps;
  return phased;
}

bool IsBetterInParts(const ConvShape& shape, const ConvShape& phases) {
  // Narrower phases need one another to fill a matrix tile.
  constexpr size_t kLeastOutputs = 32;

  const auto has_every_phase = [](const ConvAxis& axis) { return axis.stride <= Extent(axis); };
  return shape.groups == 1 && shape.group_outputs >= kLeastOutputs && has_every_phase(shape.z) &&
         has_every_phase(shape.y) && has_every_phase(shape.x) &&
         phases.weight_count() > shape.weight_count() / 4 * 5;
}

// The input that reaches an output through a tap, or -1.
ptrdiff_t InputThrough(const ConvAxis& axis, size_t output, size_t tap) {
  const auto stride = static_cast<ptrdiff_t>(axis.stride);
  const ptrdiff_t scaled =
      static_cast<ptrdiff_t>(output) + axis.pad - static_cast<ptrdiff_t>(tap * axis.dilation);
  return scaled % stride == 0 && axis.Contains(scaled / stride) ? scaled / stride : -1;
}

bool HoldsNan(const float* values, size_t rows, size_t columns, size_t stride) {
  if (stride == columns) columns *= std::exchange(rows, 1);

  for (size_t row = 0; row < rows; ++row) {
    float sum = 0;
    ActiveKernels().reduction->each_row(ReductionKind::kSumOfMagnitudes, values + row * stride,
                                        columns, 1, columns, nullptr, &sum);
    if (std::isnan(sum)) return true;
  }
  return false;
}

void CopyColumns(const float* source, size_t source_stride, float* target, size_t target_stride,
                 size_t rows, size_t columns) {
  for (size_t column = 0; column < columns; ++column) {
#pragma GCC unroll 4
    for (size_t row = 0; row < rows; ++row) {
      target[row * target_stride + column] = source[row * source_stride + column];
    }
  }
}

// A call to memcpy costs more than copying a few values.
void CopyChannels(const float* source, size_t count, float* target) {
  if (count > 3) {
    std::copy_n(source, count, target);
    return;
  }
  target[0] = source[0];
  target[count / 2] = source[count / 2];
  target[count - 1] = source[count - 1];
}

}  // namespace

TransposedConv::TransposedConv(const ConvShape& shape) : shape_(shape), phases_(shape) {
  phases_.z = PhasedAxis(shape.z);
  phases_.y = PhasedAxis(shape.y);
  phases_.x = PhasedAxis(shape.x);
  phases_.group_outputs *= PhaseCount(shape.z) * PhaseCount(shape.y) * PhaseCount(shape.x);
  if (IsBetterInParts(shape, phases_)) part_count_ = phases_.group_outputs / shape.group_outputs;
}

ConvShape TransposedConv::Part(size_t part) const {
  if (part_count_ == 1) return phases_;

  ConvShape shape = shape_;
  shape.z = AxisOfPhase(shape_.z, part / shape_.x.stride / shape_.y.stride);
  shape.y = AxisOfPhase(shape_.y, part / shape_.x.stride % shape_.y.stride);
  shape.x = AxisOfPhase(shape_.x, part % shape_.x.stride);
  return shape;
}

void TransposedConv::ArrangeWeights(size_t part, const float* weights, float* part_weights) const {
  const ConvShape phased = Part(part);
  std::fill_n(part_weights, phased.weight_count(), 0.0F);
  const size_t inputs = shape_.group_inputs;
  const size_t outputs = shape_.group_outputs;

  for (size_t tap = 0; tap < shape_.taps(); ++tap) {
    const Phased z = PhasedTap(shape_.z, phased.z, tap / shape_.x.kernel / shape_.y.kernel);
    const Phased y = PhasedTap(shape_.y, phased.y, tap / shape_.x.kernel % shape_.y.kernel);
    const Phased x = PhasedTap(shape_.x, phased.x, tap % shape_.x.kernel);
    const size_t phase =
        (z.phase * PhaseCount(shape_.y) + y.phase) * PhaseCount(shape_.x) + x.phase;
    if (part_count_ > 1 && phase != part) continue;

    const size_t phase_tap = (z.index * phased.y.kernel + y.index) * phased.x.kernel + x.index;

    for (size_t input = 0; input < shape_.input_channels(); ++input) {
      const size_t first = input / inputs * phased.group_outputs + (phase - part) * outputs;
      const float* source = weights + input * outputs * shape_.taps() + tap;
      float* target = part_weights + (first * inputs + input % inputs) * phased.taps() + phase_tap;
      for (size_t output = 0; output < outputs; ++output) {
        target[output * inputs * phased.taps()] = source[output * shape_.taps()];
      }
    }
  }
}

void TransposedConv::ArrangeBias(const float* bias, float* phase_bias) const {
  const size_t outputs = shape_.group_outputs;
  for (size_t channel = 0; channel < phases_.output_channels(); channel += outputs) {
    std::copy_n(bias + channel / phases_.group_outputs * outputs, outputs, phase_bias + channel);
  }
}

void TransposedConv::InterleaveRun(const float* phase_output, size_t pixel, size_t count,
                                   float* output, size_t output_stride) const {
  const OutputLine position(shape_, pixel / shape_.x.output);
  const Phased z = PhasedOutput(shape_.z, position.z);
  const Phased y = PhasedOutput(shape_.y, position.y);
  const size_t outputs = shape_.group_outputs;
  const size_t pixel_floats = phases_.output_channels();
  const size_t x_phases = PhaseCount(shape_.x);

  const size_t phase_line =
      (position.image * phases_.z.output + z.index) * phases_.y.output + y.index;
  const float* period = phase_output + phase_line * phases_.x.output * pixel_floats +
                        (z.phase * PhaseCount(shape_.y) + y.phase) * x_phases * outputs;

  const size_t first = FirstPhase(shape_.x) + pixel % shape_.x.output;
  period += first / shape_.x.stride * pixel_floats;
  output += pixel * output_stride;

  // A pixel of so few channels is not worth a copy of its own, so each phase goes as a column.
  constexpr size_t kFewChannels = 4;
  const size_t stride = shape_.x.stride;
  if (shape_.groups == 1 && outputs <= kFewChannels) {
    for (size_t x = 0; x < std::min(count, stride); ++x) {
      const size_t place = first % stride + x;
      const float* source =
          period + place / stride * pixel_floats + std::min(place % stride, x_phases - 1) * outputs;
      CopyColumns(source, pixel_floats, output + x * output_stride, stride * output_stride,
                  DivideUp(count - x, stride), outputs);
    }
    return;
  }

  // Where the pixels of a period are adjacent on both sides, they move together.
  const bool adjacent = shape_.groups == 1 && output_stride == outputs;
  for (size_t phase = first % shape_.x.stride; count != 0;) {
    const size_t pixels = adjacent && phase < x_phases ? std::min(x_phases - phase, count) : 1;
    const float* source = period + std::min(phase, x_phases - 1) * outputs;
    for (size_t group = 0; group < shape_.groups; ++group) {
      CopyChannels(source + group * phases_.group_outputs, pixels * outputs,
                   output + group * outputs);
    }

    output += pixels * output_stride;
    count -= pixels;
    phase += pixels;
    if (phase == shape_.x.stride) {
      phase = 0;
      period += pixel_floats;
    }
  }
}

void TransposedConv::Interleave(const float* phase_output, float* output, size_t output_stride,
                                Workers& workers) const {
  const size_t values = shape_.output_pixels() * shape_.output_channels();
  if (values == 0) return;

  const size_t tasks = TaskCount(values * kWorkPerValueMoved, workers.count());
  workers.Run(tasks, [&](size_t task, int) {
    for (Range pixels = EvenPart(shape_.output_pixels(), tasks, task); pixels.size() != 0;) {
      const size_t count =
          std::min(pixels.size(), shape_.x.output - pixels.begin % shape_.x.output);
      InterleaveRun(phase_output, pixels.begin, count, output, output_stride);
      pixels.begin += count;
    }
  });
}

bool TransposedConv::has_filler() const {
  size_t weights = 0;
  for (size_t part = 0; part < part_count_; ++part) weights += Part(part).weight_count();
  return weights > shape_.weight_count();
}

void TransposedConv::ComputePlainly(const Conv& conv, size_t pixel) const {
  const OutputLine line(shape_, pixel / shape_.x.output);
  const size_t outputs = shape_.group_outputs;
  const size_t taps = shape_.taps();
  float* sums = conv.output + pixel * conv.output_stride;
  std::fill_n(sums, shape_.output_channels(), 0.0F);

  for (size_t tap = 0; tap < taps; ++tap) {
    const ptrdiff_t z = InputThrough(shape_.z, line.z, tap / shape_.x.kernel / shape_.y.kernel);
    const ptrdiff_t y = InputThrough(shape_.y, line.y, tap / shape_.x.kernel % shape_.y.kernel);
    const ptrdiff_t x = InputThrough(shape_.x, pixel % shape_.x.output, tap % shape_.x.kernel);
    if (z < 0 || y < 0 || x < 0) continue;

    const ImageStrides& strides = conv.strides;
    const float* value = conv.input + static_cast<ptrdiff_t>(line.image) * strides.batch +
                         z * strides.z + y * strides.y + x * strides.x;
    for (size_t input = 0; input < shape_.input_channels(); ++input, value += strides.channel) {
      float* group = sums + input / shape_.group_inputs * outputs;
      const float* weights = conv.filter + input * outputs * taps + tap;
      for (size_t output = 0; output < outputs; ++output) {
        group[output] += *value * weights[output * taps];
      }
    }
  }

  for (size_t channel = 0; conv.epilogue.bias && channel < shape_.output_channels(); ++channel) {
    sums[channel] += conv.epilogue.bias[channel];
  }
  Activate(conv.epilogue.activation, sums, sums, shape_.output_channels());
}

void TransposedConv::Mend(const Conv& conv, Workers& workers) const {
  const size_t channels = shape_.output_channels();
  const size_t values = shape_.output_pixels() * channels;
  const size_t tasks = TaskCount(values * kWorkPerValueMoved, workers.count());

  workers.Run(tasks, [&](size_t task, int) {
    const Range pixels = EvenPart(shape_.output_pixels(), tasks, task);
    const float* first = conv.output + pixels.begin * conv.output_stride;
    if (!HoldsNan(first, pixels.size(), channels, conv.output_stride)) return;

    for (size_t pixel = pixels.begin; pixel < pixels.end; ++pixel) {
      if (HoldsNan(conv.output + pixel * conv.output_stride, 1, channels, channels)) {
        ComputePlainly(conv, pixel);
      }
    }
  });
}

}  // namespace ortolan::mlas
