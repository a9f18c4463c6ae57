// What the convolution operators share: the step from ONNX's shapes to the math library's, and a
// filter that is packed at load if it is constant.
#pragma once

#include <memory>

#include "cpu/common/window.h"
#include "execute/operator.h"
#include "mlas/conv/conv.h"

namespace ortolan::cpu {

// The attributes of a Conv or ConvTranspose node.
class ConvGeometry {
 public:
  ConvGeometry(const Attributes& attributes, bool transposed);

  const Window& window() const { return window_; }
  int64_t groups() const { return groups_; }

  // Fails unless the image, the filter and the attributes fit one another.
  Shape OutputShape(const Shape& image, const Shape& filter) const;

  // For at most three spatial axes.
  mlas::ConvShape ShapeFor(const Extents& image, const Extents& filter) const;

  // The same at load, with typical sizes for those of the image that are unknown.
  mlas::ConvShape LikelyShape(const Shape* image, const Extents& filter) const;

 private:
  mlas::ConvShape Describe(const Extents& image, const Extents& filter,
                           const std::vector<WindowAxis>& axes) const;

  Window window_;
  int64_t groups_;
  bool transposed_;
};

// Lets an image be read as it lies where the math library is fast on that, and else channels-last.
mlas::ImageStrides ReadImage(Binding& binding, int input);

struct PackedFilter {
  const float* data() const { return static_cast<const float*>(memory.get()); }

  mlas::ConvRecipe recipe;
  std::shared_ptr<const void> memory;
};

using ArrangeWeights = mlas::FunctionRef<Tensor(const Tensor& weights)>;

// Packs a constant filter. `arrange` turns its float32 weights into those of `shape`,
// and `arrangement` names everything that this depends on.
PackedFilter PackConstantFilter(Preparation& preparation, int input, const mlas::ConvShape& shape,
                                std::string_view arrangement, ArrangeWeights arrange);
PackedFilter PackConstantFilter(Preparation& preparation, int input, const mlas::ConvShape& shape);

}  // namespace ortolan::cpu
