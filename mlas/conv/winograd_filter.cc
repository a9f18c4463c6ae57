#include "mlas/conv/winograd_filter.h"

#include <algorithm>
#include <span>

#include "mlas/conv/algorithms.h"
#include "mlas/gemm/converted.h"

namespace ortolan::mlas {

const WinogradTransforms& TransformsOf(const Tiling& tiling) {
  const WinogradKernels& kernels = *ActiveKernels().winograd;
  const size_t side = tiling.rows.tile_outputs;
  if (side == 1) return kernels.line;
  return side == 2 ? kernels.two : kernels.four;
}

// The part of the points that belongs to the panel of output channels from `column` on.
struct WinogradFilter::Panel {
  Panel(const WinogradFilter& filter, size_t column) {
    const size_t outputs = filter.shape_.group_outputs;
    const size_t band = column / kWinogradBand * kWinogradBand;
    width = PanelWidth(*ActiveKernels().gemm, outputs, column);
    start = filter.band(band) + (column - band) * filter.depth_;
    point_stride = mlas::PackedFloats(filter.depth_, std::min(outputs - band, kWinogradBand));
  }

  size_t width;
  size_t start;
  size_t point_stride;
};

WinogradFilter::WinogradFilter(const ConvShape& shape, const Tiling& tiling, Arithmetic arithmetic)
    : shape_(shape),
      tiling_(tiling),
      arithmetic_(arithmetic),
      depth_(tiling.pieces() * shape.group_inputs),
      point_floats_(PackedBytes(arithmetic, depth_, shape.group_outputs) / sizeof(float)),
      importances_(tiling.points() * point_floats_),
      middles_(importances_ + mlas::PackedFloats(1, depth_ + ActiveKernels().gemm->lanes)) {}

void WinogradFilter::Transform(const float* plain, float* transformed) const {
  const WinogradTransforms& transforms = TransformsOf(tiling_);
  const TiledAxis& rows = tiling_.rows;
  const TiledAxis& columns = tiling_.columns;
  float* importances = transformed + importances_;
  std::fill(importances, transformed + middles_, 0.0F);

  const size_t panel_width = ActiveKernels().gemm->panel_width;
  for (size_t output = 0; output < shape_.group_outputs; output += panel_width) {
    const Panel panel(*this, output);
    const size_t tap_floats = shape_.group_inputs * panel.width;

    size_t step = 0;
    tiling_.ForEachPiece([&](size_t layer, size_t row, size_t column) {
      const size_t tap = layer * tiling_.layers.tap_stride +
                         row * rows.piece_taps() * rows.tap_stride +
                         column * columns.piece_taps() * columns.tap_stride;
      WinogradTaps taps = {.first = plain + output * shape_.group_depth() + tap * tap_floats,
                           .row_stride = rows.tap_stride * tap_floats,
                           .column_stride = columns.tap_stride * tap_floats,
                           .rows = rows.TapsOf(row),
                           .columns = columns.TapsOf(column),
                           .width = panel.width};
      for (size_t left = shape_.group_inputs; left != 0; --left, ++step) {
        importances[step] += transforms.filter(taps, transformed + panel.start + step * panel.width,
                                               panel.point_stride);
        taps.first += panel.width;
      }
    });
  }
  Normalize(importances);
}

size_t WinogradFilter::PackedFloats() const {
  const size_t depth = arithmetic_ == Arithmetic::kPlain ? depth_ : shape_.group_depth();
  return middles_ + PackedBytes(arithmetic_, depth, shape_.group_outputs) / sizeof(float);
}

size_t WinogradFilter::PackingFloats() const {
  if (arithmetic_ == Arithmetic::kPlain) return 0;
  return DirectFilterFloats(shape_, {}) + WinogradFilter(shape_, tiling_).middles_;
}

void WinogradFilter::Pack(const float* weights, float* packed, float* scratch) const {
  if (arithmetic_ == Arithmetic::kPlain) return PackPlain(weights, packed);
  PackConverted(weights, packed, scratch);
}

void WinogradFilter::PackConverted(const float* weights, float* packed, float* scratch) const {
  Workers this_thread;
  PackDirectFilter({shape_, {}, weights, scratch, nullptr}, this_thread);
  ConvertedMatrix(Direct(packed)).Pack(scratch, packed + middles_);

  const WinogradFilter plain(shape_, tiling_);
  float* points = scratch + DirectFilterFloats(shape_, {});
  plain.Transform(scratch, points);
  std::copy(points + plain.importances_, points + plain.middles_, packed + importances_);
  for (size_t point = 0; point < tiling_.points(); ++point) {
    const auto panel_at = [&](size_t column) -> ConvertedMatrix::PlainColumns {
      const size_t offset = column % ActiveKernels().gemm->panel_width;
      const Panel panel(plain, column - offset);
      return {points + panel.start + point * panel.point_stride + offset, panel.width};
    };
    ConvertedMatrix(Point(packed, point)).Pack(panel_at, packed + point * point_floats_);
  }
}

void WinogradFilter::PackPlain(const float* weights, float* packed) const {
  constexpr size_t kChunk = 16;  // Input channels whose taps are transposed together.
  const GemmKernels& kernels = *ActiveKernels().gemm;
  const WinogradTransforms& transforms = TransformsOf(tiling_);
  float* importances = packed + importances_;
  std::fill(importances, packed + middles_, 0.0F);

  alignas(kCacheLineBytes) float chunk[kChunk * 9 * kWinogradBand];
  for (size_t column = 0; column < shape_.group_outputs; column += kernels.panel_width) {
    const Panel panel(*this, column);
    for (size_t input = 0; input < depth_; ++input) {
      if (input % kChunk == 0) {
        kernels.pack_panel({.data = weights + (column * depth_ + input) * 9,
                            .depth_stride = 1,
                            .column_stride = static_cast<ptrdiff_t>(depth_ * 9),
                            .depth = std::min(depth_ - input, kChunk) * 9,
                            .columns = std::min(shape_.group_outputs - column, panel.width)},
                           chunk);
      }

      const float* taps = chunk + input % kChunk * 9 * panel.width;
      importances[input] +=
          transforms.filter({taps, 3 * panel.width, panel.width, 3, 3, panel.width},
                            packed + panel.start + input * panel.width, panel.point_stride);
      std::copy_n(taps + 4 * panel.width, panel.width,
                  packed + middles_ + column * depth_ + input * panel.width);
    }
  }
  Normalize(importances);
}

void WinogradFilter::Restore(const float* packed, size_t column, float* panel) const {
  const Panel source(*this, column);
  const size_t tap_floats = depth_ * source.width;
  TransformsOf(tiling_).restore_filter(packed + source.start, source.point_stride, tap_floats,
                                       panel, tap_floats);
  std::copy_n(packed + middles_ + column * depth_, tap_floats, panel + 4 * tap_floats);
}

// The faintest become no subnormal numbers, which are slow, and count for nothing in any case.
void WinogradFilter::Normalize(float* importances) const {
  constexpr float kLeastImportance = 0x1p-60F;
  const float largest = *std::max_element(importances, importances + depth_ + 1);
  for (float& importance : std::span(importances, depth_)) {
    importance = importance > largest * kLeastImportance ? importance / largest : 0;
  }
}

}  // namespace ortolan::mlas
