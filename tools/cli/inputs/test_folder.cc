#include "cli/inputs/test_folder.h"

#include <algorithm>

#include "cli/formats/proto_value.h"
#include "cli/support/json.h"
#include "cli/support/text.h"

namespace ortolan::cli {
namespace {

// What rounding alone leaves between two engines, even in a deep network with random weights.
constexpr double kUsualRelativeL2 = 1e-3;

std::vector<Path> FilesStartingWith(const Path& folder, std::string_view prefix) {
  std::vector<Path> files = ListFolder(folder);
  std::erase_if(files,
                [&](const Path& file) { return !file.filename().string().starts_with(prefix); });
  return files;
}

std::vector<NamedDatum> ReadValues(const Path& data_set, const std::string& role,
                                   const std::vector<Port>& ports) {
  std::vector<NamedDatum> values;
  for (const Path& file : FilesStartingWith(data_set, role + "_")) {
    if (file.extension() != ".pb") continue;
    if (values.size() == ports.size()) {
      Fail(Exit::kFile, file.string(), ": the model has only ", Plural(ports.size(), role));
    }
    const ONNXType kind = ports[values.size()].type.kind;
    values.push_back(
        InContext(file.string(), [&] { return ReadProtoValue(ReadFile(file), kind); }));
  }

  const bool names_fit = std::ranges::all_of(values, [&](const NamedDatum& value) {
    return std::ranges::count(ports, value.name, &Port::name) > 0;
  });
  for (size_t i = 0; i < values.size() && !names_fit; ++i) values[i].name = ports[i].name;
  return values;
}

}  // namespace

Path FindModelIn(const Path& folder) {
  if (Exists(folder / "model.onnx")) return folder / "model.onnx";

  std::vector<Path> models = ListFolder(folder);
  std::erase_if(models, [](const Path& file) { return ExtensionOf(file) != ".onnx"; });
  return models.size() == 1 ? models[0] : Path();
}

std::vector<Path> DataSetsIn(const Path& folder) {
  return FilesStartingWith(folder, "test_data_set_");
}

bool IsDataSet(const Path& folder) {
  return Exists(folder / "input_0.pb") || Exists(folder / "output_0.pb");
}

std::vector<NamedDatum> ReadInputs(const Path& data_set, const Session& session) {
  std::vector<Port> ports = session.inputs();
  ports.insert(ports.end(), session.defaulted_inputs().begin(), session.defaulted_inputs().end());
  return ReadValues(data_set, "input", ports);
}

std::vector<NamedDatum> ReadOutputs(const Path& data_set, const Session& session) {
  return ReadValues(data_set, "output", session.outputs());
}

Tolerance ReadTolerance(const Path& folder) {
  Tolerance tolerance;
  const Path file = folder / "data.json";
  if (!Exists(file)) return tolerance;

  InContext(file.string(), [&] {
    for (const auto& [key, value] : Json::Parse(ReadText(file)).members()) {
      if (key == "rtol") tolerance.rtol = value.number();
      if (key == "atol") tolerance.atol = value.number();
      if (key == "relative_l2") tolerance.relative_l2 = value.number();
    }
  });
  return tolerance;
}

Tolerance ToleranceBetweenEngines(const CommonOptions& common, std::optional<double> chosen) {
  if (chosen) return {.relative_l2 = chosen};

  if (IsFolder(common.model)) chosen = ReadTolerance(common.model).relative_l2;
  return {.relative_l2 = std::max(chosen.value_or(kUsualRelativeL2),
                                  PromisedError(common.engine).value_or(0))};
}

std::optional<double> PromisedError(const EngineOptions& options) {
  if (options.precision == "fast") return 1e-3;
  if (options.precision == "fastest") return 5e-2;
  return std::nullopt;
}

CommonOptions ExpandTestFolder(CommonOptions options) {
  const Path folder = options.model;
  if (!IsFolder(folder)) return options;

  options.model = FindModelIn(folder);
  if (options.model.empty()) Fail(Exit::kModel, folder.string(), " is a folder with no model.onnx");

  const std::vector<Path> data_sets = DataSetsIn(folder);
  if (options.inputs.sources.empty() && options.inputs.shapes.empty() && !data_sets.empty()) {
    options.inputs.sources = {data_sets[0]};
  }
  return options;
}

}  // namespace ortolan::cli
