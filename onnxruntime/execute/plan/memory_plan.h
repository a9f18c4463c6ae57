// Gives buffers with known lifetimes their places in one arena.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace ortolan {

struct Lifetime {
  size_t bytes;
  size_t first_call;
  size_t last_call;

  // An earlier buffer whose last call is this one's first, and whose place this one takes; or -1.
  int predecessor = -1;
};

struct MemoryPlan {
  std::vector<size_t> offsets;  // Aligned to cache lines.
  size_t bytes = 0;
};

// The lifetimes must be in the order of their first calls.
MemoryPlan PlanMemory(std::span<const Lifetime> lifetimes);

}  // namespace ortolan
