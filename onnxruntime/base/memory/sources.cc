#include "base/memory/sources.h"

#include <cstdint>
#include <new>

#include "base/os/pages.h"

#ifdef ORTOLAN_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

namespace ortolan {
namespace {

// A multiple of the page size on any system.
constexpr size_t kLargestSmallPage = 64 << 10;

// Aligned by hand: glibc's aligned allocation bypasses its thread cache, and is several times
// slower.
struct MallocStorage final : Storage {
  explicit MallocStorage(size_t bytes) : address(operator new(bytes + kAlignment)) {}
  ~MallocStorage() override { operator delete(address); }

  void* address;
};

struct AllocatorStorage final : Storage {
  AllocatorStorage(const Allocator& owner, size_t bytes)
      : allocator(owner), size(bytes + kAlignment), address(owner.allocate(owner.state, size)) {
    if (!address) throw std::bad_alloc();
  }
  ~AllocatorStorage() override {
    FenceOff(static_cast<std::byte*>(address), size, size);
    allocator.free(allocator.state, address);
  }

  Allocator allocator;
  size_t size;
  void* address;
};

}  // namespace

Pages::Pages(size_t bytes) : size_(AlignUp(bytes, kLargestSmallPage)) {
  RefuseUnaddressable(bytes);
  auto* start = static_cast<std::byte*>(os::MapPages(size_ + kHugePage));
  if (!start) throw std::bad_alloc();

  data_ = Aligned(start, kHugePage);
  if (data_ != start) os::Unmap(start, data_ - start);
  os::Unmap(data_ + size_, start + kHugePage - data_);
  os::PreferHugePages(data_, size_, true);
}

Pages::~Pages() {
  if (size_ > 0) os::Unmap(data_, size_);
}

void Pages::Shorten(size_t bytes) {
  bytes = AlignUp(bytes, kHugePage);
  if (bytes >= size_) return;
  os::Unmap(data_ + bytes, size_ - bytes);
  size_ = bytes;
}

Block FromMalloc(size_t bytes) {
  RefuseUnaddressable(bytes);
  auto storage = std::make_shared<MallocStorage>(bytes);
  auto* start = static_cast<std::byte*>(storage->address);
  std::byte* data = Aligned(start, kAlignment);

  // The room left for aligning would hide an overrun by a few elements.
  FenceOff(start, 0, data - start);
  FenceOff(data + bytes, 0, start + kAlignment - data);
  return {data, std::move(storage)};
}

Block FromPages(size_t bytes) {
  auto pages = std::make_shared<Pages>(bytes);
  return {pages->data(), std::move(pages)};
}

Block FromAllocator(const Allocator& allocator, size_t bytes) {
  RefuseUnaddressable(bytes);
  auto storage = std::make_shared<AllocatorStorage>(allocator, bytes);
  return {Aligned(storage->address, kAlignment), std::move(storage)};
}

void RefuseUnaddressable(size_t bytes) {
  if (bytes > PTRDIFF_MAX) throw std::bad_alloc();
}

void FenceOff([[maybe_unused]] const std::byte* data, [[maybe_unused]] size_t bytes,
              [[maybe_unused]] size_t capacity) {
#ifdef ORTOLAN_ADDRESS_SANITIZER
  ASAN_UNPOISON_MEMORY_REGION(data, bytes);
  ASAN_POISON_MEMORY_REGION(data + bytes, capacity - bytes);
#endif
}

std::byte* Aligned(void* address, size_t alignment) {
  return reinterpret_cast<std::byte*>(AlignUp(reinterpret_cast<uintptr_t>(address), alignment));
}

}  // namespace ortolan
