// ortolan profile: where a run's time goes, and how near each step comes to the machine's limit.

#include <algorithm>
#include <map>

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

constexpr double kPeakSeconds = 0.05;
constexpr size_t kFewestRuns = 3;
constexpr size_t kMostRuns = 1000;

// A step, or all the steps of one kernel.
struct Cost {
  std::string kernel;
  size_t calls = 0;
  double seconds = 0;
  double operations = 0;
  double bytes = 0;
  double seconds_at_peak = 0;

  // Of a step only.
  std::string subject;
};

// Operations per second of all the threads, for each arithmetic that is asked about.
class Peaks {
 public:
  Peaks(const Api& api, const OrtolanApi& extensions, int threads)
      : api_(api), extensions_(extensions), threads_(threads) {}

  double Of(const std::string& arithmetic) {
    const auto [place, is_new] = rates_.try_emplace(arithmetic);
    if (is_new) {
      place->second =
          threads_ * api_.Get<double>(extensions_.MeasurePeakOf, arithmetic.c_str(), kPeakSeconds);
    }
    return place->second;
  }

  // ", and 456 in int16".
  std::string DescribeNarrow() const {
    std::string text;
    for (const auto& [arithmetic, rate] : rates_) {
      if (arithmetic != "float32")
        absl::StrAppendFormat(&text, ", %.0f in %s", rate / 1e9, arithmetic);
    }
    return text;
  }

 private:
  const Api& api_;
  const OrtolanApi& extensions_;
  int threads_;
  std::map<std::string, double> rates_;
};

// The time of each call, less that of the calls inside it, which ended just before it did.
std::vector<double> OwnSeconds(const std::vector<Interval>& intervals) {
  std::vector<double> own;
  std::map<int, double> unclaimed;
  for (const auto& [start, end, depth] : intervals) {
    own.push_back(end - start - std::exchange(unclaimed[depth + 1], 0));
    unclaimed[depth] += end - start;
  }
  return own;
}

// Each step's median time over many runs. `last` receives the intervals of the last of them.
std::vector<Cost> TimeSteps(const Observer& observer, Call& call, const std::vector<Step>& steps,
                            double seconds, Peaks& peaks, std::vector<Interval>& last) {
  size_t call_count = 0;
  for (const Step& step : steps) call_count += step.calls.size();

  std::vector<Samples> times(steps.size());
  const double deadline = Now() + seconds;
  for (size_t run = 0; run < kFewestRuns || (run < kMostRuns && Now() < deadline); ++run) {
    ShowProgress(absl::StrCat("run ", run + 1));
    last = observer.TimeSteps(call);
    if (last.size() != call_count) Fail(Exit::kRun, "the model takes other steps on each run");

    const std::vector<double> own = OwnSeconds(last);
    for (size_t i = 0; i < steps.size(); ++i) {
      double& sum = times[i].values.emplace_back();
      for (const size_t place : steps[i].calls) sum += own[place];
    }
  }

  std::vector<Cost> costs;
  for (const Step& step : steps) {
    const std::string made = step.outputs.empty() ? "" : step.outputs[0].type;
    costs.push_back({step.Kernel(), step.calls.size(), times[costs.size()].Median(),
                     step.operations, step.bytes, step.operations / peaks.Of(step.arithmetic),
                     absl::StrCat(made, "  ", Paint(Colour::kFaint, Abbreviate(step.node, 60)))});
  }
  return costs;
}

void Accumulate(const Cost& part, Cost& sum) {
  sum.calls += part.calls;
  sum.seconds += part.seconds;
  sum.operations += part.operations;
  sum.bytes += part.bytes;
  sum.seconds_at_peak += part.seconds_at_peak;
}

std::vector<Cost> ByKernel(const std::vector<Cost>& steps) {
  std::vector<Cost> kernels;
  for (const Cost& step : steps) {
    const auto found = std::ranges::find(kernels, step.kernel, &Cost::kernel);
    Accumulate(step, found != kernels.end() ? *found : kernels.emplace_back(Cost{step.kernel}));
  }
  return kernels;
}

// The `count` most costly, or with a count of 0, all of them in their order.
void PrintCosts(const char* title, std::vector<Cost> costs, size_t count, const Cost& total) {
  if (count > 0) {
    std::ranges::stable_sort(costs, std::greater(), &Cost::seconds);
    costs.resize(std::min(count, costs.size()));
  }

  Table table("<>>>>>><");
  table.AddHeading({title, "calls", "time", "share", "GFLOP/s", "of peak", "GB/s"});
  for (const Cost& cost : costs) {
    const double rate = cost.operations / cost.seconds;
    const bool is_counted = cost.operations > 0;
    table.Add(
        {cost.kernel, FormatCount(cost.calls), FormatSeconds(cost.seconds),
         absl::StrFormat("%.1f%%", 100 * cost.seconds / total.seconds),
         is_counted ? absl::StrFormat("%.1f", rate / 1e9) : "",
         is_counted ? absl::StrFormat("%.0f%%", 100 * cost.seconds_at_peak / cost.seconds) : "",
         absl::StrFormat("%.1f", cost.bytes / cost.seconds / 1e9), cost.subject});
  }
  PrintLine();
  table.Print();
}

// The Trace Event format, which chrome://tracing and Perfetto open. Its times are microseconds.
Json TraceOf(const std::vector<Step>& steps, const std::vector<Interval>& intervals) {
  Json events = Json::List();
  for (const Step& step : steps) {
    for (const size_t place : step.calls) {
      const Interval& interval = intervals[place];
      events.Append(
          Json::Object({{"name", step.Kernel()},
                        {"ph", "X"},
                        {"ts", 1e6 * (interval.start - intervals[steps[0].calls[0]].start)},
                        {"dur", 1e6 * (interval.end - interval.start)},
                        {"pid", 0},
                        {"tid", 0},
                        {"args", step.ToJson()}}));
    }
  }
  return Json::Object({{"traceEvents", events}});
}

}  // namespace

Exit Profile(const CommonOptions& given, const ProfileOptions& options) {
  const CommonOptions common = ExpandTestFolder(given);
  const Library library(common.engine.library);
  const OrtolanApi& extensions = RequireExtensions(library, "profile");
  const Api& api = library.runtime().api();
  const int threads = common.engine.threads > 0
                          ? common.engine.threads
                          : api.Get<OrtolanMachine>(extensions.DescribeMachine).thread_count;
  Peaks peaks(api, extensions, threads);
  const double peak = peaks.Of("float32");

  const Session session = LoadModel(library, common.model, common.engine);
  const Inputs inputs = GatherInputs(session, common.inputs);
  std::vector<Call> calls;
  Call& call = calls.emplace_back(session, inputs.values);
  call.Run();

  const Observer observer(library, extensions);
  const std::vector<Step> steps = observer.ListSteps(call);
  std::vector<Interval> intervals;
  const std::vector<Cost> costs =
      TimeSteps(observer, call, steps, options.seconds, peaks, intervals);
  const double whole_run = TimeFor(calls, options.seconds / 4).Median();
  Cost total{.kernel = "all steps"};
  for (const Cost& cost : costs) Accumulate(cost, total);

  if (!options.trace.empty()) WriteFileAtomically(options.trace, TraceOf(steps, intervals).Dump());
  if (common.json) {
    std::vector<Json> list;
    for (const Step& step : steps) {
      list.push_back(step.ToJson());
      list.back().Set("seconds", costs[list.size() - 1].seconds);
      list.back().Set("peak_operations_per_second", peaks.Of(step.arithmetic));
    }
    Json::Object({{"inputs", inputs.ToJson()},
                  {"threads", threads},
                  {"peak_operations_per_second", peak},
                  {"seconds", whole_run},
                  {"steps", list}})
        .Print();
    return Exit::kSuccess;
  }

  inputs.Print();
  PrintCosts("step", costs, options.top, total);
  PrintCosts("kernel", ByKernel(costs), SIZE_MAX, total);
  PrintLine(absl::StrFormat("\n%s take %s, and a whole run %s. The peak of %s is %.0f GFLOP/s%s.",
                            Plural(steps.size(), "step"), FormatSeconds(total.seconds),
                            FormatSeconds(whole_run), Plural(threads, "thread"), peak / 1e9,
                            peaks.DescribeNarrow()));
  return Exit::kSuccess;
}

}  // namespace ortolan::cli
