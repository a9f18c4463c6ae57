#include "session/job_queue.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "base/os/threads.h"
#include "base/threads/topology.h"

namespace ortolan {

// Each thread shares this, since a job may destroy the queue.
struct JobQueue::State {
  // Returns once the queue is closing and empty.
  void Work() {
    std::unique_lock lock(mutex);
    while (true) {
      ++idle_threads;
      changed.wait(lock, [&] { return closing || !jobs.empty(); });
      --idle_threads;
      if (jobs.empty()) return;

      const std::function<void()> job = std::move(jobs.front());
      jobs.pop_front();
      lock.unlock();
      job();
      lock.lock();
    }
  }

  const int process = os::ProcessId();
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::function<void()>> jobs;
  std::vector<std::thread> threads;
  size_t idle_threads = 0;
  size_t most_threads = 0;
  bool closing = false;
};

JobQueue::JobQueue() : state_(std::make_shared<State>()) {}

JobQueue::~JobQueue() {
  if (state_->process != os::ProcessId()) return;

  {
    const std::lock_guard lock(state_->mutex);
    state_->closing = true;
  }
  state_->changed.notify_all();

  state_->Work();
  for (std::thread& thread : state_->threads) {
    if (thread.get_id() == std::this_thread::get_id()) {
      thread.detach();
    } else {
      thread.join();
    }
  }
}

// A forked child has none of the parent's threads. Their references keep the old state from being
// destroyed, which would wait for them.
JobQueue::State& JobQueue::StateOfThisProcess() {
  const std::lock_guard lock(mutex_);
  if (state_->process != os::ProcessId()) state_ = std::make_shared<State>();
  return *state_;
}

void JobQueue::Add(std::function<void()> job) {
  State& state = StateOfThisProcess();
  const std::lock_guard lock(state.mutex);

  // At least two, so that one job can wait for another.
  if (state.most_threads == 0) state.most_threads = std::max(DefaultThreadCount().count, 2);

  const bool all_busy = state.idle_threads <= state.jobs.size();
  if (all_busy && !state.closing && state.threads.size() < state.most_threads) {
    state.threads.emplace_back([shared = state_] { shared->Work(); });
  }
  state.jobs.push_back(std::move(job));
  state.changed.notify_one();
}

}  // namespace ortolan
