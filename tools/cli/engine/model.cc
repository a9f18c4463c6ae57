#include "cli/engine/model.h"

#include "cli/support/failure.h"
#include "cli/support/text.h"

namespace ortolan::cli {
namespace {

Value ToValue(const Runtime& runtime, const Datum& datum) {
  const Array& array = datum.tensor;
  if (datum.kind == Datum::Kind::kTensor) {
    if (array.type() == kString) return runtime.Strings(array.strings(), array.shape());
    return runtime.Wrap(array.type(), array.bytes().data(), array.bytes().size(), array.shape());
  }
  if (datum.kind == Datum::Kind::kNothing) {
    Fail(Exit::kFile, "the C API cannot put an empty optional in a sequence");
  }

  std::vector<Value> items;
  for (const Datum& item : datum.items) items.push_back(ToValue(runtime, item));
  return datum.kind == Datum::Kind::kMap ? runtime.Map(items[0], items[1])
                                         : runtime.Sequence(items);
}

Datum ToDatum(const Value& value) {
  if (!value.has_value()) return Datum::Kind::kNothing;

  const ONNXType kind = value.kind();
  if (kind == ONNX_TYPE_SEQUENCE || kind == ONNX_TYPE_MAP) {
    Datum container(kind == ONNX_TYPE_MAP ? Datum::Kind::kMap : Datum::Kind::kSequence);
    for (const Value& item : value.items()) container.items.push_back(ToDatum(item));
    return container;
  }
  if (kind != ONNX_TYPE_TENSOR) {
    Fail(Exit::kRun, "an output is sparse or opaque; the tool reads neither");
  }

  Array array(value.element_type(), value.shape());
  if (array.type() == kString) {
    array.strings() = value.strings();
  } else if (array.size() > 0) {
    array.bytes().assign(static_cast<const char*>(value.data<void>()), array.bytes().size());
  }
  return array;
}

}  // namespace

Call::Call(Session session, const std::vector<NamedDatum>& inputs) : session_(std::move(session)) {
  for (const NamedDatum& input : inputs) {
    // The C API's way to give an empty optional is to leave it out.
    if (input.datum.kind == Datum::Kind::kNothing) continue;
    feeds_.emplace_back(input.name, OnEngineError(Exit::kRun, [&] {
                          return ToValue(session_.runtime(), input.datum);
                        }));
  }

  for (const auto& [name, value] : feeds_) {
    input_names_.push_back(name.c_str());
    input_values_.push_back(value.get());
  }
  for (const Port& output : session_.outputs()) output_names_.push_back(output.name.c_str());
  output_values_.resize(output_names_.size());
}

void Call::Run(const OrtRunOptions* options) {
  const Api& api = session_.api();
  OrtStatus* status =
      api->Run(session_.get(), options, input_names_.data(), input_values_.data(), feeds_.size(),
               output_names_.data(), output_names_.size(), output_values_.data());
  if (status != nullptr) OnEngineError(Exit::kRun, [&] { api.Check(status); });

  for (OrtValue*& output : output_values_) api->ReleaseValue(std::exchange(output, nullptr));
}

std::vector<NamedDatum> Call::Results() const {
  return OnEngineError(Exit::kRun, [&] {
    std::vector<NamedDatum> results;
    for (const Value& value : session_.Run(feeds_)) {
      results.push_back({session_.outputs()[results.size()].name, ToDatum(value)});
    }
    return results;
  });
}

SessionOptions ConfigureSession(const Library& library, const EngineOptions& options) {
  return OnEngineError(Exit::kUsage, [&] {
    SessionOptions session(library.runtime());
    session.Threads(options.threads).Optimization(options.optimization);
    if (!options.precision.empty()) session.Precision(options.precision);

    for (const std::string& provider : options.providers) session.Provider(provider);
    for (const std::string& entry : options.config) {
      const size_t equals = entry.find('=');
      if (equals == std::string::npos) {
        Fail(Exit::kUsage, "--config needs KEY=VALUE, found ", Quote(entry));
      }
      session.Config(entry.substr(0, equals), entry.substr(equals + 1));
    }
    return session;
  });
}

Session LoadModel(const Library& library, const Path& path, const SessionOptions& options) {
  return OnEngineError(Exit::kModel, [&] { return Session(library.runtime(), path, options); });
}

Session LoadModel(const Library& library, const Path& path, const EngineOptions& options) {
  return LoadModel(library, path, ConfigureSession(library, options));
}

ModelFile ReadModelFile(const Path& path, const EngineOptions& options) {
  try {
    return ModelFile(ReadFile(path));
  } catch (const Failure& failure) {
    LoadModel(Library(options.library), path, options);
    Fail(Exit::kModel, path.string(), ": ", failure.what());
  }
}

}  // namespace ortolan::cli
