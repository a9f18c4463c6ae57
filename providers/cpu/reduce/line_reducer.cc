#include "cpu/reduce/line_reducer.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/threads/parallel.h"
#include "cpu/elementwise/tile_loop.h"

namespace ortolan::cpu {
namespace {

using mlas::ReductionKind;

// The elements of a chunk, which is read twice for its moments and so should stay in a near cache.
constexpr int64_t kChunkElements = 16384;

// A column is summed in one chain, whose rounding error grows with its length.
constexpr int64_t kLongestColumnChunk = 1024;

template <typename T>
T Identity(ReductionKind kind) {
  using Limits = std::numeric_limits<T>;
  if (kind == ReductionKind::kMin) return Limits::has_infinity ? Limits::infinity() : Limits::max();
  if (kind == ReductionKind::kMax) {
    return Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  }
  return kind == ReductionKind::kProduct ? 1 : 0;
}

// Calls `fold` with the function that takes one more element into a result, and with the one that
// joins two results.
template <typename T, typename Fold>
void WithStep(ReductionKind kind, const Fold& fold) {
  const auto least = [](T result, T x, T) { return MinOrNan(x, result); };
  const auto most = [](T result, T x, T) { return MaxOrNan(x, result); };
  if (kind == ReductionKind::kMin) return fold(least, least);
  if (kind == ReductionKind::kMax) return fold(most, most);

  // No other reduction takes the narrow integers.
  if constexpr (sizeof(T) >= 4) {
    using W = Wrapping<T>;
    const auto add = [](W result, W x, W) { return result + x; };
    const auto multiply = [](W result, W x, W) { return result * x; };
    if (kind == ReductionKind::kSum) return fold(add, add);
    if (kind == ReductionKind::kProduct) return fold(multiply, multiply);
    if (kind == ReductionKind::kSumOfMagnitudes) {
      return fold([](W result, T x, W) { return x > 0 ? result + x : result - x; }, add);
    }
    if (kind == ReductionKind::kSumOfSquares) {
      return fold([](W result, W x, W center) { return result + (x - center) * (x - center); },
                  add);
    }
    if constexpr (std::is_floating_point_v<T>) {
      return fold([](T result, T x, T center) { return result + std::exp(x - center); }, add);
    }
  }
  FailOnElementType(kTypeOf<T>);
}

// Several partial results run side by side, and `join` takes one of them into another.
template <typename T, typename Step, typename Join>
T FoldRow(const T* row, size_t size, T identity, T center, Step step, Join join) {
  constexpr size_t kWays = 128 / sizeof(T);
  T result = identity;
  size_t first = 0;
  if (size >= kWays) {
    T ways[kWays];
    std::fill_n(ways, kWays, identity);
    for (; first + kWays <= size; first += kWays) {
      mlas::ForEachElement<kWays>(
          kWays, [&](size_t i) { ways[i] = step(ways[i], row[first + i], center); });
    }

    const auto halve = [&]<size_t kHalf>() {
      mlas::ForEachElement<kHalf>(kHalf,
                                  [&](size_t i) { ways[i] = join(ways[i], ways[i + kHalf], T{}); });
    };
    halve.template operator()<kWays / 2>();
    halve.template operator()<kWays / 4>();
    for (size_t i = 0; i < kWays / 4; ++i) result = join(result, ways[i], T{});
  }
  for (; first < size; ++first) result = step(result, row[first], center);
  return result;
}

template <typename T, typename Step>
void FoldColumns(const T* input, size_t stride, size_t rows, size_t columns, T identity,
                 const T* centers, T* results, Step step) {
  static constexpr T kZeros[kMostColumns] = {};
  for (size_t first = 0; first < columns; first += kMostColumns, results += kMostColumns) {
    const size_t count = std::min<size_t>(columns - first, kMostColumns);
    const T* own_centers = centers != nullptr ? centers + first : kZeros;
    std::fill_n(results, count, identity);
    for (size_t row = 0; row < rows; ++row) {
      const T* values = input + row * stride + first;
      mlas::ForEachElement(
          count, [=](size_t i) { results[i] = step(results[i], values[i], own_centers[i]); });
    }
  }
}

// A few columns would fill a sliver of a vector, so several rows of them pass for one.
template <typename T, typename Step, typename Join>
void FoldFewColumns(const T* input, size_t rows, size_t columns, T identity, T* results, Step step,
                    Join join) {
  constexpr size_t kRowsAtOnce = 16;
  const size_t width = kRowsAtOnce * columns;
  T wide[kMostColumns];
  FoldColumns<T>(input, width, rows / kRowsAtOnce, width, identity, nullptr, wide, step);

  const size_t done = rows / kRowsAtOnce * kRowsAtOnce;
  for (size_t column = 0; column < columns; ++column) {
    T result = identity;
    for (size_t i = column; i < width; i += columns) result = join(result, wide[i], T{});
    for (size_t row = done; row < rows; ++row)
      result = step(result, input[row * columns + column], T{});
    results[column] = result;
  }
}

// The kernels of mlas/vector/reduce.h, for any type.
template <typename T, bool kEachRow>
void ReduceMatrix(ReductionKind kind, const void* matrix, size_t stride, size_t rows,
                  size_t columns, const void* any_centers, void* any_results) {
  const auto* input = static_cast<const T*>(matrix);
  const auto* centers = static_cast<const T*>(any_centers);
  auto* results = static_cast<T*>(any_results);

  if constexpr (std::is_same_v<T, float>) {
    const mlas::ReductionKernels& kernels = *mlas::ActiveKernels().reduction;
    (kEachRow ? kernels.each_row : kernels.each_column)(kind, input, stride, rows, columns, centers,
                                                        results);
  } else {
    const T identity = Identity<T>(kind);
    WithStep<T>(kind, [&](auto step, auto join) {
      mlas::Vectorized([=] {
        if constexpr (kEachRow) {
          for (size_t row = 0; row < rows; ++row) {
            results[row] = FoldRow(input + row * stride, columns, identity,
                                   centers != nullptr ? centers[row] : T{}, step, join);
          }
        } else if (stride == columns && columns <= kFewColumns && rows >= kManyRows && !centers) {
          FoldFewColumns(input, rows, columns, identity, results, step, join);
        } else {
          FoldColumns(input, stride, rows, columns, identity, centers, results, step);
        }
      });
    });
  }
}

}  // namespace

Reducer::Reducer(Binding& binding, const Lines& lines)
    : lines_(lines), element_size_(SizeOf(lines.whole.type)) {
  const auto choose = [&]<typename T>() -> Loop {
    return lines.inner == 1 ? ReduceMatrix<T, true> : ReduceMatrix<T, false>;
  };
  const ElementType type = lines.whole.type;
  loop_ = DispatchNumber(type == ElementType::kBool ? ElementType::kUint8 : type, choose);

  const int64_t columns = std::clamp<int64_t>(lines.inner, 1, kMostColumns);
  const int64_t longest =
      lines.inner == 1 ? kChunkElements : std::min(kChunkElements / columns, kLongestColumnChunk);
  chunk_size_ = std::min(lines.size, longest);
  chunk_count_ = std::max<int64_t>((lines.size + longest - 1) / longest, 1);

  if (chunk_count_ == 1) return;
  for (Scratch& part : partial_) {
    part = binding.ReserveScratch(lines.count() * chunk_count_ * element_size_);
  }
}

void* Reducer::At(const void* elements, int64_t index) const {
  if (elements == nullptr) return nullptr;
  return static_cast<std::byte*>(const_cast<void*>(elements)) + index * element_size_;
}

void Reducer::ForEachChunk(const Frame& frame, const void* input,
                           mlas::FunctionRef<void(const Chunk&)> body) const {
  const int64_t outer = lines_.outer;
  const int64_t size = lines_.size;
  const int64_t inner = lines_.inner;

  // Short rows go together, as columns do.
  const int64_t row_group =
      inner == 1 ? std::max<int64_t>(kChunkElements / std::max<int64_t>(size, 1), 1) : 1;
  const int64_t groups = (outer + row_group - 1) / row_group;
  const int64_t strips = (inner + kMostColumns - 1) / kMostColumns;
  const int64_t cost = row_group * chunk_size_ * std::min(inner, kMostColumns);

  ParallelRanges(
      frame.workers(), groups * chunk_count_ * strips, cost, [&](int64_t begin, int64_t end, int) {
        for (int64_t task = begin; task < end; ++task) {
          const int64_t column = task % strips * kMostColumns;
          const int64_t chunk = task / strips % chunk_count_;
          const int64_t first = task / strips / chunk_count_ * row_group;
          body({.input = At(input, (first * size + chunk * chunk_size_) * inner + column),
                .size = std::min(chunk_size_, size - chunk * chunk_size_),
                .first_line = first * inner + column,
                .line_count =
                    std::min(row_group, outer - first) * std::min(kMostColumns, inner - column),
                .first_result = (first * chunk_count_ + chunk) * inner + column});
        }
      });
}

void Reducer::ReduceChunk(ReductionKind kind, const Chunk& chunk, const void* centers,
                          void* results) const {
  if (lines_.inner == 1) {
    loop_(kind, chunk.input, chunk.size, chunk.line_count, chunk.size, centers, results);
  } else {
    loop_(kind, chunk.input, lines_.inner, chunk.size, chunk.line_count, centers, results);
  }
}

void Reducer::Reduce(const Frame& frame, ReductionKind kind, const void* input, void* results,
                     const void* centers) const {
  void* partial = chunk_count_ == 1 ? results : frame.scratch(partial_[0]);
  ForEachChunk(frame, input, [&](const Chunk& chunk) {
    ReduceChunk(kind, chunk, At(centers, chunk.first_line), At(partial, chunk.first_result));
  });
  if (chunk_count_ == 1) return;

  const bool is_sum =
      kind != ReductionKind::kMin && kind != ReductionKind::kMax && kind != ReductionKind::kProduct;
  for (int64_t outer = 0; outer < lines_.outer; ++outer) {
    const Chunk partials = {.input = At(partial, outer * chunk_count_ * lines_.inner),
                            .size = chunk_count_,
                            .line_count = lines_.inner};
    ReduceChunk(is_sum ? ReductionKind::kSum : kind, partials, nullptr,
                At(results, outer * lines_.inner));
  }
}

template <typename T>
void Reducer::MomentsOf(const Frame& frame, const void* input, T* means, T* variances) const {
  T* chunk_means = chunk_count_ == 1 ? means : frame.scratch<T>(partial_[0]);
  T* chunk_variances = chunk_count_ == 1 ? variances : frame.scratch<T>(partial_[1]);

  ForEachChunk(frame, input, [&](const Chunk& chunk) {
    const auto average = [&](ReductionKind kind, const T* centers, T* results) {
      ReduceChunk(kind, chunk, centers, results);
      const auto size = static_cast<T>(chunk.size);
      mlas::ForEachElement(chunk.line_count, [=](size_t line) { results[line] /= size; });
    };
    average(ReductionKind::kSum, nullptr, chunk_means + chunk.first_result);
    average(ReductionKind::kSumOfSquares, chunk_means + chunk.first_result,
            chunk_variances + chunk.first_result);
  });
  if (chunk_count_ == 1) return;

  // Each chunk joins those before it. The gap between their means adds to the variance.
  const int64_t inner = lines_.inner;
  for (int64_t outer = 0; outer < lines_.outer; ++outer, means += inner, variances += inner) {
    std::fill_n(means, inner, 0);
    std::fill_n(variances, inner, 0);
    for (int64_t done = 0; done < lines_.size; done += chunk_size_) {
      const int64_t size = std::min(chunk_size_, lines_.size - done);
      const T share = static_cast<T>(size) / static_cast<T>(done + size);
      mlas::ForEachElement(inner, [=](size_t line) {
        const T gap = chunk_means[line] - means[line];
        means[line] += share * gap;
        variances[line] +=
            share * (chunk_variances[line] - variances[line] + (1 - share) * gap * gap);
      });
      chunk_means += inner;
      chunk_variances += inner;
    }
  }
}

void Reducer::Moments(const Frame& frame, const void* input, void* means, void* variances) const {
  Dispatch<float, double>(lines_.whole.type, [&]<typename T>() {
    MomentsOf(frame, input, static_cast<T*>(means), static_cast<T*>(variances));
  });
}

}  // namespace ortolan::cpu
