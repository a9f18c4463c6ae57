#include "mlas/gemm/packed_rows.h"

#include <algorithm>

#include "mlas/vector/elementwise.h"

namespace ortolan::mlas {
namespace {

// A band lies on the stack.
constexpr size_t kBandBytes = size_t{32} << 10;

// Takes the depth from `first` on.
void MultiplySlice(const GemmKernels& kernels, const PanelProduct& band, const PackedMatrix& right,
                   Range columns, size_t first) {
  const size_t depth = std::min(right.depth - first, kernels.depth_block);
  alignas(kCacheLineBytes) std::byte packed[kBandBytes];
  kernels.pack_rows(band, first, depth, packed);

  const bool is_last = first + depth == right.depth;
  const Epilogue epilogue = EpilogueOfSlice(band, first == 0, is_last);

  const auto piece = [&](size_t column, size_t k) {
    return right.halves + column * right.depth + k * PanelWidth(kernels, right.columns, column);
  };
  for (size_t column = columns.begin; column < columns.end; column += kernels.panel_width) {
    const size_t next = column + kernels.panel_width;
    kernels.multiply_panel({.rows = band.rows,
                            .columns = std::min(next, columns.end) - column,
                            .depth = depth,
                            .packed_rows = packed,
                            .panel = piece(column, first),
                            .output = band.output + column,
                            .output_stride = band.output_stride,
                            .epilogue = EpilogueAt(epilogue, 0, column),
                            .prefetch = next < columns.end
                                            ? piece(next, first)
                                            : piece(columns.begin, is_last ? 0 : first + depth),
                            .prefetch_bytes = depth * kernels.panel_width * sizeof(uint16_t)});
  }
}

void ActivateBand(const PanelProduct& band, Range columns) {
  const Activation& activation = band.epilogue.activation;
  if (activation.kind == ActivationKind::kNone || activation.kind == ActivationKind::kClamp) return;

  for (size_t row = 0; row < band.rows; ++row) {
    float* values = band.output + row * band.output_stride + columns.begin;
    Activate(activation, values, values, columns.size());
  }
}

}  // namespace

void MultiplyPackedRows(const GemmKernels& kernels, const PanelProduct& rows,
                        const PackedMatrix& right, Range columns) {
  const size_t band_tiles = kBandBytes / kernels.packed_row_bytes / kernels.tile_rows;
  const size_t bands = DivideUp(rows.rows, band_tiles * kernels.tile_rows);
  for (size_t index = 0; index < bands; ++index) {
    const PanelProduct band = RowsOf(rows, EvenPart(rows.rows, bands, index, kernels.tile_rows));

    // Even without any depth there is an epilogue.
    for (size_t first = 0; first == 0 || first < right.depth; first += kernels.depth_block) {
      MultiplySlice(kernels, band, right, columns, first);
    }
    ActivateBand(band, columns);
  }
}

}  // namespace ortolan::mlas
