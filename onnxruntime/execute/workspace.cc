#include "execute/workspace.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "execute/plan/plan_store.h"

namespace ortolan {

Workspace::Workspace(mlas::Workers& threads, Heap& memory) : workers(threads), heap(memory) {}

Workspace::~Workspace() = default;

std::byte* Workspace::Arena(size_t bytes) {
  if (arena_ && bytes <= arena_->size()) {
    arena_->Fill(bytes);
  } else {
    arena_.emplace(heap, bytes, Use::kArena);
  }
  return arena_->data();
}

CallersPlans& Workspace::PlansOf(size_t segment_number) {
  if (segment_number >= plans_.size()) plans_.resize(segment_number + 1);
  std::unique_ptr<CallersPlans>& plans = plans_[segment_number];
  if (!plans) plans = std::make_unique<CallersPlans>();
  return *plans;
}

void Workspace::EndRun() {
  texts.Clear();
  depth = 0;
  if (arena_ && arena_->size() >= IdleBlocks::kFewestBytes) arena_.reset();
}

void Workspace::FailAsCancelled() {
  Fail(ErrorCode::kFail, "the run was cancelled: its terminate flag is set");
}

WorkspacePool::Lease::Lease(WorkspacePool& pool, mlas::Workers& workers, Heap& heap, bool shrinks)
    : pool_(pool), member_(pool.Take(workers, heap)), shrinks_(shrinks) {}

WorkspacePool::Lease::~Lease() {
  member_->workspace.EndRun();
  member_->workspace.heap.EndRun(shrinks_);
  if (++member_->runs % IdleBlocks::kPatientRuns == 0) pool_.FreeUnused();
  pool_.Put(member_);
}

WorkspacePool::Member* WorkspacePool::Take(mlas::Workers& workers, Heap& heap) {
  if (Member* latest = latest_.exchange(nullptr, std::memory_order_acquire)) return latest;

  const std::lock_guard lock(mutex_);
  if (idle_.empty()) {
    // With room for every workspace, returning one cannot fail.
    idle_.reserve(all_.size() + 1);
    return all_.emplace_back(std::make_unique<Member>(workers, heap)).get();
  }

  Member* member = idle_.back();
  idle_.pop_back();
  unused_count_ = std::min(unused_count_, idle_.size());
  return member;
}

void WorkspacePool::Put(Member* member) {
  if (Member* displaced = latest_.exchange(member, std::memory_order_acq_rel)) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(displaced);
  }
}

void WorkspacePool::FreeUnused() {
  const std::lock_guard lock(mutex_);
  const std::span unused = std::span(idle_).first(unused_count_);
  std::erase_if(all_, [&](const auto& member) {
    return std::ranges::find(unused, member.get()) != unused.end();
  });
  idle_.erase(idle_.begin(), idle_.begin() + std::ssize(unused));
  unused_count_ = idle_.size();
}

}  // namespace ortolan
