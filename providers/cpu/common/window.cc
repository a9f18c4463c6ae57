#include "cpu/common/window.h"

#include <algorithm>

#include "base/error.h"

namespace ortolan::cpu {
namespace {

void RequireLength(std::string_view name, const Extents& values, size_t length,
                   const Shape& image) {
  if (!values.empty() && values.size() != length) {
    Fail(name, " is ", values, ", but an input of shape ", image, " needs ", length, " values");
  }
}

}  // namespace

Window::Window(const Attributes& attributes, bool transposed)
    : transposed_(transposed),
      ceil_mode_(attributes.Flag("ceil_mode")),
      auto_pad_(attributes.String("auto_pad", "").empty()
                    ? AutoPad::kNotSet
                    : attributes.Choice<AutoPad>("auto_pad",
                                                 {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"})),
      kernel_shape_(attributes.IntsIn("kernel_shape", kPositive)),
      strides_(attributes.IntsIn("strides", kPositive)),
      dilations_(attributes.IntsIn("dilations", kPositive)),
      pads_(attributes.IntsIn("pads", kNotNegative)),
      output_padding_(transposed ? attributes.IntsIn("output_padding", kNotNegative) : Extents()),
      output_shape_(transposed ? attributes.IntsIn("output_shape", kNotNegative) : Extents()) {
  if (auto_pad_ != AutoPad::kNotSet) pads_.clear();
}

Shape Window::CheckedKernel(const Shape& image, const Shape& kernel) const {
  if (image.size() < 3) {
    Fail("the input needs a batch, channels and a spatial axis, but has shape ", image);
  }

  const size_t axes = image.size() - 2;
  RequireLength("kernel_shape", kernel_shape_, axes, image);
  RequireLength("strides", strides_, axes, image);
  RequireLength("dilations", dilations_, axes, image);
  RequireLength("pads", pads_, 2 * axes, image);
  RequireLength("output_padding", output_padding_, axes, image);
  if (output_shape_.size() != image.size()) {
    RequireLength("output_shape", output_shape_, axes, image);
  }

  Shape sizes = kernel_shape_.empty() ? kernel : ToShape(kernel_shape_);
  if (sizes.empty()) Fail("the attribute kernel_shape is missing");
  if (!kernel.empty() && kernel.size() != axes) {
    Fail("a filter of size ", kernel, " does not fit an input of shape ", image);
  }
  for (size_t axis = 0; axis < kernel.size(); ++axis) {
    if (kernel[axis] == 0) Fail("a filter of size ", kernel, " has no taps");
    if (Differ(kernel[axis], sizes[axis])) {
      Fail("kernel_shape is ", kernel_shape_, ", but the filter has size ", kernel);
    }
  }
  return sizes;
}

Dim Window::SlidingSize(size_t axis, size_t axes, Dim input, Dim kernel, bool pools) const {
  const int64_t step = stride(axis);
  if (pads_to_same()) return step == 1 ? input : CeilDivide(input, step);

  const Dim room = input + padding(axis, axes) - Extent(axis, kernel);
  if (!ceil_mode_) {
    // ONNX's shape inference rounds towards zero, where its prose says floor. So a pool that
    // overhangs the input by less than a stride has one output, and models rely on that.
    const bool overhangs = pools && Differ(input, 0) && room.known() && room.value() < 0;
    if (overhangs) return room.value() / step + 1;
    return (step == 1 ? room : FloorDivide(room, step)) + 1;
  }

  // A last window that would start beyond the input is dropped.
  const Dim steps = CeilDivide(room, step);
  return Min(steps + 1, Max(steps, CeilDivide(input + pad(axis), step)));
}

Dim Window::UncroppedSize(size_t axis, Dim input, Dim kernel) const {
  const int64_t extra = output_padding_.empty() ? 0 : output_padding_[axis];
  return (input - 1) * stride(axis) + Extent(axis, kernel) + extra;
}

Dim Window::TransposedSize(size_t axis, size_t axes, Dim input, Dim kernel) const {
  if (!output_shape_.empty()) return output_shape_[output_shape_.size() - axes + axis];
  // Like ONNX's shape inference, this crops but never extends, if the stride exceeds the filter.
  if (pads_to_same()) return Min(input * stride(axis), UncroppedSize(axis, input, kernel));
  return UncroppedSize(axis, input, kernel) - padding(axis, axes);
}

Shape Window::OutputShape(const Shape& image, const Shape& kernel) const {
  const Shape sizes = CheckedKernel(image, kernel);

  Shape output = image;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    Dim& size = output[axis + 2];
    size = transposed_
               ? TransposedSize(axis, sizes.size(), size, sizes[axis])
               : SlidingSize(axis, sizes.size(), size, sizes[axis], /*pools=*/kernel.empty());

    // A pool may come out empty, but a filter must fit an input that is not, with its padding.
    const bool is_padded = !transposed_ && !pads_to_same() && padding(axis, sizes.size()) > 0;
    const int64_t least = !kernel.empty() && (is_padded || Differ(image[axis + 2], 0)) ? 1 : 0;
    if (size.known() && size.value() < least) {
      Fail("a window of size ", sizes, " leaves no output along axis ", axis + 2,
           " of an input of shape ", image);
    }
  }
  return output;
}

std::vector<WindowAxis> Window::Axes(const Extents& image, const Extents& kernel) const {
  std::vector<WindowAxis> axes = UncheckedAxes(image, kernel);

  double bytes = sizeof(float) * static_cast<double>(image[0] * image[1]);
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    const WindowAxis& window = axes[axis];
    const Dim covered =
        UncroppedSize(axis, transposed_ ? window.input : window.output, window.kernel);
    bytes *= static_cast<double>(
        std::max({covered.value(), window.input, window.output, window.stride, window.dilation}));
  }
  if (bytes > kMostTensorBytes) {
    Fail("the window's size, strides, dilations and pads reach too far around an image of shape ",
         image);
  }
  return axes;
}

std::vector<WindowAxis> Window::UncheckedAxes(const Extents& image, const Extents& kernel) const {
  const Shape output = OutputShape(ToShape(image), ToShape(kernel));
  const Extents& sizes = kernel.empty() ? kernel_shape_ : kernel;

  std::vector<WindowAxis> axes;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    WindowAxis window = {
        image[axis + 2], output[axis + 2].value(), sizes[axis], stride(axis), dilation(axis),
        pad(axis),       pad(sizes.size() + axis)};

    if (pads_to_same() || !output_shape_.empty()) {
      const Dim excess = transposed_
                             ? UncroppedSize(axis, window.input, window.kernel) - window.output
                             : UncroppedSize(axis, window.output, window.kernel) - window.input;
      const int64_t total = std::max<int64_t>(excess.value(), 0);
      window.pad_before = auto_pad_ == AutoPad::kSameUpper ? total / 2 : total - total / 2;
      window.pad_after = total - window.pad_before;
    }
    axes.push_back(window);
  }
  return axes;
}

}  // namespace ortolan::cpu
