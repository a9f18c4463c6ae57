#include "cpu/conv/conv_filter.h"

#include <algorithm>
#include <cmath>

#include "cpu/common/arithmetic.h"
#include "cpu/common/weights.h"

namespace ortolan::cpu {
namespace {

mlas::ConvRecipe ChooseRecipe(const Preparation& preparation, int filter,
                              const mlas::ConvShape& shape) {
  if (MultipliesNatively(preparation, filter)) return mlas::ChooseHalfRecipe(shape);

  const mlas::ConvRecipe textbook = mlas::ChooseConvRecipe(shape);
  const mlas::ConvRecipe fastest = mlas::ChooseConvRecipe(
      shape, {preparation.IsEnabled(kWinograd), AllowedArithmetics(preparation)});
  const bool is_shortcut =
      fastest.algorithm != textbook.algorithm || fastest.arithmetic != textbook.arithmetic;
  return is_shortcut && preparation.MayMixInputs(filter) ? fastest : textbook;
}

}  // namespace

ConvGeometry::ConvGeometry(const Attributes& attributes, bool transposed)
    : window_(attributes, transposed),
      groups_(attributes.IntIn("group", kPositive, 1)),
      transposed_(transposed) {}

Shape ConvGeometry::OutputShape(const Shape& image, const Shape& filter) const {
  if (image.size() < 3 || filter.size() != image.size()) {
    Fail("the input and the filter need the same rank, at least 3, but have shapes ", image,
         " and ", filter);
  }
  if (filter[0].known() && filter[0].value() % groups_ != 0) {
    Fail("a filter of shape ", filter, " does not divide into ", groups_, " groups");
  }

  const Dim inputs = transposed_ ? filter[0] : filter[1] * groups_;
  if (Differ(image[1], inputs)) {
    Fail("a filter of shape ", filter, " with group=", groups_, " takes ", inputs,
         " channels, but the input has shape ", image);
  }

  Shape output = window_.OutputShape(image, Shape(filter.begin() + 2, filter.end()));
  output[1] = transposed_ ? filter[1] * groups_ : filter[0];
  return output;
}

mlas::ConvShape ConvGeometry::ShapeFor(const Extents& image, const Extents& filter) const {
  return Describe(image, filter, window_.Axes(image, {filter.begin() + 2, filter.end()}));
}

mlas::ConvShape ConvGeometry::Describe(const Extents& image, const Extents& filter,
                                       const std::vector<WindowAxis>& axes) const {
  mlas::ConvShape shape;
  shape.batch = image[0];
  shape.groups = groups_;
  shape.group_inputs = image[1] / groups_;
  shape.group_outputs = transposed_ ? filter[1] : filter[0] / groups_;

  for (const WindowAxis& axis : axes) {
    shape.z = shape.y;
    shape.y = shape.x;
    shape.x.input = axis.input;
    shape.x.output = axis.output;
    shape.x.kernel = axis.kernel;
    shape.x.stride = axis.stride;
    shape.x.dilation = axis.dilation;
    shape.x.pad = axis.pad_before;
  }
  return shape;
}

mlas::ConvShape ConvGeometry::LikelyShape(const Shape* image, const Extents& filter) const {
  // Networks double their channels where they halve their sides: 64 go with about 64 pixels.
  constexpr double kSideTimesChannels = 4096;
  constexpr double kLeastSide = 8;
  const double channels =
      std::sqrt(static_cast<double>(filter[0]) * static_cast<double>(filter[1]));
  const auto side = static_cast<int64_t>(std::max(kSideTimesChannels / (channels + 1), kLeastSide));

  Shape likely = {1, transposed_ ? filter[0] : Dim(filter[1]) * groups_};
  for (size_t axis = 2; axis < filter.size(); ++axis) {
    // The guess must leave an output, whatever the window.
    const Dim least = transposed_ ? Dim(window_.padding(axis - 2, filter.size() - 2))
                                  : Dim(filter[axis] - 1) * window_.dilation(axis - 2);
    likely.push_back(Max(side, least + 1));
  }
  if (image != nullptr) {
    for (size_t axis = 0; axis < std::min(image->size(), likely.size()); ++axis) {
      if ((*image)[axis].known()) likely[axis] = (*image)[axis];
    }
  }

  OutputShape(likely, ToShape(filter));
  const Extents sizes = *ToExtents(likely);
  return Describe(sizes, filter, window_.UncheckedAxes(sizes, {filter.begin() + 2, filter.end()}));
}

mlas::ImageStrides ReadImage(Binding& binding, int input) {
  // The math library interleaves a few planes while it pads them. For more, a transpose is faster.
  constexpr int64_t kMostPlanes = 8;

  const Extents& shape = binding.shape(input);
  const Extents strides = shape[1] <= kMostPlanes || binding.strides(input)[1] == 1
                              ? binding.ReadStrided(input)
                              : binding.ReadInOrder(input, ChannelsLastOrder(shape.size()));

  // The stride of an axis of size 1 means nothing, so it gets the one that continues the pattern.
  mlas::ImageStrides image = {.channel = static_cast<ptrdiff_t>(strides[1])};
  ptrdiff_t* const spatial[] = {&image.x, &image.y, &image.z};
  ptrdiff_t span = shape[1];
  for (size_t index = 0; index + 2 < shape.size(); ++index) {
    const size_t axis = shape.size() - 1 - index;
    *spatial[index] = shape[axis] > 1 ? strides[axis] : span;
    span = *spatial[index] * shape[axis];
  }
  image.batch = strides[0];
  return image;
}

PackedFilter PackConstantFilter(Preparation& preparation, int input, const mlas::ConvShape& shape,
                                std::string_view arrangement, ArrangeWeights arrange) {
  const mlas::ConvRecipe recipe = ChooseRecipe(preparation, input, shape);
  const std::string format = Message(
      "filter ", static_cast<int>(recipe.algorithm), " ", static_cast<int>(recipe.arithmetic), " ",
      recipe.form.z, recipe.form.y, recipe.form.x, " ", shape.groups, " ", arrangement);
  const size_t bytes = mlas::PackedFilterFloats(shape, recipe) * sizeof(float);

  return {recipe, preparation.Pack(input, format, bytes, [&](void* packed) {
            const Tensor weights = arrange(AsFloat32(*preparation.constant(input)));
            Tensor scratch(ElementType::kFloat32,
                           {static_cast<int64_t>(mlas::FilterPackingFloats(shape, recipe))});
            mlas::Workers this_thread;
            mlas::PackFilter(shape, recipe, weights.data<float>(), static_cast<float*>(packed),
                             this_thread, scratch.mutable_data<float>());
          })};
}

PackedFilter PackConstantFilter(Preparation& preparation, int input, const mlas::ConvShape& shape) {
  return PackConstantFilter(preparation, input, shape, "",
                            [](const Tensor& weights) { return weights; });
}

}  // namespace ortolan::cpu
