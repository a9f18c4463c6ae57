#include "cpu/linear/plain_product.h"

#include <algorithm>
#include <optional>

#include "cpu/elementwise/activation.h"

namespace ortolan::cpu {
namespace {

// A convolution slides over its input and a transposed one over its output. On the other image the
// positions are one apart. These are the sizes of the two along an axis.
int64_t SlidOver(const PlainConv& conv, const WindowAxis& axis) {
  return conv.transposed ? axis.output : axis.input;
}

int64_t Positions(const PlainConv& conv, const WindowAxis& axis) {
  return conv.transposed ? axis.input : axis.output;
}

// The line along the last axis that a tap covers from a line of positions; nothing if it is
// padding.
std::optional<int64_t> CoveredLine(const PlainConv& conv, int64_t line, int64_t tap) {
  int64_t covered = 0;
  int64_t lines = 1;
  tap /= conv.axes.back().kernel;

  for (auto axis = conv.axes.rbegin() + 1; axis != conv.axes.rend(); ++axis) {
    const int64_t index = line % Positions(conv, *axis) * axis->stride +
                          tap % axis->kernel * axis->dilation - axis->pad_before;
    if (index < 0 || index >= SlidOver(conv, *axis)) return std::nullopt;

    covered += index * lines;
    lines *= SlidOver(conv, *axis);
    line /= Positions(conv, *axis);
    tap /= axis->kernel;
  }
  return covered + line * lines;
}

// Adds what one tap contributes along one line.
void AddTap(const PlainConv& conv, int64_t line, int64_t tap, const double* input,
            const double* filter, double* output) {
  const WindowAxis& axis = conv.axes.back();
  const std::optional<int64_t> covered_line = CoveredLine(conv, line, tap);
  const int64_t reach = tap % axis.kernel * axis.dilation - axis.pad_before;
  const int64_t first = std::max<int64_t>(CeilDivide(-reach, axis.stride).value(), 0);
  const int64_t end = std::min(CeilDivide(SlidOver(conv, axis) - reach, axis.stride).value(),
                               Positions(conv, axis));
  if (!covered_line || first >= end) return;

  const int64_t position = line * Positions(conv, axis) + first;
  const int64_t covered = *covered_line * SlidOver(conv, axis) + first * axis.stride + reach;
  const int64_t inputs = conv.groups * conv.group_inputs;
  const int64_t outputs = conv.groups * conv.group_outputs;
  const bool transposed = conv.transposed;
  input += (transposed ? position : covered) * inputs;
  output += (transposed ? covered : position) * outputs;
  filter += tap * conv.group_inputs * outputs;

  for (int64_t group = 0; group < conv.groups; ++group) {
    const int64_t first_input = group * conv.group_inputs;
    const int64_t first_output = group * conv.group_outputs;
    AddProduct<double>({end - first, conv.group_inputs, conv.group_outputs},
                       {input + first_input, inputs * (transposed ? 1 : axis.stride)},
                       {filter + (transposed ? first_input * conv.group_outputs : first_output),
                        transposed ? conv.group_outputs : outputs},
                       {output + first_output, outputs * (transposed ? axis.stride : 1)});
  }
}

}  // namespace

void PlainConv::AddTo(const double* input, const double* filter, double* output) const {
  int64_t lines = batch;
  int64_t taps = axes.back().kernel;
  for (size_t axis = 0; axis + 1 < axes.size(); ++axis) {
    lines *= Positions(*this, axes[axis]);
    taps *= axes[axis].kernel;
  }

  for (int64_t line = 0; line < lines; ++line) {
    for (int64_t tap = 0; tap < taps; ++tap) AddTap(*this, line, tap, input, filter, output);
  }
}

void ActivatePlain(const mlas::Activation& activation, double* values, int64_t count) {
  if (activation.kind == mlas::ActivationKind::kNone) return;

  for (double& value : std::span(values, count)) value = Activate(activation, value);
}

}  // namespace ortolan::cpu
