#include "mlas/conv/geometry.h"

namespace ortolan::mlas {

ImageStrides ChannelsLast(const ConvShape& shape, size_t pixel_stride) {
  ImageStrides strides;
  strides.x = static_cast<ptrdiff_t>(pixel_stride);
  strides.y = strides.x * static_cast<ptrdiff_t>(shape.x.input);
  strides.z = strides.y * static_cast<ptrdiff_t>(shape.y.input);
  strides.batch = strides.z * static_cast<ptrdiff_t>(shape.z.input);
  return strides;
}

ImageStrides ChannelsLast(const ConvShape& shape) {
  return ChannelsLast(shape, shape.input_channels());
}

}  // namespace ortolan::mlas
