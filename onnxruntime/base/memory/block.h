// Owned blocks of memory.
#pragma once

#include <cstddef>
#include <memory>

#include "base/memory/charge.h"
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

  // Says that the block now belongs to a session's caller, and no longer counts against its limit.
  virtual void Disown() {
    charge.Clear();
    texts.Disown();
  }

  Charge charge;

  // The characters of a string tensor that owns them.
  TextPool texts;
};

struct Block {
  std::byte* data = nullptr;
  std::shared_ptr<Storage> storage;
};

// Uninitialized memory, from this thread's heap if it has one. Throws std::bad_alloc, or fails at
// that heap's limit.
Block Allocate(size_t bytes);

}  // namespace ortolan
