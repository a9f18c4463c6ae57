// What the command line asks for. main.cc fills these in, and its help texts describe each field.

#ifndef ORTOLAN_CLI_OPTIONS_H_
#define ORTOLAN_CLI_OPTIONS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/support/failure.h"
#include "ortolan/c_api.h"

namespace ortolan::cli {

struct EngineOptions {
  std::string library;
  int threads = 0;
  GraphOptimizationLevel optimization = ORT_ENABLE_ALL;
  std::string precision;
  std::vector<std::string> config;
  std::vector<std::string> providers;
};

struct PictureOptions {
  std::vector<double> mean;
  std::vector<double> deviation;
  std::optional<double> range;
  bool bgr = false;
  bool crop = false;
};

struct InputOptions {
  std::vector<std::string> sources;
  std::vector<std::string> shapes;
  uint32_t seed = 0;
  bool cast = false;
  PictureOptions picture;
  std::vector<std::string> columns;
  std::optional<bool> header;
  std::string decimal;
  std::optional<int> sample_rate;
};

// What most commands share. Each reads the parts that it needs.
struct CommonOptions {
  std::string model;
  EngineOptions engine;
  InputOptions inputs;
  bool json = false;
};

struct RunOptions {
  size_t top = 0;
  bool softmax = false;
  std::string labels;
  std::vector<std::string> outputs;
  std::string output_folder;
};

struct TestOptions {
  std::vector<std::string> folders;
  std::optional<double> rtol;
  std::optional<double> atol;
  std::optional<double> relative_l2;
  unsigned timeout = 600;
  bool in_process = false;
  bool quiet = false;
};

struct BenchOptions {
  std::string versus;
  std::vector<int> threads = {0};
  std::string sweep;
  bool interleave = false;
  double seconds = 2;
  int cold_starts = 1;
  std::optional<double> tolerance;
};

struct PerfTestOptions {
  std::string mode = "duration";
  int64_t runs = 1000;
  double seconds = 600;
  bool generate = false;
  std::vector<std::string> dimensions;
  std::string result_file;
};

struct InspectOptions {
  bool plan = false;
  bool dot = false;
  bool partitions = false;
};

struct ProfileOptions {
  double seconds = 1;
  size_t top = 25;
  std::string trace;
  std::vector<int> cores;
};

struct CompareOptions {
  std::string versus;
  std::optional<double> tolerance;
};

// The commands, each in its own file under commands/. They throw Failure.
Exit Run(const CommonOptions& common, const RunOptions& options);
Exit Test(const CommonOptions& common, const TestOptions& options);
Exit Bench(const CommonOptions& common, const BenchOptions& options);
Exit PerfTest(const CommonOptions& common, const PerfTestOptions& options);
Exit Inspect(const CommonOptions& common, const InspectOptions& options);
Exit ListPartitions(const CommonOptions& common);
Exit Profile(const CommonOptions& common, const ProfileOptions& options);
Exit EstimateScaling(const CommonOptions& common, const ProfileOptions& options);
Exit CompareNodes(const CommonOptions& common, const CompareOptions& options);
Exit ComparePrecisions(const CommonOptions& common, const CompareOptions& options);
Exit Optimize(const CommonOptions& common, const std::string& destination);
Exit Info(const CommonOptions& common);

}  // namespace ortolan::cli

#endif  // ORTOLAN_CLI_OPTIONS_H_
