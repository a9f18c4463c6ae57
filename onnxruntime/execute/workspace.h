// Everything that one run changes. Concurrent runs share a program and its plans, which they only
// read.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/memory/heap.h"
#include "mlas/runtime/workers.h"

namespace ortolan {

class Observer;
struct CallersPlans;

class Workspace {
 public:
  Workspace(mlas::Workers& threads, Heap& memory);
  ~Workspace();

  // Segments never nest, since bodies run between them: so one arena serves them all.
  std::byte* Arena(size_t bytes);

  CallersPlans& PlansOf(size_t segment_number);

  // Gives back all but a small arena.
  void EndRun();

  void FailIfCancelled() const {
    if (cancelled && cancelled->load(std::memory_order_relaxed)) FailAsCancelled();
  }

  mlas::Workers& workers;
  Heap& heap;

  // Of the current run.
  TextPool texts;
  const std::atomic<bool>* cancelled = nullptr;
  Observer* observer = nullptr;
  int depth = 0;

 private:
  [[noreturn]] static void FailAsCancelled();

  std::optional<Loan> arena_;
  std::vector<std::unique_ptr<CallersPlans>> plans_;
};

// The workspaces of a session that no run is using. There are as many as runs have lately
// overlapped.
class WorkspacePool {
 private:
  struct Member {
    Member(mlas::Workers& workers, Heap& heap) : workspace(workers, heap) {}

    Workspace workspace;
    uint64_t runs = 0;
  };

 public:
  // A workspace, for as long as this object lives.
  class Lease {
   public:
    // With `shrinks`, the heap gives its blocks back when the lease ends.
    Lease(WorkspacePool& pool, mlas::Workers& workers, Heap& heap, bool shrinks);
    ~Lease();
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;

    Workspace& operator*() const { return member_->workspace; }
    Workspace* operator->() const { return &member_->workspace; }

   private:
    WorkspacePool& pool_;
    Member* member_;
    bool shrinks_;
  };

 private:
  Member* Take(mlas::Workers& workers, Heap& heap);
  void Put(Member* member);
  void FreeUnused();

  std::atomic<Member*> latest_{nullptr};  // Spares a lone caller the mutex.
  std::mutex mutex_;
  std::vector<Member*> idle_;
  size_t unused_count_ = 0;  // The first so many of those have been idle since FreeUnused.
  std::vector<std::unique_ptr<Member>> all_;
};

}  // namespace ortolan
