#include "execute/plan/memory_plan.h"

#include <algorithm>
#include <functional>
#include <new>
#include <queue>

#include "base/memory/block.h"

namespace ortolan {
namespace {

// Best fit over the gaps of an arena that grows on demand. A small arena is also a warm one: the
// same few places are used over and over, and stay in cache.
class Gaps {
 public:
  size_t end() const { return end_; }

  size_t Take(size_t bytes) {
    auto best = gaps_.end();
    for (auto gap = gaps_.begin(); gap != gaps_.end(); ++gap) {
      if (gap->bytes >= bytes && (best == gaps_.end() || gap->bytes < best->bytes)) best = gap;
    }
    if (best == gaps_.end()) return Grow(bytes);

    const size_t offset = best->offset;
    *best = {offset + bytes, best->bytes - bytes};
    if (best->bytes == 0) gaps_.erase(best);
    return offset;
  }

  void Give(size_t offset, size_t bytes) {
    auto gap =
        gaps_.insert(std::ranges::lower_bound(gaps_, offset, {}, &Gap::offset), {offset, bytes});
    MergeWithNext(gap);
    if (gap != gaps_.begin()) MergeWithNext(gap - 1);
  }

 private:
  struct Gap {
    size_t offset;
    size_t bytes;
  };

  size_t Grow(size_t bytes) {
    size_t offset = end_;
    if (!gaps_.empty() && gaps_.back().offset + gaps_.back().bytes == end_) {
      offset = gaps_.back().offset;
      gaps_.pop_back();
    }
    if (bytes > SIZE_MAX / 2 - offset) throw std::bad_alloc();
    end_ = offset + bytes;
    return offset;
  }

  void MergeWithNext(std::vector<Gap>::iterator gap) {
    const auto next = gap + 1;
    if (next == gaps_.end() || gap->offset + gap->bytes != next->offset) return;
    gap->bytes += next->bytes;
    gaps_.erase(next);
  }

  std::vector<Gap> gaps_;  // By offset.
  size_t end_ = 0;
};

}  // namespace

MemoryPlan PlanMemory(std::span<const Lifetime> lifetimes) {
  MemoryPlan plan{std::vector<size_t>(lifetimes.size())};
  std::vector<bool> has_successor(lifetimes.size());
  Gaps gaps;

  using Expiry = std::pair<size_t, size_t>;  // A last call, and the buffer.
  std::priority_queue<Expiry, std::vector<Expiry>, std::greater<>> live;

  for (size_t buffer = 0; buffer < lifetimes.size(); ++buffer) {
    const Lifetime& lifetime = lifetimes[buffer];
    if (lifetime.bytes == 0) continue;

    for (; !live.empty() && live.top().first < lifetime.first_call; live.pop()) {
      const size_t expired = live.top().second;
      if (!has_successor[expired]) {
        gaps.Give(plan.offsets[expired], AlignUp(lifetimes[expired].bytes));
      }
    }

    if (lifetime.predecessor >= 0 && !has_successor[lifetime.predecessor]) {
      plan.offsets[buffer] = plan.offsets[lifetime.predecessor];
      has_successor[lifetime.predecessor] = true;
    } else {
      plan.offsets[buffer] = gaps.Take(AlignUp(lifetime.bytes));
    }
    live.emplace(lifetime.last_call, buffer);
  }
  plan.bytes = gaps.end();
  return plan;
}

}  // namespace ortolan
