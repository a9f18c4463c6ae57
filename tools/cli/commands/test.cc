// ortolan test: runs standard ONNX test folders and checks their outputs.

#include <set>

#include "cli/engine/model.h"
#include "cli/inputs/test_folder.h"
#include "cli/support/process.h"
#include "cli/support/terminal.h"
#include "cli/support/text.h"

namespace ortolan::cli {
namespace {

// `seen` holds the folders already entered, since links may lead in a circle.
void FindCases(const Path& folder, std::set<Path>& seen, std::vector<Path>& cases) {
  if (!seen.insert(std::filesystem::canonical(folder)).second) return;

  if (!DataSetsIn(folder).empty() || Exists(folder / "model.onnx")) {
    cases.push_back(folder);
    return;
  }
  for (const Path& entry : ListFolder(folder)) {
    if (IsFolder(entry)) FindCases(entry, seen, cases);
  }
}

std::vector<Path> FindCases(const std::vector<std::string>& folders) {
  std::vector<Path> cases;
  for (const std::string& folder : folders) {
    if (!IsFolder(folder)) Fail(Exit::kFile, folder, " is not a folder");

    const size_t before = cases.size();
    std::set<Path> seen;
    FindCases(folder, seen, cases);
    if (cases.size() == before) {
      Fail(Exit::kFile, folder,
           " holds no test case: a folder with model.onnx and test_data_set_0");
    }
  }
  return cases;
}

class Tester {
 public:
  Tester(const CommonOptions& common, const TestOptions& options)
      : library_(common.engine.library), engine_(common.engine), options_(options) {
    // Faulty options are the command line's fault, not each case's.
    ConfigureSession(library_, engine_);
  }

  // Each case runs in its own process, so that one that crashes or hangs fails alone.
  Json Judge(const Path& folder) const {
    const auto check = [&] {
      const Difference difference = Check(folder);
      Json result = Json::Object({{"relative_l2", difference.relative_l2}});
      if (!difference.problem.empty()) result.Set("problem", difference.problem);
      return result;
    };

    try {
      return options_.in_process ? check() : RunInChild(check, options_.timeout);
    } catch (const Failure& failure) {
      return Json::Object({{"problem", failure.what()}});
    }
  }

 private:
  Tolerance ToleranceFor(const Path& folder) const {
    Tolerance tolerance = ReadTolerance(folder);
    if (const std::optional<double> promised = PromisedError(engine_)) {
      tolerance.relative_l2 = std::max(*promised, tolerance.relative_l2.value_or(0));
    }
    if (options_.rtol || options_.atol || options_.relative_l2) {
      tolerance.relative_l2 = options_.relative_l2;
    }
    tolerance.rtol = options_.rtol.value_or(tolerance.rtol);
    tolerance.atol = options_.atol.value_or(tolerance.atol);
    return tolerance;
  }

  Difference Check(const Path& folder) const {
    const Path model = FindModelIn(folder);
    const std::vector<Path> data_sets = DataSetsIn(folder);
    if (model.empty()) Fail(Exit::kFile, "it has no model.onnx");
    if (data_sets.empty()) Fail(Exit::kFile, "it has no test_data_set_0");

    const Tolerance tolerance = ToleranceFor(folder);
    const Session session = LoadModel(library_, model, engine_);
    Difference total;
    for (const Path& data_set : data_sets) {
      const std::vector<NamedDatum> inputs = ReadInputs(data_set, session);
      const std::vector<NamedDatum> expected = ReadOutputs(data_set, session);
      if (expected.empty()) Fail(Exit::kFile, data_set.string(), " has no output_0.pb");

      Difference difference = Compare(Call(session, inputs).Results(), expected, tolerance);
      if (!difference.problem.empty() && data_sets.size() > 1) {
        difference.problem.insert(0, data_set.filename().string() + ": ");
      }
      total.Include(difference);
    }
    return total;
  }

  Library library_;
  const EngineOptions& engine_;
  const TestOptions& options_;
};

std::string NameOf(const Path& folder) {
  const Path normal = std::filesystem::absolute(folder).lexically_normal();
  return (normal.has_filename() ? normal : normal.parent_path()).filename();
}

void PrintFailure(const std::string& name, std::string problem) {
  std::ranges::replace(problem, '\n', ' ');
  PrintLine(absl::StrCat(Paint(Colour::kRed, "FAIL"), " ", name, ": ", problem));
}

}  // namespace

Exit Test(const CommonOptions& common, const TestOptions& options) {
  const std::vector<Path> folders = FindCases(options.folders);
  const Tester tester(common, options);

  Json cases = Json::List();
  size_t passed = 0;
  size_t failed = 0;
  for (const Path& folder : folders) {
    const std::string name = NameOf(folder);
    ShowProgress(absl::StrCat(passed + failed + 1, "/", folders.size(), " ", name));
    const Json result = tester.Judge(folder);
    const std::optional<Json> problem = result.Find("problem");
    ++(problem ? failed : passed);

    Json entry = Json::Object({{"name", name}, {"folder", folder.string()}, {"passed", !problem}});
    for (const auto& [key, value] : result.members()) entry.Set(key, value);
    cases.Append(entry);

    if (common.json) continue;
    if (problem) PrintFailure(name, problem->string());
    if (!problem && !options.quiet) {
      PrintLine(absl::StrCat(Paint(Colour::kGreen, "PASS"), " ", name));
    }
  }

  if (common.json) {
    Json::Object({{"passed", passed}, {"failed", failed}, {"cases", cases}}).Print();
  } else {
    PrintLine(absl::StrCat(passed, " passed, ", failed, " failed"));
  }
  return failed == 0 ? Exit::kSuccess : Exit::kMismatch;
}

}  // namespace ortolan::cli
