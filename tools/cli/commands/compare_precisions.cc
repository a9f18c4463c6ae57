// ortolan compare --precision: what narrow products gain in time, what they cost each output, and
// which layers cost the most.

#include <algorithm>
#include <cmath>
#include <span>

#include "absl/strings/str_format.h"
#include "cli/engine/steps.h"
#include "cli/engine/timing.h"
#include "cli/inputs/gather.h"
#include "cli/inputs/test_folder.h"
#include "cli/support/terminal.h"
#include "cli/support/text.h"

namespace ortolan::cli {
namespace {

constexpr char kFloat32Layers[] = "ortolan.float32_layers=";
constexpr size_t kNamedLayers = 5;
constexpr double kRaceSeconds = 0.5;

// Each probe loads the model, so the search ends after this many even if the errors are all alike.
constexpr size_t kMostProbes = 80;

struct Layer {
  std::string name;
  std::string kernel;
};

// Neighbouring layers, and the error of the outputs when no others are narrow.
struct Group {
  std::span<const Layer> layers;
  Difference difference;
};

// Outputs whose shapes or labels change count as wholly wrong.
double ErrorOf(const Difference& difference) {
  return difference.problem.empty() ? difference.relative_l2
                                    : std::max(difference.relative_l2, 1.0);
}

class Experiment {
 public:
  explicit Experiment(const CommonOptions& common)
      : common_(common),
        library_(common.engine.library),
        observer_(library_, RequireExtensions(library_, "compare --precision")) {
    EngineOptions wide = common.engine;
    wide.precision = "default";
    const Session reference = LoadModel(library_, common.model, wide);
    inputs_ = GatherInputs(reference, common.inputs);
    narrow_.emplace_back(LoadModel(library_, common.model, common.engine), inputs_.values);
    wide_.emplace_back(reference, inputs_.values);
    expected_ = wide_[0].Results();
    FindLayers();
  }

  const Inputs& inputs() const { return inputs_; }
  const std::vector<Layer>& layers() const { return layers_; }
  const std::vector<NamedDatum>& expected() const { return expected_; }
  std::vector<NamedDatum> Results() const { return narrow_[0].Results(); }

  RaceResult Time() { return Race({&narrow_, &wide_}, kRaceSeconds); }

  // Squared errors add up, roughly, so the worst layers are found by halving the worst group.
  std::vector<Group> WorstLayers() const {
    std::vector<Group> worst;
    std::vector<Group> open;
    if (!layers_.empty()) open.push_back(Probe(layers_));

    for (size_t probes = 0; !open.empty() && worst.size() < kNamedLayers;) {
      // With few probes left, a search is followed to its end before another begins.
      const bool hurries = probes > kMostProbes * (worst.size() + 1) / (kNamedLayers + 1);
      const auto next = std::ranges::max_element(
          open.end() - (hurries ? std::min<ptrdiff_t>(2, std::ssize(open)) : std::ssize(open)),
          open.end(), {}, [](const Group& group) { return ErrorOf(group.difference); });
      const Group group = std::move(*next);
      open.erase(next);
      if (group.layers.size() == 1) {
        worst.push_back(group);
        continue;
      }

      ShowProgress(absl::StrCat("trying ", Plural(group.layers.size(), "layer")));
      open.push_back(Probe(group.layers.first(group.layers.size() / 2)));
      open.push_back(Probe(group.layers.subspan(group.layers.size() / 2)));
      probes += 2;
    }
    std::ranges::stable_sort(worst, std::greater(),
                             [](const Group& group) { return ErrorOf(group.difference); });
    return worst;
  }

 private:
  // A layer without a name goes by that of its result.
  static std::string NameOf(const Step& step) {
    return step.node.empty() && !step.outputs.empty() ? step.outputs[0].name : step.node;
  }

  // Those that the precision changes, which leaves out what the model itself has quantized.
  void FindLayers() {
    const std::vector<Step> before = observer_.ListSteps(wide_[0]);
    for (const Step& step : observer_.ListSteps(narrow_[0])) {
      const bool is_as_before = std::ranges::any_of(before, [&](const Step& other) {
        return other.arithmetic == step.arithmetic && NameOf(other) == NameOf(step);
      });
      if (step.arithmetic == "float32" || is_as_before) continue;
      if (std::ranges::count(layers_, NameOf(step), &Layer::name) == 0) {
        layers_.push_back({NameOf(step), step.Kernel()});
      }
    }
  }

  Group Probe(std::span<const Layer> narrow) const {
    EngineOptions options = common_.engine;
    std::string entry = kFloat32Layers;
    for (const std::string& given : options.config) {
      if (given.starts_with(kFloat32Layers)) entry = given;
    }
    for (const Layer& layer : layers_) {
      if (&layer < narrow.data() || &layer > &narrow.back())
        absl::StrAppend(&entry, ",", layer.name);
    }
    options.config.push_back(entry);

    const Call call(LoadModel(library_, common_.model, options), inputs_.values);
    return {narrow, Compare(call.Results(), expected_, {.relative_l2 = HUGE_VAL})};
  }

  const CommonOptions& common_;
  Library library_;
  Observer observer_;
  Inputs inputs_;
  std::vector<Call> narrow_;
  std::vector<Call> wide_;
  std::vector<NamedDatum> expected_;
  std::vector<Layer> layers_;
};

Json ToJson(const std::string& name, const Difference& difference) {
  Json entry = Json::Object({{"name", name}, {"relative_l2", difference.relative_l2}});
  if (!difference.problem.empty()) entry.Set("problem", difference.problem);
  return entry;
}

std::vector<std::string> ToRow(const std::string& name, const Difference& difference) {
  return {Abbreviate(name, 70), absl::StrFormat("%.1e", difference.relative_l2),
          Paint(Colour::kRed, difference.problem)};
}

}  // namespace

Exit ComparePrecisions(const CommonOptions& given, const CompareOptions& options) {
  const CommonOptions common = ExpandTestFolder(given);
  const Tolerance tolerance = ToleranceBetweenEngines(given, options.tolerance);
  Experiment experiment(common);
  const RaceResult race = experiment.Time();
  const std::vector<NamedDatum> results = experiment.Results();

  Difference total;
  Json outputs = Json::List();
  Table output_table("<><");
  output_table.AddHeading({"output", "relative L2 error"});
  for (size_t index = 0; index < results.size(); ++index) {
    const auto& [name, datum] = results[index];
    const Difference difference = Compare(datum, experiment.expected()[index].datum, tolerance);
    total.Include(difference);
    outputs.Append(ToJson(name, difference));
    output_table.Add(ToRow(name, difference));
  }

  Json layers = Json::List();
  Table layer_table("<<><");
  layer_table.AddHeading({"layer", "kernel", "error that it adds"});
  for (const auto& [group, difference] : experiment.WorstLayers()) {
    Json entry = ToJson(group[0].name, difference);
    entry.Set("kernel", group[0].kernel);
    layers.Append(entry);

    std::vector<std::string> row = ToRow(group[0].name, difference);
    row.insert(row.begin() + 1, group[0].kernel);
    layer_table.Add(row);
  }

  const Exit code = total.problem.empty() ? Exit::kSuccess : Exit::kMismatch;
  if (common.json) {
    Json::Object({{"agree", code == Exit::kSuccess},
                  {"relative_l2", total.relative_l2},
                  {"precision", common.engine.precision},
                  {"seconds", race.times[0].Median()},
                  {"float32_seconds", race.times[1].Median()},
                  {"gain", race.ratios.Median()},
                  {"outputs", outputs},
                  {"narrow_layers", experiment.layers().size()},
                  {"layers", layers}})
        .Print();
    return code;
  }

  experiment.inputs().Print();
  PrintLine(absl::StrFormat("\n%s takes %s and float32 %s: %.2f times as fast, with %s narrowed.\n",
                            common.engine.precision, FormatSeconds(race.times[0].Median()),
                            FormatSeconds(race.times[1].Median()), race.ratios.Median(),
                            Plural(experiment.layers().size(), "layer")));
  output_table.Print();
  if (experiment.layers().empty()) return code;

  PrintLine();
  layer_table.Print();
  PrintLine(absl::StrCat("\nTo keep layers in float32: --config ", kFloat32Layers, "NAME,NAME"));
  return code;
}

}  // namespace ortolan::cli
