#include "base/threads/thread_pool.h"

#include <algorithm>
#include <chrono>
#include <climits>
#include <optional>
#include <utility>

namespace ortolan {
namespace {

// Longer than the serial stretches within a run, and short enough that an idle process is idle.
constexpr auto kSpinTime = std::chrono::milliseconds(1);

// Polls between two offers of the core to other threads: a few microseconds.
constexpr int kPollsPerYield = 128;

// On a busy machine a yield costs a whole time slice, so the caller first gives the last task about
// a hundred microseconds to finish.
constexpr int kPollsBeforeCallerYields = 4096;

// Takes the first task of a range, or the last.
std::optional<uint32_t> Take(std::atomic<uint64_t>& range, bool from_front) {
  uint64_t seen = range.load(std::memory_order_relaxed);
  while (true) {
    const auto next = static_cast<uint32_t>(seen);
    const auto end = static_cast<uint32_t>(seen >> 32);
    if (next == end) return std::nullopt;

    const uint64_t rest = from_front ? seen + 1 : seen - (uint64_t{1} << 32);
    if (range.compare_exchange_weak(seen, rest, std::memory_order_acquire)) {
      return from_front ? next : end - 1;
    }
  }
}

}  // namespace

ThreadPool::ThreadPool(int thread_count, bool spin, ThreadLauncher launcher)
    : workers_(std::max(thread_count, 1)),
      spin_(spin),
      process_(os::ProcessId()),
      launcher_(std::move(launcher)) {
  // A thread that cannot be started costs only speed: the others steal its range.
  for (size_t index = 1; index < workers_.size(); ++index) {
    Worker& worker = workers_[index];
    worker.pool = this;
    if (launcher_.start) {
      worker.handle = launcher_.start([](void* self) { Serve(self); }, &worker);
    } else {
      worker.thread = os::StartThread(Serve, &worker);
    }
  }
}

ThreadPool::~ThreadPool() {
  if (os::ProcessId() != process_) return;

  stopping_ = true;
  StartRound();
  for (const Worker& worker : workers_) {
    if (worker.thread) os::Join(*worker.thread);
    if (worker.handle) launcher_.join(worker.handle);
  }
}

void ThreadPool::Run(size_t tasks, Task body) {
  if (tasks <= 1 || tasks > INT_MAX || count() == 1 ||
      busy_.exchange(true, std::memory_order_acquire)) {
    Workers::Run(tasks, body);
    return;
  }

  body_ = &body;
  float_mode_ = os::GetFloatMode();
  unfinished_.store(tasks, std::memory_order_relaxed);
  const uint64_t shares = workers_.size();
  for (uint64_t index = 0; index < shares; ++index) {
    const uint64_t first = (tasks * index + shares - 1) / shares;
    const uint64_t end = (tasks * (index + 1) + shares - 1) / shares;
    workers_[index].range.store(first | end << 32, std::memory_order_release);
  }
  StartRound();

  Work(0);
  for (int64_t polls = 0; unfinished_.load(std::memory_order_acquire) != 0; ++polls) {
    if (polls < kPollsBeforeCallerYields) {
      os::Pause();
    } else {
      os::Yield();
    }
  }

  const std::exception_ptr failure = std::exchange(failure_, nullptr);
  failed_.store(false, std::memory_order_relaxed);
  busy_.store(false, std::memory_order_release);
  if (failure) std::rethrow_exception(failure);
}

void ThreadPool::StartRound() {
  ++round_;
  if (sleepers_ > 0) os::WakeAll(round_);
}

// A worker that is late may take a task of a later round than the one it woke for. That is sound,
// since it reads `body_` only while it holds a task, and the round cannot end before it reports.
void ThreadPool::Work(int worker) {
  size_t done = 0;
  for (int distance = 0; distance < count(); ++distance) {
    std::atomic<uint64_t>& range = workers_[(worker + distance) % count()].range;
    while (const std::optional<uint32_t> task = Take(range, distance == 0)) {
      if (done == 0 && worker != 0) os::SetFloatMode(float_mode_);
      try {
        (*body_)(*task, worker);
      } catch (...) {
        if (!failed_.exchange(true)) failure_ = std::current_exception();
      }
      ++done;
    }
  }
  if (done > 0) unfinished_.fetch_sub(done, std::memory_order_release);
}

void ThreadPool::AwaitRound(uint32_t seen) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  while (spin_ && std::chrono::steady_clock::now() < deadline) {
    for (int poll = 0; poll < kPollsPerYield; ++poll) {
      if (round_.load(std::memory_order_relaxed) != seen) return;
      os::Pause();
    }
    os::Yield();
  }

  ++sleepers_;
  os::Wait(round_, seen);
  --sleepers_;
}

void* ThreadPool::Serve(void* worker) {
  auto* self = static_cast<Worker*>(worker);
  ThreadPool& pool = *self->pool;
  os::NameThisThread("ortolan");

  while (true) {
    const uint32_t round = pool.round_;
    if (pool.stopping_) return nullptr;
    pool.Work(static_cast<int>(self - pool.workers_.data()));
    pool.AwaitRound(round);
  }
}

}  // namespace ortolan
