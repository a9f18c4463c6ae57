#include "mlas/attention.h"

#include <algorithm>

#include "mlas/attention_kernels.h"
#include "mlas/blocking.h"

namespace ortolan::mlas {
namespace {

// The rows of a key head run [query][head of the group], so that those of a tile see nearly the
// same keys.
size_t RowsPerKeyHead(const Attention& attention) {
  return attention.queries * (attention.heads / std::max<size_t>(attention.key_heads, 1));
}

bool IsNarrow(const Attention& attention) {
  return attention.reports_scores ||
         RowsPerKeyHead(attention) <= ActiveAttentionKernels().lanes / 2;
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

QueryRow FindRow(const Attention& attention, size_t batch, size_t head, size_t query) {
  const AttentionSpan& span = attention.spans != nullptr ? attention.spans[batch] : attention.span;
  const Range keys = VisibleKeys(attention, span, query);
  QueryRow row = {.query = attention.query.Row(batch, head, query),
                  .output = attention.output.Row(batch, head, query),
                  .first_key = keys.begin,
                  .end_key = keys.end};

  for (size_t index = 0; index < kMostMasks; ++index) {
    const Heads<const float>& mask = attention.masks[index].values;
    if (mask.data != nullptr) row.masks[index] = mask.Row(batch, head, query);
  }
  if (attention.sinks != nullptr) row.sink = attention.sinks + head;
  if (attention.reports_scores) {
    const size_t index = (batch * attention.heads + head) * attention.queries + query;
    row.scores = attention.scores + index * attention.keys;
  }
  return row;
}

AttentionTile FindTile(const Attention& attention, size_t batch, size_t key_head, Range range,
                       QueryRow* rows) {
  const size_t group = attention.heads / attention.key_heads;
  size_t query = range.begin / group;
  size_t member = range.begin % group;
  for (size_t index = 0; index < range.size(); ++index) {
    rows[index] = FindRow(attention, batch, key_head * group + member, query);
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
          .first_key = rows[0].first_key,
          .end_key = rows[range.size() - 1].end_key};
}

}  // namespace

size_t AttentionScratchFloats(const Attention& attention) {
  const size_t floats =
      IsNarrow(attention) ? std::min(RowsPerKeyHead(attention), kNarrowTileRows) * attention.keys
                          : kWideTileRows * (attention.key_size + attention.value_size + kKeyBlock);
  return RoundUp(floats, kCacheLineBytes / sizeof(float));
}

void Attend(const Attention& attention, float* scratch, Workers& workers) {
  const AttentionKernels& kernels = ActiveAttentionKernels();
  const bool is_narrow = IsNarrow(attention);
  const size_t rows = RowsPerKeyHead(attention);
  const size_t tiles = DivideUp(rows, is_narrow ? kNarrowTileRows : kWideTileRows);
  const size_t scratch_stride = AttentionScratchFloats(attention);

  const auto attend_tile = [&](size_t task, int worker) {
    const size_t head = task / tiles;
    const Range range = EvenPart(rows, tiles, task % tiles, is_narrow ? 1 : kernels.lanes);

    QueryRow storage[kWideTileRows];
    AttentionTile tile =
        FindTile(attention, head / attention.key_heads, head % attention.key_heads, range, storage);
    tile.scratch = scratch + worker * scratch_stride;
    (is_narrow ? kernels.attend_narrow : kernels.attend_wide)(attention, tile);
  };

  const size_t heads = attention.batch * attention.key_heads;
  const size_t work = heads * std::max(rows, kWorkPerValueMoved) * attention.keys *
                      (attention.key_size + attention.value_size);
  Workers caller;
  (TaskCount(work, workers.count()) > 1 ? workers : caller).Run(heads * tiles, attend_tile);
}

}  // namespace ortolan::mlas
