#include "mlas/attention/attention.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <new>
#include <utility>

#include "mlas/attention/attention_kernels.h"
#include "mlas/attention/converted_head.h"
#include "mlas/attention/hidden_keys.h"
#include "mlas/gemm/converted.h"
#include "mlas/runtime/tasks.h"
#include "mlas/vector/reduce.h"

namespace ortolan::mlas {
namespace {

constexpr size_t kLineFloats = kCacheLineBytes / sizeof(float);

// On AVX2, gathering costs 5% with 128 or 197 queries, and gains 15% with 512.
constexpr size_t kLeastRowsToGather = 256;

// Converting a head takes what it gains with 128 queries of size 64, or twice as many of size 32.
constexpr size_t kLeastElementsToConvert = size_t{128} * 64;
constexpr size_t kLeastSizeToConvert = 32;
constexpr float kLeastSpeedToConvert = 1.5F;

// The rows of a key head run [query][head of the group], so that those of a tile see nearly the
// same keys.
size_t RowsPerKeyHead(const Attention& attention) {
  return attention.queries * (attention.heads / std::max<size_t>(attention.key_heads, 1));
}

bool IsNarrow(const Attention& attention) {
  return attention.reports_scores ||
         RowsPerKeyHead(attention) <= ActiveKernels().attention->lanes / 2;
}

const AttentionSpan& SpanOf(const Attention& attention, size_t batch) {
  return attention.spans != nullptr ? attention.spans[batch] : attention.span;
}

Range VisibleKeys(const Attention& attention, const AttentionSpan& span, size_t query) {
  // Windows may be as wide as an integer goes, so they are compared before they are added.
  const int64_t position = span.query_position + static_cast<int64_t>(query);
  int64_t end = span.key_count;
  if (attention.right_window >= 0 && attention.right_window < end - position) {
    end = std::max<int64_t>(position + attention.right_window + 1, 0);
  }
  int64_t first = 0;
  if (attention.left_window >= 0 && attention.left_window < position) {
    first = std::min(position - attention.left_window, end);
  }
  return {static_cast<size_t>(first), static_cast<size_t>(end)};
}

void FindRow(const Attention& attention, size_t batch, size_t head, size_t query, QueryRow& row) {
  row.query = attention.query.Row(batch, head, query);
  row.output = attention.output.Row(batch, head, query);
  for (size_t index = 0; index < kMostMasks; ++index) {
    const Heads<const float>& mask = attention.masks[index].values;
    row.masks[index] = mask.data != nullptr ? mask.Row(batch, head, query) : nullptr;
  }
  row.sink = attention.sinks != nullptr ? attention.sinks + head : nullptr;

  const size_t index = (batch * attention.heads + head) * attention.queries + query;
  row.scores = attention.reports_scores ? attention.scores + index * attention.keys : nullptr;

  const Range keys = VisibleKeys(attention, SpanOf(attention, batch), query);
  row.first_key = keys.begin;
  row.end_key = keys.end;
}

AttentionTile FindTile(const Attention& attention, size_t batch, size_t key_head, Range range,
                       QueryRow* rows) {
  const size_t group = attention.heads / attention.key_heads;
  size_t query = range.begin / group;
  size_t member = range.begin % group;
  for (size_t index = 0; index < range.size(); ++index) {
    FindRow(attention, batch, key_head * group + member, query, rows[index]);
    if (++member == group) {
      member = 0;
      ++query;
    }
  }

  // Neither end of a window moves back from one query to the next.
  return {.rows = rows,
          .row_count = range.size(),
          .keys = attention.key.Row(batch, key_head, 0),
          .values = attention.value.Row(batch, key_head, 0),
          .key_stride = attention.key.position_stride,
          .value_stride = attention.value.position_stride,
          .first_key = rows[0].first_key,
          .end_key = rows[range.size() - 1].end_key};
}

// Narrows the rows of a tile to those of wanted queries, and gives the others zeros.
Range WantedRows(const Attention& attention, size_t batch, size_t key_head, Range rows) {
  const size_t group = attention.heads / attention.key_heads;
  const auto clear_unless_wanted = [&](size_t row) {
    if (attention.wanted_queries[batch * attention.queries + row / group]) return false;
    std::fill_n(attention.output.Row(batch, key_head * group + row % group, row / group),
                attention.value_size, 0.0F);
    return true;
  };
  while (rows.size() != 0 && clear_unless_wanted(rows.begin)) ++rows.begin;
  while (rows.size() != 0 && clear_unless_wanted(rows.end - 1)) --rows.end;
  return rows;
}

TileQueries QueriesOf(const Attention& attention, size_t batch, size_t key_head, Range rows) {
  const size_t group = attention.heads / attention.key_heads;
  return {batch,
          {key_head * group, (key_head + 1) * group},
          {rows.begin / group, DivideUp(rows.end, group)}};
}

size_t KernelScratchFloats(const Attention& attention) {
  const size_t floats =
      IsNarrow(attention)
          ? std::min(RowsPerKeyHead(attention), kNarrowTileRows) * attention.keys
          : kWideTileRows * (attention.key_size + attention.value_size + kScoreRows);
  return RoundUp(floats, kLineFloats);
}

// Rows that lie between those of other heads fall into a fraction of a cache's sets. So where many
// tiles pass over one head, each worker first gathers its keys and values.
class GatheredHead {
 public:
  static size_t Floats(const Attention& attention) {
    if (IsNarrow(attention) || RowsPerKeyHead(attention) < kLeastRowsToGather) return 0;
    return kLineFloats +
           RoundUp(attention.keys * (attention.key_size + attention.value_size), kLineFloats);
  }

  static bool HasGaps(const Attention& attention) {
    return static_cast<size_t>(attention.key.position_stride) > attention.key_size ||
           static_cast<size_t>(attention.value.position_stride) > attention.value_size;
  }

  // Makes `tile` read the rows that follow this object, and puts them there if they are new.
  void Redirect(const Attention& attention, size_t head, size_t count, AttentionTile& tile) {
    float* keys = reinterpret_cast<float*>(this) + kLineFloats;
    float* values = keys + count * attention.key_size;
    const auto redirect = [&](const float*& rows, ptrdiff_t& stride, size_t size, float* copy) {
      for (size_t row = 0; head != head_ && row < count; ++row, rows += stride) {
        std::memcpy(copy + row * size, rows, size * sizeof(float));
      }
      rows = copy;
      stride = static_cast<ptrdiff_t>(size);
    };
    redirect(tile.keys, tile.key_stride, attention.key_size, keys);
    redirect(tile.values, tile.value_stride, attention.value_size, values);
    head_ = head;
  }

 private:
  size_t head_ = SIZE_MAX;
};

// Zero times such a value is NaN. The kernels do not form that product for the keys outside a
// query's window, or for a query that reads zero.
void SpreadUndefinedValues(const Attention& attention, size_t batch, size_t key_head) {
  const size_t group = attention.heads / attention.key_heads;
  const auto output = [&](size_t row) {
    return attention.output.Row(batch, key_head * group + row % group, row / group);
  };

  const size_t rows = RowsPerKeyHead(attention);
  bool skipped = false;
  for (size_t row = 0; row < rows && !skipped; ++row) {
    const Range keys = VisibleKeys(attention, SpanOf(attention, batch), row / group);
    skipped = keys.size() < attention.keys || output(row)[0] == 0;
  }

  constexpr size_t kChunk = 128;
  const float* values = attention.value.Row(batch, key_head, 0);
  const auto stride = static_cast<size_t>(attention.value.position_stride);
  for (size_t first = 0; skipped && first < attention.value_size; first += kChunk) {
    const size_t count = std::min(attention.value_size - first, kChunk);
    float extremes[2][kChunk];
    for (const int side : {0, 1}) {
      ActiveKernels().reduction->each_column(side == 0 ? ReductionKind::kMin : ReductionKind::kMax,
                                             values + first, stride, attention.keys, count, nullptr,
                                             extremes[side]);
    }

    for (size_t i = 0; i < count; ++i) {
      if (std::isfinite(extremes[0][i]) && std::isfinite(extremes[1][i])) continue;
      for (size_t row = 0; row < rows; ++row) {
        if (std::isfinite(output(row)[first + i])) output(row)[first + i] = NAN;
      }
    }
  }
}

}  // namespace

float Masked(const AttentionMask& mask, float score, float value) {
  if (mask.kind == MaskKind::kAdd) return score + value;
  if (mask.kind == MaskKind::kPenalize) return value > 0 ? score : score + mask.fill;
  return (value != 0) == (mask.kind == MaskKind::kKeep) ? score : mask.fill;
}

Arithmetic ArithmeticOf(const Attention& attention) {
  const ConvertingKernels* words = KernelsFor(Arithmetic::kWords);
  const bool converts =
      attention.arithmetic == Arithmetic::kWords && words != nullptr &&
      words->speed >= kLeastSpeedToConvert && !IsNarrow(attention) &&
      RowsPerKeyHead(attention) * attention.key_size >= kLeastElementsToConvert &&
      std::min({attention.keys, attention.key_size, attention.value_size}) >= kLeastSizeToConvert &&
      attention.key_size <= words->most_depth;
  return converts ? Arithmetic::kWords : Arithmetic::kPlain;
}

size_t AttentionScratchFloats(const Attention& attention) {
  const bool converts = ArithmeticOf(attention) != Arithmetic::kPlain;
  return KernelScratchFloats(attention) +
         std::max(GatheredHead::Floats(attention), converts ? HeadConverter::Floats(attention) : 0);
}

void Attend(const Attention& attention, float* scratch, Workers& workers) {
  const AttentionKernels& kernels = *ActiveKernels().attention;
  const bool is_narrow = IsNarrow(attention);
  const size_t rows = RowsPerKeyHead(attention);
  const size_t tiles = DivideUp(rows, is_narrow ? kNarrowTileRows : kWideTileRows);
  const size_t scratch_stride = AttentionScratchFloats(attention);

  const bool converts = ArithmeticOf(attention) != Arithmetic::kPlain;
  const bool gathers =
      !converts && GatheredHead::HasGaps(attention) && GatheredHead::Floats(attention) != 0;
  const auto held_head = [&, offset = KernelScratchFloats(attention)](int worker) -> void* {
    return scratch + worker * scratch_stride + offset;
  };
  for (int worker = 0; worker < workers.count(); ++worker) {
    if (gathers) new (held_head(worker)) GatheredHead();
    if (converts) new (held_head(worker)) HeadConverter(attention);
  }

  const auto attend_tile = [&](size_t task, int worker) {
    const size_t head = task / tiles;
    const size_t batch = head / attention.key_heads;
    const size_t key_head = head % attention.key_heads;
    Range range = EvenPart(rows, tiles, task % tiles, is_narrow ? 1 : kernels.lanes);
    if (attention.wanted_queries != nullptr) range = WantedRows(attention, batch, key_head, range);
    if (range.size() == 0) return;

    QueryRow storage[kWideTileRows];
    AttentionTile tile = FindTile(attention, batch, key_head, range, storage);
    tile.scratch = scratch + worker * scratch_stride;
    if (gathers) {
      static_cast<GatheredHead*>(held_head(worker))
          ->Redirect(attention, head, SpanOf(attention, batch).key_count, tile);
    }
    if (converts) {
      tile.converted = static_cast<HeadConverter*>(held_head(worker))
                           ->Convert(head, SpanOf(attention, batch).key_count, tile);
    }

    const auto attend = is_narrow ? kernels.attend_narrow : kernels.attend_wide;
    if (AttentionTile narrowed = tile;
        !is_narrow &&
        LeaveOutHiddenKeys(attention, QueriesOf(attention, batch, key_head, range), narrowed) &&
        attend(attention, narrowed)) {
      return;
    }
    if (attend(attention, tile)) return;
    if (std::exchange(tile.converted, nullptr) != nullptr && attend(attention, tile)) return;

    // No weight is above 1, so now they sum to less than that.
    tile.shrink = 1 / static_cast<float>(std::bit_ceil(attention.keys + 1));
    attend(attention, tile);
  };

  const size_t heads = attention.batch * attention.key_heads;
  const size_t work = heads * std::max(rows, kWorkPerValueMoved) * attention.keys *
                      (attention.key_size + attention.value_size);
  Workers caller;
  (TaskCount(work, workers.count()) > 1 ? workers : caller).Run(heads * tiles, attend_tile);

  if (!attention.sums_every_value || attention.value_size == 0 || attention.keys == 0) return;
  for (size_t head = 0; head < heads; ++head) {
    SpreadUndefinedValues(attention, head / attention.key_heads, head % attention.key_heads);
  }
}

}  // namespace ortolan::mlas
