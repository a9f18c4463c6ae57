#include "base/threads/thread_pool.h"

#include <algorithm>
#include <bit>
#include <chrono>
#include <climits>
#include <optional>
#include <utility>

#include "base/error.h"

namespace ortolan {
namespace {

constexpr size_t kMostJobs = 16;

// Beside the slots among a worker's signals, and beside a job's unfinished tasks.
constexpr uint32_t kStop = 1U << 30;
constexpr uint32_t kAsleep = 1U << 31;

// Two rounds of invitations reach 72 workers, and three 584.
constexpr int kInvitationsEach = 8;

// Longer than the serial stretches within a run, and short enough that an idle process is idle.
constexpr std::chrono::microseconds kWorkerSpinTime(1000);

// The last task of a job mostly ends within this. If not, its worker may need the caller's core,
// which a caller of real-time priority gives up only by sleeping.
constexpr std::chrono::microseconds kCallerSpinTime(200);

// Polls until `is_done` or for about that long, and returns which. On a busy machine a yield costs
// a whole time slice.
template <typename Test>
bool Spin(std::chrono::microseconds time, bool yields, Test is_done) {
  constexpr int kPollsInRound = 128;  // A few microseconds.

  std::optional<std::chrono::steady_clock::time_point> deadline;
  while (true) {
    for (int poll = 0; poll < kPollsInRound; ++poll) {
      if (is_done()) return true;
      os::Pause();
    }

    const auto now = std::chrono::steady_clock::now();
    if (!deadline) deadline = now + time;
    if (now >= *deadline) return false;
    if (yields) os::Yield();
  }
}

// Only the first signal to a sleeper has to wake it.
void Signal(std::atomic<uint32_t>& signals, uint32_t signal) {
  if (signals.fetch_or(signal, std::memory_order_release) == kAsleep) os::WakeAll(signals);
}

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

ThreadPool::ThreadPool(int thread_count, bool spin, ThreadLauncher launcher, Seating seating)
    : workers_(std::max(thread_count, 1)),
      jobs_(std::min(workers_.size(), kMostJobs)),
      spin_(spin),
      process_(os::ProcessId()),
      launcher_(std::move(launcher)),
      seating_(std::move(seating)) {
  for (Job& job : jobs_) job.ranges = std::vector<Range>(workers_.size());

  // A thread that cannot be started costs only speed: the others steal its range.
  for (size_t index = 1; index < workers_.size(); ++index) {
    Worker& worker = workers_[index];
    worker.pool = this;
    if (launcher_.start) {
      worker.handle = launcher_.start([](void* self) { Serve(self); }, &worker);
    } else {
      worker.thread = os::StartThread(Serve, &worker);
      if (worker.thread) Confine(worker, *worker.thread);
    }
  }
}

ThreadPool::~ThreadPool() {
  if (os::ProcessId() != process_) return;

  for (Worker& worker : workers_) Signal(worker.signals, kStop);
  for (const Worker& worker : workers_) {
    if (worker.thread) os::Join(*worker.thread);
    if (worker.handle) launcher_.join(worker.handle);
  }
}

void ThreadPool::Confine(const Worker& worker, os::Thread thread) const {
  if (!seating_.cpus.empty()) os::Confine(thread, seating_.cpus[&worker - workers_.data() - 1]);
}

// Narrow jobs that run side by side start at big workers that lie far apart.
int ThreadPool::Rotation(int slot) const { return slot * 7 % 16 * (big_count() - 1) / 16; }

int ThreadPool::WorkerAt(int slot, int seat) const {
  return seat >= big_count() ? seat : 1 + (seat - 1 + Rotation(slot)) % (big_count() - 1);
}

int ThreadPool::SeatOf(int slot, int worker) const {
  const int helpers = big_count() - 1;
  return worker >= big_count() ? worker : 1 + (worker - 1 + helpers - Rotation(slot)) % helpers;
}

void ThreadPool::Run(size_t tasks, Task body) {
  const bool is_worth = tasks > 1 && tasks <= INT_MAX && count() > 1;
  const std::optional<int> slot = is_worth ? TakeSlot() : std::nullopt;
  if (!slot) {
    Workers::Run(tasks, body);
    return;
  }

  Job& job = jobs_[*slot];
  job.body = &body;
  job.float_mode = os::GetFloatMode();
  Share(job, tasks);
  InviteAfter(*slot, 0);
  Work(job, 0, 0);
  AwaitEnd(job);

  const std::exception_ptr failure = std::exchange(job.failure, nullptr);
  if (failure) job.failed.store(false, std::memory_order_relaxed);
  taken_slots_.fetch_and(~(1U << *slot), std::memory_order_release);
  if (failure) std::rethrow_exception(failure);
}

std::optional<int> ThreadPool::TakeSlot() {
  uint32_t taken = taken_slots_.load(std::memory_order_relaxed);
  while (true) {
    const int slot = std::countr_one(taken);
    if (slot == std::ssize(jobs_)) return std::nullopt;
    if (taken_slots_.compare_exchange_weak(taken, taken | 1U << slot, std::memory_order_acquire)) {
      return slot;
    }
  }
}

// A little core gets only what it finishes before the big ones finish theirs, which may be nothing.
void ThreadPool::Share(Job& job, size_t tasks) const {
  const uint64_t little = seating_.little_count;
  const double speed = seating_.little_speed;
  const auto each_little = static_cast<uint64_t>(
      static_cast<double>(tasks) * speed / (big_count() + static_cast<double>(little) * speed));
  const uint64_t rest = tasks - little * each_little;
  const uint64_t big = std::min<uint64_t>(rest, big_count());
  const uint64_t seats = big + (each_little > 0 ? little : 0);

  job.unfinished.store(static_cast<uint32_t>(tasks), std::memory_order_relaxed);
  job.seats.store(static_cast<int>(seats), std::memory_order_relaxed);
  uint64_t first = 0;
  for (uint64_t seat = 0; seat < seats; ++seat) {
    const uint64_t end = seat < big ? (rest * (seat + 1) + big - 1) / big : first + each_little;
    job.ranges[seat].tasks.store(first | end << 32, std::memory_order_release);
    first = end;
  }
}

void ThreadPool::InviteAfter(int slot, int seat) {
  const int first = seat * kInvitationsEach + 1;
  const int seats = jobs_[slot].seats.load(std::memory_order_relaxed);
  for (int next = first; next < std::min(first + kInvitationsEach, seats); ++next) {
    Signal(workers_[WorkerAt(slot, next)].signals, 1U << slot);
  }
}

// The caller tries every seat, a big worker those that lie 1, 2, 4, ... seats on, and a little one
// none but its own.
void ThreadPool::Work(Job& job, int seat, int worker) const {
  const int seats = job.seats.load(std::memory_order_relaxed);
  const int reach = worker < big_count() ? seats : 1;

  uint32_t done = 0;
  for (int distance = 0; distance < reach && seat < seats;
       distance += worker == 0 ? 1 : std::max(distance, 1)) {
    std::atomic<uint64_t>& range = job.ranges[(seat + distance) % seats].tasks;
    while (const std::optional<uint32_t> task = Take(range, distance == 0)) {
      if (done++ == 0 && worker != 0) os::SetFloatMode(job.float_mode);
      try {
        (*job.body)(*task, worker);
      } catch (...) {
        if (!job.failed.exchange(true)) job.failure = std::current_exception();
      }
    }
  }

  if (done > 0 && job.unfinished.fetch_sub(done, std::memory_order_release) == (kAsleep | done)) {
    os::WakeAll(job.unfinished);
  }
}

void ThreadPool::AwaitEnd(Job& job) const {
  const auto has_ended = [&] { return job.unfinished.load(std::memory_order_acquire) == 0; };
  if (Spin(kCallerSpinTime, /*yields=*/false, has_ended)) return;

  uint32_t seen = job.unfinished.fetch_or(kAsleep, std::memory_order_acquire) | kAsleep;
  for (; seen != kAsleep; seen = job.unfinished.load(std::memory_order_acquire)) {
    os::Wait(job.unfinished, seen);
  }
}

uint32_t ThreadPool::AwaitSignals(Worker& worker) const {
  std::atomic<uint32_t>& signals = worker.signals;
  const auto has_any = [&] { return signals.load(std::memory_order_relaxed) != 0; };
  if (!spin_ || !Spin(kWorkerSpinTime, /*yields=*/true, has_any)) {
    signals.fetch_or(kAsleep, std::memory_order_relaxed);
    while (signals.load(std::memory_order_relaxed) == kAsleep) os::Wait(signals, kAsleep);
  }
  return signals.exchange(0, std::memory_order_acquire) & ~kAsleep;
}

void* ThreadPool::Serve(void* argument) {
  Worker& self = *static_cast<Worker*>(argument);
  ThreadPool& pool = *self.pool;
  const auto worker = static_cast<int>(&self - pool.workers_.data());
  os::NameThisThread("ortolan");
  if (pool.launcher_.start) pool.Confine(self, os::ThisThread());

  while (true) {
    uint32_t signals = pool.AwaitSignals(self);
    if ((signals & kStop) != 0) return nullptr;

    // The others need not wait while this worker serves the first of several jobs.
    for (uint32_t rest = signals; rest != 0; rest &= rest - 1) {
      pool.InviteAfter(std::countr_zero(rest), pool.SeatOf(std::countr_zero(rest), worker));
    }
    for (; signals != 0; signals &= signals - 1) {
      const int slot = std::countr_zero(signals);
      pool.Work(pool.jobs_[slot], pool.SeatOf(slot, worker), worker);
    }
  }
}

std::shared_ptr<ThreadPool> MakeThreadPool(ThreadPoolOptions options) {
  int count = options.thread_count;
  Seating seating;
  if (options.affinities.empty() || count == 1) {
    if (count <= 0) count = DefaultThreadCount().count;
    seating = DefaultSeating(count);
  } else {
    seating = ParseSeating(options.affinities);
    if (count <= 0) count = static_cast<int>(seating.cpus.size()) + 1;
    if (std::ssize(seating.cpus) != count - 1) {
      Fail("the thread affinities must list the ", count - 1,
           " threads beside the caller, and list ", seating.cpus.size());
    }
  }
  return std::make_shared<ThreadPool>(count, options.spin, std::move(options.launcher),
                                      std::move(seating));
}

}  // namespace ortolan
