// Owned blocks of memory.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>

#include "base/text.h"

namespace ortolan {

// Every block starts on a cache line, which is also the widest vector.
inline constexpr size_t kAlignment = 64;

constexpr size_t AlignUp(size_t bytes, size_t alignment = kAlignment) {
  return (bytes + alignment - 1) / alignment * alignment;
}

// Whatever keeps a block of memory alive. Its destructor gives the memory back.
class Storage {
 public:
  virtual ~Storage() = default;

  // True for a model file or a caller's buffer: memory that a loaded model must not depend on.
  virtual bool is_borrowed() const { return false; }

  // Says that these bytes will not be read soon. A mapped file then gives their pages back.
  virtual void Evict(const void* /*data*/, size_t /*bytes*/) const {}

  // The characters of a string tensor that owns them.
  TextPool texts;
};

struct Block {
  std::byte* data = nullptr;
  std::shared_ptr<Storage> storage;
};

// Uninitialized memory from the heap. Like the functions below, it throws std::bad_alloc.
Block Allocate(size_t bytes);

// For large blocks that are used over and over. Huge pages make them quicker to touch first, and
// spare the TLB.
Block AllocateLasting(size_t bytes);

// Cuts many lasting blocks, such as weights, from a few large ones. It is thread-safe, and its
// blocks may outlive it.
class LastingAllocator {
 public:
  Block Allocate(size_t bytes);

 private:
  std::mutex mutex_;
  Block rest_;  // The unused end of the newest large block.
  size_t rest_bytes_ = 0;
  size_t total_bytes_ = 0;
  bool huge_pages_are_slow_ = false;
};

}  // namespace ortolan
