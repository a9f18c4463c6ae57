// Winograd's convolution F(m x m, 3 x 3). The output is cut into tiles of m x m pixels. Each tile's
// input is transformed into (m + 2)^2 points, each point is one matrix product over the channels,
// and the products are transformed back. For m = 4 that is a quarter of the multiplications.
//
// The three steps run back to back on a block of tiles, so that their intermediates stay in cache:
//
//   inputs    [point][tile][input channel]
//   filter    [band of 64 output channels][point][panel][input channel][width]
//   products  [point][tile][output channel of the band]
//
// A dilated filter is an undilated one over each of the image's interleaved subgrids.

#include <algorithm>

#include "mlas/conv/algorithms.h"
#include "mlas/conv/winograd_kernels.h"
#include "mlas/gemm/blocking.h"

namespace ortolan::mlas {
namespace {

constexpr size_t kBand = 64;

constexpr size_t PointCount(size_t m) { return (m + 2) * (m + 2); }

const WinogradTransforms& TransformsOf(size_t m) {
  return m == 2 ? ActiveKernels().winograd->two : ActiveKernels().winograd->four;
}

size_t TilesAlong(const ConvAxis& axis, size_t m) {
  if (axis.output == 0) return 0;

  // Tiles come in groups of `dilation`, of which the last may lose some to the edge.
  const size_t span = m * axis.dilation;
  const size_t whole_groups = (axis.output - 1) / span;
  return whole_groups * axis.dilation + std::min(axis.dilation, axis.output - whole_groups * span);
}

// A tile's extent along one axis. Steps to the next tile without dividing, since the transform of a
// tile with few channels takes no longer than a few divisions.
class TileSide {
 public:
  TileSide(const ConvAxis& axis, size_t m, size_t index)
      : axis_(axis), m_(m), subgrid_(index % axis.dilation) {
    MoveTo(index / axis.dilation * m * axis.dilation + subgrid_);
  }

  size_t first() const { return first_; }
  size_t outputs() const { return outputs_; }
  uint32_t inside() const { return inside_; }

  // After the last tile, returns false and starts over.
  bool Advance() {
    size_t next = first_ + 1;
    if (++subgrid_ == axis_.dilation) {
      subgrid_ = 0;
      next += (m_ - 1) * axis_.dilation;
    }

    const bool exists = next < axis_.output;
    if (!exists) subgrid_ = 0;
    MoveTo(exists ? next : 0);
    return exists;
  }

 private:
  void MoveTo(size_t first) {
    first_ = first;
    outputs_ = m_;
    while (first + (outputs_ - 1) * axis_.dilation >= axis_.output) --outputs_;

    // Inputs that only missing outputs need are left out, lest a NaN there spread.
    const size_t inputs = outputs_ + 2;
    inside_ = (1U << inputs) - 1;
    if (axis_.Contains(axis_.Source(first, 0)) && axis_.Contains(axis_.Source(first, inputs - 1))) {
      return;
    }
    for (size_t i = 0; i < inputs; ++i) {
      if (!axis_.Contains(axis_.Source(first, i))) inside_ &= ~(1U << i);
    }
  }

  const ConvAxis& axis_;
  size_t m_;
  size_t subgrid_;
  size_t first_;
  size_t outputs_;
  uint32_t inside_;
};

struct TilePlace {
  void Advance() {
    if (!x.Advance() && !y.Advance()) ++image;
  }

  size_t image;
  TileSide y;
  TileSide x;
};

template <size_t kM>
size_t FilterFloats(const ConvShape& shape) {
  return PointCount(kM) * PackedFloats(shape.group_inputs, shape.group_outputs);
}

// Transforms the filters of one panel's output channels.
void PackPanel(const ConvShape& shape, size_t m, const float* weights, size_t column,
               float* packed) {
  constexpr size_t kChunk = 16;  // Input channels whose taps are transposed together.
  const GemmKernels& kernels = *ActiveKernels().gemm;
  const WinogradTransforms& transforms = TransformsOf(m);
  const size_t inputs = shape.group_inputs;
  const size_t band = column / kBand * kBand;
  const size_t columns = std::min(shape.group_outputs - column, kernels.panel_width);
  const size_t width = RoundUp(columns, kernels.lanes);
  const size_t point_stride = PackedFloats(inputs, std::min(shape.group_outputs - band, kBand));
  float* panel = packed + (band * PointCount(m) + (column - band)) * inputs;

  alignas(kCacheLineBytes) float taps[kChunk * 9 * kBand];
  for (size_t first = 0; first < inputs; first += kChunk) {
    const size_t count = std::min(inputs - first, kChunk);
    kernels.pack_panel({weights + (column * inputs + first) * 9, 1,
                        static_cast<ptrdiff_t>(inputs * 9), count * 9, columns},
                       taps);
    for (size_t i = 0; i < count; ++i) {
      transforms.filter(taps + i * 9 * width, width, panel + (first + i) * width, point_stride);
    }
  }
}

template <size_t kM>
void Pack(const ConvShape& shape, const float* weights, float* packed, Workers& workers) {
  const size_t panel_width = ActiveKernels().gemm->panel_width;
  workers.Run(DivideUp(shape.group_outputs, panel_width), [&](size_t panel, int) {
    PackPanel(shape, kM, weights, panel * panel_width, packed);
  });
}

// One convolution, cut into tasks of one block of tiles and one band of output channels.
class Winograd {
 public:
  Winograd(const Conv& conv, size_t m, int workers)
      : conv_(conv),
        kernels_(*ActiveKernels().gemm),
        transforms_(TransformsOf(m)),
        m_(m),
        tiles_x_(TilesAlong(conv.shape.x, m)),
        tiles_y_(TilesAlong(conv.shape.y, m)),
        tiles_(WinogradTileCount(conv.shape, m)),
        bands_(DivideUp(conv.shape.group_outputs, kBand)),
        input_width_(RoundUp(conv.shape.group_inputs, kernels_.lanes)),
        band_width_(RoundUp(std::min(conv.shape.group_outputs, kBand), kernels_.lanes)),
        blocks_(BlockCount(workers)) {}

  size_t worker_bytes() const {
    const size_t floats = PointCount(m_) * (PointStride(input_width_) + PointStride(band_width_));
    return kCacheLineBytes + floats * sizeof(float);
  }

  void Run(std::byte* scratch, Workers& workers) const {
    // A worker remembers whose inputs it holds, since its next task is usually the next band.
    const auto held_block = [&](int worker) {
      return reinterpret_cast<size_t*>(scratch + worker * worker_bytes());
    };
    for (int worker = 0; worker < workers.count(); ++worker) *held_block(worker) = blocks_;

    workers.Run(blocks_ * bands_, [&](size_t task, int worker) {
      auto* inputs = reinterpret_cast<float*>(scratch + worker * worker_bytes() + kCacheLineBytes);
      float* products = inputs + PointCount(m_) * PointStride(input_width_);
      const size_t block = task / bands_;
      const Range tiles = EvenPart(tiles_, blocks_, block);
      const size_t first = task % bands_ * kBand;
      const Range channels = {first, std::min(first + kBand, conv_.shape.group_outputs)};

      if (*held_block(worker) != block) {
        TransformInputs(tiles, inputs);
        *held_block(worker) = block;
      }
      MultiplyPoints(inputs, tiles.size(), channels, products);
      TransformOutputs(products, tiles, channels);
    });
  }

 private:
  size_t BlockCount(int workers) const {
    // Each block streams the whole filter, so it takes this many tiles even if they overflow L2.
    constexpr size_t kLeastTiles = 24;
    constexpr size_t kMostTiles = 60;

    const size_t tile_bytes = PointCount(m_) * (input_width_ + band_width_) * sizeof(float);
    const size_t fitting = std::clamp(Level2CacheBytes() / 2 / tile_bytes, kLeastTiles, kMostTiles);
    size_t blocks = std::max<size_t>((tiles_ + fitting / 2) / fitting, 1);

    while (blocks * bands_ % workers != 0 && tiles_ / (blocks + 1) >= kLeastTiles / 2 &&
           blocks * bands_ < 8 * static_cast<size_t>(workers)) {
      ++blocks;
    }
    return blocks;
  }

  // An odd number of cache lines, so that the points of a tile fall into different sets.
  size_t PointStride(size_t width) const {
    constexpr size_t kLine = kCacheLineBytes / sizeof(float);
    return (DivideUp(DivideUp(tiles_, blocks_) * width, kLine) | 1) * kLine;
  }

  TilePlace PlaceOf(size_t tile) const {
    return {tile / tiles_x_ / tiles_y_, TileSide(conv_.shape.y, m_, tile / tiles_x_ % tiles_y_),
            TileSide(conv_.shape.x, m_, tile % tiles_x_)};
  }

  void TransformInputs(Range tiles, float* inputs) const {
    const ConvShape& shape = conv_.shape;
    const ImageStrides& strides = conv_.strides;
    const size_t point_stride = PointStride(input_width_);

    TilePlace place = PlaceOf(tiles.begin);
    for (size_t left = tiles.size(); left != 0; --left, place.Advance(), inputs += input_width_) {
      const float* corner = conv_.input + static_cast<ptrdiff_t>(place.image) * strides.batch +
                            shape.y.Source(place.y.first(), 0) * strides.y +
                            shape.x.Source(place.x.first(), 0) * strides.x;
      transforms_.input({corner, strides.y * static_cast<ptrdiff_t>(shape.y.dilation),
                         strides.x * static_cast<ptrdiff_t>(shape.x.dilation), place.y.inside(),
                         place.x.inside(), shape.group_inputs},
                        inputs, point_stride);
    }
  }

  void MultiplyPoints(const float* inputs, size_t tiles, Range channels, float* products) const {
    const size_t depth = conv_.shape.group_inputs;
    const size_t input_stride = PointStride(input_width_);
    const size_t product_stride = PointStride(band_width_);
    const size_t width = RoundUp(channels.size(), kernels_.lanes);
    const float* panel = conv_.filter + channels.begin * PointCount(m_) * depth;
    PanelProduct product = {
        .rows = tiles, .depth = depth, .left_stride = input_width_, .output_stride = band_width_};

    for (size_t point = 0; point < PointCount(m_); ++point) {
      for (size_t column = 0; column < width; column += kernels_.panel_width) {
        product.columns = std::min(width - column, kernels_.panel_width);
        product.left = inputs + point * input_stride;
        product.output = products + point * product_stride + column;

        product.panel = panel;
        panel += depth * product.columns;
        product.prefetch = panel;
        product.prefetch_bytes = depth * product.columns * sizeof(float);
        kernels_.multiply_panel(product);
      }
    }
  }

  void TransformOutputs(const float* products, Range tiles, Range channels) const {
    const ConvShape& shape = conv_.shape;
    const size_t point_stride = PointStride(band_width_);

    TilePlace place = PlaceOf(tiles.begin);
    for (size_t left = tiles.size(); left != 0; --left, place.Advance(), products += band_width_) {
      const size_t pixel =
          (place.image * shape.y.output + place.y.first()) * shape.x.output + place.x.first();
      transforms_.output(products, point_stride,
                         {.corner = conv_.output + pixel * conv_.output_stride + channels.begin,
                          .pixel_stride = conv_.output_stride,
                          .row_pixels = shape.y.dilation * shape.x.output,
                          .column_pixels = shape.x.dilation,
                          .rows = place.y.outputs(),
                          .columns = place.x.outputs(),
                          .channels = channels.size(),
                          .epilogue = EpilogueAt(conv_.epilogue, pixel, channels.begin)});
    }
  }

  const Conv& conv_;
  const GemmKernels& kernels_;
  const WinogradTransforms& transforms_;
  size_t m_;
  size_t tiles_x_;
  size_t tiles_y_;
  size_t tiles_;
  size_t bands_;
  size_t input_width_;
  size_t band_width_;
  size_t blocks_;
};

template <size_t kM>
size_t ScratchBytes(const Conv& conv, int workers) {
  return workers * Winograd(conv, kM, workers).worker_bytes();
}

template <size_t kM>
void Run(const Conv& conv, std::byte* scratch, Workers& workers) {
  Winograd(conv, kM, workers.count()).Run(scratch, workers);
}

}  // namespace

size_t WinogradTileCount(const ConvShape& shape, size_t m) {
  return shape.batch * TilesAlong(shape.y, m) * TilesAlong(shape.x, m);
}

constinit const ConvMethod kWinograd2Method = {FilterFloats<2>, Pack<2>, ScratchBytes<2>, Run<2>};
constinit const ConvMethod kWinograd4Method = {FilterFloats<4>, Pack<4>, ScratchBytes<4>, Run<4>};

}  // namespace ortolan::mlas
