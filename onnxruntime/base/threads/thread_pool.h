// The threads that share the work of runs.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/os/float_mode.h"
#include "base/os/threads.h"
#include "base/threads/topology.h"
#include "mlas/runtime/workers.h"

namespace ortolan {

// How an application that manages its own threads starts and joins one. A null handle is failure.
struct ThreadLauncher {
  std::function<const void*(void (*body)(void*), void* argument)> start;
  std::function<void(const void* handle)> join;
};

// Each call of Run is a job, whose caller is its worker 0. Several jobs may be under way.
//
// A job has a seat for each task, up to one for each thread, and each seat a home range of the
// tasks. That keeps a worker on the same data from one operator to the next. Those who sit down
// invite the next few seats, so no thread wakes more than those, and no other thread is disturbed.
//
// A worker whose range is done steals from the far ends of a few others'. The caller steals from
// all, and then waits only for tasks that have been started. So it finishes alone if the workers
// are asleep, busy with other jobs, or missing, as after a fork.
class ThreadPool final : public mlas::Workers {
 public:
  // With `spin`, an idle worker polls for a millisecond before it sleeps, so one wake lasts a run.
  explicit ThreadPool(int thread_count, bool spin = true, ThreadLauncher launcher = {},
                      Seating seating = {});
  ~ThreadPool() override;

  int count() const override { return static_cast<int>(workers_.size()); }

  // If as many jobs are under way as there are threads, or sixteen, the caller works alone. Workers
  // compute in the caller's floating-point mode.
  void Run(size_t tasks, Task body) override;

 private:
  struct alignas(64) Worker {
    std::atomic<uint32_t> signals{0};  // A bit for each slot whose job invites it.
    ThreadPool* pool = nullptr;
    std::optional<os::Thread> thread;
    const void* handle = nullptr;  // Instead, if there is a launcher.
  };

  // The next task in the low half, the end in the high half.
  struct alignas(64) Range {
    std::atomic<uint64_t> tasks{0};
  };

  // A slot for one job after another. A worker that is late may serve a later job than the one that
  // invited it. That is sound: it reads the plain fields only while it holds a task, and the job
  // cannot end before it reports.
  struct alignas(64) Job {
    std::atomic<uint32_t> unfinished{0};
    std::atomic<int> seats{0};
    std::atomic<bool> failed{false};
    const Task* body = nullptr;
    os::FloatMode float_mode = 0;
    std::exception_ptr failure;
    std::vector<Range> ranges;  // By seat.
  };

  // These are inverses of each other. The caller has seat 0.
  int WorkerAt(int slot, int seat) const;
  int SeatOf(int slot, int worker) const;
  int Rotation(int slot) const;
  int big_count() const { return count() - seating_.little_count; }

  std::optional<int> TakeSlot();
  void Share(Job& job, size_t tasks) const;
  void InviteAfter(int slot, int seat);
  void Work(Job& job, int seat, int worker) const;
  void AwaitEnd(Job& job) const;

  static void* Serve(void* worker);
  uint32_t AwaitSignals(Worker& worker) const;
  void Confine(const Worker& worker, os::Thread thread) const;

  std::vector<Worker> workers_;
  std::vector<Job> jobs_;
  const bool spin_;
  const int process_;
  const ThreadLauncher launcher_;
  const Seating seating_;

  alignas(64) std::atomic<uint32_t> taken_slots_{0};
};

struct ThreadPoolOptions {
  int thread_count = 0;  // 0: one more than there are affinities, or else the default.
  bool spin = true;
  std::string affinities = {};  // See ParseSeating.
  ThreadLauncher launcher = {};
};

std::shared_ptr<ThreadPool> MakeThreadPool(ThreadPoolOptions options);

}  // namespace ortolan
