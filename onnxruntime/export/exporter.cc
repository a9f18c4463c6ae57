#include "export/exporter.h"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <optional>

#include "base/copy/convert.h"
#include "base/error.h"
#include "base/hash_table.h"
#include "base/memory/block.h"
#include "base/os/files.h"
#include "import/types.h"
#include "onnx/onnx_pb.h"

namespace ortolan {
namespace {

using onnx::AttributeProto;

// Protobuf's limit, less some room for the nodes.
constexpr size_t kMostEmbeddedBytes = (size_t{2048} - 128) << 20;

class OutputFile {
 public:
  explicit OutputFile(std::string path)
      : path_(std::move(path)), file_(std::fopen(path_.c_str(), "wbe"), std::fclose) {
    Check(file_ != nullptr);
  }

  size_t size() const { return size_; }

  void Append(std::string_view bytes) {
    Check(std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size());
    Check(std::fflush(file_.get()) == 0);
    size_ += bytes.size();
  }

 private:
  void Check(bool succeeded) const {
    if (!succeeded) Fail(ErrorCode::kFail, "cannot write ", path_, ": ", std::strerror(errno));
  }

  std::string path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  size_t size_ = 0;
};

void WriteTensor(const Tensor& tensor, onnx::TensorProto& proto) {
  proto.set_data_type(static_cast<int>(tensor.type()));
  for (const int64_t size : tensor.shape()) proto.add_dims(size);

  if (tensor.type() == ElementType::kString) {
    for (const Text text : tensor.elements<Text>()) proto.add_string_data(ToString(text));
  } else if (BitsOf(tensor.type()) < 8) {
    std::string& packed = *proto.mutable_raw_data();
    packed.resize(PackedByteSize(tensor.type(), tensor.size()));
    PackElements(tensor.type(), tensor.data(), packed.data(), tensor.size());
  } else {
    proto.set_raw_data(tensor.data(), tensor.bytes());
  }
}

void SetEntry(onnx::StringStringEntryProto& entry, std::string key, std::string value) {
  entry.set_key(std::move(key));
  entry.set_value(std::move(value));
}

void WritePort(const Port& port, onnx::ValueInfoProto& proto) {
  proto.set_name(port.name);
  onnx::TypeProto& type = *proto.mutable_type();
  if (port.type.is_defined()) WriteType(port.type, type);
  if (!port.denotation.empty()) type.set_denotation(port.denotation);
  if (!port.type.shape) return;

  onnx::TensorShapeProto& shape = *type.mutable_tensor_type()->mutable_shape();
  for (size_t axis = 0; axis < port.dimension_names.size(); ++axis) {
    const std::string& name = port.dimension_names[axis];
    if (!name.empty()) shape.mutable_dim(axis)->set_dim_param(name);
  }
}

// In a file, a value's name is unique across the main graph and all bodies, and so is a node's.
class UniqueNames {
 public:
  void Reserve(const std::string& name) { taken_.insert(name); }

  std::string Take(const std::string& wish) {
    std::string name = wish;
    while (name.empty() || !taken_.insert(name).second) name = Message(wish, "_", ++count_);
    return name;
  }

 private:
  HashSet<std::string> taken_;
  size_t count_ = 0;
};

class ModelWriter {
 public:
  ModelWriter(const ExportOptions& options, OutputFile* external_data)
      : options_(options), external_data_(external_data) {}

  std::string Write(const Model& model);

 private:
  using Names = HashMap<const Edge*, std::string>;

  // One graph of the file, and what its edges are called there.
  struct Scope {
    onnx::GraphProto& proto;
    Names names;
  };

  void WriteMainGraph(const Model& model, onnx::GraphProto& proto);
  void WriteBody(const Graph& body, std::span<const std::string> captures, onnx::GraphProto& proto);
  void WriteNodes(const Graph& graph, const std::vector<Port>& outputs, Scope& scope);
  void WriteNode(const Node& node, Scope& scope);
  void WriteAttribute(const Attribute& attribute, std::span<const std::string> captures,
                      AttributeProto& proto);
  void WriteInitializer(const std::string& name, const Tensor& tensor, onnx::GraphProto& graph);

  // A constant is written when it is first named.
  std::string NameOf(const Edge* edge, Scope& scope);

  const ExportOptions& options_;
  OutputFile* external_data_;
  UniqueNames value_names_;
  UniqueNames node_names_;
};

std::string ModelWriter::Write(const Model& model) {
  const Metadata& metadata = model.metadata;
  onnx::ModelProto proto;
  proto.set_ir_version(metadata.ir_version);
  proto.set_model_version(metadata.model_version);
  proto.set_producer_name(metadata.producer_name);
  proto.set_producer_version(metadata.producer_version);
  proto.set_domain(metadata.domain);
  proto.set_doc_string(metadata.description);
  for (const auto& [key, value] : metadata.properties) {
    SetEntry(*proto.add_metadata_props(), key, value);
  }
  for (const auto& [domain, version] : metadata.opsets) {
    onnx::OperatorSetIdProto& opset = *proto.add_opset_import();
    opset.set_domain(domain);
    opset.set_version(version);
  }
  WriteMainGraph(model, *proto.mutable_graph());

  std::string bytes;
  if (!proto.SerializeToString(&bytes)) {
    Fail(ErrorCode::kFail, "the model is too large for protobuf");
  }
  return bytes;
}

void ModelWriter::WriteMainGraph(const Model& model, onnx::GraphProto& proto) {
  proto.set_name(model.metadata.graph_name.empty() ? "main" : model.metadata.graph_name);
  proto.set_doc_string(model.metadata.graph_description);

  Scope scope = {proto};
  for (size_t index = 0; index < model.inputs.size(); ++index) {
    const Port& input = model.inputs[index];
    value_names_.Reserve(input.name);
    scope.names[model.graph->inputs()[index]] = input.name;
    WritePort(input, *proto.add_input());
    if (input.default_value) WriteInitializer(input.name, input.default_value, proto);
  }
  for (const Port& output : model.outputs) value_names_.Reserve(output.name);
  WriteNodes(*model.graph, model.outputs, scope);
}

// The captured inputs are not declared: the body reads them by their outer names.
void ModelWriter::WriteBody(const Graph& body, std::span<const std::string> captures,
                            onnx::GraphProto& proto) {
  Scope scope = {proto};
  const size_t own_inputs = body.inputs().size() - captures.size();
  for (size_t index = 0; index < body.inputs().size(); ++index) {
    const Edge* input = body.inputs()[index];
    if (index < own_inputs) {
      WritePort({NameOf(input, scope), input->type}, *proto.add_input());
    } else {
      scope.names[input] = captures[index - own_inputs];
    }
  }

  std::vector<Port> outputs;
  for (size_t index = 0; index < body.outputs().size(); ++index) {
    outputs.push_back({value_names_.Take(body.outputs()[index]->name), body.DescribeOutput(index)});
  }
  WriteNodes(body, outputs, scope);
}

// An output that is an input, a constant or another output gets its name from an Identity.
void ModelWriter::WriteNodes(const Graph& graph, const std::vector<Port>& outputs, Scope& scope) {
  for (size_t index = 0; index < outputs.size(); ++index) {
    const Edge* edge = graph.outputs()[index];
    if (edge->producer()) scope.names.try_emplace(edge, outputs[index].name);
  }
  for (const Node* node : graph.Nodes()) WriteNode(*node, scope);

  HashSet<std::string_view> written;
  for (size_t index = 0; index < outputs.size(); ++index) {
    const Port& output = outputs[index];
    WritePort(output, *scope.proto.add_output());

    const std::string source = NameOf(graph.outputs()[index], scope);
    if (source == output.name || !written.insert(output.name).second) continue;
    onnx::NodeProto& identity = *scope.proto.add_node();
    identity.set_op_type("Identity");
    identity.add_input(source);
    identity.add_output(output.name);
  }
}

void ModelWriter::WriteNode(const Node& node, Scope& scope) {
  std::vector<std::string> inputs;
  for (const Edge* input : node.inputs()) inputs.push_back(NameOf(input, scope));

  onnx::NodeProto& proto = *scope.proto.add_node();
  if (!node.name.empty()) proto.set_name(node_names_.Take(node.name));
  if (!DomainOf(node.op).empty()) proto.set_domain(std::string(DomainOf(node.op)));
  proto.set_op_type(node.op.substr(node.op.rfind('.') + 1));

  const size_t own_inputs = inputs.size() - node.capture_count;
  for (size_t index = 0; index < own_inputs; ++index) proto.add_input(inputs[index]);
  for (const Edge* output : node.outputs()) proto.add_output(NameOf(output, scope));
  for (const Attribute& attribute : node.attribute_list()) {
    WriteAttribute(attribute, std::span(inputs).subspan(own_inputs), *proto.add_attribute());
  }
}

void ModelWriter::WriteAttribute(const Attribute& attribute, std::span<const std::string> captures,
                                 AttributeProto& proto) {
  // In the order of Attribute::Content.
  constexpr AttributeProto::AttributeType kTypes[] = {
      AttributeProto::INT,     AttributeProto::FLOAT, AttributeProto::STRING,
      AttributeProto::TENSOR,  AttributeProto::INTS,  AttributeProto::FLOATS,
      AttributeProto::STRINGS, AttributeProto::GRAPH, AttributeProto::TYPE_PROTO};
  static_assert(std::size(kTypes) == std::variant_size_v<Attribute::Content>);

  const Attribute::Content* content = &attribute.content;
  proto.set_name(attribute.name);
  proto.set_type(kTypes[content->index()]);

  if (const auto* integer = std::get_if<int64_t>(content)) proto.set_i(*integer);
  if (const auto* number = std::get_if<float>(content)) proto.set_f(*number);
  if (const auto* text = std::get_if<std::string>(content)) proto.set_s(*text);
  if (const auto* tensor = std::get_if<Tensor>(content)) WriteTensor(*tensor, *proto.mutable_t());
  if (const auto* type = std::get_if<ValueType>(content)) WriteType(*type, *proto.mutable_tp());
  if (const auto* list = std::get_if<Extents>(content)) {
    proto.mutable_ints()->Add(list->begin(), list->end());
  }
  if (const auto* list = std::get_if<std::vector<float>>(content)) {
    proto.mutable_floats()->Add(list->begin(), list->end());
  }
  if (const auto* list = std::get_if<std::vector<std::string>>(content)) {
    proto.mutable_strings()->Add(list->begin(), list->end());
  }
  if (const auto* body = std::get_if<std::shared_ptr<Graph>>(content)) {
    proto.mutable_g()->set_name(attribute.name);
    WriteBody(**body, captures, *proto.mutable_g());
  }
}

void ModelWriter::WriteInitializer(const std::string& name, const Tensor& tensor,
                                   onnx::GraphProto& graph) {
  onnx::TensorProto& proto = *graph.add_initializer();
  proto.set_name(name);
  WriteTensor(tensor, proto);

  const size_t length = proto.raw_data().size();
  if (!external_data_ || length == 0 || length < options_.fewest_external_bytes) return;

  // Aligned, so that a reader can use the mapped file as it is.
  const size_t offset = AlignUp(external_data_->size());
  external_data_->Append(std::string(offset - external_data_->size(), '\0'));
  external_data_->Append(*std::unique_ptr<std::string>(proto.release_raw_data()));

  proto.set_data_location(onnx::TensorProto::EXTERNAL);
  SetEntry(*proto.add_external_data(), "location", options_.external_data_name);
  SetEntry(*proto.add_external_data(), "offset", Message(offset));
  SetEntry(*proto.add_external_data(), "length", Message(length));
}

std::string ModelWriter::NameOf(const Edge* edge, Scope& scope) {
  if (!edge) return "";

  std::string& name = scope.names[edge];
  if (name.empty()) {
    name = value_names_.Take(edge->name);
    if (edge->constant) WriteInitializer(name, edge->constant, scope.proto);
  }
  return name;
}

}  // namespace

std::string ExportBytes(const Model& model) { return ModelWriter({}, nullptr).Write(model); }

void ExportFile(const Model& model, const std::string& path, ExportOptions options) {
  const size_t folder_length = path.rfind('/') + 1;
  if (options.external_data_name.empty() && ConstantBytes(*model.graph) > kMostEmbeddedBytes) {
    options.external_data_name = path.substr(folder_length) + ".data";
  }

  // The files may be the very ones that the model still has mapped. So the old data is unlinked
  // rather than overwritten, and the model's own file is opened only once all is read.
  std::optional<OutputFile> external_data;
  if (!options.external_data_name.empty()) {
    const std::string data_path = path.substr(0, folder_length) + options.external_data_name;
    os::RemoveRegularFile(data_path);
    external_data.emplace(data_path);
  }

  const std::string bytes =
      ModelWriter(options, external_data ? &*external_data : nullptr).Write(model);
  OutputFile(path).Append(bytes);
}

std::string_view DomainOf(std::string_view op) {
  const size_t dot = op.rfind('.');
  return dot == std::string_view::npos ? "" : op.substr(0, dot);
}

}  // namespace ortolan
