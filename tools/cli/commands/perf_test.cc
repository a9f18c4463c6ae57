// ortolan perf-test: the common flags and the summary lines of onnxruntime_perf_test, for the
// scripts that were written around it.

#include <unistd.h>

#include <fstream>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "cli/engine/timing.h"
#include "cli/inputs/gather.h"
#include "cli/inputs/test_folder.h"
#include "cli/support/process.h"
#include "cli/support/terminal.h"
#include "cli/support/text.h"

namespace ortolan::cli {
namespace {

struct Outcome {
  double load_seconds = 0;
  double first_run_seconds = 0;
  double wall_seconds = 0;
  int processor_percent = 0;  // Of all the machine's processors together.
  int64_t peak_bytes = 0;
  Samples times;
};

SessionOptions Configure(const Library& library, const CommonOptions& common,
                         const PerfTestOptions& options) {
  SessionOptions session = ConfigureSession(library, common.engine);
  for (const std::string& dimension : options.dimensions) {
    const size_t colon = dimension.rfind(':');
    int64_t size = 0;
    if (colon == std::string::npos || !absl::SimpleAtoi(dimension.substr(colon + 1), &size) ||
        size < 1) {
      Fail(Exit::kUsage, "-f needs NAME:SIZE, found ", Quote(dimension));
    }
    session.Dimension(dimension.substr(0, colon), size);
  }
  return session;
}

std::vector<Inputs> FindInputs(const Session& session, const Path& model, bool generate) {
  if (generate) return {GatherInputs(session, {})};

  std::vector<Inputs> input_sets;
  for (const Path& data_set : DataSetsIn(std::filesystem::absolute(model).parent_path())) {
    input_sets.push_back(GatherInputs(session, {.sources = {data_set}}));
  }
  if (input_sets.empty()) {
    Fail(Exit::kFile, "there is no test_data_set_0 beside ", model.string(),
         "; -I generates inputs");
  }
  return input_sets;
}

void Time(std::vector<Call>& calls, const PerfTestOptions& options, Outcome& outcome) {
  outcome.first_run_seconds = TimeOnce(calls[0]);

  const double start = Now();
  const double processor_start = ProcessorTime();
  if (options.mode == "duration") outcome.times = TimeFor(calls, options.seconds);
  for (int64_t run = 0; options.mode == "times" && run < options.runs; ++run) {
    outcome.times.values.push_back(TimeOnce(calls[run % calls.size()]));
  }
  outcome.wall_seconds = Now() - start;

  const double share = (ProcessorTime() - processor_start) / outcome.wall_seconds;
  outcome.processor_percent = static_cast<int>(100 * share / sysconf(_SC_NPROCESSORS_ONLN));
  outcome.peak_bytes = PeakResidentBytes();
}

void PrintSummary(const Outcome& outcome) {
  const Samples& times = outcome.times;
  const size_t runs = times.values.size();
  PrintLine(absl::StrCat("Session creation time cost: ", outcome.load_seconds, " s"));
  PrintLine(absl::StrFormat("First inference time cost: %.0f ms", 1e3 * outcome.first_run_seconds));
  PrintLine(absl::StrCat("Total inference time cost: ", times.Sum(), " s"));
  PrintLine(absl::StrCat("Total inference requests: ", runs));
  PrintLine(absl::StrCat("Average inference time cost: ", 1e3 * times.Mean(), " ms"));
  PrintLine(absl::StrCat("Total inference run time: ", outcome.wall_seconds, " s"));
  PrintLine(absl::StrCat("Number of inferences per second: ", runs / outcome.wall_seconds));
  PrintLine(absl::StrCat("Avg CPU usage: ", outcome.processor_percent, " %"));
  PrintLine(absl::StrCat("Peak working set size: ", outcome.peak_bytes, " bytes"));
  PrintLine(absl::StrCat("Runs:", runs));

  constexpr std::pair<const char*, double> kPercentiles[] = {
      {"Min", 0}, {"Max", 100}, {"P50", 50}, {"P90", 90}, {"P95", 95}, {"P99", 99}, {"P999", 99.9}};
  for (const auto& [name, percent] : kPercentiles) {
    PrintLine(absl::StrCat(name, " Latency: ", times.Percentile(percent), " s"));
  }
}

// Adds a line for each run: the model, seconds, peak bytes, processor percent and the run's number.
void AppendResults(const Outcome& outcome, const Path& model, const std::string& path) {
  std::ofstream file(path, std::ios::app);
  for (size_t run = 0; run < outcome.times.values.size(); ++run) {
    file << model.stem().string() << ',' << outcome.times.values[run] << ',' << outcome.peak_bytes
         << ',' << outcome.processor_percent << ',' << run << '\n';
  }
  if (!file.flush()) Fail(Exit::kFile, "cannot write ", path);
}

}  // namespace

Exit PerfTest(const CommonOptions& given, const PerfTestOptions& options) {
  const CommonOptions common = ExpandTestFolder(given);
  const Library library(common.engine.library);

  Outcome outcome;
  const double start = Now();
  const Session session = LoadModel(library, common.model, Configure(library, common, options));
  outcome.load_seconds = Now() - start;

  const std::vector<Inputs> input_sets = FindInputs(session, common.model, options.generate);
  std::vector<Call> calls;
  for (const Inputs& inputs : input_sets) calls.emplace_back(session, inputs.values);
  Time(calls, options, outcome);

  if (common.json) {
    Json::Object({{"load_seconds", outcome.load_seconds},
                  {"first_run_seconds", outcome.first_run_seconds},
                  {"peak_memory_bytes", outcome.peak_bytes},
                  {"seconds", outcome.times.values}})
        .Print();
  } else {
    PrintSummary(outcome);
  }
  if (!options.result_file.empty()) AppendResults(outcome, common.model, options.result_file);
  return Exit::kSuccess;
}

}  // namespace ortolan::cli
