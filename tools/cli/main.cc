// The command line of `ortolan`: its commands, their options and help, and the exit code.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <map>

#include "cli/engine/node_context.h"
#include "cli/inputs/test_folder.h"
#include "cli/options.h"
#include "cli/support/json.h"
#include "cli/support/terminal.h"

namespace ortolan::cli {
namespace {

constexpr char kOverview[] = R"(Examples:
  ortolan inspect model.onnx
  ortolan run model.onnx photo.jpg --top 5
  ortolan bench model.onnx --threads 1 --shape batch=8

Exit codes: 0 success, 1 outputs differ, 2 wrong usage, 3 bad input or output file,
4 the model does not load, 5 the run fails, 6 the engine's library does not load.)";

constexpr char kRunHelp[] =
    R"(An input is a .npy, .npz, .pb, .json, .csv or .txt file, a picture, a WAV sound, a value in
JSON, a test_data_set folder, or a folder of files to run one by one. Those without NAME= go
to the model's inputs in order. Inputs that remain are generated.

Examples:
  ortolan run demo/digits.onnx demo/digit.png --top 3
  ortolan run resnet.onnx photos/ --mean 0.5 --std 0.25 --labels names.txt --softmax
  ortolan run bert.onnx 'input_ids=[[101,7592,102]]' --output-dir results)";

constexpr char kTestHelp[] =
    R"(A case is a folder with model.onnx and test_data_set_N/{input,output}_M.pb. Its data.json may
set "rtol" and "atol", or "relative_l2". Integers and strings must be equal; NaN equals NaN.

Examples:
  ortolan test onnx/backend/test/data/node
  ortolan test cases --optimization none --quiet)";

constexpr char kBenchHelp[] =
    R"(Any of -e -r -t -m -x -y -o -I -f selects the mode of `ortolan perf-test`.

Examples:
  ortolan bench model.onnx --threads 1,2,4
  ortolan bench model.onnx --threads 1 --vs /opt/onnxruntime/lib/libonnxruntime.so
  ortolan bench bert.onnx --sweep length=16,64,128 --interleave)";

constexpr char kPerfTestHelp[] =
    R"(A link to this tool that is named onnxruntime_perf_test runs this command.

Example:
  ortolan perf-test -e cpu -I -r 100 -x 2 -f batch:8 model.onnx)";

constexpr char kInspectHelp[] =
    R"(Arithmetic and the plan depend on shapes, so the model is run once, as `ortolan run` would.

Examples:
  ortolan inspect model.onnx
  ortolan inspect model.onnx --plan --shape batch=8
  ortolan inspect model.onnx --dot | dot -Tsvg > model.svg)";

constexpr char kProfileHelp[] =
    R"(GFLOP/s counts the operations of the plain method, so a cleverer one can exceed the peak. That
is the peak of the type in which the step multiplies.

Examples:
  ortolan profile model.onnx --threads 1
  ortolan profile model.onnx --top 0 --trace trace.json
  ortolan profile model.onnx --cores 4,16,64)";

constexpr char kInfoHelp[] = R"(Example:
  ORTOLAN_ISA=portable ortolan info)";

constexpr char kCompareHelp[] =
    R"(With --precision fast or fastest, and no --vs, it shows what that gains and costs beside float32.

Examples:
  ortolan compare model.onnx input.npy
  ortolan compare model.onnx input.npy --precision fast
  ortolan compare model.onnx input.npy --vs /opt/onnxruntime/lib/libonnxruntime.so)";

constexpr char kOptimizeHelp[] = R"(Example:
  ortolan optimize model.onnx simplified.onnx)";

// CLI11's own checks of numbers print their bounds with hundreds of digits.
CLI::Validator Within(double lowest, double highest) {
  const auto check = [=](const std::string& text) {
    char* end = nullptr;
    const double value = std::strtod(text.c_str(), &end);
    if (!text.empty() && *end == '\0' && value >= lowest && value <= highest) return std::string();
    return absl::StrCat("expected a number from ", lowest, " to ", highest, ", found ", text);
  };
  return {check, ""};
}

class CommandLine {
 public:
  CommandLine() : app_("Runs, checks, times and explains ONNX models.", "ortolan") {
    app_.footer(kOverview)->require_subcommand(0, 1)->fallthrough();
    app_.get_formatter()->column_width(28);
    app_.set_version_flag("--version", "ortolan " ORTOLAN_CLI_VERSION);
    AddShared(app_);

    AddRun();
    AddInspect();
    AddBench();
    AddProfile();
    AddTest();
    AddCompare();
    AddOptimize();
    AddPrecision(AddCommand("info", "Show the processor, and the kernels and threads chosen for it",
                            kInfoHelp, [this] { return Info(common_); }));
    AddPerfTest();
  }

  Exit Execute(std::vector<std::string> arguments) {
    // CLI11 would split a list in JSON into arguments. With an empty NAME= before it, it stays
    // whole.
    for (std::string& argument : arguments) {
      if (argument.starts_with('[') && argument.ends_with(']')) argument.insert(0, "=");
    }
    std::ranges::reverse(arguments);

    try {
      app_.parse(arguments);
      if (!action_) Fail(Exit::kUsage, "a command is needed\n\n", app_.help());
      return action_();
    } catch (const CLI::Success& help) {
      app_.exit(help);
      return Exit::kSuccess;
    } catch (const CLI::ParseError& error) {
      return Report({Exit::kUsage, absl::StrCat(error.what(), "\nSee --help for the usage.")});
    } catch (const Failure& failure) {
      return Report(failure);
    } catch (const std::bad_alloc&) {
      return Report({Exit::kRun, "out of memory"});
    } catch (const std::exception& error) {
      return Report({Exit::kRun, error.what()});
    }
  }

 private:
  Exit Report(const Failure& failure) const {
    std::string message = failure.what();
    if (failure.code() == Exit::kModel || failure.code() == Exit::kRun) {
      const Path model = IsFolder(common_.model) ? FindModelIn(common_.model) : Path(common_.model);
      const std::string context = ShowNodeNamedIn(message, model);
      if (!context.empty()) absl::StrAppend(&message, "\n", context);
    }

    PrintError(message);
    if (common_.json) {
      Json::Object({{"error", failure.what()}, {"exit_code", static_cast<int>(failure.code())}})
          .Print();
    }
    return failure.code();
  }

  void AddShared(CLI::App& command) {
    command.add_flag("--json", common_.json, "Print the result as JSON");
    command.add_option("--library", common_.engine.library, "Use this build of libonnxruntime.so")
        ->option_text("FILE");
  }

  CLI::App& AddCommand(const char* name, const char* purpose, const char* help,
                       const std::function<Exit()>& action) {
    CLI::App& command = *app_.add_subcommand(name, purpose);
    command.footer(help)->callback([this, action] { action_ = action; });
    AddShared(command);
    return command;
  }

  void AddModel(CLI::App& command) {
    command.add_option("model", common_.model, "An ONNX file, or a test folder")
        ->required()
        ->option_text(" ");
  }

  void AddThreads(CLI::App& command, const char* name = "--threads") {
    command.add_option(name, common_.engine.threads, "Threads of a run (default: all usable)")
        ->check(Within(0, 1024))
        ->option_text("N");
  }

  void AddPrecision(CLI::App& command) {
    command.add_option("--precision", common_.engine.precision, "strict, default, fast or fastest")
        ->check(CLI::IsMember({"strict", "default", "fast", "fastest"}))
        ->option_text("NAME");
  }

  void AddOptimization(CLI::App& command, const char* name = "--optimization") {
    const std::map<std::string, GraphOptimizationLevel> levels = {
        {"none", ORT_DISABLE_ALL},   {"off", ORT_DISABLE_ALL}, {"0", ORT_DISABLE_ALL},
        {"basic", ORT_ENABLE_BASIC}, {"1", ORT_ENABLE_BASIC},  {"extended", ORT_ENABLE_EXTENDED},
        {"2", ORT_ENABLE_EXTENDED},  {"3", ORT_ENABLE_LAYOUT}, {"all", ORT_ENABLE_ALL},
        {"99", ORT_ENABLE_ALL}};
    const auto choose = [this, levels, name](const std::string& level) {
      if (!levels.contains(level)) {
        Fail(Exit::kUsage, name, ": expected none, basic, extended or all");
      }
      common_.engine.optimization = levels.at(level);
    };
    command
        .add_option_function<std::string>(name, choose, "none, basic, extended or all (default)")
        ->option_text("LEVEL");
    AddPrecision(command);
    command
        .add_option("--config", common_.engine.config, "Set a configuration entry of the session")
        ->allow_extra_args(false)
        ->option_text("KEY=VALUE");
    command
        .add_option("--provider", common_.engine.providers,
                    "Offer nodes to a plug-in first: xnnpack, or a path")
        ->allow_extra_args(false)
        ->option_text("NAME");
  }

  void AddInputs(CLI::App& command) {
    InputOptions& inputs = common_.inputs;
    AddModel(command);
    AddOptimization(command);
    command.add_option("inputs", inputs.sources, "[NAME=]FILE, or [NAME=]JSON")->option_text(" ");

    const auto add = [&](const char* name, auto& field, const char* value, const char* help) {
      return command.add_option(name, field, help)
          ->option_text(value)
          ->allow_extra_args(false)
          ->group("Inputs");
    };
    const auto add_flag = [&](const char* name, bool& field, const char* help) {
      command.add_flag(name, field, help)->group("Inputs");
    };
    add("--shape", inputs.shapes, "NAME=SIZES",
        "A free dimension (batch=8) or an input (x=8,3,64,64)");
    add("--seed", inputs.seed, "N", "Seed of generated inputs");
    add_flag("--cast", inputs.cast, "Convert between integers, booleans and real numbers");
    add("--range", inputs.picture.range, "MAX", "Value of white (default: 1, or 255 for integers)");
    add("--mean", inputs.picture.mean, "R,G,B", "Subtract this from pictures")->delimiter(',');
    add("--std", inputs.picture.deviation, "R,G,B", "Then divide them by this")->delimiter(',');
    add_flag("--bgr", inputs.picture.bgr, "Put the blue channel first");
    add_flag("--crop", inputs.picture.crop, "Crop pictures to fit, instead of stretching them");
    add("--sample-rate", inputs.sample_rate, "HZ", "Resample sounds")->check(Within(1000, 1000000));
    add("--columns", inputs.columns, "NAME,...", "Take these columns of a table, in this order")
        ->delimiter(',');
    add("--header", inputs.header, "yes|no", "Whether a table's first row names its columns");
    add("--decimal", inputs.decimal, "point|comma", "A table's decimal mark")
        ->check(CLI::IsMember({"point", "comma"}));
  }

  static void AddTolerance(CLI::App& command, const char* name, std::optional<double>& field,
                           const char* help) {
    command.add_option(name, field, help)->check(Within(0, 1e9))->option_text("X");
  }

  void AddRun() {
    CLI::App& command = AddCommand("run", "Run a model, and show or save its outputs", kRunHelp,
                                   [this] { return Run(common_, run_); });
    AddThreads(command);
    AddInputs(command);
    command.add_option("--top", run_.top, "Show the K best classes")
        ->check(Within(1, 1e9))
        ->option_text("K");
    command.add_option("--labels", run_.labels, "Names of the classes: one a line, or JSON")
        ->option_text("FILE");
    command.add_flag("--softmax", run_.softmax, "Show the classes' scores as probabilities");
    command.add_option("--output", run_.outputs, "Keep only this output; may be repeated")
        ->allow_extra_args(false)
        ->option_text("NAME");
    command
        .add_option("--output-dir", run_.output_folder, "Save the outputs here, as .npy or .json")
        ->option_text("DIR");
  }

  void AddTest() {
    CLI::App& command = AddCommand("test", "Check a model against stored outputs", kTestHelp,
                                   [this] { return Test(common_, test_); });
    command.add_option("folders", test_.folders, "Cases, or folders to search for them")
        ->required()
        ->option_text(" ");
    AddThreads(command);
    AddOptimization(command);
    AddTolerance(command, "--rtol", test_.rtol, "Relative tolerance of each value (default: 1e-3)");
    AddTolerance(command, "--atol", test_.atol, "Absolute tolerance of each value (default: 1e-7)");
    AddTolerance(command, "--relative-l2", test_.relative_l2,
                 "Judge whole outputs by this instead");
    command.add_option("--timeout", test_.timeout, "Fail a case after this long (default: 600)")
        ->option_text("SECONDS");
    command.add_flag("--in-process", test_.in_process,
                     "Do not fork for each case, as a debugger needs");
    command.add_flag("--quiet", test_.quiet, "List only the cases that fail");
  }

  void AddBench() {
    CLI::App& command = AddCommand("bench", "Measure latency, cold start and memory", kBenchHelp,
                                   [this] { return Bench(common_, bench_); });
    command.add_option("--threads", bench_.threads, "Thread counts to time (default: all usable)")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(Within(0, 1024))
        ->option_text("N,...");
    AddInputs(command);
    command.add_option("--vs", bench_.versus, "Also time this library, and compare the outputs")
        ->option_text("LIBRARY");
    AddTolerance(command, "--tolerance", bench_.tolerance,
                 "Relative L2 error allowed (default: 1e-3; 5e-2 at fastest)");
    command.add_option("--seconds", bench_.seconds, "Time to spend on each engine (default: 2)")
        ->check(Within(0, 86400))
        ->option_text("X");
    command
        .add_option("--cold-starts", bench_.cold_starts,
                    "Starts to take the median of (default: 1)")
        ->check(Within(0, 1000))
        ->option_text("N");
    CLI::Option* sweep =
        command.add_option("--sweep", bench_.sweep, "Time each size of a free dimension")
            ->option_text("NAME=N,...");
    command.add_flag("--interleave", bench_.interleave, "Change that size on every call")
        ->needs(sweep);
  }

  void AddInspect() {
    CLI::App& command = AddCommand("inspect", "Describe a model, or the plan that runs it",
                                   kInspectHelp, [this] { return Inspect(common_, inspect_); });
    AddThreads(command);
    AddInputs(command);
    CLI::Option* plan =
        command.add_flag("--plan", inspect_.plan, "List the steps of a run instead");
    CLI::Option* dot =
        command.add_flag("--dot", inspect_.dot, "Draw the graph for Graphviz instead")
            ->excludes(plan);
    command
        .add_flag("--partitions", inspect_.partitions, "Show what each --provider takes instead")
        ->excludes(plan, dot);
  }

  void AddProfile() {
    CLI::App& command = AddCommand(
        "profile", "Show where the time of a run goes", kProfileHelp,
        [this] { return (profile_.cores.empty() ? Profile : EstimateScaling)(common_, profile_); });
    AddThreads(command);
    AddInputs(command);
    command.add_option("--seconds", profile_.seconds, "Time to spend on runs (default: 1)")
        ->check(Within(0, 86400))
        ->option_text("X");
    command
        .add_option("--top", profile_.top,
                    "The slowest K steps (default: 25), or 0 for all in order")
        ->check(Within(0, 1e9))
        ->option_text("K");
    command.add_option("--trace", profile_.trace, "Write one run as a Chrome trace")
        ->option_text("FILE");
    command.add_option("--cores", profile_.cores, "Instead, estimate a run on so many cores")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(Within(1, 1024))
        ->excludes("--trace", "--threads")
        ->option_text("N,...");
  }

  void AddCompare() {
    CLI::App& command =
        AddCommand("compare", "Find the first node where two engines differ", kCompareHelp, [this] {
          const bool is_narrow =
              common_.engine.precision.starts_with("fast") && compare_.versus.empty();
          return (is_narrow ? ComparePrecisions : CompareNodes)(common_, compare_);
        });
    AddThreads(command);
    AddInputs(command);
    command.add_option("--vs", compare_.versus, "The reference (default: optimizations off)")
        ->option_text("LIBRARY");
    AddTolerance(command, "--tolerance", compare_.tolerance,
                 "Relative L2 error allowed (default: 1e-3; 5e-2 at fastest)");
  }

  void AddOptimize() {
    CLI::App& command =
        AddCommand("optimize", "Write the simplified model as standard ONNX", kOptimizeHelp,
                   [this] { return Optimize(common_, destination_); });
    AddModel(command);
    command.add_option("destination", destination_, "The file to write")
        ->required()
        ->option_text(" ");
    AddOptimization(command);
  }

  void AddPerfTest() {
    CLI::App& command = AddCommand("perf-test", "Time a model as onnxruntime_perf_test does",
                                   kPerfTestHelp, [this] { return PerfTest(common_, perf_test_); });
    const auto implies = [this](const char* mode) {
      return [this, mode](const std::string&) { perf_test_.mode = mode; };
    };

    AddModel(command);
    command.add_option("results", perf_test_.result_file, "A file to add each run to")
        ->option_text(" ");
    command.add_option("-e", "The provider")->check(CLI::IsMember({"cpu"}))->option_text("cpu");
    command.add_option("-r", perf_test_.runs, "Runs (default: 1000)")
        ->check(Within(1, 1e9))
        ->each(implies("times"))
        ->option_text("N");
    command.add_option("-t", perf_test_.seconds, "Seconds (default: 600)")
        ->check(Within(0, 86400))
        ->each(implies("duration"))
        ->option_text("N");
    command.add_option("-m", perf_test_.mode, "Which of the two ends the test")
        ->check(CLI::IsMember({"duration", "times"}))
        ->option_text("duration|times");
    AddThreads(command, "-x");
    command.add_option("-y", "Threads between operators; has no effect")->option_text("N");
    AddOptimization(command, "-o");
    command.add_flag("-I", perf_test_.generate,
                     "Generate inputs instead of reading test_data_set_N");
    command.add_option("-f", perf_test_.dimensions, "Fix a free dimension")
        ->allow_extra_args(false)
        ->option_text("NAME:SIZE");
    command.add_flag("-s", "Show percentiles, which are always shown");
  }

  CLI::App app_;
  std::function<Exit()> action_;

  CommonOptions common_;
  RunOptions run_;
  TestOptions test_;
  BenchOptions bench_;
  InspectOptions inspect_;
  ProfileOptions profile_;
  CompareOptions compare_;
  PerfTestOptions perf_test_;
  std::string destination_;
};

// Scripts written for onnxruntime_perf_test reach that command by its name, or by its flags.
std::vector<std::string> RoutePerfTest(const Path& program, std::vector<std::string> arguments) {
  const auto is_its_flag = [](const std::string& argument) {
    return argument.size() >= 2 && argument[0] == '-' &&
           std::string_view("ertmxyoIf").find(argument[1]) != std::string_view::npos;
  };

  const auto bench = std::ranges::find(arguments, "bench");
  if (program.filename() == "onnxruntime_perf_test") {
    arguments.insert(arguments.begin(), "perf-test");
  } else if (std::any_of(bench, arguments.end(), is_its_flag)) {
    *bench = "perf-test";
  }
  return arguments;
}

}  // namespace
}  // namespace ortolan::cli

int main(int count, char** arguments) {
  using namespace ortolan::cli;
  return static_cast<int>(
      CommandLine().Execute(RoutePerfTest(arguments[0], {arguments + 1, arguments + count})));
}
