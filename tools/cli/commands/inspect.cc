// ortolan inspect: what a file holds, whether the engine can run it, and the plan that it would
// run.

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "cli/data/summary.h"
#include "cli/engine/steps.h"
#include "cli/formats/dot.h"
#include "cli/formats/model_file.h"
#include "cli/inputs/gather.h"
#include "cli/inputs/test_folder.h"
#include "cli/support/terminal.h"
#include "cli/support/text.h"

namespace ortolan::cli {
namespace {

constexpr size_t kTextWidth = 200;

// Counts over a graph and all the graphs within it.
struct Census {
  std::map<std::string, int64_t> operators;
  int64_t nodes = 0;
  int64_t parameters = 0;

  void Add(const FileGraph& graph) {
    // What is wrong with a shape is for the engine to say.
    for (const Port& constant : graph.constants) {
      int64_t count = 1;
      const auto is_sound = [&](int64_t size) {
        return size >= 0 && !__builtin_mul_overflow(count, size, &count);
      };
      if (std::ranges::all_of(constant.type.shape, is_sound)) {
        parameters += std::min(count, INT64_MAX - parameters);
      }
    }
    for (const FileNode& node : graph.nodes) {
      ++nodes;
      ++operators[node.operation];
      for (const FileGraph& body : node.subgraphs) Add(body);
    }
  }
};

// What the engine makes of the model.
struct Trial {
  std::string engine;

  // Why it does not load, or else why it did not run. Made-up inputs do not suit every model.
  std::string refusal;
  std::string run_failure;

  bool has_steps = false;
  Inputs inputs;
  std::vector<Step> steps;
  OrtolanMemory memory = {};

  double Operations() const {
    double sum = 0;
    for (const Step& step : steps) sum += step.operations;
    return sum;
  }

  size_t ArenaBytes() const {
    return steps.empty() ? 0 : std::ranges::max(steps, {}, &Step::arena_bytes).arena_bytes;
  }
};

Trial Try(const CommonOptions& common, bool needs_plan) {
  const Library library(common.engine.library);
  const OrtolanApi* extensions =
      needs_plan ? &RequireExtensions(library, "--plan") : FindExtensions(library);
  const bool inputs_were_chosen = !common.inputs.sources.empty() || !common.inputs.shapes.empty();

  Trial trial{.engine = library.name()};
  try {
    const Session session = LoadModel(library, common.model, common.engine);
    if (extensions == nullptr) return trial;

    trial.inputs = GatherInputs(session, common.inputs);
    Call call(session, trial.inputs.values);
    trial.steps = Observer(library, *extensions).ListSteps(call);
    trial.has_steps = true;
    trial.memory = session.api().Get<OrtolanMemory>(extensions->DescribeMemory, session.get());
  } catch (const Failure& failure) {
    const bool is_refusal = failure.code() == Exit::kModel;
    if (needs_plan || failure.code() == Exit::kUsage || (inputs_were_chosen && !is_refusal)) throw;
    (is_refusal ? trial.refusal : trial.run_failure) = failure.what();
  }
  return trial;
}

Json PortsToJson(const std::vector<Port>& ports) {
  Json list = Json::List();
  for (const Port& port : ports) {
    list.Append(Json::Object({{"name", port.name}, {"type", FormatType(port.type)}}));
  }
  return list;
}

template <typename Mapped>
Json MapToJson(const std::map<std::string, Mapped>& map) {
  Json object = Json::Object();
  for (const auto& [key, value] : map) object.Set(key, value);
  return object;
}

Json Report(const ModelFile& file, const Census& census, const Trial& trial) {
  Json report = Json::Object({{"bytes", file.size()},
                              {"ir_version", file.ir_version},
                              {"producer", file.producer},
                              {"description", file.description},
                              {"opsets", MapToJson(file.opsets)},
                              {"metadata", MapToJson(file.metadata)},
                              {"inputs", PortsToJson(file.graph.inputs)},
                              {"outputs", PortsToJson(file.graph.outputs)},
                              {"functions", file.functions},
                              {"nodes", census.nodes},
                              {"operators", MapToJson(census.operators)},
                              {"parameters", census.parameters},
                              {"supported", trial.refusal.empty()}});
  if (!trial.refusal.empty()) report.Set("problem", trial.refusal);
  if (trial.has_steps) {
    report.Set("operations", trial.Operations());
    report.Set("arena_bytes", trial.ArenaBytes());
    report.Set("weight_bytes", trial.memory.weights);
    report.Set("total_bytes", trial.memory.peak_of_runs);
    report.Set("load_bytes", trial.memory.peak_of_load);
  }
  return report;
}

void PrintFacts(const ModelFile& file, const Census& census) {
  Table facts("<<");
  const auto add = [&](const std::string& name, const std::string& value) {
    if (!value.empty()) facts.Add({Paint(Colour::kBold, name), Abbreviate(value, kTextWidth)});
  };

  add("file", absl::StrCat(FormatBytes(file.size()), ", IR version ", file.ir_version));
  add("producer", file.producer);
  add("description", file.description);
  add("opsets", absl::StrJoin(file.opsets, ", ", absl::PairFormatter(" ")));
  for (const auto& [key, value] : file.metadata) add("metadata", absl::StrCat(key, " = ", value));
  add("functions", absl::StrJoin(file.functions, ", "));
  add("nodes", FormatCount(census.nodes));
  add("parameters", FormatCount(census.parameters));
  facts.Print();
}

void PrintPorts(const FileGraph& graph) {
  Table ports("<<<");
  for (const Port& port : graph.inputs) ports.Add({"input", port.name, FormatType(port.type)});
  for (const Port& port : graph.outputs) ports.Add({"output", port.name, FormatType(port.type)});
  ports.Print();
}

void PrintOperators(const Census& census) {
  std::vector<std::pair<std::string, int64_t>> counts(census.operators.begin(),
                                                      census.operators.end());
  std::ranges::stable_sort(counts, {}, [](const auto& entry) { return -entry.second; });

  Table table("><");
  for (const auto& [name, count] : counts) table.Add({FormatCount(count), name});
  table.Print("  ");
}

std::string Totals(const Trial& trial) {
  const double operations = trial.Operations();
  const std::string arithmetic = operations >= 1e8 ? absl::StrFormat("%.2f GFLOP", operations / 1e9)
                                 : operations >= 1e5
                                     ? absl::StrFormat("%.2f MFLOP", operations / 1e6)
                                     : absl::StrFormat("%.0f FLOP", operations);
  return absl::StrCat(Plural(trial.steps.size(), "step"), ", ", arithmetic, ", and an arena of ",
                      FormatBytes(trial.ArenaBytes()), " at its peak");
}

std::string DescribeMemory(const OrtolanMemory& memory) {
  return absl::StrCat("It takes ", FormatBytes(memory.peak_of_runs),
                      " in all: ", FormatBytes(memory.weights),
                      " of packed weights, and the rest for the run. ", "The load takes up to ",
                      FormatBytes(memory.peak_of_load), ".");
}

void PrintVerdict(const Trial& trial) {
  if (!trial.refusal.empty()) {
    PrintLine(absl::StrCat(Paint(Colour::kRed, trial.engine + " cannot load it: "), trial.refusal));
    return;
  }

  PrintLine(Paint(Colour::kGreen, trial.engine + " supports all of it."));
  if (!trial.run_failure.empty()) {
    PrintLine("Give inputs or --shape to count its arithmetic; made-up ones failed: " +
              trial.run_failure);
  } else if (trial.has_steps) {
    PrintLine(
        absl::StrCat("A run has ", Totals(trial), trial.inputs.values.empty() ? "." : ", with:"));
    trial.inputs.Print();
    PrintLine(DescribeMemory(trial.memory));
  }
}

// `y float32[1,8] @1024`, where the last part tells where the value lies.
std::string FormatOperands(const std::vector<Operand>& operands, const FileGraph& graph) {
  std::vector<std::string> texts;
  for (const Operand& operand : operands) {
    const auto is_among = [&](const std::vector<Port>& ports) {
      return std::ranges::count(ports, operand.name, &Port::name) > 0;
    };

    std::string place = operand.home == ORTOLAN_HOME_ARENA ? absl::StrCat("@", operand.arena_offset)
                        : operand.home == ORTOLAN_HOME_CONSTANT ? "constant"
                        : is_among(graph.inputs)                ? "input"
                                                                : "heap";
    if (is_among(graph.outputs))
      place = place == "heap" ? "output" : absl::StrCat(place, " output");
    texts.push_back(absl::StrCat(operand.name, " ",
                                 Paint(Colour::kFaint, absl::StrCat(operand.type, " ", place))));
  }
  return absl::StrJoin(texts, ", ");
}

void PrintPlan(const Trial& trial, const FileGraph& graph) {
  trial.inputs.Print();
  PrintLine();

  Table table("><<");
  size_t number = 0;
  for (const Step& step : trial.steps) {
    std::string kernel = std::string(2 * step.depth, ' ') + Paint(Colour::kBold, step.Kernel());
    if (!absl::StartsWithIgnoreCase(step.provider, "cpu")) {
      absl::StrAppend(&kernel, " on ", step.provider);
    }
    if (step.calls.size() > 1) absl::StrAppend(&kernel, " x", step.calls.size());
    table.Add({absl::StrCat(number++), kernel,
               absl::StrCat(FormatOperands(step.outputs, graph), "  <-  ",
                            FormatOperands(step.inputs, graph))});
  }
  table.Print();
  PrintLine("\n" + DescribeMemory(trial.memory));
  PrintLine(Totals(trial));
}

}  // namespace

Exit Inspect(const CommonOptions& given, const InspectOptions& options) {
  const CommonOptions common = ExpandTestFolder(given);
  if (options.partitions) return ListPartitions(common);

  const ModelFile file = ReadModelFile(common.model, common.engine);
  if (options.dot) {
    PrintLine(common.json ? Json::Object({{"dot", ToDot(file.graph)}}).Dump() : ToDot(file.graph));
    return Exit::kSuccess;
  }

  const Trial trial = Try(common, options.plan);
  Census census;
  census.Add(file.graph);

  if (common.json) {
    Json report = Report(file, census, trial);
    std::vector<Json> plan;
    for (const Step& step : trial.steps) plan.push_back(step.ToJson());
    if (options.plan) report.Set("plan", plan);
    report.Print();
  } else if (options.plan) {
    PrintPlan(trial, file.graph);
  } else {
    PrintFacts(file, census);
    PrintLine();
    PrintPorts(file.graph);
    PrintLine();
    PrintOperators(census);
    PrintLine();
    PrintVerdict(trial);
  }
  return trial.refusal.empty() ? Exit::kSuccess : Exit::kModel;
}

}  // namespace ortolan::cli
