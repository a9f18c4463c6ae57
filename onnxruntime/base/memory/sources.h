// Where new blocks come from. These count nothing, and throw std::bad_alloc.
#pragma once

#include "base/memory/block.h"

namespace ortolan {

inline constexpr size_t kHugePage = size_t{2} << 20;

// The address sanitizer can see overruns only between blocks that come from malloc one by one.
#ifdef ORTOLAN_ADDRESS_SANITIZER
inline constexpr size_t kFewestBytesForPages = SIZE_MAX;
#else
inline constexpr size_t kFewestBytesForPages = kHugePage / 2;
#endif

// An application's own. `allocate` gives null if it has no memory.
struct Allocator {
  explicit operator bool() const { return allocate != nullptr; }

  void* state = nullptr;
  void* (*allocate)(void* state, size_t bytes) = nullptr;
  void (*free)(void* state, void* block) = nullptr;
};

// A mapping of its own, so that the system gets it back whatever else is alive. It starts on a huge
// page, which is quicker to touch first and spares the TLB.
class Pages final : public Storage {
 public:
  explicit Pages(size_t bytes);
  ~Pages() override;

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }

  // Gives back the huge pages beyond these many bytes.
  void Shorten(size_t bytes);

 private:
  std::byte* data_;
  size_t size_;
};

Block FromMalloc(size_t bytes);
Block FromPages(size_t bytes);
Block FromAllocator(const Allocator& allocator, size_t bytes);

// Beyond some size, the sums that pad a block could wrap around.
void RefuseUnaddressable(size_t bytes);

// Has the address sanitizer report any access to a block of `capacity` beyond its first `bytes`.
void FenceOff(const std::byte* data, size_t bytes, size_t capacity);

std::byte* Aligned(void* address, size_t alignment);

}  // namespace ortolan
