#include "base/memory/lasting.h"

#include <algorithm>
#include <chrono>

#include "base/memory/heap.h"
#include "base/os/pages.h"

namespace ortolan {
namespace {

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

LastingAllocator::~LastingAllocator() {
  if (pages_) pages_->Shorten(used_bytes_);
}

// Untouched pages still take address space, and under mlockall memory too, while each mapping
// leaves a huge page partly empty. So the first is as large as Winograd's filters could become.
void LastingAllocator::MapMore(size_t least_bytes) {
  constexpr uint64_t kMostAhead = 64 << 20;

  const uint64_t expected = 4 * expected_bytes_;
  const uint64_t ahead = std::max(expected - std::min(expected, total_bytes_), total_bytes_ / 2);
  if (pages_) pages_->Shorten(used_bytes_);
  pages_.reset();
  pages_ = std::make_shared<Pages>(AlignUp(least_bytes + std::min(ahead, kMostAhead), kHugePage));
  used_bytes_ = 0;
}

Block LastingAllocator::Allocate(size_t bytes) {
  RefuseUnaddressable(bytes);
  bytes = AlignUp(bytes);
  Heap* heap = Heap::Current();

  std::unique_lock lock(mutex_);
  total_bytes_ += bytes;
  if (total_bytes_ < kFewestBytesForPages || (heap && heap->has_allocator())) {
    return ortolan::Allocate(bytes);
  }

  if (heap) heap->RequireRoom(bytes);
  if (!pages_ || bytes > pages_->size() - used_bytes_) MapMore(bytes);
  pages_->charge.AddIfCounted(bytes);
  Block block = {pages_->data() + used_bytes_, pages_};
  used_bytes_ += bytes;

  // Outside the lock, so that threads which pack weights also clear their pages in parallel.
  const bool were_slow = huge_pages_are_slow_;
  lock.unlock();
  const bool are_slow = FaultIn(block.data, bytes, were_slow);
  lock.lock();
  huge_pages_are_slow_ |= are_slow;
  return block;
}

}  // namespace ortolan
