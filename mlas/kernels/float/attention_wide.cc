// Attention for many queries. Everything is computed transposed, with one query in each lane:
//
//   scores^T [key][query]  = key [key][size]     x query^T [size][query]
//   output^T [size][query] = value^T [size][key] x weights^T [key][query]
//
// So keys and values are left operands, read one number at a time from wherever they lie, and the
// first product leaves the second's right operand already packed. The softmax needs no sum across
// lanes. It is taken online, one block of keys at a time: when a block raises a query's maximum,
// what has been summed so far shrinks by exp(old maximum - new maximum).

#include "mlas/kernels/common/attention_scores.h"
#include "mlas/kernels/common/fold.h"
#include "mlas/kernels/common/shuffle.h"

namespace ortolan::mlas::MLAS_ISA {
namespace {

constexpr size_t kPanelVectors = kRegisters / 8;
constexpr size_t kPanelWidth = kPanelVectors * kLanes;
constexpr size_t kLineFloats = 16;

// result[row] = factors * result[row] + sum over k of left(row, k) * right[k], where the rows of
// `right` and `result` are kPanelWidth apart. Without factors, the old result is not read.
struct Product {
  const float* left;
  ptrdiff_t row_stride;
  ptrdiff_t depth_stride;
  size_t rows;
  size_t depth;
  const float* right;
  const Floats* factors;
  float* result;
};

// Registers: kRows x kVectors sums, kVectors of the right operand, and one of the left.
template <size_t kRows, size_t kVectors>
void MultiplyTile(const Product& product, size_t row) {
  float* result = product.result + row * kPanelWidth;
  Floats sums[kRows][kVectors];
  MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
    MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      sums[r][v] = product.factors != nullptr
                       ? Load(result + r * kPanelWidth + v * kLanes) * product.factors[v]
                       : Floats{};
    }
  }

  const ptrdiff_t row_stride = product.row_stride;
  const ptrdiff_t depth_stride = product.depth_stride;
  const float* left = product.left + static_cast<ptrdiff_t>(row) * row_stride;
  const float* right = product.right;
  _Pragma("GCC unroll 2") for (size_t k = product.depth; k != 0; --k) {
    Floats columns[kVectors];
    MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) columns[v] = Load(right + v * kLanes);

    MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
      const Floats value = Broadcast(left[static_cast<ptrdiff_t>(r) * row_stride]);
      MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        sums[r][v] = MultiplyAdd(columns[v], value, sums[r][v]);
      }
    }
    left += depth_stride;
    right += kPanelWidth;
  }

  MLAS_UNROLL for (size_t r = 0; r < kRows; ++r) {
    MLAS_UNROLL for (size_t v = 0; v < kVectors; ++v) {
      Store(result + r * kPanelWidth + v * kLanes, sums[r][v]);
    }
  }
}

template <size_t kVectors = kPanelVectors>
void Multiply(const Product& product, size_t vectors) {
  if constexpr (kVectors > 1) {
    if (vectors < kVectors) return Multiply<kVectors - 1>(product, vectors);
  }

  // Low tiles are bound by latency, so eight last rows go as 4 + 4 and not as 6 + 2.
  constexpr size_t kTall = kVectors == kPanelVectors ? 6 : 8;
  const size_t rows = product.rows;
  size_t row = 0;
  for (; row + kTall <= rows && row + kTall + 2 != rows; row += kTall) {
    MultiplyTile<kTall, kVectors>(product, row);
  }
  for (; row + 4 <= rows; row += 4) MultiplyTile<4, kVectors>(product, row);
  for (; row + 2 <= rows; row += 2) MultiplyTile<2, kVectors>(product, row);
  if (row < rows) MultiplyTile<1, kVectors>(product, row);
}

// Turns some vectors of a panel's columns into a piece.
void ConvertColumns(const ConvertingKernels& kernels, const float* columns, size_t depth,
                    size_t width, float* steps, std::byte* piece) {
  kernels.convert_piece({.panel = columns,
                         .stride = kPanelWidth,
                         .depth = depth,
                         .width = width,
                         .steps = steps,
                         .piece = piece,
                         .keeps_signs = false});
}

// Rows that lie far apart, which the hardware does not fetch ahead.
struct Upcoming {
  const float* data;
  ptrdiff_t stride;
  size_t size;

  MLAS_INLINE void Prefetch(size_t row) const {
    const float* start = data + static_cast<ptrdiff_t>(row) * stride;
    for (size_t i = 0; i < size; i += kLineFloats) __builtin_prefetch(start + i, 0, 2);
  }
};

// Up to kPanelWidth queries on their way through the keys. Lanes past the last query repeat it.
class Panel {
 public:
  void Start(const Attention& attention, const QueryRow* rows, size_t count, float* memory) {
    attention_ = &attention;
    rows_ = rows;
    count_ = count;
    vectors_ = (count + kLanes - 1) / kLanes;
    queries_ = memory;
    outputs_ = memory + attention.key_size * kPanelWidth;
    has_outputs_ = false;

    for (size_t v = 0; v < vectors_; ++v) {
      PackQueries(v);
      maxima_[v] = Broadcast(kLeastMaximum);
      sums_[v] = Floats{};
      if (attention.sinks == nullptr) continue;

      for (size_t lane = 0; lane < kLanes; ++lane) maxima_[v][lane] = *Row(v, lane).sink;
      sums_[v] = Broadcast(1);
    }
  }

  // `first_row` is this panel's among those of the tile.
  void ConvertQueries(const ConvertedHead& head, size_t first_row) {
    const size_t size = attention_->key_size;
    query_pieces_ = head.query_pieces + head.kernels->piece_bytes(size, first_row);
    ForEachPiece(head, [&](size_t column, size_t width) {
      ConvertColumns(*head.kernels, queries_ + column, size, width, head.key_steps,
                     query_pieces_ + head.kernels->piece_bytes(size, column));
    });
  }

  // Takes in whichever of the keys from `first` to `end` some query sees.
  void Visit(const AttentionTile& tile, size_t first, size_t end, float* scores) {
    const Attention& attention = *attention_;
    if (first < rows_[0].first_key) first = rows_[0].first_key;
    end = Smaller(end, rows_[count_ - 1].end_key);
    if (first >= end) return;

    const size_t keys = end - first;
    const ptrdiff_t key_stride = tile.key_stride;
    const ptrdiff_t value_stride = tile.value_stride;
    const float* key = tile.keys + static_cast<ptrdiff_t>(first) * key_stride;
    const float* value = tile.values + static_cast<ptrdiff_t>(first) * value_stride;

    if (tile.converted != nullptr) {
      scores += first % kKeyBlock * kPanelWidth;
      ScoreConverted(*tile.converted, first, keys, scores);
    } else {
      Multiply({key, key_stride, 1, keys, attention.key_size, queries_, nullptr, scores}, vectors_);
    }

    Floats factors[kPanelVectors];
    for (size_t v = 0; v < vectors_; ++v) {
      float* column = scores + v * kLanes;
      if (attention.softcap > 0) Cap(keys, column);
      for (size_t index = 0; index < kMostMasks; ++index) Mask(index, v, first, keys, column);
      HideUnseen(v, first, keys, column);

      // The first panel of a tile asks for what all of them are about to read.
      Upcoming upcoming = {};
      const size_t turn = rows_ == tile.rows && tile.converted == nullptr ? v : 2;
      if (turn == 0) upcoming = {value, value_stride, attention.value_size};
      if (turn == 1 && end + keys <= tile.end_key) {
        upcoming = {key + static_cast<ptrdiff_t>(keys) * key_stride, key_stride,
                    attention.key_size};
      }
      factors[v] = Weigh(v, keys, column, upcoming);
      if (tile.shrink != 1) Shrink(Broadcast(tile.shrink), keys, column);
    }

    if (tile.converted != nullptr) {
      SumConverted(*tile.converted, first, end, scores - first % kKeyBlock * kPanelWidth, factors);
    } else {
      Multiply({value, 1, value_stride, attention.value_size, keys, scores,
                has_outputs_ ? factors : nullptr, outputs_},
               vectors_);
    }
    has_outputs_ = true;
  }

  void Finish(const AttentionTile& tile, FiniteWatch& watch) const {
    const size_t size = attention_->value_size;
    const float shrink = tile.shrink;
    for (size_t v = 0; v < vectors_; ++v) {
      watch.Take(maxima_[v] <= tile.least_maximum ? Broadcast(kInfinity) : Floats{});
      for (size_t i = 0; i < size; i += kLanes) {
        Floats square[kLanes];
        MLAS_UNROLL for (size_t j = 0; j < kLanes; ++j) {
          const bool exists = has_outputs_ && i + j < size;
          const Floats sum =
              exists ? Load(outputs_ + (i + j) * kPanelWidth + v * kLanes) : Floats{};
          watch.Take(sum);
          square[j] = Normalize(sum, sums_[v] * shrink, attention_->zero_rows);
        }
        TransposeSquare(square);
        MLAS_UNROLL for (size_t lane = 0; lane < kLanes; ++lane) {
          StoreUpTo(Row(v, lane).output + i, square[lane], size - i);
        }
      }
    }
  }

 private:
  MLAS_INLINE const QueryRow& Row(size_t v, size_t lane) const {
    return rows_[Smaller(v * kLanes + lane, count_ - 1)];
  }

  template <typename Visit>
  void ForEachPiece(const ConvertedHead& head, Visit visit) const {
    const size_t width = head.kernels->panel_width;
    for (size_t column = 0; column < vectors_ * kLanes; column += width) {
      visit(column, Smaller(vectors_ * kLanes - column, width));
    }
  }

  void ScoreConverted(const ConvertedHead& head, size_t first, size_t keys, float* scores) const {
    const size_t size = attention_->key_size;
    ForEachPiece(head, [&](size_t column, size_t width) {
      head.kernels->multiply_panel(
          {.rows = keys,
           .columns = width,
           .depth = size,
           .converted_rows = head.keys + first * head.key_bytes,
           .converted_stride = head.key_bytes,
           .panel = query_pieces_ + head.kernels->piece_bytes(size, column),
           .output = scores + column,
           .output_stride = kPanelWidth});
    });
  }

  // `weights` are those of a whole block, of which the keys from `first` to `end` have any.
  void SumConverted(const ConvertedHead& head, size_t first, size_t end, float* weights,
                    const Floats* factors) {
    const size_t size = attention_->value_size;
    const size_t block = first / kKeyBlock;
    const size_t start = block * kKeyBlock;
    const size_t depth = Smaller(head.key_count - start, kKeyBlock);
    __builtin_memset(weights, 0, (first - start) * kPanelWidth * sizeof(float));
    __builtin_memset(weights + (end - start) * kPanelWidth, 0,
                     (start + depth - end) * kPanelWidth * sizeof(float));
    for (size_t v = 0; has_outputs_ && v < vectors_; ++v)
      Shrink(factors[v], size, outputs_ + v * kLanes);

    ForEachPiece(head, [&](size_t column, size_t width) {
      ConvertColumns(*head.kernels, weights + column, depth, width, head.value_steps + start,
                     head.weight_piece);
      head.kernels->multiply_panel(
          {.rows = size,
           .columns = width,
           .depth = depth,
           .converted_rows = head.values + block * size * head.value_bytes,
           .converted_stride = head.value_bytes,
           .panel = head.weight_piece,
           .output = outputs_ + column,
           .output_stride = kPanelWidth,
           .epilogue = {.residual = has_outputs_ ? outputs_ + column : nullptr,
                        .residual_stride = kPanelWidth}});
    });
  }

  void PackQueries(size_t v) {
    const size_t size = attention_->key_size;
    const float scale = attention_->scale;
    for (size_t i = 0; i < size; i += kLanes) {
      Floats square[kLanes];
      MLAS_UNROLL for (size_t lane = 0; lane < kLanes; ++lane) {
        square[lane] = LoadUpTo(Row(v, lane).query + i, size - i);
      }
      TransposeSquare(square);
      MLAS_UNROLL for (size_t j = 0; j < kLanes; ++j) {
        if (i + j < size) Store(queries_ + (i + j) * kPanelWidth + v * kLanes, square[j] * scale);
      }
    }
  }

  // The steps below work on a column: one vector of queries, for `keys` keys from `first` on.

  void Cap(size_t keys, float* column) const {
    const float softcap = attention_->softcap;
    for (size_t k = 0; k < keys; ++k, column += kPanelWidth) {
      Store(column, CapScores(Load(column), softcap));
    }
  }

  static void Shrink(Floats factor, size_t keys, float* column) {
    for (size_t k = 0; k < keys; ++k, column += kPanelWidth) Store(column, Load(column) * factor);
  }

  void Mask(size_t index, size_t v, size_t first, size_t keys, float* column) const {
    const AttentionMask mask = attention_->masks[index];
    if (mask.values.data == nullptr) return;

    const Floats fill = Broadcast(mask.fill);
    const float* rows[kLanes];
    bool is_shared = !mask.repeats_over_keys;
    for (size_t lane = 0; lane < kLanes; ++lane) {
      rows[lane] = Row(v, lane).masks[index];
      is_shared &= rows[lane] == rows[0];
    }

    if (is_shared) {
      if (mask.kind == MaskKind::kAdd && AreZeros(rows[0] + first, keys)) return;
      for (size_t k = 0; k < keys; ++k, column += kPanelWidth) {
        Store(column, MaskScores(mask.kind, Load(column), Broadcast(rows[0][first + k]), fill));
      }
      return;
    }

    // A last, partial square spills into rows of the block that nothing reads.
    for (size_t k = 0; k < keys; k += kLanes) {
      Floats square[kLanes];
      MLAS_UNROLL for (size_t lane = 0; lane < kLanes; ++lane) {
        square[lane] = LoadMask(mask, rows[lane], first + k, keys - k);
      }
      TransposeSquare(square);
      MLAS_UNROLL for (size_t j = 0; j < kLanes; ++j, column += kPanelWidth) {
        Store(column, MaskScores(mask.kind, Load(column), square[j], fill));
      }
    }
  }

  void HideUnseen(size_t v, size_t first, size_t keys, float* column) const {
    if (Row(v, kLanes - 1).first_key <= first && Row(v, 0).end_key >= first + keys) return;

    const auto within_block = [&](size_t key) {
      return static_cast<int32_t>(key > first ? Smaller(key - first, keys) : 0);
    };
    Ints firsts = {};
    Ints ends = {};
    for (size_t lane = 0; lane < kLanes; ++lane) {
      firsts[lane] = within_block(Row(v, lane).first_key);
      ends[lane] = within_block(Row(v, lane).end_key);
    }

    const Floats hidden = Broadcast(-kInfinity);
    for (int32_t k = 0; k < static_cast<int32_t>(keys); ++k, column += kPanelWidth) {
      const Floats scores = firsts <= k ? Load(column) : hidden;
      Store(column, ends > k ? scores : hidden);
    }
  }

  // Turns scores into weights, and returns the factor by which the earlier weights shrink.
  Floats Weigh(size_t v, size_t keys, float* column, const Upcoming upcoming) {
    Floats maximum = maxima_[v];
    Floats other = maximum;
    for (size_t k = 0; k < keys; k += 2) {
      maximum = Max(maximum, Load(column + k * kPanelWidth));
      other = Max(other, Load(column + Smaller(k + 1, keys - 1) * kPanelWidth));
    }
    maximum = Max(maximum, other);

    Floats sum = {};
    for (size_t k = 0; k < keys; ++k, column += kPanelWidth) {
      upcoming.Prefetch(k);
      const Floats weights = ExpOfBounded(Load(column) - maximum);
      Store(column, weights);
      sum += weights;
    }

    const Floats factor = ExpOfBounded(maxima_[v] - maximum);
    maxima_[v] = maximum;
    sums_[v] = MultiplyAdd(sums_[v], factor, sum);
    return factor;
  }

  Floats maxima_[kPanelVectors];
  Floats sums_[kPanelVectors];
  const Attention* attention_;
  const QueryRow* rows_;
  size_t count_;
  size_t vectors_;
  float* queries_;  // [key_size][kPanelWidth], scaled.
  float* outputs_;  // [value_size][kPanelWidth], not yet divided by the sums.
  std::byte* query_pieces_;
  bool has_outputs_;
};

}  // namespace

bool AttendWide(const Attention& attention, const AttentionTile& tile) {
  float* scores = tile.scratch;
  float* memory = scores + kScoreRows * kPanelWidth;

  Panel panels[kWideTileRows / kPanelWidth];
  size_t count = 0;
  for (size_t row = 0; row < tile.row_count; row += kPanelWidth) {
    panels[count++].Start(attention, tile.rows + row, Smaller(tile.row_count - row, kPanelWidth),
                          memory + row * (attention.key_size + attention.value_size));
    if (tile.converted != nullptr) panels[count - 1].ConvertQueries(*tile.converted, row);
  }

  // All panels pass over one block while it is in cache. Converted blocks count from the first key.
  for (size_t first = tile.first_key, end = 0; first < tile.end_key; first = end) {
    end = Smaller(first + kKeyBlock - (tile.converted != nullptr ? first % kKeyBlock : 0),
                  tile.end_key);
    for (size_t p = 0; p < count; ++p) panels[p].Visit(tile, first, end, scores);
  }

  FiniteWatch watch;
  for (size_t p = 0; p < count; ++p) panels[p].Finish(tile, watch);
  return watch.all_finite();
}

}  // namespace ortolan::mlas::MLAS_ISA
