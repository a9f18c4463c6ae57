// Memory in whole pages.
#pragma once

#include <cstddef>

namespace ortolan::os {

// Zeros, which take no memory until they are touched. Null if there is no room for them.
void* MapPages(size_t bytes);

// For what MapPages or MapFile gave.
void Unmap(const void* address, size_t bytes);

// As by ulimit -v.
bool IsAddressSpaceLimited();

// The rest are hints, which a system may ignore.
void PreferHugePages(void* address, size_t bytes, bool prefer);
void PopulateForWriting(void* address, size_t bytes);

// Gives pages back. They next read as they were when mapped.
void Discard(const void* address, size_t bytes);

}  // namespace ortolan::os
