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
// The transforms mix all pixels of a tile. Where that would show, as beside an infinity or a hole,
// the tile is computed by the textbook's sums instead, with a filter that is restored for the
// purpose.

#include <algorithm>
#include <span>
#include <utility>

#include "mlas/conv/algorithms.h"
#include "mlas/conv/winograd_kernels.h"
#include "mlas/conv/winograd_tiles.h"
#include "mlas/gemm/blocking.h"

namespace ortolan::mlas {
namespace {

constexpr size_t kBand = 64;

constexpr size_t PointCount(size_t m) { return (m + 2) * (m + 2); }

const WinogradTransforms& TransformsOf(size_t m) {
  return m == 2 ? ActiveKernels().winograd->two : ActiveKernels().winograd->four;
}

// Where the parts of a packed filter start. After the points come the middle taps, as a packed
// matrix, which cannot be restored exactly; and then the importance of each input channel.
struct FilterLayout {
  FilterLayout(const ConvShape& shape, size_t m)
      : middles(PointCount(m) * PackedFloats(shape.group_inputs, shape.group_outputs)),
        importances(middles + PackedFloats(shape.group_inputs, shape.group_outputs)),
        end(importances + RoundUp(shape.group_inputs, ActiveKernels().gemm->lanes)) {}

  size_t middles;
  size_t importances;
  size_t end;
};

// The part of the points that belongs to the panel of output channels from `column` on.
struct FilterPanel {
  FilterPanel(const ConvShape& shape, size_t m, size_t column) {
    const size_t band = column / kBand * kBand;
    columns = std::min(shape.group_outputs - column, ActiveKernels().gemm->panel_width);
    width = RoundUp(columns, ActiveKernels().gemm->lanes);
    start = (band * PointCount(m) + (column - band)) * shape.group_inputs;
    point_stride = PackedFloats(shape.group_inputs, std::min(shape.group_outputs - band, kBand));
  }

  size_t columns;
  size_t width;
  size_t start;
  size_t point_stride;
};

template <size_t kM>
size_t FilterFloats(const ConvShape& shape) {
  return FilterLayout(shape, kM).end;
}

// Transforms the filters of one panel's output channels, and adds to the importances.
void PackPanel(const ConvShape& shape, size_t m, const float* weights, size_t column,
               float* packed) {
  constexpr size_t kChunk = 16;  // Input channels whose taps are transposed together.
  const WinogradTransforms& transforms = TransformsOf(m);
  const size_t inputs = shape.group_inputs;
  const FilterLayout layout(shape, m);
  const FilterPanel panel(shape, m, column);

  alignas(kCacheLineBytes) float taps[kChunk * 9 * kBand];
  for (size_t first = 0; first < inputs; first += kChunk) {
    const size_t count = std::min(inputs - first, kChunk);
    ActiveKernels().gemm->pack_panel({weights + (column * inputs + first) * 9, 1,
                                      static_cast<ptrdiff_t>(inputs * 9), count * 9, panel.columns},
                                     taps);

    for (size_t input = first; input < first + count; ++input) {
      const float* filter = taps + (input - first) * 9 * panel.width;
      packed[layout.importances + input] += transforms.filter(
          filter, panel.width, packed + panel.start + input * panel.width, panel.point_stride);
      std::copy_n(filter + 4 * panel.width, panel.width,
                  packed + layout.middles + column * inputs + input * panel.width);
    }
  }
}

template <size_t kM>
void Pack(const ConvShape& shape, const float* weights, float* packed, Workers& /*workers*/) {
  const FilterLayout layout(shape, kM);
  const std::span importances(packed + layout.importances, packed + layout.end);
  std::ranges::fill(importances, 0.0F);

  const size_t panel_width = ActiveKernels().gemm->panel_width;
  for (size_t column = 0; column < shape.group_outputs; column += panel_width) {
    PackPanel(shape, kM, weights, column, packed);
  }

  // The faintest are no subnormal numbers, which are slow, and count for nothing in any case.
  constexpr float kLeastImportance = 0x1p-60F;
  const float largest = importances.empty() ? 0 : std::ranges::max(importances);
  for (float& importance : importances) {
    importance = importance > largest * kLeastImportance ? importance / largest : 0;
  }
}

// A block has at most half as many tiles again.
constexpr size_t kMostTiles = 60;

// What a worker knows of the inputs that it holds. Its next task is usually the next band of them.
struct HeldBlock {
  uint64_t block;
  bool is_sound[2 * kMostTiles];
};
static_assert(sizeof(HeldBlock) % kCacheLineBytes == 0);

// One convolution, cut into tasks of one block of tiles and one band of output channels.
class Winograd {
 public:
  Winograd(const Conv& conv, size_t m, int workers)
      : conv_(conv),
        kernels_(*ActiveKernels().gemm),
        transforms_(TransformsOf(m)),
        m_(m),
        layout_(conv.shape, m),
        row_stride_(conv.strides.y * static_cast<ptrdiff_t>(conv.shape.y.dilation)),
        column_stride_(conv.strides.x * static_cast<ptrdiff_t>(conv.shape.x.dilation)),
        tiles_x_(TilesAlong(conv.shape.x, m)),
        tiles_y_(TilesAlong(conv.shape.y, m)),
        tiles_(WinogradTileCount(conv.shape, m)),
        bands_(DivideUp(conv.shape.group_outputs, kBand)),
        input_width_(RoundUp(conv.shape.group_inputs, kernels_.lanes)),
        band_width_(RoundUp(std::min(conv.shape.group_outputs, kBand), kernels_.lanes)),
        blocks_(BlockCount(workers)) {}

  size_t worker_bytes() const {
    const size_t floats = PointCount(m_) * PointStride(input_width_) + ProductFloats();
    return sizeof(HeldBlock) + RoundUp(floats * sizeof(float), kCacheLineBytes);
  }

  void Run(std::byte* scratch, Workers& workers) const {
    const auto held_by = [&](int worker) {
      return reinterpret_cast<HeldBlock*>(scratch + worker * worker_bytes());
    };
    for (int worker = 0; worker < workers.count(); ++worker) held_by(worker)->block = blocks_;

    workers.Run(blocks_ * bands_, [&](size_t task, int worker) {
      HeldBlock* held = held_by(worker);
      auto* inputs = reinterpret_cast<float*>(held + 1);
      float* products = inputs + PointCount(m_) * PointStride(input_width_);
      const size_t block = task / bands_;
      const Range tiles = EvenPart(tiles_, blocks_, block);
      const size_t first = task % bands_ * kBand;
      const Range channels = {first, std::min(first + kBand, conv_.shape.group_outputs)};

      if (std::exchange(held->block, block) != block)
        TransformInputs(tiles, inputs, held->is_sound);
      const std::span<const bool> is_sound(held->is_sound, tiles.size());
      const size_t sound_count = std::ranges::count(is_sound, true);
      if (sound_count != 0) {
        MultiplyPoints(inputs, tiles.size(), channels, products);
        TransformOutputs(products, tiles, is_sound, channels);
      }
      if (sound_count != tiles.size()) ConvolveDirectly(tiles, is_sound, channels, products);
    });
  }

 private:
  // The products' memory later holds a restored panel, and a row of zeros.
  size_t ProductFloats() const {
    const size_t panel_width = std::min(kernels_.panel_width, band_width_);
    return std::max(PointCount(m_) * PointStride(band_width_),
                    (9 * panel_width + 1) * input_width_);
  }

  size_t BlockCount(int workers) const {
    // Each block streams the whole filter, so it takes this many tiles even if they overflow L2.
    constexpr size_t kLeastTiles = 24;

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

  size_t FirstPixel(const TilePlace& place) const {
    const ConvShape& shape = conv_.shape;
    return (place.image * shape.y.output + place.y.first()) * shape.x.output + place.x.first();
  }

  // Perhaps in the padding.
  const float* CornerOf(const TilePlace& place) const {
    return conv_.input + static_cast<ptrdiff_t>(place.image) * conv_.strides.batch +
           conv_.shape.y.Source(place.y.first(), 0) * conv_.strides.y +
           conv_.shape.x.Source(place.x.first(), 0) * conv_.strides.x;
  }

  void TransformInputs(Range tiles, float* inputs, bool* is_sound) const {
    const size_t point_stride = PointStride(input_width_);

    TilePlace place = PlaceOf(tiles.begin);
    for (size_t left = tiles.size(); left != 0; --left, place.Advance(), inputs += input_width_) {
      const WinogradInputTile tile = {
          CornerOf(place),   row_stride_,       column_stride_,
          place.y.inside(),  place.x.inside(),  conv_.shape.group_inputs,
          place.y.outputs(), place.x.outputs(), conv_.filter + layout_.importances};
      *is_sound++ = transforms_.input(tile, inputs, point_stride);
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

  void TransformOutputs(const float* products, Range tiles, std::span<const bool> is_sound,
                        Range channels) const {
    const ConvShape& shape = conv_.shape;
    const size_t point_stride = PointStride(band_width_);

    TilePlace place = PlaceOf(tiles.begin);
    for (size_t tile = 0; tile < tiles.size(); ++tile, place.Advance(), products += band_width_) {
      if (!is_sound[tile]) continue;

      const size_t pixel = FirstPixel(place);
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

  void ConvolveDirectly(Range tiles, std::span<const bool> is_sound, Range channels,
                        float* memory) const {
    const size_t depth = conv_.shape.group_inputs;
    const float* zeros = memory;
    float* filter = std::fill_n(memory, input_width_, 0.0F);

    for (size_t column = channels.begin; column < channels.end; column += kernels_.panel_width) {
      const FilterPanel panel(conv_.shape, m_, column);
      const size_t tap_stride = depth * panel.width;
      transforms_.restore_filter(conv_.filter + panel.start, panel.point_stride, tap_stride, filter,
                                 tap_stride);
      std::copy_n(conv_.filter + layout_.middles + column * depth, tap_stride,
                  filter + 4 * tap_stride);

      const PanelProduct product = {
          .columns = panel.columns, .segments = 9, .depth = depth, .zeros = zeros, .panel = filter};
      TilePlace place = PlaceOf(tiles.begin);
      for (size_t tile = 0; tile < tiles.size(); ++tile, place.Advance()) {
        for (size_t row = 0; !is_sound[tile] && row < place.y.outputs(); ++row) {
          ConvolveTileRow(place, row, column, product);
        }
      }
    }
  }

  void ConvolveTileRow(const TilePlace& place, size_t row, size_t column,
                       PanelProduct product) const {
    constexpr size_t kWidest = 4;
    const float* pointers[9 * kWidest];
    for (size_t tap = 0; tap < 9; ++tap) {
      for (size_t pixel = 0; pixel < place.x.outputs(); ++pixel) {
        const ptrdiff_t y = row + tap / 3;
        const ptrdiff_t x = pixel + tap % 3;
        const bool is_inside = (place.y.inside() >> y & place.x.inside() >> x & 1) != 0;
        pointers[tap * kWidest + pixel] =
            is_inside ? CornerOf(place) + y * row_stride_ + x * column_stride_ : product.zeros;
      }
    }

    const ConvShape& shape = conv_.shape;
    const size_t pixel = FirstPixel(place) + row * shape.y.dilation * shape.x.output;
    product.rows = place.x.outputs();
    product.row_pointers = pointers;
    product.left_stride = kWidest;
    product.output = conv_.output + pixel * conv_.output_stride + column;
    product.output_stride = conv_.output_stride * shape.x.dilation;
    product.epilogue = EpilogueAt(conv_.epilogue, pixel, column);
    product.epilogue.residual_stride *= shape.x.dilation;
    kernels_.multiply_panel(product);
  }

  const Conv& conv_;
  const GemmKernels& kernels_;
  const WinogradTransforms& transforms_;
  size_t m_;
  FilterLayout layout_;
  ptrdiff_t row_stride_;  // Between the inputs of a tile.
  ptrdiff_t column_stride_;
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

constinit const ConvMethod kWinograd2Method = {FilterFloats<2>, Pack<2>, ScratchBytes<2>, Run<2>};
constinit const ConvMethod kWinograd4Method = {FilterFloats<4>, Pack<4>, ScratchBytes<4>, Run<4>};

}  // namespace ortolan::mlas
