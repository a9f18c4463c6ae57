#include "endurance/failing_heap.h"

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace capi_test {
namespace {

std::atomic<bool> is_armed = false;
std::atomic<int64_t> countdown = 0;
std::atomic<Shortage> kind = Shortage::kOnce;

bool MustFail() {
  if (!is_armed) return false;
  const int64_t left = countdown--;
  return left == 0 || (left < 0 && kind == Shortage::kLasting);
}

}  // namespace

void FailAllocationAfter(int64_t count, Shortage shortage) {
  countdown = count;
  kind = shortage;
  is_armed = true;
}

bool StopFailingAllocations() {
  is_armed = false;
  return countdown < 0;
}

}  // namespace capi_test

#pragma GCC visibility push(default)
#ifdef ORTOLAN_ADDRESS_SANITIZER

// The sanitizer keeps malloc for itself, and counts what is in use.

extern "C" size_t __sanitizer_get_current_allocated_bytes();

int64_t capi_test::HeapInUse() { return __sanitizer_get_current_allocated_bytes(); }

void* operator new(size_t bytes, const std::nothrow_t&) noexcept {
  return capi_test::MustFail() ? nullptr : std::malloc(bytes);
}
void* operator new(size_t bytes) {
  if (void* block = operator new(bytes, std::nothrow)) return block;
  throw std::bad_alloc();
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t) noexcept { std::free(block); }

#else

// The library has an operator new of its own, which calls malloc, as its exceptions and statuses
// do.

namespace {

std::atomic<int64_t> blocks_in_use = 0;

void* Counted(void* block) {
  if (block) ++blocks_in_use;
  return block;
}

}  // namespace

int64_t capi_test::HeapInUse() { return blocks_in_use; }

extern "C" {

void* __libc_malloc(size_t bytes);
void* __libc_calloc(size_t count, size_t bytes);
void* __libc_realloc(void* block, size_t bytes);
void* __libc_memalign(size_t alignment, size_t bytes);
void __libc_free(void* block);

void* malloc(size_t bytes) noexcept {
  return capi_test::MustFail() ? nullptr : Counted(__libc_malloc(bytes));
}
void* calloc(size_t count, size_t bytes) noexcept {
  return capi_test::MustFail() ? nullptr : Counted(__libc_calloc(count, bytes));
}
void* aligned_alloc(size_t alignment, size_t bytes) noexcept {
  return capi_test::MustFail() ? nullptr : Counted(__libc_memalign(alignment, bytes));
}
int posix_memalign(void** block, size_t alignment, size_t bytes) noexcept {
  *block = aligned_alloc(alignment, bytes);
  return *block ? 0 : ENOMEM;
}
void* realloc(void* block, size_t bytes) noexcept {
  if (!block) return malloc(bytes);
  return capi_test::MustFail() ? nullptr : __libc_realloc(block, bytes);
}
void free(void* block) noexcept {
  if (block) --blocks_in_use;
  __libc_free(block);
}

}  // extern "C"

#endif
#pragma GCC visibility pop
