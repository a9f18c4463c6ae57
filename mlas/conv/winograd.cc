// Winograd's convolution. The output is cut into tiles, and the filter into pieces of up to three
// taps along each axis that is transformed. The inputs under each piece become points, each point
// is one matrix product over the pieces and channels, and the products are transformed back. With
// tiles of 4 x 4 that is a quarter of the multiplications, and along one axis a half.
//
// The three steps run back to back on a block of tiles, so that their intermediates stay in cache:
//
//   inputs    [point][tile][piece][input channel]
//   products  [point][tile][output channel of the band]
//   rows      [point][slice][tile]: the inputs in another arithmetic, kept if there are more bands
//
// Where that makes too few tasks, all tiles are one block, and the workers share each step in turn.
//
// The transforms mix all pixels of a tile. Where that would show, as beside an infinity or a hole,
// the tile is computed by the textbook's sums instead.

#include <algorithm>
#include <span>
#include <utility>

#include "mlas/conv/algorithms.h"
#include "mlas/conv/winograd_filter.h"
#include "mlas/gemm/converted.h"

namespace ortolan::mlas {
namespace {

// A block has at most half as many tiles again.
constexpr size_t kMostTiles = 60;

constexpr size_t kWidest = 4;  // The most outputs in a row of a tile.
constexpr size_t kLineFloats = kCacheLineBytes / sizeof(float);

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
        tiling_(conv.shape, conv.recipe.form, conv.strides),
        transforms_(TransformsOf(tiling_)),
        filter_(conv.shape, tiling_, conv.recipe.arithmetic),
        is_converted_(conv.recipe.arithmetic != Arithmetic::kPlain),
        has_plain_filter_(conv.recipe.algorithm == ConvAlgorithm::kAdaptive),
        points_(tiling_.points()),
        tiles_(conv.shape.batch * tiling_.image_tiles()),
        bands_(DivideUp(conv.shape.group_outputs, kWinogradBand)),
        input_width_(PackedFloats(1, filter_.depth() + -conv.shape.group_inputs % kernels_.lanes)),
        band_width_(PackedFloats(1, std::min(conv.shape.group_outputs, kWinogradBand))),
        is_staged_(IsBetterStaged(workers)),
        blocks_(is_staged_ ? 1 : BlockCount(workers)) {}

  size_t ScratchBytes(int workers) const {
    return workers * WorkerBytes() + StageBytes() + TransformedBytes();
  }

  void Run(std::byte* scratch, Workers& workers) const {
    const float* filter = conv_.filter;
    std::byte* shared = scratch + workers.count() * WorkerBytes();
    if (has_plain_filter_) {
      auto* transformed = reinterpret_cast<float*>(shared + StageBytes());
      filter_.Transform(conv_.filter, transformed);
      filter = transformed;
    }
    if (is_staged_) return RunStaged(filter, scratch, shared, workers);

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

  size_t most_tiles() const { return DivideUp(tiles_, blocks_); }

  // The products' memory later holds a row of zeros, and what the textbook's sums need.
  size_t ProductFloats() const {
    return std::max(is_staged_ ? 0 : points_ * PointStride(band_width_), DirectFloats());
  }

  size_t DirectFloats() const {
    size_t direct =
        has_plain_filter_ ? 0 : 9 * std::min(kernels_.panel_width, band_width_) * input_width_;
    if (is_converted_) direct = GemmScratchFloats(kWidest, filter_.Direct(conv_.filter));
    return ZeroFloats() + direct;
  }

  size_t ZeroFloats() const { return RoundUp(input_width_, kLineFloats); }

  bool keeps_rows() const { return bands_ > 1 && !is_staged_; }

  size_t ConvertedBytes() const {
    if (!is_converted_) return 0;

    const ConvertedMatrix point(filter_.Point(conv_.filter, 0));
    return (keeps_rows() ? points_ * point.slices() : 1) * point.RowsBytes(most_tiles());
  }

  size_t WorkerBytes() const {
    const size_t floats = (is_staged_ ? 0 : points_ * PointStride(input_width_)) + ProductFloats();
    return sizeof(HeldBlock) + ConvertedBytes() + RoundUp(floats * sizeof(float), kCacheLineBytes);
  }

  // The inputs, the products of every band, and whether each tile is sound.
  size_t StageBytes() const {
    if (!is_staged_) return 0;
    return points_ * (PointStride(input_width_) + bands_ * PointStride(band_width_)) *
               sizeof(float) +
           RoundUp(tiles_, kCacheLineBytes);
  }

  // The stages pass everything through other cores' caches, so a third of the workers must idle.
  bool IsBetterStaged(int workers) const {
    const size_t tasks = BlockCount(workers) * bands_;
    const size_t work = points_ * tiles_ * filter_.depth() * conv_.shape.group_outputs;
    return workers > 2 && tiles_ <= BlockGrid::kMostRows &&
           3 * tasks <= 2 * RoundUp(tasks, workers) && TaskCount(work, workers) > 2 * tasks;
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
    return (DivideUp(most_tiles() * width, kLineFloats) | 1) * kLineFloats;
  }

  Range ChannelsOf(size_t band) const {
    return {band * kWinogradBand, std::min((band + 1) * kWinogradBand, conv_.shape.group_outputs)};
  }

  // Some points of some tiles, for one band. The pointers are those of point 0.
  struct Products {
    const float* inputs;
    size_t tiles;
    Range points;
    Range channels;
    float* results;
  };

  void Multiply(const Products& products, const float* filter, bool is_new, std::byte* rows) const {
    if (is_converted_) return MultiplyConverted(products, is_new, rows);
    MultiplyPoints(products, filter + filter_.band(products.channels.begin));
  }

  void RunStaged(const float* filter, std::byte* scratch, std::byte* shared,
                 Workers& workers) const {
    const size_t band_floats = points_ * PointStride(band_width_);
    auto* inputs = reinterpret_cast<float*>(shared);
    float* products = inputs + points_ * PointStride(input_width_);
    auto* is_sound = reinterpret_cast<bool*>(products + bands_ * band_floats);
    const auto rows_of = [&, bytes = WorkerBytes()](int worker) {
      return scratch + worker * bytes + sizeof(HeldBlock);
    };

    const size_t parts = std::min<size_t>(tiles_, workers.count());
    workers.Run(parts, [&](size_t part, int) {
      const Range tiles = EvenPart(tiles_, parts, part);
      TransformInputs(tiles, filter + filter_.importances(), inputs + tiles.begin * input_width_,
                      is_sound + tiles.begin);
    });

    workers.Run(bands_ * points_, [&](size_t task, int worker) {
      const size_t band = task / points_;
      const Range point = {task % points_, task % points_ + 1};
      Multiply({inputs, tiles_, point, ChannelsOf(band), products + band * band_floats}, filter,
               /*is_new=*/true, rows_of(worker));
    });

    workers.Run(parts * bands_, [&, offset = ConvertedBytes()](size_t task, int worker) {
      const Range tiles = EvenPart(tiles_, parts, task / bands_);
      const size_t band = task % bands_;
      const std::span<const bool> sound(is_sound + tiles.begin, tiles.size());
      TransformOutputs(products + band * band_floats + tiles.begin * band_width_, tiles, sound,
                       ChannelsOf(band));
      if (std::ranges::count(sound, false) == 0) return;
      ConvolveDirectly(tiles, sound, ChannelsOf(band),
                       reinterpret_cast<float*>(rows_of(worker) + offset));
    });
  }

  void RunTask(size_t task, const float* filter, HeldBlock& held) const {
    auto* rows = reinterpret_cast<std::byte*>(&held + 1);
    auto* inputs = reinterpret_cast<float*>(rows + ConvertedBytes());
    float* products = inputs + points_ * PointStride(input_width_);
    const size_t block = task / bands_;
    const Range tiles = EvenPart(tiles_, blocks_, block);
    const Range channels = ChannelsOf(task % bands_);

    const bool is_new = std::exchange(held.block, block) != block;
    if (is_new) TransformInputs(tiles, filter + filter_.importances(), inputs, held.is_sound);

    const std::span<const bool> is_sound(held.is_sound, tiles.size());
    const size_t sound_count = std::ranges::count(is_sound, true);
    if (sound_count != 0) {
      Multiply({inputs, tiles.size(), {0, points_}, channels, products}, filter, is_new, rows);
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

  void MultiplyPoints(const Products& task, const float* panel) const {
    const auto [inputs, tiles, points, channels, products] = task;
    const size_t depth = filter_.depth();
    const size_t slice = DivideUp(depth, DivideUp(depth, MostPieceDepth(kernels_)));
    const size_t input_stride = PointStride(input_width_);
    const size_t product_stride = PointStride(band_width_);
    const size_t width = RoundUp(channels.size(), kernels_.lanes);
    PanelProduct product = {.rows = tiles,
                            .left_stride = input_width_,
                            .output_stride = band_width_,
                            .epilogue = {.residual_stride = band_width_}};

    panel += points.begin * depth * width;
    for (size_t point = points.begin; point < points.end; ++point) {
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

  // A point's inputs are converted just before their first use, on their way into L1.
  void MultiplyConverted(const Products& task, bool is_new, std::byte* converted) const {
    const auto [inputs, tiles, points, channels, products] = task;
    const Range all = {0, tiles};
    const size_t input_stride = PointStride(input_width_);
    const size_t product_stride = PointStride(band_width_);
    const size_t point_bytes = filter_.point_floats() * sizeof(float);
    const Range columns = {channels.begin,
                           channels.begin + RoundUp(channels.size(), kernels_.lanes)};
    PanelProduct rows = {.left = inputs + points.begin * input_stride,
                         .left_stride = input_width_,
                         .output = products + points.begin * product_stride,
                         .output_stride = band_width_};

    ConvertedMatrix matrix(filter_.Point(conv_.filter, 0));
    const size_t rows_bytes = keeps_rows() ? matrix.RowsBytes(tiles) : 0;
    const std::byte* next_band = matrix.Piece(0, channels.end % conv_.shape.group_outputs);
    matrix.Advance(points.begin * point_bytes);
    for (size_t point = points.begin; point < points.end; ++point) {
      const std::byte* next_point =
          point + 1 < points_ ? matrix.Piece(0, columns.begin) + point_bytes : next_band;
      for (size_t slice = 0; slice < matrix.slices(); ++slice, converted += rows_bytes) {
        const ConvertedMatrix::Pass pass = {rows, {&all, 1}, slice, converted, nullptr};
        if (is_new) matrix.Convert(pass);
        matrix.Multiply(pass, columns, next_point);
      }
      matrix.Advance(point_bytes);
      rows.left += input_stride;
      rows.output += product_stride;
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
    float* scratch = std::fill_n(memory, ZeroFloats(), 0.0F);
    const size_t step = is_converted_ ? channels.size() : kernels_.panel_width;

    for (size_t column = channels.begin; column < channels.end; column += step) {
      if (!has_plain_filter_ && !is_converted_) filter_.Restore(conv_.filter, column, scratch);
      PanelProduct product = {.columns = std::min(channels.end - column, step),
                              .segments = shape.taps(),
                              .depth = shape.group_inputs,
                              .zeros = memory,
                              .panel = scratch};
      if (has_plain_filter_) product.panel = conv_.filter + column * shape.group_depth();

      TilePlace place(tiling_, tiles.begin);
      for (size_t tile = 0; tile < tiles.size(); ++tile, place.Advance()) {
        for (size_t row = 0; !is_sound[tile] && row < place.rows.outputs(); ++row) {
          ConvolveTileRow(place, row, column, product, scratch);
        }
      }
    }
  }

  void ConvolveTileRow(const TilePlace& place, size_t row, size_t column, PanelProduct product,
                       float* scratch) const {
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
    product.output = conv_.output + pixel * conv_.output_stride;
    product.output_stride = conv_.output_stride * PixelStepOf(tiling_.columns);
    product.epilogue = EpilogueAt(conv_.epilogue, pixel, 0);
    product.epilogue.residual_stride *= PixelStepOf(tiling_.columns);
    if (is_converted_) {
      return MultiplyBlock(product, filter_.Direct(conv_.filter),
                           {column, column + product.columns}, column, scratch);
    }

    product.output += column;
    product.epilogue = EpilogueAt(product.epilogue, 0, column);
    kernels_.multiply_panel(product);
  }

  const Conv& conv_;
  const GemmKernels& kernels_;
  Tiling tiling_;
  const WinogradTransforms& transforms_;
  WinogradFilter filter_;
  bool is_converted_;
  bool has_plain_filter_;  // It is then transformed on each run.
  size_t points_;
  size_t tiles_;
  size_t bands_;
  size_t input_width_;  // With room for the last piece's last vector.
  size_t band_width_;
  bool is_staged_;
  size_t blocks_;
};

size_t FilterFloats(const ConvShape& shape, const ConvRecipe& recipe) {
  return WinogradFilter(shape, Tiling(shape, recipe.form), recipe.arithmetic).PackedFloats();
}

size_t PackingFloatsOf(const ConvShape& shape, const ConvRecipe& recipe) {
  return WinogradFilter(shape, Tiling(shape, recipe.form), recipe.arithmetic).PackingFloats();
}

void Pack(const FilterToPack& filter, Workers& /*workers*/) {
  WinogradFilter(filter.shape, Tiling(filter.shape, filter.recipe.form), filter.recipe.arithmetic)
      .Pack(filter.weights, filter.packed, filter.scratch);
}

size_t ScratchBytes(const Conv& conv, int workers) {
  return Winograd(conv, workers).ScratchBytes(workers);
}

void Run(const Conv& conv, std::byte* scratch, Workers& workers) {
  Winograd(conv, workers.count()).Run(scratch, workers);
}

}  // namespace

constinit const ConvMethod kWinogradMethod = {FilterFloats, PackingFloatsOf, Pack, ScratchBytes,
                                              Run};
constinit const ConvMethod kAdaptiveMethod = {DirectFilterFloats, nullptr, PackDirectFilter,
                                              ScratchBytes, Run};

}  // namespace ortolan::mlas
