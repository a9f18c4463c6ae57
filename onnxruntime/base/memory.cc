#include "base/memory.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <new>

#include "base/os/pages.h"

#ifdef ORTOLAN_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

namespace ortolan {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;

// Below this, rounding up to a huge page would cost more memory than it is worth.
constexpr size_t kFewestBytesForHugePages = kHugePage / 2;

// The address sanitizer can see overruns only between blocks that come from the heap one by one.
#ifdef ORTOLAN_ADDRESS_SANITIZER
constexpr bool kHeapOnly = true;
#else
constexpr bool kHeapOnly = false;
#endif

// Beyond this, the sums that pad a block could wrap around.
void RefuseUnaddressable(size_t bytes) {
  if (bytes > PTRDIFF_MAX) throw std::bad_alloc();
}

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
      : length(AlignUp(bytes, kHugePage) + kHugePage), address(os::MapPages(length)) {
    if (!address) throw std::bad_alloc();
    os::PreferHugePages(address, length, true);
  }
  ~PageStorage() override { os::Unmap(address, length); }

  size_t length;
  void* address;
};

// Maps the huge-page-sized pieces that begin in a block, and returns whether huge pages are too
// slow. The piece in which it begins is mapped already, for the block before.
//
// A huge page normally takes 0.15 ms to fault in, against 0.9 ms for its small pages. But a virtual
// machine may have returned its free huge pages to the host, and each then takes 4 ms, which
// triples the time of a load. Small pages cost a run up to 5%, until the kernel gets round to
// merging them.
bool FaultIn(std::byte* data, size_t bytes, bool avoid_huge_pages) {
  constexpr auto kLongestHugeFault = std::chrono::milliseconds(2);

  for (std::byte* piece = Aligned(data, kHugePage); piece < data + bytes; piece += kHugePage) {
    const auto start = std::chrono::steady_clock::now();
    if (avoid_huge_pages) os::PreferHugePages(piece, kHugePage, false);
    os::PopulateForWriting(piece, kHugePage);
    if (avoid_huge_pages) os::PreferHugePages(piece, kHugePage, true);
    avoid_huge_pages |= std::chrono::steady_clock::now() - start > kLongestHugeFault;
  }
  return avoid_huge_pages;
}

}  // namespace

Block Allocate(size_t bytes) {
  RefuseUnaddressable(bytes);
  auto storage = std::make_shared<HeapStorage>(bytes);
  std::byte* data = Aligned(storage->address, kAlignment);
#ifdef ORTOLAN_ADDRESS_SANITIZER
  // The room left for aligning would hide an overrun by a few elements.
  auto* start = static_cast<std::byte*>(storage->address);
  ASAN_POISON_MEMORY_REGION(start, data - start);
  ASAN_POISON_MEMORY_REGION(data + bytes, start + kAlignment - data);
#endif
  return {data, std::move(storage)};
}

Block AllocateLasting(size_t bytes) {
  if (kHeapOnly || bytes < kFewestBytesForHugePages) return Allocate(bytes);

  RefuseUnaddressable(bytes);
  auto storage = std::make_shared<PageStorage>(bytes);
  return {Aligned(storage->address, kHugePage), std::move(storage)};
}

Block LastingAllocator::Allocate(size_t bytes) {
  // Pages that are never touched cost nothing, so this only bounds the unused address space.
  constexpr size_t kLargeBlockBytes = size_t{64} << 20;

  RefuseUnaddressable(bytes);
  bytes = AlignUp(bytes);
  std::unique_lock lock(mutex_);
  total_bytes_ += bytes;
  if (kHeapOnly || total_bytes_ < kFewestBytesForHugePages) return ortolan::Allocate(bytes);

  Block block;
  if (bytes > rest_bytes_ && bytes > kLargeBlockBytes / 2) {
    block = AllocateLasting(bytes);
  } else {
    if (bytes > rest_bytes_) {
      rest_ = AllocateLasting(kLargeBlockBytes);
      rest_bytes_ = kLargeBlockBytes;
    }
    block = rest_;
    rest_.data += bytes;
    rest_bytes_ -= bytes;
  }

  // Outside the lock, so that threads which pack weights also clear their pages in parallel.
  const bool were_slow = huge_pages_are_slow_;
  lock.unlock();
  const bool are_slow = FaultIn(block.data, bytes, were_slow);
  lock.lock();
  huge_pages_are_slow_ |= are_slow;
  return block;
}

}  // namespace ortolan
