// The keys, or the values, of earlier steps followed by those of this one.
#pragma once

#include "base/copy/convert.h"
#include "cpu/attention/heads.h"

namespace ortolan::cpu {

// Past and present are row-major, [batch, heads, rows, size], and stay in their own element type.
// Either may be absent. If the caller binds both to one buffer, only the new rows are written.
class Cache {
 public:
  struct Setup {
    int past_input;
    int present_output;
    int64_t batch, heads, size;
    int64_t capacity;  // The rows of the present.
    int64_t part = 0;  // Where keys and values are stacked in one tensor, which of the two.
  };

  // One batch entry keeps the first rows of the past, and adds the first of the fresh ones.
  struct Growth {
    int64_t kept;
    int64_t added;
  };

  // Call it after ComputeInFloat.
  Cache(Binding& binding, const Setup& setup);

  // Returns all the rows as float32. The caller checks that they exist and fit.
  ConstHeads Append(const Frame& frame, const ConstHeads& fresh,
                    mlas::FunctionRef<Growth(int64_t batch)> growth) const;

 private:
  void AppendHead(const Frame& frame, const ConstHeads& fresh, int64_t head, Growth growth) const;

  Setup setup_;
  bool has_past_;
  bool has_present_;
  int64_t past_capacity_;
  size_t row_bytes_;
  Converter narrow_;
  Converter widen_;

  bool has_copy_;  // Attention reads a copy where there is no present in float32.
  Scratch copy_;
};

}  // namespace ortolan::cpu
