// Operators that put the contents of windows back into an image.
#include <algorithm>
#include <complex>
#include <cstring>

#include "base/threads/parallel.h"
#include "cpu/common/window.h"
#include "execute/operator.h"
#include "mlas/runtime/loop.h"

namespace ortolan::cpu {
namespace {

// The sizes in an input that must be a list of `count` integers.
Shape SizesIn(const ShapeRule& rule, int input, size_t count) {
  rule.RequireSize(input, static_cast<int64_t>(count));
  return rule.Dims(input).value_or(UnknownShape(count));
}

// Indices count elements of the image that was pooled. Where output_shape is given, exporters mean
// that shape, while the standard's own example means the shape that the windows cover, which is
// then padded. Only in the first case does every index lie in its own window of the output.
class MaxUnpool final : public Kernel {
 public:
  explicit MaxUnpool(const Node& node) : window_(node, /*transposed=*/true) {}

  Traits traits() const override { return {.deciding_inputs = InputSet(2)}; }

  void InferShapes(ShapeRule& rule) const override {
    rule.RequireShape(1, rule.shape(0));
    const Shape covered = window_.OutputShape(rule.shape(0));
    rule.SetShape(0, rule.has_input(2) ? SizesIn(rule, 2, covered.size()) : covered);
  }

  Call Bind(Binding& binding) const override {
    binding.Ignore(2);
    const Shapes shapes = {.pooled = binding.shape(0),
                           .covered = *ToExtents(window_.OutputShape(ToShape(binding.shape(0)))),
                           .output = binding.output_shape(),
                           .axes = window_.Axes(binding.shape(0))};
    const bool may_pad = shapes.covered != shapes.output &&
                         std::ranges::equal(shapes.covered, shapes.output, std::less_equal());

    return DispatchWidth(binding.type(0), [&]<typename T>() -> Call {
      return [=](const Frame& frame) {
        const std::span indices(frame.input<int64_t>(1), ElementCount(shapes.pooled));
        const bool pads = may_pad && CountInCovered(shapes, indices);
        const int64_t size = ElementCount(shapes.output);
        T* output = frame.output<T>();
        std::memset(output, 0, size * sizeof(T));

        for (size_t i = 0; i < indices.size(); ++i) {
          if (indices[i] < 0 || indices[i] >= size) {
            Fail("index ", indices[i], " is outside an output of shape ", shapes.output);
          }
          output[pads ? Padded(shapes, indices[i]) : indices[i]] = frame.input<T>(0)[i];
        }
      };
    });
  }

 private:
  struct Shapes {
    Extents pooled;
    Extents covered;
    Extents output;
    std::vector<WindowAxis> axes;
  };

  static bool IsInOwnWindow(const Shapes& shapes, int64_t element, int64_t index) {
    for (size_t axis = shapes.axes.size(); axis-- > 0;) {
      const WindowAxis& window = shapes.axes[axis];
      const int64_t start = element % window.input * window.stride - window.pad_before;
      const int64_t tap = index % shapes.output[axis + 2] - start;
      if (tap < 0 || tap >= window.kernel) return false;

      element /= window.input;
      index /= shapes.output[axis + 2];
    }
    return true;
  }

  static bool CountInCovered(const Shapes& shapes, std::span<const int64_t> indices) {
    const int64_t covered = ElementCount(shapes.covered);
    if (std::ranges::any_of(indices, [&](int64_t index) { return index >= covered; })) return false;

    for (size_t i = 0; i < indices.size(); ++i) {
      if (!IsInOwnWindow(shapes, i, indices[i])) return true;
    }
    return false;
  }

  static int64_t Padded(const Shapes& shapes, int64_t index) {
    int64_t result = 0;
    int64_t stride = 1;
    for (size_t axis = shapes.covered.size(); axis-- > 0; stride *= shapes.output[axis]) {
      result += index % shapes.covered[axis] * stride;
      index /= shapes.covered[axis];
    }
    return result;
  }

  Window window_;
};

// The input is [batch, channels x taps, windows]. Each tap of a channel is a small image, which is
// added to the channel's plane line by line.
class Col2Im final : public Kernel {
 public:
  explicit Col2Im(const Node& node) : window_(node) {}

  Traits traits() const override { return {.deciding_inputs = InputSet(1, 2)}; }

  void InferShapes(ShapeRule& rule) const override {
    rule.RequireRank(0, 3);
    const std::optional<Shape> image = rule.Dims(1);
    if (!image) return;

    const Shape block = SizesIn(rule, 2, image->size());
    for (const Dim size : block) {
      if (size.known() && size.value() < 1) Fail("block_shape ", block, " must be positive");
    }

    const Shape& columns = rule.shape(0);
    Shape shape = {columns[0], FloorDivide(columns[1], ElementCount(block))};
    shape.insert(shape.end(), image->begin(), image->end());
    const Shape windows = window_.OutputShape(shape, block);
    rule.RequireShape(
        0, {columns[0], shape[1] * ElementCount(block), ElementCount(windows, 2, windows.size())});
    rule.SetShape(0, std::move(shape));
  }

  Call Bind(Binding& binding) const override {
    if (binding.type(0) == ElementType::kString) FailOnElementType(binding.type(0));
    ElementType type = ArithmeticType(binding.type(0));
    if (IsInteger(type) || type == ElementType::kBool) type = ElementType::kUint64;
    binding.ReadAs(0, type);
    binding.WriteAs(0, type);

    const Extents& shape = binding.output_shape();
    const std::vector<WindowAxis> axes = window_.Axes(shape, *binding.Integers(2));
    const int64_t planes = shape[0] * shape[1];
    const int64_t plane_size = binding.output_size() / planes;
    const int64_t windows = binding.shape(0)[2];
    const int64_t taps = binding.shape(0)[1] / shape[1];

    const auto sum_as = [&]<typename T>() -> Call {
      return [=](const Frame& frame) {
        ParallelRanges(frame.workers(), planes, taps * windows,
                       [&](int64_t begin, int64_t end, int) {
                         for (int64_t plane = begin; plane < end; ++plane) {
                           T* output = frame.output<T>() + plane * plane_size;
                           std::fill_n(output, plane_size, 0);
                           Add(axes, frame.input<T>(0) + plane * taps * windows, taps * windows,
                               windows, output, plane_size);
                         }
                       });
      };
    };
    if (type == ElementType::kComplex64) return sum_as.operator()<std::complex<float>>();
    if (type == ElementType::kComplex128) return sum_as.operator()<std::complex<double>>();
    return Dispatch<float, double, uint64_t>(type, sum_as);
  }

 private:
  template <typename T>
  static void AddLine(const T* values, int64_t count, T* image, int64_t stride) {
    if (stride == 1)
      return mlas::ForEachElement<4>(count, [=](size_t i) { image[i] += values[i]; });
    for (int64_t i = 0; i < count; ++i) image[i * stride] += values[i];
  }

  // Adds all taps and windows along `axes`. The three sizes are the elements that these axes span:
  // by their taps and by their windows in `columns`, and in the image.
  template <typename T>
  static void Add(std::span<const WindowAxis> axes, const T* columns, int64_t tap_span,
                  int64_t window_span, T* image, int64_t image_span) {
    const WindowAxis& axis = axes[0];
    const int64_t tap_stride = tap_span / axis.kernel;
    const int64_t window_stride = window_span / axis.output;
    const int64_t image_stride = image_span / axis.input;

    for (int64_t tap = 0; tap < axis.kernel; ++tap, columns += tap_stride) {
      int64_t first = 0;
      int64_t end = axis.output;
      const auto target = [&](int64_t window) {
        return window * axis.stride + tap * axis.dilation - axis.pad_before;
      };
      while (first < end && target(first) < 0) ++first;
      while (first < end && target(end - 1) >= axis.input) --end;

      if (axes.size() == 1) {
        if (first < end) AddLine(columns + first, end - first, image + target(first), axis.stride);
        continue;
      }
      for (int64_t window = first; window < end; ++window) {
        Add(axes.subspan(1), columns + window * window_stride, tap_stride, window_stride,
            image + target(window) * image_stride, image_stride);
      }
    }
  }

  Window window_;
};

}  // namespace

OperatorRows UnpoolingOperators() {
  static constexpr OperatorRow kRows[] = {{"Col2Im", Make<Col2Im>}, {"MaxUnpool", Make<MaxUnpool>}};
  return kRows;
}

}  // namespace ortolan::cpu
