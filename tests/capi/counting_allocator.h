// A caller's allocator, which counts the blocks that are out.
#pragma once

#include <cstdlib>

#include "ortolan/c_api.h"

namespace capi_test {

struct CountingAllocator : OrtAllocator {
  explicit CountingAllocator(const OrtMemoryInfo* info)
      : OrtAllocator{.version = 17}, memory(info) {
    Alloc = [](OrtAllocator* self, size_t size) {
      ++static_cast<CountingAllocator*>(self)->blocks;
      return std::malloc(size);
    };
    Free = [](OrtAllocator* self, void* block) {
      --static_cast<CountingAllocator*>(self)->blocks;
      std::free(block);
    };
    Info = [](const OrtAllocator* self) {
      return static_cast<const CountingAllocator*>(self)->memory;
    };
  }

  const OrtMemoryInfo* memory;
  int blocks = 0;
};

}  // namespace capi_test
