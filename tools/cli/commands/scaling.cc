// ortolan profile --cores: how a run would scale to cores that this machine lacks. The engine cuts
// its work for that many, one thread does and times every task, and the times are replayed here.

#include <algorithm>
#include <deque>
#include <optional>
#include <queue>
#include <span>

#include "absl/strings/str_format.h"
#include "cli/engine/steps.h"
#include "cli/engine/timing.h"
#include "cli/inputs/gather.h"
#include "cli/inputs/test_folder.h"
#include "cli/support/process.h"
#include "cli/support/terminal.h"
#include "cli/support/text.h"

namespace ortolan::cli {
namespace {

// Assumed: for a cache line to pass between two cores. An invitation takes three such, and the
// caller hears of each worker's end through one.
constexpr double kLineSeconds = 0.1e-6;
constexpr size_t kInvitationsEach = 8;

constexpr size_t kFewestRunsEach = 5;
constexpr size_t kMostRunsEach = 1000;

// As in the engine's pool, each core has a range of the tasks, and then takes from the far end of
// another's.
double Replay(std::span<const double> times, size_t cores) {
  struct Seat {
    size_t next;
    size_t end;
    double start;
  };
  const size_t count = std::min(cores, times.size());
  std::vector<Seat> seats;
  using Event = std::pair<double, size_t>;  // When a core is free, and its seat.
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events;
  for (size_t seat = 0; seat < count; ++seat) {
    const auto turn = static_cast<double>((seat - 1) % kInvitationsEach);
    const double start =
        seat == 0 ? 0 : seats[(seat - 1) / kInvitationsEach].start + (turn + 3) * kLineSeconds;
    seats.push_back({(times.size() * seat + count - 1) / count,
                     (times.size() * (seat + 1) + count - 1) / count, start});
    events.emplace(start, seat);
  }

  double end = 0;
  while (!events.empty()) {
    const auto [now, seat] = events.top();
    events.pop();

    size_t distance = 0;
    const auto victim = [&]() -> Seat& { return seats[(seat + distance) % count]; };
    while (distance < count && victim().next == victim().end) {
      distance += seat == 0 ? 1 : std::max<size_t>(distance, 1);
    }
    if (distance >= count) {
      end = std::max(end, now) + (seat == 0 ? 0 : kLineSeconds);
      continue;
    }

    const size_t task = distance == 0 ? victim().next++ : --victim().end;
    const double stealing = distance == 0 ? 0 : kLineSeconds;
    events.emplace(now + stealing + times[task], seat);
  }
  return end;
}

// One model, cut for some number of cores.
class Simulation {
 public:
  Simulation(const Library& library, const OrtolanApi& extensions, const CommonOptions& common,
             int cores)
      : cores_(cores), observer_(library, extensions) {
    const auto record = [](void* state, const int64_t* times, size_t count) {
      static_cast<Simulation*>(state)->jobs_.push_back({Now(), {times, times + count}});
    };
    const SessionOptions options = ConfigureSession(library, common.engine);
    library.runtime().api().Check(extensions.RecordTasks(options.get(), cores, record, this));

    const Session session = LoadModel(library, common.model, options);
    inputs_ = GatherInputs(session, common.inputs);
    call_.emplace(session, inputs_.values);
    steps_ = observer_.ListSteps(*call_);
    std::erase_if(steps_, [](const Step& step) { return step.depth > 0; });
    records_.resize(steps_.size());
  }
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;

  int cores() const { return cores_; }
  const Inputs& inputs() const { return inputs_; }
  const std::vector<Step>& steps() const { return steps_; }

  size_t TaskCount() const {
    size_t count = 0;
    for (const Record& record : records_) {
      for (const std::vector<Samples>& tasks : record.jobs) count += tasks.size();
    }
    return count;
  }

  double Serial() const {
    double sum = 0;
    for (const Record& record : records_) sum += record.serial.Median();
    return sum;
  }

  // An interrupt that meets one task would hold up all cores, so each task counts by its median.
  double Estimated(size_t step) const {
    double seconds = records_[step].serial.Median();
    for (const std::vector<Samples>& tasks : records_[step].jobs) {
      std::vector<double> medians;
      for (const Samples& task : tasks) medians.push_back(task.Median());
      seconds += Replay(medians, cores_);
    }
    return seconds;
  }

  double Estimated() const {
    double sum = 0;
    for (size_t step = 0; step < steps_.size(); ++step) sum += Estimated(step);
    return sum;
  }

  void Run() {
    jobs_.clear();
    std::vector<Interval> intervals = observer_.TimeSteps(*call_);
    std::erase_if(intervals, [](const Interval& interval) { return interval.depth > 0; });
    if (intervals.size() != steps_.size())
      Fail(Exit::kRun, "the model takes other steps on each run");

    auto job = jobs_.begin();
    for (size_t step = 0; step < steps_.size(); ++step) {
      Record& record = records_[step];
      double serial = intervals[step].end - intervals[step].start;
      for (size_t index = 0; job != jobs_.end() && job->end <= intervals[step].end; ++job) {
        if (job->end >= intervals[step].start) serial -= record.Add(index++, job->times);
      }
      record.serial.values.push_back(serial);
    }
  }

 private:
  struct Job {
    double end;
    std::vector<int64_t> times;
  };

  // The seconds of one step over all runs: of each task of each job, and of the rest.
  struct Record {
    // Returns the job's seconds.
    double Add(size_t job, std::span<const int64_t> times) {
      if (job == jobs.size()) jobs.emplace_back();
      jobs[job].resize(std::max(jobs[job].size(), times.size()));

      double sum = 0;
      for (size_t task = 0; task < times.size(); ++task) {
        sum += jobs[job][task].values.emplace_back(1e-9 * static_cast<double>(times[task]));
      }
      return sum;
    }

    std::vector<std::vector<Samples>> jobs;
    Samples serial;
  };

  int cores_;
  Observer observer_;
  std::vector<Job> jobs_;
  Inputs inputs_;
  std::optional<Call> call_;
  std::vector<Step> steps_;
  std::vector<Record> records_;
};

// The steps that are furthest, in time, from their share of one thread's.
void PrintLosses(const Simulation& one, const Simulation& many, size_t count) {
  if (one.steps().size() != many.steps().size()) return;

  std::vector<std::pair<double, size_t>> losses;
  for (size_t step = 0; step < one.steps().size(); ++step) {
    losses.emplace_back(many.Estimated(step) - one.Estimated(step) / many.cores(), step);
  }
  std::ranges::sort(losses, std::greater());
  if (count > 0) losses.resize(std::min(count, losses.size()));

  Table table("<>><");
  table.AddHeading({absl::StrCat("step, on ", Plural(many.cores(), "core")), "time", "gain"});
  for (const auto& [loss, index] : losses) {
    const Step& step = many.steps()[index];
    table.Add({step.Kernel(), FormatSeconds(many.Estimated(index)),
               absl::StrFormat("%.1f", one.Estimated(index) / many.Estimated(index)),
               absl::StrCat(step.outputs.empty() ? "" : step.outputs[0].type, "  ",
                            Paint(Colour::kFaint, Abbreviate(step.node, 60)))});
  }
  PrintLine();
  table.Print();
}

}  // namespace

Exit EstimateScaling(const CommonOptions& given, const ProfileOptions& options) {
  const CommonOptions common = ExpandTestFolder(given);
  const Library library(common.engine.library);
  const OrtolanApi& extensions = RequireExtensions(library, "profile");

  std::deque<Simulation> simulations;
  simulations.emplace_back(library, extensions, common, 1);
  for (const int cores : options.cores)
    simulations.emplace_back(library, extensions, common, cores);

  // They take turns, since a machine's speed drifts.
  const double deadline = Now() + options.seconds;
  for (size_t run = 0; run < kFewestRunsEach || (run < kMostRunsEach && Now() < deadline); ++run) {
    ShowProgress(absl::StrCat("run ", run + 1));
    for (Simulation& simulation : simulations) simulation.Run();
  }

  const Simulation& one = simulations.front();
  const double alone = one.Estimated();
  Json list = Json::List();
  Table table(">>>>>");
  table.AddHeading({"cores", "time", "gain", "efficiency", "serial share"});
  for (auto many = simulations.begin() + 1; many != simulations.end(); ++many) {
    const double seconds = many->Estimated();
    const double gain = seconds > 0 ? alone / seconds : 1;
    const double serial = alone > 0 ? std::clamp(many->Serial() / alone, 0.0, 1.0) : 1;
    list.Append(Json::Object({{"cores", many->cores()},
                              {"tasks", many->TaskCount()},
                              {"seconds", seconds},
                              {"efficiency", gain / many->cores()},
                              {"serial_share", serial}}));
    table.Add({FormatCount(many->cores()), FormatSeconds(seconds), absl::StrFormat("%.1f", gain),
               absl::StrFormat("%.0f%%", 100 * gain / many->cores()),
               absl::StrFormat("%.1f%%", 100 * serial)});
  }

  if (common.json) {
    Json::Object({{"inputs", one.inputs().ToJson()}, {"seconds", alone}, {"estimates", list}})
        .Print();
    return Exit::kSuccess;
  }

  one.inputs().Print();
  PrintLine();
  table.Print();
  PrintLosses(one, simulations.back(), options.top);
  PrintLine(absl::StrCat("\nOne thread takes ", FormatSeconds(alone), ". The rest are estimates, ",
                         "which leave out that cores share memory and a power budget."));
  return Exit::kSuccess;
}

}  // namespace ortolan::cli
