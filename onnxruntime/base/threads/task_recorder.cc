#include "base/threads/task_recorder.h"

#include <chrono>

#include "absl/cleanup/cleanup.h"

namespace ortolan {

void TaskRecorder::Run(size_t tasks, Task body) {
  if (tasks <= 1 || is_busy_.exchange(true)) {
    Workers::Run(tasks, body);
    return;
  }

  const absl::Cleanup leave = [&] { is_busy_ = false; };
  times_.resize(tasks);
  auto start = std::chrono::steady_clock::now();
  for (size_t task = 0; task < tasks; ++task) {
    body(task, 0);
    const auto end = std::chrono::steady_clock::now();
    times_[task] = std::chrono::nanoseconds(end - start).count();
    start = end;
  }
  report_(times_);
}

}  // namespace ortolan
