// The threads that share the work of a run.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <vector>

#include "base/os/float_mode.h"
#include "base/os/threads.h"
#include "mlas/runtime/workers.h"

namespace ortolan {

// How an application that manages its own threads starts and joins one. A null handle is failure.
struct ThreadLauncher {
  std::function<const void*(void (*body)(void*), void* argument)> start;
  std::function<void(const void* handle)> join;
};

// The calling thread is worker 0. Each worker has a home range of the tasks, which keeps it on the
// same data from one operator to the next, and steals from the far end of the others' ranges when
// its own is done, so a slow core holds nobody back. The caller waits only for tasks that have been
// started: it finishes alone if the workers are asleep, or are missing, as after a fork.
class ThreadPool final : public mlas::Workers {
 public:
  // With `spin`, an idle worker polls for a millisecond before it sleeps, so one wake lasts a run.
  explicit ThreadPool(int thread_count, bool spin = true, ThreadLauncher launcher = {});
  ~ThreadPool() override;

  int count() const override { return static_cast<int>(workers_.size()); }

  // If the pool is busy, with another run or with the task that calls this, the caller works alone.
  // Workers compute in the caller's floating-point mode.
  void Run(size_t tasks, Task body) override;

 private:
  struct alignas(64) Worker {
    std::atomic<uint64_t> range{0};  // The next task in the low half, the end in the high half.
    ThreadPool* pool = nullptr;
    std::optional<os::Thread> thread;
    const void* handle = nullptr;  // Instead, if there is a launcher.
  };

  static void* Serve(void* worker);
  void AwaitRound(uint32_t seen);
  void StartRound();
  void Work(int worker);

  std::vector<Worker> workers_;
  const bool spin_;
  const int process_;
  const ThreadLauncher launcher_;

  alignas(64) std::atomic<uint32_t> round_{0};
  std::atomic<int> sleepers_{0};
  std::atomic<bool> stopping_{false};
  const Task* body_ = nullptr;
  os::FloatMode float_mode_ = 0;

  alignas(64) std::atomic<size_t> unfinished_{0};
  std::atomic<bool> busy_{false};
  std::atomic<bool> failed_{false};
  std::exception_ptr failure_;
};

}  // namespace ortolan
