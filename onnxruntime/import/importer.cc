#include "import/importer.h"

#include <algorithm>

#include "base/conformity.h"
#include "base/error.h"
#include "import/graph_reader.h"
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

// The main graph's initializers by name, or the caller's tensors in their place.
std::map<std::string_view, Tensor> ReadInitializers(ModelContext& context,
                                                    const ImportOptions& options) {
  std::map<std::string_view, Tensor> initializers;
  const auto add = [&](const std::string& name, const auto& proto, int64_t element_type) {
    const auto given =
        std::ranges::find(options.initializers, name, &std::pair<std::string, Tensor>::first);
    if (given == options.initializers.end()) {
      initializers[name] = context.tensors.Read(proto);
      return;
    }

    const Extents shape(proto.dims().begin(), proto.dims().end());
    const ValueType expected =
        ValueType::OfTensor(ElementTypeFromOnnx(element_type), ToShape(shape));
    if (!IsOfType(given->second, expected)) {
      Fail("the tensor given for initializer ", Quoted(name), " must be ", expected, ", and is ",
           given->second);
    }
    initializers[name] = given->second;
  };

  const onnx::GraphProto& graph = context.model.graph();
  for (const auto& tensor : graph.initializer()) add(tensor.name(), tensor, tensor.data_type());
  for (const auto& tensor : graph.sparse_initializer()) {
    add(tensor.values().name(), tensor, tensor.values().data_type());
  }
  return initializers;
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
  if (!context->model.ParseFromString(OutlineOf(bytes))) {
    Fail(ErrorCode::kInvalidProtobuf,
         "it is damaged or not an ONNX model: protobuf cannot parse it");
  }
  if (!proto.has_graph()) {
    Fail(ErrorCode::kInvalidProtobuf,
         "it holds no graph: the file is truncated, or is not an ONNX model");
  }

  // Models from before IR version 3 name no opset. In later ones the list follows the graph.
  Opsets opsets;
  AddOpsets(proto.opset_import(), opsets);
  if (opsets.empty() && proto.ir_version() >= 3) {
    Fail(ErrorCode::kInvalidGraph, "it imports no opset: the file may be truncated");
  }
  if (opsets.empty()) opsets[""] = 1;
  for (const onnx::FunctionProto& function : proto.functions()) {
    context->functions[{function.domain(), function.name(), function.overload()}] = &function;
  }

  Model model{std::make_unique<Graph>(), {}, {}, ReadMetadata(proto, opsets)};
  GraphReader reader(context, std::move(opsets), *model.graph);

  std::map<std::string_view, Tensor> initializers = ReadInitializers(*context, options);
  for (const onnx::ValueInfoProto& input : proto.graph().input()) {
    Tensor initializer;
    if (initializers.contains(input.name())) {
      if (proto.ir_version() < kFirstIrWithOverridableInitializers) continue;
      initializer = initializers.extract(input.name()).mapped();
    }
    const Port& port = model.inputs.emplace_back(ReadInput(input, initializer, options));
    reader.Define(input.name(), model.graph->AddInput(port.name, port.type));
  }
  for (auto& [name, tensor] : initializers) {
    reader.Define(name, model.graph->AddConstant(std::string(name), std::move(tensor)));
  }

  reader.Read(proto.graph());
  for (const onnx::ValueInfoProto& output : proto.graph().output()) {
    model.outputs.push_back(ReadPort(output, options));
  }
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
