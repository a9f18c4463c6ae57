// ortolan bench: latency, cold start and memory of one engine, or of two side by side.

#include <algorithm>

#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "cli/engine/timing.h"
#include "cli/inputs/gather.h"
#include "cli/inputs/test_folder.h"
#include "cli/support/process.h"
#include "cli/support/terminal.h"
#include "cli/support/text.h"

namespace ortolan::cli {
namespace {

// The inputs of the calls that are timed together: one set, or several that take turns.
using Workload = std::vector<InputOptions>;

std::vector<Workload> PlanWorkloads(const InputOptions& base, const BenchOptions& options) {
  if (options.sweep.empty()) return {{base}};

  const size_t equals = options.sweep.rfind('=');
  if (equals == std::string::npos) Fail(Exit::kUsage, "--sweep needs DIMENSION=SIZE,SIZE,...");

  std::vector<Workload> workloads;
  for (const auto size : absl::StrSplit(options.sweep.substr(equals + 1), ',')) {
    if (workloads.empty() || !options.interleave) workloads.emplace_back();
    workloads.back().push_back(base);
    workloads.back().back().shapes.push_back(
        absl::StrCat(options.sweep.substr(0, equals + 1), size));
  }
  return workloads;
}

// Runs in a process that has not loaded any engine. Reading the inputs is not counted.
Json StartCold(const CommonOptions& common, const std::string& library_path) {
  const int64_t memory_before = PeakResidentBytes();
  const double start = Now();
  const Library library(library_path);
  const double opened = Now();
  const Session session = LoadModel(library, common.model, common.engine);
  const double loaded = Now();

  const Inputs inputs = GatherInputs(session, common.inputs);
  Call call(session, inputs.values);
  const double first_run = TimeOnce(call);

  return Json::Object({{"seconds", loaded - start + first_run},
                       {"library", opened - start},
                       {"model", loaded - opened},
                       {"first_run", first_run},
                       {"peak_memory_bytes", PeakResidentBytes() - memory_before}});
}

// For each library, the median of `count` starts. Empty if `count` is zero.
std::vector<Json> MeasureColdStarts(const CommonOptions& common,
                                    const std::vector<std::string>& libraries, int count) {
  std::vector<std::vector<Json>> starts(count > 0 ? libraries.size() : 0);
  for (int round = 0; round < count; ++round) {
    ShowProgress(absl::StrCat("cold start ", round + 1, "/", count));
    for (size_t i = 0; i < libraries.size(); ++i) {
      starts[i].push_back(RunInChild([&] { return StartCold(common, libraries[i]); }));
    }
  }

  std::vector<Json> medians;
  for (std::vector<Json>& tries : starts) {
    std::ranges::sort(tries, {}, [](const Json& start) { return start["seconds"].number(); });
    medians.push_back(tries[tries.size() / 2]);
  }
  return medians;
}

struct Contender {
  Library library;
  Session session;
  std::optional<Json> cold_start;
  std::vector<Call> calls;
};

Json Report(const Contender& contender, const Samples& times) {
  Json report = Json::Object({{"name", contender.library.name()},
                              {"library", contender.library.path().string()},
                              {"runs", times.values.size()},
                              {"median", times.Median()},
                              {"mean", times.Mean()},
                              {"min", times.Percentile(0)},
                              {"p90", times.Percentile(90)},
                              {"p99", times.Percentile(99)}});
  if (contender.cold_start) report.Set("cold_start", *contender.cold_start);
  return report;
}

Json Measure(std::vector<Contender>& contenders, const std::vector<Inputs>& input_sets,
             double seconds, const Tolerance& tolerance) {
  Difference difference;
  for (const Inputs& inputs : input_sets) {
    std::vector<std::vector<NamedDatum>> outputs;
    for (Contender& contender : contenders) {
      outputs.push_back(contender.calls.emplace_back(contender.session, inputs.values).Results());
    }
    if (outputs.size() > 1) difference.Include(Compare(outputs[0], outputs[1], tolerance));
  }

  std::vector<std::vector<Call>*> racers;
  for (Contender& contender : contenders) racers.push_back(&contender.calls);
  const auto [times, ratios] = Race(racers, seconds);

  Json engines = Json::List();
  for (size_t index = 0; index < contenders.size(); ++index) {
    engines.Append(Report(contenders[index], times[index]));
    contenders[index] = {contenders[index].library, contenders[index].session};
  }

  Json result = Json::Object({{"inputs", input_sets[0].ToJson()}, {"engines", engines}});
  if (contenders.size() == 1) return result;

  result.Set("ratio", ratios.Median());
  result.Set("ratio_quartiles", std::vector{ratios.Percentile(25), ratios.Percentile(75)});
  result.Set("relative_l2", difference.relative_l2);
  if (!difference.problem.empty()) result.Set("problem", difference.problem);
  return result;
}

void PrintEngines(const std::vector<Json>& engines) {
  std::vector<std::string> heading = {"", "median", "mean", "min", "p90", "p99", "runs"};
  if (engines[0].Find("cold_start")) heading.insert(heading.end(), {"cold start", "peak memory"});

  Table table("<>>>>>>>>");
  table.AddHeading(heading);
  for (const Json& engine : engines) {
    std::vector<std::string> cells = {engine["name"].string()};
    for (const char* key : {"median", "mean", "min", "p90", "p99"}) {
      cells.push_back(FormatSeconds(engine[key].number()));
    }
    cells.push_back(FormatCount(static_cast<int64_t>(engine["runs"].number())));
    if (const std::optional<Json> cold = engine.Find("cold_start")) {
      cells.push_back(FormatSeconds((*cold)["seconds"].number()));
      cells.push_back(FormatBytes((*cold)["peak_memory_bytes"].number()));
    }
    table.Add(cells);
  }
  table.Print();
}

void Print(const Json& result) {
  const std::vector<Json> engines = result["engines"].items();
  PrintEngines(engines);
  if (engines.size() == 1) return;

  const std::vector<Json> quartiles = result["ratio_quartiles"].items();
  PrintLine(absl::StrFormat("ratio %s (quartiles %.2f to %.2f): the time of %s over that of %s",
                            Paint(Colour::kBold, absl::StrFormat("%.2f", result["ratio"].number())),
                            quartiles[0].number(), quartiles[1].number(),
                            engines[1]["name"].string(), engines[0]["name"].string()));
  if (const std::optional<Json> problem = result.Find("problem")) {
    PrintLine(Paint(Colour::kRed, "outputs differ: ") + problem->string());
  } else {
    PrintLine(
        absl::StrFormat("outputs agree: relative L2 error %.2g", result["relative_l2"].number()));
  }
}

void PrintHeading(const CommonOptions& common, const std::vector<Inputs>& input_sets,
                  const std::string& sweep) {
  const int threads = common.engine.threads;
  PrintLine(absl::StrCat(common.model, " on ",
                         threads > 0 ? Plural(threads, "thread") : "the default threads",
                         input_sets.size() > 1 ? ", changing on every call through " + sweep : ""));
  input_sets[0].Print();
}

std::vector<Contender> Enter(const CommonOptions& common, const std::vector<std::string>& libraries,
                             const std::vector<Json>& cold_starts) {
  std::vector<Contender> contenders;
  for (size_t i = 0; i < libraries.size(); ++i) {
    const Library library(libraries[i]);
    ShowProgress("loading the model in " + library.name());
    contenders.push_back({library, LoadModel(library, common.model, common.engine)});
    if (!cold_starts.empty()) contenders.back().cold_start = cold_starts[i];
  }
  return contenders;
}

}  // namespace

Exit Bench(const CommonOptions& given, const BenchOptions& options) {
  CommonOptions common = ExpandTestFolder(given);
  const Tolerance tolerance = ToleranceBetweenEngines(given, options.tolerance);
  const std::vector<Workload> workloads =
      PlanWorkloads(options.sweep.empty() ? common.inputs : given.inputs, options);
  std::vector<std::string> libraries = {common.engine.library};
  if (!options.versus.empty()) libraries.push_back(options.versus);

  // These come first, since nothing in this process is cold once it has loaded a library.
  std::vector<std::vector<Json>> cold_starts;
  common.inputs = workloads[0][0];
  for (const int threads : options.threads) {
    common.engine.threads = threads;
    cold_starts.push_back(MeasureColdStarts(common, libraries, options.cold_starts));
  }

  std::vector<Json> results;
  for (size_t i = 0; i < options.threads.size(); ++i) {
    common.engine.threads = options.threads[i];
    std::vector<Contender> contenders = Enter(common, libraries, cold_starts[i]);

    for (const Workload& workload : workloads) {
      std::vector<Inputs> input_sets;
      for (const InputOptions& inputs : workload) {
        input_sets.push_back(GatherInputs(contenders[0].session, inputs));
      }
      if (!common.json && !results.empty()) PrintLine();
      if (!common.json) PrintHeading(common, input_sets, options.sweep);

      results.push_back(Measure(contenders, input_sets, options.seconds, tolerance));
      results.back().Set("threads", common.engine.threads);
      if (!common.json) Print(results.back());
    }
  }

  if (common.json) Json::Object({{"model", common.model}, {"results", results}}).Print();
  const auto differs = [](const Json& result) { return result.Find("problem").has_value(); };
  return std::ranges::any_of(results, differs) ? Exit::kMismatch : Exit::kSuccess;
}

}  // namespace ortolan::cli
