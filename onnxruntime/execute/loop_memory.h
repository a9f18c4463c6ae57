// Keeps the passes of a loop from piling up memory that is dead, or that no limit sees.
#pragma once

#include <span>
#include <vector>

#include "base/text.h"
#include "base/value.h"

namespace ortolan {

// While it lives, the run's pool holds only strings that were made since. The older ones wait here.
class LoopMemory {
 public:
  explicit LoopMemory(TextPool& pool) : pool_(pool) { std::swap(pool_, older_); }
  ~LoopMemory() {
    older_.Absorb(pool_);
    std::swap(pool_, older_);
  }
  LoopMemory(const LoopMemory&) = delete;
  LoopMemory& operator=(const LoopMemory&) = delete;

  // Takes every value that earlier passes have left. It may replace those of strings by copies.
  void BeginPass(std::span<Value> carried, std::span<std::vector<Tensor>> parts);

 private:
  void CountHandles(std::span<const Value> carried, std::span<const std::vector<Tensor>> parts);

  TextPool& pool_;
  TextPool older_;
  size_t live_bytes_ = 0;

  Charge handles_;
  size_t handle_count_ = 0;
};

}  // namespace ortolan
