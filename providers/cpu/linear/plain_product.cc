#include "cpu/linear/plain_product.h"

#include <Eigen/Core>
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
    AddProduct({end - first, conv.group_inputs, conv.group_outputs},
               {input + first_input, inputs * (transposed ? 1 : axis.stride)},
               {filter + (transposed ? first_input * conv.group_outputs : first_output),
                transposed ? conv.group_outputs : outputs},
               {output + first_output, outputs * (transposed ? axis.stride : 1)});
  }
}

}  // namespace

void AddProduct(const ProductSize& size, PlainMatrix<const double> left,
                PlainMatrix<const double> right, PlainMatrix<double> output) {
  using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  using Stride = Eigen::OuterStride<>;
  using Operand = Eigen::Map<const Matrix, Eigen::Unaligned, Stride>;

  Eigen::Map<Matrix, Eigen::Unaligned, Stride>(output.data, size.rows, size.columns,
                                               Stride(output.stride))
      .noalias() += Operand(left.data, size.rows, size.depth, Stride(left.stride)) *
                    Operand(right.data, size.depth, size.columns, Stride(right.stride));
}

void AddProduct(const ProductSize& size, PlainMatrix<const int64_t> left,
                PlainMatrix<const int64_t> right, PlainMatrix<int64_t> output) {
  for (int64_t row = 0; row < size.rows; ++row) {
    int64_t* sums = output.data + row * output.stride;
    for (int64_t k = 0; k < size.depth; ++k) {
      const auto factor = static_cast<uint64_t>(left.data[row * left.stride + k]);
      const int64_t* others = right.data + k * right.stride;
      for (int64_t column = 0; column < size.columns; ++column) {
        sums[column] = static_cast<int64_t>(sums[column] + factor * others[column]);
      }
    }
  }
}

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
