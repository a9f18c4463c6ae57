#include "cli/inputs/gather.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "cli/data/summary.h"
#include "cli/formats/csv.h"
#include "cli/formats/json_value.h"
#include "cli/formats/numpy.h"
#include "cli/formats/proto_value.h"
#include "cli/inputs/generate.h"
#include "cli/inputs/media.h"
#include "cli/inputs/sizes.h"
#include "cli/inputs/test_folder.h"
#include "cli/support/terminal.h"
#include "cli/support/text.h"

namespace ortolan::cli {
namespace {

bool LooksLikeJson(std::string_view text) {
  if (text.starts_with('[') || text.starts_with('{') || text.starts_with('"')) return true;
  const bool is_number = text.find_first_not_of("+-.0123456789eE") == std::string_view::npos;
  return (is_number && !text.empty()) || text == "true" || text == "false" || text == "null";
}

// Rows and columns in the shape that the input declares, where the reading is plain.
Shape ShapeForTable(int64_t rows, int64_t columns, const Shape& wanted) {
  if (wanted.empty() && rows * columns == 1) return {};
  if (wanted.size() == 1 && (rows == 1 || columns == 1)) return {rows * columns};

  if (wanted.size() >= 2 && *std::min_element(wanted.begin() + 1, wanted.end()) >= 0) {
    Shape shape = wanted;
    shape[0] = 1;
    const auto per_example = static_cast<int64_t>(CountElements(shape));
    if (columns == per_example) shape[0] = rows;
    if (columns == per_example || (columns == 1 && rows == per_example)) return shape;
  }
  return {rows, columns};
}

class Gatherer {
 public:
  Gatherer(const Session& session, const InputOptions& options)
      : session_(session),
        options_(options),
        ports_(session.inputs()),
        sizes_(session.inputs(), options.shapes) {
    ports_.insert(ports_.end(), session.defaulted_inputs().begin(),
                  session.defaulted_inputs().end());
  }

  void Read(const Source& source) {
    if (IsFolder(source.what)) {
      ReadDataSet(source.what);
    } else if (!Exists(source.what) && LooksLikeJson(source.what)) {
      InContext(Abbreviate(source.what, 40),
                [&] { ReadJson(source, Json::Parse(source.what), "given"); });
    } else {
      InContext(source.what, [&] { ReadByExtension(source); });
    }
  }

  Inputs Finish() {
    for (const Port& port : session_.inputs()) {
      if (!IsFilled(port)) InContext("input " + Quote(port.name), [&] { GenerateFor(port); });
    }
    return std::move(inputs_);
  }

 private:
  bool IsInput(const std::string& name) const {
    return std::ranges::count(ports_, name, &Port::name) > 0;
  }

  bool IsFilled(const Port& port) const {
    return std::ranges::count(inputs_.values, port.name, &NamedDatum::name) > 0;
  }

  const Port& Named(const std::string& name) const {
    if (IsInput(name)) return *std::ranges::find(ports_, name, &Port::name);

    std::vector<std::string> names;
    for (const Port& port : session_.inputs()) names.push_back(Quote(port.name));
    Fail(Exit::kFile, "the model has no input ", Quote(name), "; it takes ",
         names.empty() ? "none" : absl::StrJoin(names, ", "));
  }

  // The input of that name or, for an empty name, the next one that has no value.
  const Port& Target(const std::string& name) const {
    if (!name.empty()) return Named(name);

    for (const Port& port : session_.inputs()) {
      if (!IsFilled(port)) return port;
    }
    Fail(Exit::kFile, "one too many: the model takes ", Plural(session_.inputs().size(), "input"));
  }

  void Add(const Port& port, Datum datum, std::string origin) {
    if (IsFilled(port)) Fail(Exit::kFile, "input ", Quote(port.name), " is given twice");

    const bool wants_tensor = port.type.kind == ONNX_TYPE_TENSOR;
    if (wants_tensor && datum.kind == Datum::Kind::kTensor) {
      MatchType(port, datum.tensor, origin);
      MatchShape(port, datum.tensor);
      sizes_.Learn(port.type, datum.tensor.shape());
    }
    inputs_.values.push_back({port.name, std::move(datum)});
    inputs_.origins.push_back(std::move(origin));
  }

  // NumPy picks widths by itself, so those are converted. Integers where a model takes real
  // numbers, or the reverse, are more often a missed step of preparation.
  void MatchType(const Port& port, Array& tensor, std::string& origin) const {
    const Element& found = tensor.element();
    const Element& wanted = ElementOf(port.type.element_type);
    if (found.type == wanted.type) return;

    const bool is_alike =
        found.family == wanted.family || (found.is_integer() && wanted.is_integer());
    const bool has_text = found.type == kString || wanted.type == kString;
    if (!is_alike && (!options_.cast || has_text)) {
      Fail(Exit::kFile, "input ", Quote(port.name), " takes ", wanted.name, ", and this is ",
           found.name, has_text ? "" : "; add --cast to convert it");
    }
    tensor = Convert(tensor, wanted.type);
    absl::StrAppend(&origin, ", converted from ", found.name);
  }

  // One example may come without its batch axis. An empty declared shape may mean any rank.
  static void MatchShape(const Port& port, Array& tensor) {
    if (port.type.shape.empty() || Fits(tensor.shape(), port.type.shape)) return;

    Shape batched = tensor.shape();
    batched.insert(batched.begin(), 1);
    if (!Fits(batched, port.type.shape)) {
      Fail(Exit::kFile, "input ", Quote(port.name), " takes ", FormatType(port.type),
           ", and this has the shape ", FormatShape(tensor.shape()));
    }
    tensor.Reshape(batched);
  }

  void GenerateFor(const Port& port) {
    Shape shape = sizes_.ShapeOf(port);
    const bool has_free = std::ranges::count(shape, -1) > 0;
    std::ranges::replace(shape, -1, 1);
    inputs_.values.push_back({port.name, Generate(port.name, port.type, shape, options_.seed)});
    inputs_.origins.push_back(
        has_free ? absl::StrCat("generated for ", FormatType(port.type), "; see --shape")
                 : "generated");
  }

  void ReadDataSet(const Path& folder) {
    if (!IsDataSet(folder)) Fail(Exit::kFile, folder.string(), " is a folder with no input_0.pb");

    for (NamedDatum& value : ReadInputs(folder, session_)) {
      InContext(folder.string(), [&] {
        Add(Named(value.name), std::move(value.datum), folder.filename().string());
      });
    }
  }

  void ReadByExtension(const Source& source) {
    const std::string& path = source.what;
    const std::string extension = ExtensionOf(path);
    if (extension == ".json") return ReadJson(source, Json::Parse(ReadText(path)), path);
    if (extension == ".csv" || extension == ".tsv") return ReadTable(source);
    if (extension == ".txt") return ReadLines(source);

    const std::string bytes = ReadFile(path);
    if (bytes.empty()) Fail(Exit::kFile, "the file is empty");
    if (extension == ".npy") return Add(Target(source.name), ReadNpy(bytes), path);
    if (extension == ".npz") return ReadArchive(source, ReadNpz(bytes));
    if (extension == ".pb") return ReadProto(source, bytes);

    const Port& port = Target(source.name);
    Prepared media = PrepareMedia(port, extension, bytes);
    Add(port, std::move(media.tensor), absl::StrCat(path, ": ", media.steps));
  }

  Prepared PrepareMedia(const Port& port, const std::string& extension,
                        std::string_view bytes) const {
    const ElementType type = Innermost(port.type).element_type;
    if (extension == ".wav") {
      return PrepareSound(bytes, type, sizes_.ShapeOf(port), options_.sample_rate,
                          session_.Metadata());
    }
    if (extension == ".png" || extension == ".jpg" || extension == ".jpeg" || extension == ".bmp") {
      return PreparePicture(bytes, type, sizes_.ShapeOf(port), options_.picture,
                            session_.Metadata());
    }
    Fail(Exit::kFile, "unknown kind of file; the tool reads .npy, .npz, .pb, .json, .csv, .tsv, ",
         ".txt, .png, .jpg, .bmp and .wav");
  }

  void ReadProto(const Source& source, std::string_view bytes) {
    NamedDatum value = ReadProtoValue(bytes, Target(source.name).type.kind);
    const bool names_its_input = source.name.empty() && IsInput(value.name);
    Add(Target(names_its_input ? value.name : source.name), std::move(value.datum), source.what);
  }

  void ReadArchive(const Source& source, std::vector<NamedDatum> arrays) {
    if (arrays.empty()) Fail(Exit::kFile, "it holds no arrays");
    if (arrays.size() == 1 && (!source.name.empty() || !IsInput(arrays[0].name))) {
      return Add(Target(source.name), std::move(arrays[0].datum), source.what);
    }

    if (!source.name.empty()) {
      std::erase_if(arrays, [&](const NamedDatum& array) { return array.name != source.name; });
      if (arrays.empty()) Fail(Exit::kFile, "none of its arrays is named ", Quote(source.name));
    }
    for (NamedDatum& array : arrays) {
      // np.savez calls its unnamed arguments arr_0, arr_1 and so on.
      const bool is_unnamed = array.name.starts_with("arr_") && !IsInput(array.name);
      Add(Target(is_unnamed ? "" : array.name), std::move(array.datum), source.what);
    }
  }

  void ReadJson(const Source& source, const Json& json, const std::string& origin) {
    const auto add = [&](const Port& port, const Json& value) {
      Add(port,
          InContext("input " + Quote(port.name), [&] { return ReadJsonValue(value, port.type); }),
          origin);
    };

    const Port& port = Target(source.name);
    const bool names_inputs = source.name.empty() && json.kind() == Json::Kind::kObject &&
                              (port.type.kind != ONNX_TYPE_MAP || json.Find(port.name));
    if (!names_inputs) return add(port, json);

    if (json.members().empty()) Fail(Exit::kFile, "it names no inputs");
    for (const auto& [name, value] : json.members()) add(Named(name), value);
  }

  void AddTable(const Port& port, Array table, const std::string& origin) {
    table.Reshape(ShapeForTable(table.shape()[0], table.shape()[1], port.type.shape));
    Add(port, std::move(table), origin);
  }

  // If its header names inputs, each gets its column. Otherwise one input gets the whole table.
  void ReadTable(const Source& source) {
    CsvDialect dialect{.has_header = options_.header};
    if (!options_.decimal.empty()) dialect.decimal_mark = options_.decimal == "comma" ? ',' : '.';
    std::vector<std::string> names = options_.columns;
    for (const Port& port : ports_) names.push_back(port.name);

    const CsvTable table(ReadText(source.what), dialect, names);
    std::string origin = source.what;
    for (const std::string& remark : table.remarks()) absl::StrAppend(&origin, ", ", remark);

    const Port& next = Target(source.name);
    const bool takes_many = next.type.shape.size() > 1 && next.type.shape.back() > 1;
    const bool names_inputs = std::ranges::any_of(
        ports_, [&](const Port& port) { return table.FindColumn(port.name).has_value(); });
    if (!source.name.empty() || !options_.columns.empty() || takes_many || !names_inputs) {
      return AddTable(next, table.Columns(options_.columns, next.type.element_type), origin);
    }

    for (const Port& port : session_.inputs()) {
      if (!IsFilled(port)) {
        AddTable(port, table.Columns({port.name}, port.type.element_type), origin);
      }
    }
  }

  // A text file holds one string on each line, or else a table of numbers.
  void ReadLines(const Source& source) {
    const Port& port = Target(source.name);
    if (port.type.element_type != kString) return ReadTable(source);

    std::string text = ReadText(source.what);
    absl::StripTrailingAsciiWhitespace(&text);
    if (text.empty()) Fail(Exit::kFile, "the file is empty");
    if (!IsUtf8(text)) Fail(Exit::kFile, "not UTF-8; save the file as UTF-8");
    std::vector<std::string> lines = absl::StrSplit(text, '\n');
    Array column(kString, {std::ssize(lines), 1});
    column.strings() = std::move(lines);
    AddTable(port, std::move(column), source.what);
  }

  const Session& session_;
  const InputOptions& options_;

  // The inputs that must be fed, and then those that may be.
  std::vector<Port> ports_;

  Sizes sizes_;
  Inputs inputs_;
};

}  // namespace

Source::Source(const std::string& argument) : what(argument) {
  const size_t equals = argument.find('=');
  if (equals == std::string::npos || Exists(argument) || LooksLikeJson(argument)) return;

  name = argument.substr(0, equals);
  what = argument.substr(equals + 1);
}

Inputs GatherInputs(const Session& session, const InputOptions& options) {
  // Sources with a name go first, so that the others fill the inputs that remain.
  std::vector<Source> sources(options.sources.begin(), options.sources.end());
  std::ranges::stable_partition(sources, [](const Source& source) { return !source.name.empty(); });

  Gatherer gatherer(session, options);
  for (const Source& source : sources) gatherer.Read(source);
  return gatherer.Finish();
}

void Inputs::Print() const {
  Table table("<<<<");
  for (size_t i = 0; i < values.size(); ++i) {
    table.Add(
        {"input ", values[i].name, values[i].datum.Signature(), Paint(Colour::kFaint, origins[i])});
  }
  table.Print();
}

Json Inputs::ToJson() const {
  Json list = Json::List();
  for (size_t i = 0; i < values.size(); ++i) {
    list.Append(Json::Object(
        {{"name", values[i].name}, {"type", values[i].datum.Signature()}, {"origin", origins[i]}}));
  }
  return list;
}

}  // namespace ortolan::cli
