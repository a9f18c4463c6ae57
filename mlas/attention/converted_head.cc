#include "mlas/attention/converted_head.h"

#include <algorithm>
#include <utility>

#include "mlas/gemm/converted.h"
#include "mlas/vector/reduce.h"
#include "mlas/vector/transpose.h"

namespace ortolan::mlas {
namespace {

// The range of the values' norms that the steps of a piece can stand for.
constexpr float kLeastNorm = 0x1p-30F;
constexpr float kMostNorm = 0x1p39F;

bool AreAllFit(const RowsToConvert& rows) {
  return std::count(rows.are_unfit, rows.are_unfit + rows.rows, true) == 0;
}

}  // namespace

// Where the parts of the scratch start.
struct HeadConverter::Layout {
  explicit Layout(const Attention& attention) : kernels(*KernelsFor(attention.arithmetic)) {
    const auto take = [&](size_t bytes) {
      return std::exchange(end, end + RoundUp(bytes, kCacheLineBytes));
    };
    const size_t blocks = DivideUp(attention.keys, kKeyBlock);

    take(sizeof(HeadConverter));
    keys = take(attention.keys * kernels.row_bytes(attention.key_size));
    key_steps = take(attention.key_size * sizeof(float));
    values = take(blocks * attention.value_size * kernels.row_bytes(kKeyBlock));
    value_steps = take(attention.keys * sizeof(float));
    query_pieces = take(kernels.piece_bytes(attention.key_size, kWideTileRows));
    weight_piece = take(kernels.piece_bytes(kKeyBlock, kernels.panel_width));
    turned = take(attention.value_size * kKeyBlock * sizeof(float));
    flags = take(std::max(attention.keys, attention.value_size));
  }

  const ConvertingKernels& kernels;
  size_t keys;
  size_t key_steps;
  size_t values;
  size_t value_steps;
  size_t query_pieces;
  size_t weight_piece;
  size_t turned;
  size_t flags;
  size_t end = 0;
};

size_t HeadConverter::Floats(const Attention& attention) {
  return Layout(attention).end / sizeof(float);
}

HeadConverter::HeadConverter(const Attention& attention) : attention_(attention) {
  const Layout layout(attention);
  converted_ = {.kernels = &layout.kernels,
                .keys = At(layout.keys),
                .key_bytes = layout.kernels.row_bytes(attention.key_size),
                .key_steps = reinterpret_cast<float*>(At(layout.key_steps)),
                .values = At(layout.values),
                .value_bytes = layout.kernels.row_bytes(kKeyBlock),
                .value_steps = reinterpret_cast<float*>(At(layout.value_steps)),
                .query_pieces = At(layout.query_pieces),
                .weight_piece = At(layout.weight_piece)};
  std::fill_n(converted_.key_steps, attention.key_size, 1.0F);
}

const ConvertedHead* HeadConverter::Convert(size_t head, size_t key_count,
                                            const AttentionTile& tile) {
  if (std::exchange(head_, head) != head) {
    const Layout layout(attention_);
    converted_.key_count = key_count;
    is_fit_ = ConvertKeys(tile, layout) && ConvertValues(tile, layout);
  }
  return is_fit_ ? &converted_ : nullptr;
}

bool HeadConverter::ConvertKeys(const AttentionTile& tile, const Layout& layout) {
  const RowsToConvert rows = {.rows = converted_.key_count,
                              .depth = attention_.key_size,
                              .source = tile.keys,
                              .source_stride = static_cast<size_t>(tile.key_stride),
                              .steps = converted_.key_steps,
                              .target = At(layout.keys),
                              .target_stride = converted_.key_bytes,
                              .are_unfit = reinterpret_cast<bool*>(At(layout.flags))};
  layout.kernels.convert_rows(rows);
  return AreAllFit(rows);
}

// Each value is divided by its norm, and its weight multiplied by it. So what a mask hides costs
// the other keys no digits, however large it is.
bool HeadConverter::ConvertValues(const AttentionTile& tile, const Layout& layout) {
  const size_t size = attention_.value_size;
  auto* turned = reinterpret_cast<float*>(At(layout.turned));

  for (size_t first = 0; first < converted_.key_count; first += kKeyBlock) {
    const size_t count = std::min(converted_.key_count - first, kKeyBlock);
    ActiveKernels().transpose->of_32_bits(
        tile.values + static_cast<ptrdiff_t>(first) * tile.value_stride, tile.value_stride, turned,
        kKeyBlock, count, size);

    float* steps = converted_.value_steps + first;
    ActiveKernels().reduction->each_column(ReductionKind::kSumOfMagnitudes, turned, kKeyBlock, size,
                                           count, nullptr, steps);
    if (!std::all_of(steps, steps + count, [](float norm) { return norm <= kMostNorm; }))
      return false;
    for (size_t key = 0; key < count; ++key) steps[key] = 1 / std::max(steps[key], kLeastNorm);

    const RowsToConvert rows = {
        .rows = size,
        .depth = count,
        .source = turned,
        .source_stride = kKeyBlock,
        .steps = steps,
        .target = At(layout.values) + first / kKeyBlock * size * converted_.value_bytes,
        .target_stride = converted_.value_bytes,
        .are_unfit = reinterpret_cast<bool*>(At(layout.flags))};
    layout.kernels.convert_rows(rows);
    if (!AreAllFit(rows)) return false;
  }
  return true;
}

}  // namespace ortolan::mlas
