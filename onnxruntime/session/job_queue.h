// Runs jobs in the background, on threads that are started as they are needed.
#pragma once

#include <functional>
#include <memory>
#include <mutex>

namespace ortolan {

class JobQueue {
 public:
  JobQueue();

  // Waits for every job, except one that is itself destroying the queue.
  ~JobQueue();

  // The job must not throw.
  void Add(std::function<void()> job);

 private:
  struct State;

  State& StateOfThisProcess();

  std::mutex mutex_;
  std::shared_ptr<State> state_;
};

}  // namespace ortolan
