// The shape of a convolution, whatever its element type and algorithm.

#pragma once

#include <cstddef>
#include <cstdint>

namespace ortolan::mlas {

// Output `o` reads input `o * stride + tap * dilation - pad`, and zero where that lies outside.
struct ConvAxis {
  size_t input = 1;
  size_t output = 1;
  size_t kernel = 1;
  size_t stride = 1;
  size_t dilation = 1;
  ptrdiff_t pad = 0;

  ptrdiff_t Source(size_t position, size_t tap) const {
    return static_cast<ptrdiff_t>(position * stride + tap * dilation) - pad;
  }

  bool Contains(ptrdiff_t source) const { return static_cast<size_t>(source) < input; }

  // Whether each output reads the input at its own position, and nothing else.
  bool IsPointwise() const { return kernel == 1 && stride == 1 && pad == 0 && input == output; }
};

// With fewer than three spatial axes, the leading ones keep their defaults.
struct ConvShape {
  size_t batch = 1;
  size_t groups = 1;
  size_t group_inputs = 1;  // Channels in each group.
  size_t group_outputs = 1;
  ConvAxis z = {};
  ConvAxis y = {};
  ConvAxis x = {};

  size_t input_channels() const { return groups * group_inputs; }
  size_t output_channels() const { return groups * group_outputs; }
  size_t taps() const { return z.kernel * y.kernel * x.kernel; }
  size_t group_depth() const { return group_inputs * taps(); }
  size_t weight_count() const { return output_channels() * group_depth(); }
  size_t output_lines() const { return batch * z.output * y.output; }
  size_t output_pixels() const { return output_lines() * x.output; }
};

// In elements.
struct ImageStrides {
  ptrdiff_t batch = 0;
  ptrdiff_t z = 0;
  ptrdiff_t y = 0;
  ptrdiff_t x = 0;
  ptrdiff_t channel = 1;
};

// The strides of a channels-last input whose pixels are evenly spaced, or dense.
ImageStrides ChannelsLast(const ConvShape& shape, size_t pixel_stride);
ImageStrides ChannelsLast(const ConvShape& shape);

// One line of an output: all its positions along x.
struct OutputLine {
  static constexpr ptrdiff_t kPadding = PTRDIFF_MIN;

  OutputLine(const ConvShape& shape, size_t line)
      : image(line / shape.y.output / shape.z.output),
        z(line / shape.y.output % shape.z.output),
        y(line % shape.y.output) {}

  // Where the input line under one row of the filter starts, or kPadding.
  ptrdiff_t Source(const ConvShape& shape, const ImageStrides& strides, size_t tap_z,
                   size_t tap_y) const {
    const ptrdiff_t source_z = shape.z.Source(z, tap_z);
    const ptrdiff_t source_y = shape.y.Source(y, tap_y);
    if (!shape.z.Contains(source_z) || !shape.y.Contains(source_y)) return kPadding;

    return static_cast<ptrdiff_t>(image) * strides.batch + source_z * strides.z +
           source_y * strides.y;
  }

  size_t image;
  size_t z;
  size_t y;
};

}  // namespace ortolan::mlas
