// Everything that one run changes. Concurrent runs share a program and nothing else, so they take
// no locks.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "base/memory.h"
#include "mlas/workers.h"

namespace ortolan {

class Observer;
struct PlanCache;

class Workspace {
 public:
  explicit Workspace(mlas::Workers& threads);
  ~Workspace();

  // Segments never nest, since bodies run between them: so one arena serves them all.
  std::byte* Arena(size_t bytes);

  PlanCache& PlansOf(size_t segment_number);

  void FailIfCancelled() const {
    if (cancelled && cancelled->load(std::memory_order_relaxed)) FailAsCancelled();
  }

  mlas::Workers& workers;

  // Of the current run.
  TextPool texts;
  const std::atomic<bool>* cancelled = nullptr;
  Observer* observer = nullptr;
  int depth = 0;

 private:
  [[noreturn]] static void FailAsCancelled();

  Block arena_;
  size_t arena_bytes_ = 0;
  std::vector<std::unique_ptr<PlanCache>> plans_;
};

// The workspaces of a session that no run is using. There are as many as runs have ever overlapped.
class WorkspacePool {
 public:
  // A workspace, for as long as this object lives.
  class Lease {
   public:
    Lease(WorkspacePool& pool, mlas::Workers& workers);
    ~Lease();
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;

    Workspace& operator*() const { return *workspace_; }
    Workspace* operator->() const { return workspace_; }

   private:
    WorkspacePool& pool_;
    Workspace* workspace_;
  };

 private:
  std::atomic<Workspace*> latest_{nullptr};  // Spares a lone caller the mutex.
  std::mutex mutex_;
  std::vector<Workspace*> idle_;
  std::vector<std::unique_ptr<Workspace>> all_;
};

}  // namespace ortolan
