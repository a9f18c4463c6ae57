#include "base/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <new>

namespace ortolan {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;

// Below this, rounding up to a huge page would cost more memory than it is worth.
constexpr size_t kFewestBytesForHugePages = kHugePage / 2;

// The address sanitizer can see overruns only between blocks that come from the heap one by one.
#ifdef __SANITIZE_ADDRESS__
constexpr bool kHeapOnly = true;
#else
constexpr bool kHeapOnly = false;
#endif

std::byte* Aligned(void* address, size_t alignment) {
  return reinterpret_cast<std::byte*>(AlignUp(reinterpret_cast<uintptr_t>(address), alignment));
}

// Aligned by hand: glibc's aligned allocation bypasses its thread cache, and is several times
// slower.
struct HeapStorage final : Storage {
  explicit HeapStorage(size_t bytes) : address(operator new(bytes + kAlignment)) {}
  ~HeapStorage() override { operator delete(address); }

  void* address;
};

struct PageStorage final : Storage {
  explicit PageStorage(size_t bytes)
      : length(AlignUp(bytes, kHugePage) + kHugePage),
        address(mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (address == MAP_FAILED) throw std::bad_alloc();
    madvise(address, length, MADV_HUGEPAGE);
  }
  ~PageStorage() override { munmap(address, length); }

  size_t length;
  void* address;
};

}  // namespace

Block Allocate(size_t bytes) {
  auto storage = std::make_shared<HeapStorage>(bytes);
  return {Aligned(storage->address, kAlignment), std::move(storage)};
}

Block AllocateLasting(size_t bytes) {
  if (kHeapOnly || bytes < kFewestBytesForHugePages) return Allocate(bytes);

  auto storage = std::make_shared<PageStorage>(bytes);
  return {Aligned(storage->address, kHugePage), std::move(storage)};
}

Block LastingAllocator::Allocate(size_t bytes) {
  // Pages that are never touched cost nothing, so this only bounds the unused address space.
  constexpr size_t kLargeBlockBytes = size_t{64} << 20;

  bytes = AlignUp(bytes);
  const std::lock_guard lock(mutex_);
  total_bytes_ += bytes;
  if (kHeapOnly || total_bytes_ < kFewestBytesForHugePages) return ortolan::Allocate(bytes);

  if (bytes > rest_bytes_) {
    if (bytes > kLargeBlockBytes / 2) return AllocateLasting(bytes);
    rest_ = AllocateLasting(kLargeBlockBytes);
    rest_bytes_ = kLargeBlockBytes;
  }
  Block block = rest_;
  rest_.data += bytes;
  rest_bytes_ -= bytes;
  return block;
}

}  // namespace ortolan
