// The geometry of a window that slides over an image [batch, channels, spatial...], shared by
// convolutions and pooling.
#pragma once

#include <vector>

#include "base/shape.h"
#include "graph/attributes.h"

namespace ortolan::cpu {

// Output `o` covers inputs `o * stride + tap * dilation - pad_before`. For a transposed window,
// exchange "input" and "output" in that sentence. Under ceil_mode and in a pool with one output,
// the last window may reach beyond `pad_after`.
struct WindowAxis {
  int64_t input;
  int64_t output;
  int64_t kernel;
  int64_t stride;
  int64_t dilation;
  int64_t pad_before;
  int64_t pad_after;
};

// The attributes kernel_shape, strides, dilations, pads, auto_pad and ceil_mode; for a transposed
// window also output_padding and output_shape.
//
// Below, `image` is a whole shape. `kernel` holds the spatial sizes of a filter; without one, the
// attribute kernel_shape must be there.
class Window {
 public:
  explicit Window(const Attributes& attributes, bool transposed = false);

  // The image with the output's spatial sizes. Fails if the attributes do not fit the image.
  Shape OutputShape(const Shape& image, const Shape& kernel = {}) const;

  // One for each spatial axis. Fails unless the image would still fit in memory with all that the
  // window reaches around it, so kernels may compute offsets into that without checks.
  std::vector<WindowAxis> Axes(const Extents& image, const Extents& kernel = {}) const;

  // The same without that check, for an image that is only a guess.
  std::vector<WindowAxis> UncheckedAxes(const Extents& image, const Extents& kernel) const;

  int64_t stride(size_t axis) const { return axis < strides_.size() ? strides_[axis] : 1; }
  int64_t dilation(size_t axis) const { return axis < dilations_.size() ? dilations_[axis] : 1; }

  // How much the attribute pads adds to both ends of one of `axes` axes.
  int64_t padding(size_t axis, size_t axes) const { return pad(axis) + pad(axes + axis); }

 private:
  enum class AutoPad { kNotSet, kValid, kSameUpper, kSameLower };

  bool pads_to_same() const { return auto_pad_ >= AutoPad::kSameUpper; }
  int64_t pad(size_t index) const { return index < pads_.size() ? pads_[index] : 0; }

  Shape CheckedKernel(const Shape& image, const Shape& kernel) const;
  Dim Extent(size_t axis, Dim kernel) const { return (kernel - 1) * dilation(axis) + 1; }
  Dim UncroppedSize(size_t axis, Dim input, Dim kernel) const;
  Dim SlidingSize(size_t axis, size_t axes, Dim input, Dim kernel, bool pools) const;
  Dim TransposedSize(size_t axis, size_t axes, Dim input, Dim kernel) const;

  bool transposed_;
  bool ceil_mode_;
  AutoPad auto_pad_;
  Extents kernel_shape_;
  Extents strides_;
  Extents dilations_;
  Extents pads_;
  Extents output_padding_;
  Extents output_shape_;
};

}  // namespace ortolan::cpu
