// A model may ask for any amount of memory, and is then told that there is none. The sanitizer's
// operator new would end the process instead, so the linker routes every call through here.

#include "allocation_cap.h"

#include <atomic>
#include <new>

namespace {

constexpr size_t kLargestAllocation = size_t{256} << 20;
constinit std::atomic<size_t> largest_allocation = kLargestAllocation;

size_t Capped(size_t bytes) {
  if (bytes > largest_allocation) throw std::bad_alloc();
  return bytes;
}

}  // namespace

ortolan::fuzz::AllocationCap::AllocationCap(size_t bytes) { largest_allocation = bytes; }
ortolan::fuzz::AllocationCap::~AllocationCap() { largest_allocation = kLargestAllocation; }

extern "C" {
void* __real__Znwm(size_t bytes);
void* __real__Znam(size_t bytes);
void* __wrap__Znwm(size_t bytes) { return __real__Znwm(Capped(bytes)); }
void* __wrap__Znam(size_t bytes) { return __real__Znam(Capped(bytes)); }
}
