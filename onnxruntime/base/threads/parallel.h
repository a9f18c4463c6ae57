// Splits a loop among workers, unless it is too small to gain from that.
#pragma once

#include <algorithm>
#include <cstdint>

#include "mlas/runtime/workers.h"

namespace ortolan {

// Waking a worker and sharing cache lines with it takes about as long as a simple vector loop over
// this many elements.
inline constexpr int64_t kLeastCostPerTask = 16384;

// Calls body(begin, end, worker) on ranges that together cover [0, count). `cost` is the work for
// one item, in elements of such a loop. Ranges vary with the number of workers, so a result must
// not depend on where they are cut.
template <typename Body>
void ParallelRanges(mlas::Workers& workers, int64_t count, int64_t cost, const Body& body) {
  constexpr int64_t kTasksPerWorker = 4;

  const int64_t fewest_items = kLeastCostPerTask / std::max<int64_t>(cost, 1) + 1;
  const int64_t tasks = std::min(count / fewest_items, workers.count() * kTasksPerWorker);
  const auto range = mlas::FunctionRef<void(int64_t, int64_t, int)>(body);
  if (tasks <= 1 || workers.count() == 1) {
    if (count > 0) range(0, count, 0);
    return;
  }
  workers.Run(tasks, [&](size_t task, int worker) {
    const auto index = static_cast<int64_t>(task);
    range(count * index / tasks, count * (index + 1) / tasks, worker);
  });
}

}  // namespace ortolan
