// Everything that one run changes. Concurrent runs share a program and nothing else, so they take
// no locks.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "base/memory.h"
#include "mlas/runtime/workers.h"

namespace ortolan {

class Observer;
struct PlanCache;

// What the arenas of a session's runs have taken from the system.
struct ArenaStatistics {
  std::atomic<size_t> allocations{0};
  std::atomic<size_t> bytes{0};  // Held now. An arena only grows.
  std::atomic<size_t> largest_bytes{0};
};

class Workspace {
 public:
  explicit Workspace(mlas::Workers& threads, ArenaStatistics* statistics = nullptr);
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
  void CountGrowth(size_t old_bytes) const;

  ArenaStatistics* statistics_;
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

  std::shared_ptr<const ArenaStatistics> statistics() const { return statistics_; }

 private:
  std::shared_ptr<ArenaStatistics> statistics_ = std::make_shared<ArenaStatistics>();
  std::atomic<Workspace*> latest_{nullptr};  // Spares a lone caller the mutex.
  std::mutex mutex_;
  std::vector<Workspace*> idle_;
  std::vector<std::unique_ptr<Workspace>> all_;
};

}  // namespace ortolan
