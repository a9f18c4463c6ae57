// Memory for the weights of one load.
#pragma once

#include <cstdint>
#include <mutex>

#include "base/memory/sources.h"

namespace ortolan {

// Cuts many blocks from a few mappings, and counts them against the calling thread's heap. It is
// thread-safe. Its blocks outlive it, and what it has not handed out goes back with it.
class LastingAllocator {
 public:
  explicit LastingAllocator(uint64_t expected_bytes) : expected_bytes_(expected_bytes) {}
  ~LastingAllocator();

  Block Allocate(size_t bytes);

 private:
  void MapMore(size_t least_bytes);

  std::mutex mutex_;
  std::shared_ptr<Pages> pages_;
  size_t used_bytes_ = 0;  // Of those pages.
  uint64_t total_bytes_ = 0;
  uint64_t expected_bytes_;
  bool huge_pages_are_slow_ = false;
};

}  // namespace ortolan
