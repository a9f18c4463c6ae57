// Takes the place of the process's heap functions, so that a chosen allocation fails.
#pragma once

#include <cstdint>

namespace capi_test {

enum class Shortage { kOnce, kLasting };

// Lets `count` allocations pass, and fails the next one, or every later one.
void FailAllocationAfter(int64_t count, Shortage shortage);

// Returns whether an allocation has failed since.
bool StopFailingAllocations();

// A measure of what is allocated, which is the same whenever the same blocks are.
int64_t HeapInUse();

}  // namespace capi_test
