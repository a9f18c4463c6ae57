#include "execute/workspace.h"

#include "base/error.h"
#include "execute/plan.h"

namespace ortolan {

Workspace::Workspace(mlas::Workers& threads) : workers(threads) {}

Workspace::~Workspace() = default;

std::byte* Workspace::Arena(size_t bytes) {
  if (bytes > arena_bytes_ || !arena_.data) {
    // An arena that grows, as with a lengthening sequence, gets room to grow further.
    const size_t reserve = arena_.data ? bytes + bytes / 2 : bytes;
    arena_ = {};
    arena_bytes_ = 0;
    arena_ = AllocateLasting(reserve);
    arena_bytes_ = reserve;
  }
  return arena_.data;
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
    pool.all_.push_back(std::make_unique<Workspace>(workers));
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
