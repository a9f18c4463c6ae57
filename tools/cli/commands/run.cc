// ortolan run: runs a model once, or once for each file of a folder, and shows or saves its
// outputs.

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "cli/data/summary.h"
#include "cli/engine/model.h"
#include "cli/formats/numpy.h"
#include "cli/inputs/gather.h"
#include "cli/inputs/test_folder.h"
#include "cli/support/terminal.h"
#include "cli/support/text.h"

namespace ortolan::cli {
namespace {

// With labels and no --top.
constexpr size_t kUsualTop = 5;

// One label on each line, or in JSON a list of labels or an object whose keys are their numbers.
std::vector<std::string> ReadLabels(const Path& path) {
  const std::string text = ReadText(path);
  if (ExtensionOf(path) != ".json") {
    return absl::StrSplit(absl::StripTrailingAsciiWhitespace(text), '\n');
  }

  const Json json = Json::Parse(text);
  std::vector<std::string> labels;
  if (json.kind() == Json::Kind::kList) {
    for (const Json& label : json.items()) labels.push_back(label.string());
  } else {
    const size_t count = json.members().size();
    for (size_t i = 0; i < count; ++i) labels.push_back(json[absl::StrCat(i)].string());
  }
  return labels;
}

// A file name for an output that is short, is not hidden, and differs from those in `taken`.
std::string FileStemFor(const std::string& name, std::set<std::string>& taken) {
  constexpr size_t kLongestStem = 180;
  std::string stem = Abbreviate(Printable(name), kLongestStem);
  std::ranges::replace_if(stem, [](char letter) { return letter == '/' || letter == '\\'; }, '_');
  if (stem.empty() || stem.starts_with('.')) stem.insert(0, "_");

  std::string unique = stem;
  for (size_t number = taken.size(); !taken.insert(unique).second; ++number) {
    unique = absl::StrCat(stem, "_", number);
  }
  return unique;
}

// Returns the file that each output went to.
std::vector<std::string> Save(const std::vector<NamedDatum>& outputs, const Path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) Fail(Exit::kFile, "cannot create ", folder.string(), ": ", error.message());

  std::set<std::string> taken;
  std::vector<std::string> files;
  for (const auto& [name, datum] : outputs) {
    const bool is_array = datum.kind == Datum::Kind::kTensor && datum.tensor.type() != kString;
    files.push_back(folder / (FileStemFor(name, taken) + (is_array ? ".npy" : ".json")));
    WriteFileAtomically(files.back(),
                        is_array ? WriteNpy(datum.tensor) : ToJson(datum).Dump() + "\n");
  }
  return files;
}

class Runner {
 public:
  Runner(const CommonOptions& common, const RunOptions& options)
      : options_(options),
        json_(common.json),
        top_(options.top == 0 && !options.labels.empty() ? kUsualTop : options.top),
        library_(common.engine.library),
        session_(LoadModel(library_, common.model, common.engine)) {
    if (!options.labels.empty()) {
      labels_ = InContext(options.labels, [&] { return ReadLabels(options.labels); });
    }
    for (const std::string& name : options.outputs) RequireOutput(name);
  }

  // Prints one result, as text or as a line of JSON.
  void RunOnce(const InputOptions& sources, const Path& output_folder) const {
    const Inputs inputs = GatherInputs(session_, sources);
    if (!json_) inputs.Print();

    std::vector<NamedDatum> outputs = Call(session_, inputs.values).Results();
    std::erase_if(outputs, [&](const NamedDatum& output) {
      return !options_.outputs.empty() && std::ranges::count(options_.outputs, output.name) == 0;
    });
    RequireScores(outputs);

    std::vector<std::string> files(outputs.size());
    if (!output_folder.empty()) files = Save(outputs, output_folder);

    if (json_) {
      Json list = Json::List();
      for (size_t i = 0; i < outputs.size(); ++i) list.Append(Report(outputs[i], files[i]));
      Json::Object({{"inputs", inputs.ToJson()}, {"outputs", list}}).Print();
    } else {
      for (size_t i = 0; i < outputs.size(); ++i) Print(outputs[i], files[i]);
    }
  }

 private:
  void RequireOutput(const std::string& name) const {
    std::vector<std::string> names;
    for (const Port& port : session_.outputs()) names.push_back(Quote(port.name));
    if (std::ranges::count(names, Quote(name)) > 0) return;
    Fail(Exit::kUsage, "the model has no output ", Quote(name), "; it gives ",
         absl::StrJoin(names, ", "));
  }

  bool IsRanked(const Datum& datum) const {
    const size_t classes = CountClasses(datum);
    return top_ > 0 && classes > 0 && (labels_.empty() || labels_.size() == classes);
  }

  // Labels that are one too few or too many would shift every answer.
  void RequireScores(const std::vector<NamedDatum>& outputs) const {
    std::vector<std::string> found;
    for (const auto& [name, datum] : outputs) {
      if (top_ == 0 || IsRanked(datum)) return;
      found.push_back(absl::StrCat(Quote(name), " is ", datum.Signature()));
    }
    const std::string wanted =
        labels_.empty() ? "scores to rank"
                        : absl::StrCat("a score for each of the ", Plural(labels_.size(), "label"));
    Fail(labels_.empty() ? Exit::kUsage : Exit::kFile, "no output has ", wanted, ": ",
         absl::StrJoin(found, ", "));
  }

  Json Report(const NamedDatum& output, const std::string& file) const {
    Json report = Json::Object({{"name", output.name}, {"type", output.datum.Signature()}});
    if (output.datum.kind == Datum::Kind::kTensor) report.Set("shape", output.datum.tensor.shape());
    if (!file.empty()) report.Set("file", file);
    if (file.empty() && !IsRanked(output.datum)) report.Set("values", ToJson(output.datum));
    if (!IsRanked(output.datum)) return report;

    Json rows = Json::List();
    for (const auto& row : TopChoices(output.datum.tensor, top_, options_.softmax)) {
      Json choices = Json::List();
      for (const auto& [index, score] : row) {
        Json choice = Json::Object({{"index", index}, {"score", score}});
        if (!labels_.empty()) choice.Set("label", labels_[index]);
        choices.Append(choice);
      }
      rows.Append(choices);
    }
    report.Set("top", rows);
    return report;
  }

  void Print(const NamedDatum& output, const std::string& file) const {
    PrintLine(absl::StrCat("output  ", Paint(Colour::kBold, Printable(output.name)), "  ",
                           output.datum.Signature(), file.empty() ? "" : "  saved as ", file));
    if (IsRanked(output.datum)) return PrintTop(output.datum.tensor);

    const std::string summary = Summarize(output.datum);
    for (const auto line : absl::StrSplit(summary, '\n', absl::SkipEmpty())) {
      PrintLine(absl::StrCat("  ", line));
    }
  }

  void PrintTop(const Array& scores) const {
    const auto rows = TopChoices(scores, top_, options_.softmax);
    Table table(rows.size() > 1 ? "<<><" : "<><");
    for (size_t number = 0; number < rows.size(); ++number) {
      std::string heading = absl::StrCat("row ", number);
      for (const auto& [index, score] : rows[number]) {
        std::vector<std::string> cells = {absl::StrCat("class ", index),
                                          absl::StrFormat("%.4f", score),
                                          labels_.empty() ? "" : labels_[index]};
        if (rows.size() > 1) cells.insert(cells.begin(), std::exchange(heading, ""));
        table.Add(std::move(cells));
      }
    }
    table.Print("  ");
  }

  const RunOptions& options_;
  bool json_;
  size_t top_;
  Library library_;
  Session session_;
  std::vector<std::string> labels_;
};

// A file that fails is reported and does not stop the others.
Exit RunEach(const Runner& runner, const CommonOptions& common, const RunOptions& options,
             size_t varying) {
  const Source folder(common.inputs.sources[varying]);
  const std::vector<Path> entries = ListFolder(folder.what);
  if (entries.empty()) Fail(Exit::kFile, folder.what, " is an empty folder");

  Exit result = Exit::kSuccess;
  InputOptions inputs = common.inputs;
  for (size_t i = 0; i < entries.size(); ++i) {
    const Path name = entries[i].filename();
    if (i > 0 && !common.json) PrintLine();
    ShowProgress(absl::StrCat(i + 1, "/", entries.size(), " ", name.string()));

    inputs.sources[varying] = (folder.name.empty() ? "" : folder.name + "=") + entries[i].string();
    try {
      runner.RunOnce(inputs, options.output_folder.empty() ? Path() : options.output_folder / name);
    } catch (const Failure& failure) {
      const bool names_file = failure.code() == Exit::kFile;
      PrintError(absl::StrCat(names_file ? "" : entries[i].string() + ": ", failure.what()));
      result = failure.code();
    }
  }
  return result;
}

}  // namespace

Exit Run(const CommonOptions& given, const RunOptions& options) {
  const CommonOptions common = ExpandTestFolder(given);
  const Runner runner(common, options);

  for (size_t i = 0; i < common.inputs.sources.size(); ++i) {
    const Source source(common.inputs.sources[i]);
    if (IsFolder(source.what) && !IsDataSet(source.what)) {
      return RunEach(runner, common, options, i);
    }
  }
  runner.RunOnce(common.inputs, options.output_folder);
  return Exit::kSuccess;
}

}  // namespace ortolan::cli
