// Attention for a few queries, as when a model decodes one token, and rotary embeddings.
//
// Here the lanes run along a key or a value, and each query keeps its whole row of scores. The time
// goes into reading the cache, so all queries of the tile use a block of it before the next is
// read.

#include "mlas/kernels/common/attention_scores.h"
#include "mlas/kernels/common/shuffle.h"

namespace ortolan::mlas::MLAS_ISA {
namespace {

// 8 KB of values of the usual size.
constexpr size_t kValueBlock = 32;

// Leaves the sum of the lanes of vector i in lane i of the first.
template <size_t kBlock = kLanes / 2>
MLAS_INLINE void SumEach(Floats (&vectors)[kLanes]) {
  MLAS_UNROLL for (size_t i = 0; i < kBlock; ++i) {
    ExchangeBlocks<kBlock>(vectors[i], vectors[i + kBlock], std::make_index_sequence<kLanes>());
    vectors[i] += vectors[i + kBlock];
  }
  if constexpr (kBlock > 1) SumEach<kBlock / 2>(vectors);
}

// The products of one query with `count` keys, one in each lane. Keys are read in memory order.
MLAS_INLINE Floats Dots(const float* query, const float* key, ptrdiff_t stride, size_t count,
                        size_t size) {
  const size_t whole = size / kLanes * kLanes;
  Floats sums[kLanes];
  MLAS_UNROLL for (size_t k = 0; k < kLanes; ++k) {
    sums[k] = Floats{};
    if (k >= count) continue;

    const float* row = key + static_cast<ptrdiff_t>(k) * stride;
    for (size_t i = 0; i < whole; i += kLanes) {
      sums[k] = MultiplyAdd(Load(query + i), Load(row + i), sums[k]);
    }
    if (whole < size) {
      sums[k] = MultiplyAdd(LoadFirst(query + whole, size - whole),
                            LoadFirst(row + whole, size - whole), sums[k]);
    }
  }
  SumEach(sums);
  return sums[0];
}

// For the second attempt, since a product may overflow only before it is scaled.
Floats ScaledDots(const float* query, float scale, const float* key, ptrdiff_t stride, size_t count,
                  size_t size) {
  Floats dots = {};
  for (size_t k = 0; k < Smaller(count, kLanes); ++k, key += stride) {
    Floats sums = {};
    for (size_t i = 0; i < size; i += kLanes) {
      sums = MultiplyAdd(LoadUpTo(query + i, size - i) * scale, LoadUpTo(key + i, size - i), sums);
    }
    dots[k] = SumOfLanes(sums)[0];
  }
  return dots;
}

void Score(const Attention& attention, const AttentionTile& tile, size_t first, size_t end) {
  const ptrdiff_t stride = tile.key_stride;
  for (size_t k = first; k < end; k += kLanes) {
    const float* key = tile.keys + static_cast<ptrdiff_t>(k) * stride;
    for (size_t r = 0; r < tile.row_count; ++r) {
      const float* query = tile.rows[r].query;
      const size_t size = attention.key_size;
      const Floats scores = tile.shrink == 1
                                ? Dots(query, key, stride, end - k, size) * attention.scale
                                : ScaledDots(query, attention.scale, key, stride, end - k, size);
      StoreUpTo(tile.scratch + r * attention.keys + k, scores, end - k);
    }
  }
}

// Replaces the scores from `first` to `end` by `change(scores, key)`.
template <typename Change>
MLAS_INLINE void Update(float* scores, size_t first, size_t end, const Change& change) {
  for (size_t k = first; k < end; k += kLanes) {
    StoreUpTo(scores + k, change(LoadUpTo(scores + k, end - k), k), end - k);
  }
}

// Lanes past the end read as masked.
MLAS_INLINE Floats LoadScores(const float* scores, size_t available) {
  if (available >= kLanes) return Load(scores);
  return KeepFirst(LoadFirst(scores, available), available, Broadcast(-kInfinity));
}

// Returns the sum of the weights that it leaves in place of the scores.
float Weigh(const QueryRow& row, float* scores) {
  const size_t end = row.end_key;
  Floats maxima = Broadcast(row.sink != nullptr ? *row.sink : kLeastMaximum);
  for (size_t k = row.first_key; k < end; k += kLanes) {
    maxima = Max(maxima, LoadScores(scores + k, end - k));
  }
  const float maximum = MaxOfLanes(maxima)[0];

  Floats sums = {};
  for (size_t k = row.first_key; k < end; k += kLanes) {
    const Floats weights = ExpOfBounded(LoadScores(scores + k, end - k) - maximum);
    StoreUpTo(scores + k, weights, end - k);
    sums += weights;
  }
  const float sink = row.sink != nullptr ? ExpOfBounded(Broadcast(*row.sink - maximum))[0] : 0;
  return SumOfLanes(sums)[0] + sink;
}

// Takes one row from scaled scores, known from `first` to `end`, to weights. Returns their sum.
float Soften(const Attention& attention, const QueryRow& row, size_t first, size_t end,
             float* scores) {
  const auto report = [&](ScoreStage stage, size_t from, size_t to, float elsewhere) {
    if (!attention.reports_scores || attention.score_stage != stage) return false;
    for (size_t k = 0; k < attention.keys; ++k) {
      row.scores[k] = k >= from && k < to ? scores[k] : elsewhere;
    }
    return true;
  };
  report(ScoreStage::kScaled, first, end, 0);

  if (attention.softcap > 0) {
    Update(scores, first, end, [&](Floats x, size_t) { return CapScores(x, attention.softcap); });
  }
  report(ScoreStage::kCapped, first, end, 0);

  for (size_t index = 0; index < kMostMasks; ++index) {
    const AttentionMask& mask = attention.masks[index];
    if (mask.values.data == nullptr) continue;
    Update(scores, row.first_key, row.end_key, [&](Floats x, size_t k) {
      const Floats values = LoadMask(mask, row.masks[index], k, row.end_key - k);
      return MaskScores(mask.kind, x, values, Broadcast(mask.fill));
    });
  }
  report(ScoreStage::kMasked, row.first_key, row.end_key, attention.unseen_score);

  const float sum = Weigh(row, scores);
  if (report(ScoreStage::kProbabilities, row.first_key, row.end_key, 0)) {
    Update(row.scores, 0, attention.keys,
           [&](Floats x, size_t) { return Normalize(x, Broadcast(sum), attention.zero_rows); });
  }
  return sum;
}

// Adds weighted values to kVectors vectors of an output, the last of which has `last_lanes`.
template <size_t kVectors>
MLAS_INLINE void AddValues(const float* weights, const float* value, ptrdiff_t stride, size_t count,
                           size_t last_lanes, float* output) {
  Floats sums[kVectors] = {};
  for (size_t k = 0; k < count; ++k, value += stride) {
    const Floats weight = Broadcast(weights[k]);
    MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      const size_t lanes = v + 1 < kVectors ? kLanes : last_lanes;
      sums[v] = MultiplyAdd(LoadUpTo(value + v * kLanes, lanes), weight, sums[v]);
    }
  }

  MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
    const size_t lanes = v + 1 < kVectors ? kLanes : last_lanes;
    StoreUpTo(output + v * kLanes, LoadUpTo(output + v * kLanes, lanes) + sums[v], lanes);
  }
}

void MixValues(const Attention& attention, const AttentionTile& tile) {
  const size_t size = attention.value_size;
  const ptrdiff_t stride = tile.value_stride;

  for (size_t block = tile.first_key; block < tile.end_key; block += kValueBlock) {
    for (size_t r = 0; r < tile.row_count; ++r) {
      const QueryRow& row = tile.rows[r];
      const size_t first = row.first_key > block ? row.first_key : block;
      const size_t end = Smaller(row.end_key, block + kValueBlock);
      if (first >= end) continue;

      const float* weights = tile.scratch + r * attention.keys + first;
      const float* value = tile.values + static_cast<ptrdiff_t>(first) * stride;
      size_t i = 0;
      for (; i + 8 * kLanes <= size; i += 8 * kLanes) {
        AddValues<8>(weights, value + i, stride, end - first, kLanes, row.output + i);
      }
      for (; i + 4 * kLanes <= size; i += 4 * kLanes) {
        AddValues<4>(weights, value + i, stride, end - first, kLanes, row.output + i);
      }
      for (; i < size; i += kLanes) {
        AddValues<1>(weights, value + i, stride, end - first, size - i, row.output + i);
      }
    }
  }
}

bool AttendNarrow(const Attention& attention, const AttentionTile& tile) {
  const size_t first = attention.reports_scores ? 0 : tile.first_key;
  const size_t end = attention.reports_scores ? attention.keys : tile.end_key;
  Score(attention, tile, first, end);

  float sums[kNarrowTileRows];
  for (size_t r = 0; r < tile.row_count; ++r) {
    const QueryRow& row = tile.rows[r];
    float* weights = tile.scratch + r * attention.keys;
    sums[r] = Soften(attention, row, first, end, weights) * tile.shrink;
    if (tile.shrink != 1) {
      Update(weights, row.first_key, row.end_key,
             [&](Floats x, size_t) { return x * tile.shrink; });
    }
    __builtin_memset(row.output, 0, attention.value_size * sizeof(float));
  }

  MixValues(attention, tile);
  FiniteWatch watch;
  for (size_t r = 0; r < tile.row_count; ++r) {
    Update(tile.rows[r].output, 0, attention.value_size, [&](Floats x, size_t) {
      watch.Take(x);
      return Normalize(x, Broadcast(sums[r]), attention.zero_rows);
    });
  }
  return watch.all_finite();
}

// Turns up to kLanes pairs that lie side by side in `count` values.
template <size_t... kLane>
MLAS_INLINE void RotateInterleaved(const float* input, Floats cosines, Floats sines, size_t count,
                                   float* output, std::index_sequence<kLane...> /*lanes*/) {
  const Floats low = LoadUpTo(input, count);
  const Floats high = count > kLanes ? LoadUpTo(input + kLanes, count - kLanes) : Floats{};
  const Floats a = __builtin_shufflevector(low, high, (2 * kLane)...);
  const Floats b = __builtin_shufflevector(low, high, (2 * kLane + 1)...);
  const Floats x = a * cosines - b * sines;
  const Floats y = a * sines + b * cosines;

  StoreUpTo(output, __builtin_shufflevector(x, y, (kLane / 2 + kLane % 2 * kLanes)...), count);
  if (count <= kLanes) return;
  StoreUpTo(output + kLanes,
            __builtin_shufflevector(x, y, ((kLanes + kLane) / 2 + kLane % 2 * kLanes)...),
            count - kLanes);
}

void Rotate(const Rotation& rotation, const float* input, float* output) {
  const size_t pairs = rotation.pairs;
  for (size_t i = 0; i < pairs; i += kLanes) {
    const size_t rest = pairs - i;
    const Floats cosines = LoadUpTo(rotation.cosines + i, rest);
    const Floats sines = LoadUpTo(rotation.sines + i, rest);
    if (rotation.interleaved) {
      RotateInterleaved(input + 2 * i, cosines, sines, 2 * rest, output + 2 * i,
                        std::make_index_sequence<kLanes>());
      continue;
    }

    const Floats a = LoadUpTo(input + i, rest);
    const Floats b = LoadUpTo(input + pairs + i, rest);
    StoreUpTo(output + i, a * cosines - b * sines, rest);
    StoreUpTo(output + pairs + i, a * sines + b * cosines, rest);
  }

  for (size_t i = 2 * pairs; i < rotation.size; i += kLanes) {
    StoreUpTo(output + i, LoadUpTo(input + i, rotation.size - i), rotation.size - i);
  }
}

}  // namespace

constinit const AttentionKernels kAttentionKernels = {
    .lanes = kLanes,
    .attend_wide = AttendWide,
    .attend_narrow = AttendNarrow,
    .rotate = Rotate,
};

}  // namespace ortolan::mlas::MLAS_ISA
