#include "import/importer.h"

#include "base/conformity.h"
#include "base/error.h"
#include "import/graph_reader.h"
#include "import/loose_inputs.h"
#include "import/outline.h"
#include "import/types.h"

namespace ortolan {
namespace {

// Before this IR version every initializer had to be listed as an input, so being one meant
// nothing.
constexpr int64_t kFirstIrWithOverridableInitializers = 4;

Metadata ReadMetadata(const onnx::ModelProto& proto, const Opsets& opsets) {
  Metadata metadata{.ir_version = proto.ir_version(),
                    .model_version = proto.model_version(),
                    .producer_name = proto.producer_name(),
                    .producer_version = proto.producer_version(),
                    .domain = proto.domain(),
                    .description = proto.doc_string(),
                    .graph_name = proto.graph().name(),
                    .graph_description = proto.graph().doc_string(),
                    .opsets = {opsets.begin(), opsets.end()}};
  for (const auto& property : proto.metadata_props()) {
    metadata.properties.emplace_back(property.key(), property.value());
  }
  return metadata;
}

Port ReadInput(const onnx::ValueInfoProto& proto, const Tensor& initializer,
               const ImportOptions& options) {
  Port port = ReadPort(proto, options);
  port.default_value = initializer;
  if (initializer && !port.type.is_defined()) port.type = ValueType::OfTensor(initializer.type());

  if (!port.type.is_defined()) {
    Fail(ErrorCode::kInvalidGraph, "input ", Quoted(port.name), " has no type");
  }
  if (initializer && !IsOfType(initializer, port.type)) {
    Fail(ErrorCode::kInvalidGraph, "input ", Quoted(port.name), " is declared as ", port.type,
         ", and its initializer is ", initializer);
  }
  return port;
}

Model Import(ModelSource source, const ImportOptions& options) {
  const std::span<const std::byte> bytes = source.bytes;
  const auto context = std::make_shared<ModelContext>(std::move(source));
  const onnx::ModelProto& proto = context->model;
  ParseOutline(bytes, context->model);
  if (!proto.has_graph()) {
    Fail(ErrorCode::kInvalidProtobuf,
         "it holds no graph: the file is truncated, or is not an ONNX model");
  }

  // Models from before IR version 3 name no opset. In later ones the list follows the graph.
  Opsets& opsets = context->opsets = ReadOpsets(proto.opset_import());
  if (opsets.empty() && proto.ir_version() >= 3) {
    Fail(ErrorCode::kInvalidGraph, "it imports no opset: the file may be truncated");
  }
  if (opsets.empty()) opsets[""] = 1;
  context->functions.Survey(proto);

  Model model{std::make_unique<Graph>(), {}, {}, ReadMetadata(proto, opsets)};
  GraphReader reader(context, *model.graph);

  Initializers initializers = ReadInitializers(
      proto.graph(), context->tensors, {options.initializers.begin(), options.initializers.end()});
  for (const onnx::ValueInfoProto& input : proto.graph().input()) {
    Tensor initializer;
    if (initializers.contains(input.name())) {
      if (proto.ir_version() < kFirstIrWithOverridableInitializers) continue;
      initializer = initializers.extract(input.name()).mapped();
    }
    const Port& port = model.inputs.emplace_back(ReadInput(input, initializer, options));
    reader.Define(input.name(), model.graph->AddInput(port.name, port.type));
  }
  reader.DefineConstants(std::move(initializers));

  reader.Read(proto.graph());
  for (const onnx::ValueInfoProto& output : proto.graph().output()) {
    model.outputs.push_back(ReadPort(output, options));
  }
  FindLooseInputs(model);
  return model;
}

}  // namespace

Model ImportFile(const std::string& path, const ImportOptions& options) {
  const auto file = std::make_shared<const MappedFile>(path);
  const size_t slash = path.rfind('/');
  const std::string folder = slash == std::string::npos ? "." : path.substr(0, slash + 1);
  return Import({file->bytes(), file, path, folder, options.external_files}, options);
}

Model ImportBytes(std::span<const std::byte> bytes, const ImportOptions& options) {
  return Import({bytes, nullptr, "", options.external_data_folder, options.external_files},
                options);
}

}  // namespace ortolan
