// Workers that only pretend, for estimating how a run would scale to cores that are not there.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "mlas/runtime/workers.h"

namespace ortolan {

// Work is cut for `count` threads. The caller then does each task itself, and reports how many
// nanoseconds each took. A job that starts during another counts as a part of that one.
class TaskRecorder final : public mlas::Workers {
 public:
  using Report = std::function<void(std::span<const int64_t> times)>;

  TaskRecorder(int count, Report report) : count_(count), report_(std::move(report)) {}

  int count() const override { return count_; }
  void Run(size_t tasks, Task body) override;

 private:
  int count_;
  Report report_;
  std::atomic<bool> is_busy_ = false;
  std::vector<int64_t> times_;
};

}  // namespace ortolan
