#include "mlas/half_gemm.h"

#include <sys/auxv.h>

#include <algorithm>

#include "mlas/elementwise.h"
#include "mlas/half.h"
#include "mlas/half_gemm_kernels.h"

namespace ortolan::mlas {
namespace {

// This many rows are narrowed at a time, into 31 KB of stack, and then meet every panel.
constexpr size_t kBandRows = 12 * kHalfTiling.tile_rows;

const HalfGemmKernels* FindHalfGemmKernels() {
#if defined(__aarch64__)
  constexpr uint64_t kVectorHalvesBit = uint64_t{1} << 10;
  static const bool is_supported = (getauxval(AT_HWCAP) & kVectorHalvesBit) != 0;
  if (is_supported) return &neonhalf::kHalfGemmKernels;
#endif
  return nullptr;
}

size_t PanelWidth(size_t columns, size_t first_column) {
  return RoundUp(std::min(columns - first_column, kHalfTiling.panel_width), kHalfTiling.lanes);
}

PanelProduct BandOf(const PanelProduct& whole, Range rows) {
  PanelProduct band = whole;
  band.rows = rows.size();
  if (whole.row_pointers != nullptr) {
    band.row_pointers += rows.begin;
  } else {
    band.left += rows.begin * whole.left_stride;
  }
  band.output += rows.begin * whole.output_stride;
  band.epilogue = EpilogueAt(whole.epilogue, rows.begin, 0);
  return band;
}

// Takes the depth from `first` on. A later slice adds, in float32, to what the earlier ones stored.
void MultiplySlice(const PanelProduct& band, const PackedMatrix& right, Range columns,
                   size_t first) {
  const HalfGemmKernels& kernels = *FindHalfGemmKernels();
  const size_t depth = std::min(right.depth - first, kHalfTiling.depth_block);
  alignas(kCacheLineBytes) uint16_t narrowed[kBandRows * kNarrowedStride];
  kernels.narrow_rows(band, first, depth, narrowed);

  const bool is_last = first + depth == right.depth;
  Epilogue epilogue =
      first == 0 ? band.epilogue : Epilogue{nullptr, band.output, band.output_stride};
  epilogue.activation = is_last ? band.epilogue.activation : Activation{};

  const auto piece = [&](size_t column, size_t k) {
    return right.halves + column * right.depth + k * PanelWidth(right.columns, column);
  };
  for (size_t column = columns.begin; column < columns.end; column += kHalfTiling.panel_width) {
    const size_t next = column + kHalfTiling.panel_width;
    const PanelProduct part = {
        .rows = band.rows,
        .columns = std::min(next, columns.end) - column,
        .depth = depth,
        .output = band.output + column,
        .output_stride = band.output_stride,
        .epilogue = EpilogueAt(epilogue, 0, column),
        .prefetch = next < columns.end ? piece(next, first)
                                       : piece(columns.begin, is_last ? 0 : first + depth),
        .prefetch_bytes = depth * kHalfTiling.panel_width * sizeof(uint16_t)};
    kernels.multiply_panel(part, narrowed, piece(column, first));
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

bool CanMultiplyHalves() {
  return FindHalfGemmKernels() != nullptr && ActiveIsa() != Isa::kPortable;
}

size_t PackedNativeHalves(size_t depth, size_t columns) {
  return depth * RoundUp(columns, kHalfTiling.lanes);
}

void PackNativeFilter(const float* weights, size_t columns, size_t channels, size_t taps,
                      uint16_t* packed) {
  constexpr size_t kRun = 256;
  const size_t depth = channels * taps;
  std::fill_n(packed, PackedNativeHalves(depth, columns), 0);

  for (size_t column = 0; column < columns; ++column) {
    const size_t lane = column % kHalfTiling.panel_width;
    const size_t width = PanelWidth(columns, column - lane);
    uint16_t* target = packed + (column - lane) * depth + lane;

    uint16_t run[kRun];
    for (size_t channel = 0, k = 0; channel < channels; ++channel) {
      for (size_t tap = 0; tap < taps; ++tap, ++k) {
        if (k % kRun == 0) {
          ActiveHalfKernels().to_float16(weights + column * depth + k, run,
                                         std::min(depth - k, kRun));
        }
        target[(tap * channels + channel) * width] = run[k % kRun];
      }
    }
  }
}

const GemmKernels& TilingFor(bool native) { return native ? kHalfTiling : ActiveGemmKernels(); }

void MultiplyBlockNatively(const PanelProduct& rows, const PackedMatrix& right, Range columns) {
  const size_t bands = DivideUp(rows.rows, kBandRows);
  for (size_t index = 0; index < bands; ++index) {
    const PanelProduct band =
        BandOf(rows, EvenPart(rows.rows, bands, index, kHalfTiling.tile_rows));

    // Even without any depth there is an epilogue.
    for (size_t first = 0; first == 0 || first < right.depth; first += kHalfTiling.depth_block) {
      MultiplySlice(band, right, columns, first);
    }
    ActivateBand(band, columns);
  }
}

}  // namespace ortolan::mlas
