// Winograd's convolution. The output is cut into tiles, and the filter into pieces of up to three
// taps along each axis that is transformed. The inputs under each piece become points, each point
// is one matrix product over the pieces and channels, and the products are transformed back. With
// tiles of 4 x 4 that is a quarter of the multiplications, and along one axis a half.
//
// The three steps run back to back on a block of tiles, so that their intermediates stay in cache:
//
//   inputs    [point][tile][piece][input channel]
//   products  [point][tile][output channel of the band]
//
// The transforms mix all pixels of a tile. Where that would show, as beside an infinity or a hole,
// the tile is computed by the textbook's sums instead.

#include <algorithm>
#include <span>
#include <utility>

#include "mlas/conv/algorithms.h"
#include "mlas/conv/winograd_filter.h"
#include "mlas/gemm/blocking.h"

namespace ortolan::mlas {
namespace {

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
  Winograd(const Conv& conv, int workers)
      : conv_(conv),
        kernels_(*ActiveKernels().gemm),
        tiling_(conv.shape, conv.form.value_or(WinogradForm()), conv.strides),
        transforms_(TransformsOf(tiling_)),
        filter_(conv.shape, tiling_),
        has_plain_filter_(conv.algorithm == ConvAlgorithm::kAdaptive),
        points_(tiling_.points()),
        tiles_(conv.shape.batch * tiling_.image_tiles()),
        bands_(DivideUp(conv.shape.group_outputs, kWinogradBand)),
        input_width_(PackedFloats(1, filter_.depth() + -conv.shape.group_inputs % kernels_.lanes)),
        band_width_(PackedFloats(1, std::min(conv.shape.group_outputs, kWinogradBand))),
        blocks_(BlockCount(workers)) {}

  size_t ScratchBytes(int workers) const { return workers * WorkerBytes() + TransformedBytes(); }

  void Run(std::byte* scratch, Workers& workers) const {
    const float* filter = conv_.filter;
    if (has_plain_filter_) {
      auto* transformed = reinterpret_cast<float*>(scratch + workers.count() * WorkerBytes());
      filter_.Transform(conv_.filter, transformed);
      filter = transformed;
    }

    const auto held_by = [&, bytes = WorkerBytes()](int worker) {
      return reinterpret_cast<HeldBlock*>(scratch + worker * bytes);
    };
    for (int worker = 0; worker < workers.count(); ++worker) held_by(worker)->block = blocks_;
    workers.Run(blocks_ * bands_,
                [&](size_t task, int worker) { RunTask(task, filter, *held_by(worker)); });
  }

 private:
  size_t TransformedBytes() const {
    return has_plain_filter_ ? filter_.middles() * sizeof(float) : 0;
  }

  // The products' memory later holds a row of zeros, and perhaps a restored panel.
  size_t WorkerBytes() const {
    const size_t restored = has_plain_filter_ ? 0 : 9 * std::min(kernels_.panel_width, band_width_);
    const size_t floats =
        points_ * PointStride(input_width_) +
        std::max(points_ * PointStride(band_width_), (restored + 1) * input_width_);
    return sizeof(HeldBlock) + RoundUp(floats * sizeof(float), kCacheLineBytes);
  }

  size_t BlockCount(int workers) const {
    // Each block streams the whole filter, so it takes this many tiles even if they overflow L2.
    constexpr size_t kLeastTiles = 24;

    const size_t tile_bytes = points_ * (input_width_ + band_width_) * sizeof(float);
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

  void RunTask(size_t task, const float* filter, HeldBlock& held) const {
    auto* inputs = reinterpret_cast<float*>(&held + 1);
    float* products = inputs + points_ * PointStride(input_width_);
    const size_t block = task / bands_;
    const Range tiles = EvenPart(tiles_, blocks_, block);
    const size_t first = task % bands_ * kWinogradBand;
    const Range channels = {first, std::min(first + kWinogradBand, conv_.shape.group_outputs)};

    if (std::exchange(held.block, block) != block) {
      TransformInputs(tiles, filter + filter_.importances(), inputs, held.is_sound);
    }
    const std::span<const bool> is_sound(held.is_sound, tiles.size());
    const size_t sound_count = std::ranges::count(is_sound, true);
    if (sound_count != 0) {
      MultiplyPoints(inputs, tiles.size(), filter + filter_.band(first), channels.size(), products);
      TransformOutputs(products, tiles, is_sound, channels);
    }
    if (sound_count != tiles.size()) ConvolveDirectly(tiles, is_sound, channels, products);
  }

  size_t FirstPixel(const TilePlace& place) const {
    const ConvShape& shape = conv_.shape;
    return place.image * shape.z.output * shape.y.output * shape.x.output + place.layer.pixel() +
           place.rows.pixel() + place.columns.pixel();
  }

  // Perhaps in the padding.
  const float* CornerOf(const TilePlace& place) const {
    return conv_.input + static_cast<ptrdiff_t>(place.image) * conv_.strides.batch +
           place.layer.input_offset() + place.rows.input_offset() + place.columns.input_offset();
  }

  // From one input of a tile to the next.
  static ptrdiff_t StepOf(const TiledAxis& axis) {
    return axis.input_stride * static_cast<ptrdiff_t>(axis.dilation);
  }

  void FindPieces(const TilePlace& place, WinogradPiece* pieces) const {
    const auto offset = [](const TiledAxis& axis, size_t piece) {
      return static_cast<ptrdiff_t>(piece * axis.piece_taps()) * StepOf(axis);
    };
    tiling_.ForEachPiece([&](size_t layer, size_t row, size_t column) {
      *pieces++ = {.offset = offset(tiling_.layers, layer) + offset(tiling_.rows, row) +
                             offset(tiling_.columns, column),
                   .rows_inside = place.layer.Inside(layer) ? place.rows.Inside(row) : uint16_t{0},
                   .columns_inside = place.columns.Inside(column),
                   .row_taps = static_cast<uint8_t>(tiling_.rows.TapsOf(row)),
                   .column_taps = static_cast<uint8_t>(tiling_.columns.TapsOf(column))};
    });
  }

  void TransformInputs(Range tiles, const float* importances, float* inputs, bool* is_sound) const {
    const size_t point_stride = PointStride(input_width_);
    WinogradPiece pieces[kMostAdaptiveTaps];
    WinogradInputTile tile = {.row_stride = StepOf(tiling_.rows),
                              .column_stride = StepOf(tiling_.columns),
                              .channels = conv_.shape.group_inputs,
                              .pieces = pieces,
                              .piece_count = tiling_.pieces(),
                              .importances = importances};

    // All inner tiles have the same pieces.
    bool was_inner = false;
    TilePlace place(tiling_, tiles.begin);
    for (size_t left = tiles.size(); left != 0; --left, place.Advance(), inputs += input_width_) {
      if (!std::exchange(was_inner, place.is_inner()) || !was_inner) FindPieces(place, pieces);
      tile.corner = CornerOf(place);
      tile.output_rows = place.rows.outputs();
      tile.output_columns = place.columns.outputs();
      *is_sound++ = transforms_.input(tile, inputs, point_stride);
    }
  }

  void MultiplyPoints(const float* inputs, size_t tiles, const float* panel, size_t channels,
                      float* products) const {
    const size_t depth = filter_.depth();
    const size_t slice = DivideUp(depth, DivideUp(depth, MostPieceDepth(kernels_)));
    const size_t input_stride = PointStride(input_width_);
    const size_t product_stride = PointStride(band_width_);
    const size_t width = RoundUp(channels, kernels_.lanes);
    PanelProduct product = {.rows = tiles,
                            .left_stride = input_width_,
                            .output_stride = band_width_,
                            .epilogue = {.residual_stride = band_width_}};

    for (size_t point = 0; point < points_; ++point) {
      for (size_t column = 0; column < width; column += kernels_.panel_width) {
        product.columns = std::min(width - column, kernels_.panel_width);
        product.output = products + point * product_stride + column;

        for (size_t first = 0; first < depth; first += slice) {
          product.depth = std::min(depth - first, slice);
          product.left = inputs + point * input_stride + first;
          product.epilogue.residual = first == 0 ? nullptr : product.output;
          product.panel = panel;
          panel += product.depth * product.columns;
          product.prefetch = panel;
          product.prefetch_bytes = slice * product.columns * sizeof(float);
          kernels_.multiply_panel(product);
        }
      }
    }
  }

  void TransformOutputs(const float* products, Range tiles, std::span<const bool> is_sound,
                        Range channels) const {
    const size_t point_stride = PointStride(band_width_);

    TilePlace place(tiling_, tiles.begin);
    for (size_t tile = 0; tile < tiles.size(); ++tile, place.Advance(), products += band_width_) {
      if (!is_sound[tile]) continue;

      const size_t pixel = FirstPixel(place);
      transforms_.output(products, point_stride,
                         {.corner = conv_.output + pixel * conv_.output_stride + channels.begin,
                          .pixel_stride = conv_.output_stride,
                          .row_pixels = PixelStepOf(tiling_.rows),
                          .column_pixels = PixelStepOf(tiling_.columns),
                          .rows = place.rows.outputs(),
                          .columns = place.columns.outputs(),
                          .channels = channels.size(),
                          .epilogue = EpilogueAt(conv_.epilogue, pixel, channels.begin)});
    }
  }

  // From one output of a tile to the next.
  static size_t PixelStepOf(const TiledAxis& axis) { return axis.pixel_stride * axis.dilation; }

  void ConvolveDirectly(Range tiles, std::span<const bool> is_sound, Range channels,
                        float* memory) const {
    const ConvShape& shape = conv_.shape;
    float* restored = std::fill_n(memory, input_width_, 0.0F);

    for (size_t column = channels.begin; column < channels.end; column += kernels_.panel_width) {
      if (!has_plain_filter_) filter_.Restore(conv_.filter, column, restored);
      const PanelProduct product = {
          .columns = std::min(channels.end - column, kernels_.panel_width),
          .segments = shape.taps(),
          .depth = shape.group_inputs,
          .zeros = memory,
          .panel = has_plain_filter_ ? conv_.filter + column * shape.group_depth() : restored};

      TilePlace place(tiling_, tiles.begin);
      for (size_t tile = 0; tile < tiles.size(); ++tile, place.Advance()) {
        for (size_t row = 0; !is_sound[tile] && row < place.rows.outputs(); ++row) {
          ConvolveTileRow(place, row, column, product);
        }
      }
    }
  }

  void ConvolveTileRow(const TilePlace& place, size_t row, size_t column,
                       PanelProduct product) const {
    constexpr size_t kWidest = 4;
    const float* pointers[kMostAdaptiveTaps * kWidest];
    for (size_t tap = 0; tap < product.segments; ++tap) {
      for (size_t pixel = 0; pixel < place.columns.outputs(); ++pixel) {
        ptrdiff_t offset = 0;
        const auto reach = [&](const TiledAxis& axis, const TileSide& side, size_t output) {
          const size_t input = output + tap / axis.tap_stride % axis.kernel;
          offset += static_cast<ptrdiff_t>(input) * StepOf(axis);
          return axis.Contains(axis.Source(side.first(), input));
        };
        const bool is_inside = reach(tiling_.layers, place.layer, 0) &&
                               reach(tiling_.rows, place.rows, row) &&
                               reach(tiling_.columns, place.columns, pixel);
        pointers[tap * kWidest + pixel] = is_inside ? CornerOf(place) + offset : product.zeros;
      }
    }

    const size_t pixel = FirstPixel(place) + row * PixelStepOf(tiling_.rows);
    product.rows = place.columns.outputs();
    product.row_pointers = pointers;
    product.left_stride = kWidest;
    product.output = conv_.output + pixel * conv_.output_stride + column;
    product.output_stride = conv_.output_stride * PixelStepOf(tiling_.columns);
    product.epilogue = EpilogueAt(conv_.epilogue, pixel, column);
    product.epilogue.residual_stride *= PixelStepOf(tiling_.columns);
    kernels_.multiply_panel(product);
  }

  const Conv& conv_;
  const GemmKernels& kernels_;
  Tiling tiling_;
  const WinogradTransforms& transforms_;
  WinogradFilter filter_;
  bool has_plain_filter_;  // It is then transformed on each run.
  size_t points_;
  size_t tiles_;
  size_t bands_;
  size_t input_width_;  // With room for the last piece's last vector.
  size_t band_width_;
  size_t blocks_;
};

template <size_t kSide>
size_t FilterFloats(const ConvShape& shape) {
  return WinogradFilter(shape, Tiling(shape, {1, kSide, kSide})).PackedFloats();
}

template <size_t kSide>
void Pack(const ConvShape& shape, const float* weights, float* packed, Workers& /*workers*/) {
  WinogradFilter(shape, Tiling(shape, {1, kSide, kSide})).Pack(weights, packed);
}

size_t ScratchBytes(const Conv& conv, int workers) {
  return Winograd(conv, workers).ScratchBytes(workers);
}

void Run(const Conv& conv, std::byte* scratch, Workers& workers) {
  Winograd(conv, workers.count()).Run(scratch, workers);
}

}  // namespace

constinit const ConvMethod kWinograd2Method = {FilterFloats<2>, Pack<2>, ScratchBytes, Run};
constinit const ConvMethod kWinograd4Method = {FilterFloats<4>, Pack<4>, ScratchBytes, Run};
constinit const ConvMethod kAdaptiveMethod = {DirectFilterFloats, PackDirectFilter, ScratchBytes,
                                              Run};

}  // namespace ortolan::mlas
