// Reduces each line of a tensor to one number.
#pragma once

#include "cpu/common/line_layout.h"
#include "mlas/vector/reduce.h"

namespace ortolan::cpu {

// A long line is cut into chunks, which are reduced first. That gives workers a share of it, and
// keeps rounding errors small. Chunks depend on the shape alone, and so results do too.
class Reducer {
 public:
  // Reserves its own scratch. Results have the type of the lines, but are uint8 for bools, since a
  // caller's true may be any byte but zero.
  Reducer(Binding& binding, const Lines& lines);

  const Lines& lines() const { return lines_; }

  void Reduce(const Frame& frame, mlas::ReductionKind kind, const void* input, void* results,
              const void* centers = nullptr) const;

  // For floats: the mean and the population variance of each line, in one pass over memory.
  void Moments(const Frame& frame, const void* input, void* means, void* variances) const;

 private:
  using Loop = void (*)(mlas::ReductionKind kind, const void* input, size_t stride, size_t rows,
                        size_t columns, const void* centers, void* results);

  // The same stretch of a few neighbouring lines.
  struct Chunk {
    const void* input;
    int64_t size;
    int64_t first_line;
    int64_t line_count;
    int64_t first_result;  // In [outer, chunks, inner].
  };

  void ForEachChunk(const Frame& frame, const void* input,
                    mlas::FunctionRef<void(const Chunk&)> body) const;
  void ReduceChunk(mlas::ReductionKind kind, const Chunk& chunk, const void* centers,
                   void* results) const;
  void* At(const void* elements, int64_t index) const;

  template <typename T>
  void MomentsOf(const Frame& frame, const void* input, T* means, T* variances) const;

  Lines lines_;
  Loop loop_;
  int64_t element_size_;
  int64_t chunk_size_;
  int64_t chunk_count_;
  Scratch partial_[2];
};

}  // namespace ortolan::cpu
