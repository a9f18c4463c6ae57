// One plain row times many panels, which follow one another. A panel may start with `kTables` rows
// that are not weights, of which the first holds a factor for each column.

#pragma once

#include "mlas/kernels/common/product_tile.h"

namespace ortolan::mlas::MLAS_ISA {

// Takes kPanels panels of kVectors vectors each, from `column` on.
template <size_t kTables, size_t kPanels, size_t kVectors, typename Weight>
void MultiplyRowByPanels(const PanelProduct& product, const Weight* panels, size_t column) {
  constexpr size_t kWidth = kVectors * kLanes;
  const size_t last_lanes = kPanels > 1 ? kLanes : product.columns - column - (kWidth - kLanes);
  const float* const left[1] = {product.left + product.row_offset};
  const size_t depth = product.depth;
  const size_t height = kTables + depth;
  panels += column * height;

  Tile<1, kVectors> tiles[kPanels];
  MLAS_UNROLL for (size_t p = 0; p < kPanels; ++p) tiles[p].Start();
  for (size_t k = 0; k < depth; ++k) {
    MLAS_UNROLL for (size_t p = 0; p < kPanels; ++p) {
      tiles[p].Step(left, k, panels + (p * height + kTables + k) * kWidth);
    }
  }
  MLAS_UNROLL for (size_t p = 0; p < kPanels; ++p) {
    if constexpr (kTables != 0) tiles[p].ScaleColumns(panels + p * height * kWidth);
    tiles[p].Finish(product, 0, column + p * kWidth, Smaller(last_lanes, kLanes));
  }
}

template <size_t kTables, size_t kVectors, typename Weight>
void MultiplyRowByOnePanel(const PanelProduct& product, const Weight* panels, size_t column) {
  if (product.columns - column > (kVectors - 1) * kLanes) {
    MultiplyRowByPanels<kTables, 1, kVectors>(product, panels, column);
  } else if constexpr (kVectors > 1) {
    MultiplyRowByOnePanel<kTables, kVectors - 1>(product, panels, column);
  }
}

template <typename Weight, size_t kTables = 0, size_t kVectors = kPanelVectors>
void MultiplyRow(const PanelProduct& product) {
  constexpr size_t kWidth = kVectors * kLanes;
  const auto* panels = static_cast<const Weight*>(product.panel);

  // Eight sums in flight hide the latency of a multiply-add.
  constexpr size_t kPanels = 8 / kVectors;

  size_t column = 0;
  for (; column + kPanels * kWidth <= product.columns; column += kPanels * kWidth) {
    MultiplyRowByPanels<kTables, kPanels, kVectors>(product, panels, column);
  }
  for (; column < product.columns; column += kWidth) {
    MultiplyRowByOnePanel<kTables, kVectors>(product, panels, column);
  }
}

}  // namespace ortolan::mlas::MLAS_ISA
