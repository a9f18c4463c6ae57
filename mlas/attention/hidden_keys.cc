#include "mlas/attention/hidden_keys.h"

#include <algorithm>
#include <cmath>

#include "mlas/vector/reduce.h"

namespace ortolan::mlas {
namespace {

constexpr size_t kChunk = 64;

// Fewer are quicker computed than checked.
constexpr size_t kLeastHiddenKeys = 8;

// The exponential of a number this far below zero is zero.
constexpr float kVanishingGap = 110;

bool Hides(const Attention& attention, const QueryRow& row, size_t key) {
  float score = 0;
  for (size_t index = 0; index < kMostMasks; ++index) {
    const AttentionMask& mask = attention.masks[index];
    if (row.masks[index] == nullptr) continue;
    score = Masked(mask, score, row.masks[index][mask.repeats_over_keys ? 0 : key]);
  }
  return score <= kHidingLevel;
}

// Whether the rows of each mask lie evenly spaced under the tile.
bool HasPlainMasks(const Attention& attention, const TileQueries& queries) {
  return std::ranges::all_of(attention.masks, [&](const AttentionMask& mask) {
    return mask.values.data == nullptr ||
           (!mask.repeats_over_keys && mask.values.position_stride >= 0 &&
            (queries.heads.size() == 1 || mask.values.head_stride == 0));
  });
}

// For each of a chunk of keys, the most that the masks make of a score of zero for any query.
void FindCeilings(const Attention& attention, const TileQueries& queries, Range keys,
                  float* ceilings) {
  std::fill_n(ceilings, keys.size(), 0.0F);
  for (const AttentionMask& mask : attention.masks) {
    if (mask.values.data == nullptr) continue;

    const ptrdiff_t stride = mask.values.position_stride;
    const ReductionKind most_lenient = mask.kind == MaskKind::kKeep
                                           ? ReductionKind::kSumOfMagnitudes
                                       : mask.kind == MaskKind::kDrop ? ReductionKind::kMin
                                                                      : ReductionKind::kMax;
    float values[kChunk];
    ActiveKernels().reduction->each_column(
        most_lenient,
        mask.values.Row(queries.batch, queries.heads.begin, queries.positions.begin) + keys.begin,
        stride, stride == 0 ? 1 : queries.positions.size(), keys.size(), nullptr, values);

    // Unless a mask lowers the score or fills in a low one, no key counts as hidden by it.
    for (size_t i = 0; i < keys.size(); ++i) {
      const bool is_unsure = mask.kind != MaskKind::kAdd && (!(values[i] >= 0) || !(mask.fill < 0));
      const float lenient = Masked(mask, ceilings[i], values[i]);
      const bool may_fill = mask.kind == MaskKind::kKeep || mask.kind == MaskKind::kDrop;
      ceilings[i] = is_unsure ? NAN : may_fill ? std::max(lenient, mask.fill) : lenient;
    }
  }
}

// Counts the hidden keys from one end of the range, and raises `level` to their highest ceiling.
size_t CountHidden(const Attention& attention, const TileQueries& queries, Range keys,
                   bool from_end, float& level) {
  for (size_t done = 0; done < keys.size(); done += kChunk) {
    const size_t count = std::min(keys.size() - done, kChunk);
    const size_t first = from_end ? keys.end - done - count : keys.begin + done;
    float ceilings[kChunk];
    FindCeilings(attention, queries, {first, first + count}, ceilings);

    for (size_t i = 0; i < count; ++i) {
      const float ceiling = ceilings[from_end ? count - 1 - i : i];
      if (!(ceiling <= kHidingLevel)) return done + i;
      level = std::max(level, ceiling);
    }
  }
  return keys.size();
}

// Infinite if any row is not finite.
float LargestNorm(const float* data, ptrdiff_t stride, Range rows, size_t size) {
  if (stride < 0) return INFINITY;

  float largest = 0;
  for (size_t first = rows.begin; first < rows.end; first += kChunk) {
    const size_t count = std::min(rows.end - first, kChunk);
    float squares[kChunk];
    ActiveKernels().reduction->each_row(ReductionKind::kSumOfSquares, data + first * stride, stride,
                                        count, size, nullptr, squares);
    for (size_t i = 0; i < count; ++i) {
      largest = squares[i] < INFINITY ? std::max(largest, squares[i]) : INFINITY;
    }
  }
  return std::sqrt(largest);
}

// Not finite if the keys or their values could have an effect however low their weights are.
float BoundScores(const Attention& attention, const TileQueries& queries, const AttentionTile& tile,
                  Range kept) {
  float key = 0;
  for (const Range& hidden : {Range{tile.first_key, kept.begin}, Range{kept.end, tile.end_key}}) {
    if (std::isinf(LargestNorm(tile.values, tile.value_stride, hidden, attention.value_size))) {
      return INFINITY;
    }
    key = std::max(key, LargestNorm(tile.keys, tile.key_stride, hidden, attention.key_size));
  }

  float query = 0;
  for (size_t head = queries.heads.begin; head < queries.heads.end; ++head) {
    query = std::max(
        query, LargestNorm(attention.query.Row(queries.batch, head, 0),
                           attention.query.position_stride, queries.positions, attention.key_size));
  }
  return std::abs(attention.scale) * query * key;
}

}  // namespace

bool LeaveOutHiddenKeys(const Attention& attention, const TileQueries& queries,
                        AttentionTile& tile) {
  Range kept = {tile.first_key, tile.end_key};
  if (kept.size() <= kLeastHiddenKeys || !HasPlainMasks(attention, queries)) return false;

  const QueryRow& first_row = tile.rows[0];
  const QueryRow& last_row = tile.rows[tile.row_count - 1];
  float level = -INFINITY;
  if (Hides(attention, last_row, kept.end - kLeastHiddenKeys)) {
    kept.end -= CountHidden(attention, queries, kept, /*from_end=*/true, level);
  }
  if (Hides(attention, first_row, kept.begin + kLeastHiddenKeys - 1)) {
    kept.begin += CountHidden(attention, queries, kept, /*from_end=*/false, level);
  }
  if (kept.size() == 0 || kept.size() + kLeastHiddenKeys > tile.end_key - tile.first_key)
    return false;

  // A query that sees no key at all weighs them all alike, and the kernel would only find that out.
  if (Hides(attention, first_row, kept.begin) || Hides(attention, last_row, kept.end - 1)) {
    return false;
  }

  // Half the level leaves room for the rounding of a score beside it.
  const float least = level / 2 + BoundScores(attention, queries, tile, kept) + kVanishingGap;
  if (!(least < 0)) return false;

  tile.first_key = kept.begin;
  tile.end_key = kept.end;
  tile.least_maximum = least;
  return true;
}

}  // namespace ortolan::mlas
