// Allocators, descriptions of memory, and the ways in which results reach the caller's memory.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "ortolan/c_api.h"

struct OrtMemoryInfo {
  bool operator==(const OrtMemoryInfo&) const = default;

  char name[64] = "Cpu";
  OrtAllocatorType allocator_type = OrtDeviceAllocator;
  OrtMemType memory_type = OrtMemTypeDefault;
  int device_id = 0;
  OrtMemoryInfoDeviceType device_type = OrtMemoryInfoDeviceType_CPU;
  OrtDeviceMemoryType device_memory_type = OrtDeviceMemoryType_DEFAULT;
  uint32_t vendor_id = 0;
};

namespace ortolan::capi {

inline constexpr OrtMemoryInfo kCpuMemory;

// A description like `info` that lasts for ever. Fails unless the CPU can address such memory.
const OrtMemoryInfo& LastingCpuMemory(const OrtMemoryInfo& info);

OrtAllocator& DefaultAllocator();
bool IsOwnAllocator(const OrtAllocator& allocator);  // Rather than one that the caller wrote.

// Fails if the allocator does.
void* AllocateWith(OrtAllocator& allocator, size_t bytes);

// Null-terminated copies that the caller frees through `allocator`. No strings give null.
char* CopyString(std::string_view text, OrtAllocator& allocator);
char** CopyStrings(std::span<const std::string> texts, OrtAllocator& allocator);

// Fill a buffer whose capacity comes in through `size`, and set `size` to what the result needs.
// With a null buffer they only do the latter. A string's terminator counts.
void FillBuffer(const void* items, size_t count, size_t item_bytes, void* buffer, size_t& size);
void FillBuffer(const std::string& text, char* buffer, size_t& size);

}  // namespace ortolan::capi
