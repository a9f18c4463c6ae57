#include "execute/workspace.h"

#include <utility>

#include "base/error.h"
#include "execute/plan/plan.h"

namespace ortolan {

Workspace::Workspace(mlas::Workers& threads, ArenaStatistics* statistics)
    : workers(threads), statistics_(statistics) {}

Workspace::~Workspace() = default;

std::byte* Workspace::Arena(size_t bytes) {
  if (bytes > arena_bytes_ || !arena_.data) {
    // An arena that grows, as with a lengthening sequence, gets room to grow further.
    const size_t reserve = arena_.data ? bytes + bytes / 2 : bytes;
    arena_ = {};
    const size_t old_bytes = std::exchange(arena_bytes_, 0);
    arena_ = AllocateLasting(reserve);
    arena_bytes_ = reserve;
    if (statistics_) CountGrowth(old_bytes);
  }
  return arena_.data;
}

void Workspace::CountGrowth(size_t old_bytes) const {
  ++statistics_->allocations;
  statistics_->bytes += arena_bytes_ - old_bytes;

  size_t largest = statistics_->largest_bytes;
  while (largest < arena_bytes_ &&
         !statistics_->largest_bytes.compare_exchange_weak(largest, arena_bytes_)) {
  }
}

PlanCache& Workspace::PlansOf(size_t segment_number) {
  if (segment_number >= plans_.size()) plans_.resize(segment_number + 1);
  std::unique_ptr<PlanCache>& cache = plans_[segment_number];
  if (!cache) cache = std::make_unique<PlanCache>();
  return *cache;
}

void Workspace::FailAsCancelled() {
  Fail(ErrorCode::kFail, "the run was cancelled: its terminate flag is set");
}

WorkspacePool::Lease::Lease(WorkspacePool& pool, mlas::Workers& workers)
    : pool_(pool), workspace_(pool.latest_.exchange(nullptr, std::memory_order_acquire)) {
  if (workspace_) return;

  const std::lock_guard lock(pool.mutex_);
  if (pool.idle_.empty()) {
    // With room for every workspace, returning one cannot fail.
    pool.idle_.reserve(pool.all_.size() + 1);
    pool.all_.push_back(std::make_unique<Workspace>(workers, pool.statistics_.get()));
    workspace_ = pool.all_.back().get();
  } else {
    workspace_ = pool.idle_.back();
    pool.idle_.pop_back();
  }
}

WorkspacePool::Lease::~Lease() {
  workspace_->texts.Clear();
  workspace_->depth = 0;

  if (Workspace* displaced = pool_.latest_.exchange(workspace_, std::memory_order_acq_rel)) {
    const std::lock_guard lock(pool_.mutex_);
    pool_.idle_.push_back(displaced);
  }
}

}  // namespace ortolan
