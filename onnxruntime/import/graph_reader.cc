#include "import/graph_reader.h"

#include <algorithm>

#include "base/error.h"
#include "base/hash_table.h"
#include "import/functions.h"
#include "import/types.h"
#include "import/upgrade.h"

namespace ortolan {
namespace {

using onnx::AttributeProto;

// Of bodies and function calls together. Real models stay below ten.
constexpr int kDeepestNesting = 64;

// A few functions that each call the next twice would otherwise expand without bound.
constexpr size_t kMostInlinedBytes = size_t{64} << 20;

std::string_view CanonicalDomain(std::string_view domain) {
  return domain == "ai.onnx" ? "" : domain;
}

class StandardDefinition final : public Definition {
 public:
  StandardDefinition(std::shared_ptr<ModelContext> context, const onnx::OpSchema& schema,
                     const onnx::NodeProto& proto)
      : context_(std::move(context)), schema_(schema), proto_(proto) {}

  void CheckTypes(const Node& node) const override {
    // Inputs that an upgrade added are not the model's to answer for.
    CheckInputTypes(schema_, node, proto_.input_size());
  }

  bool has_body() const override { return HasStandardBody(schema_); }

  std::vector<Edge*> Expand(Graph& graph, Node& node) const override {
    Opsets opsets;
    AddOpsets(context_->model.opset_import(), opsets);
    GraphReader reader(context_, std::move(opsets), graph, &node);

    if (node.capture_count > 0) {
      const std::vector<std::string_view> names = CapturedNames(proto_);
      for (size_t index = 0; index < names.size(); ++index) {
        reader.Define(names[index], node.input(proto_.input_size() + index));
      }
    }
    const auto own_inputs_end = node.inputs().end() - node.capture_count;
    return reader.ReadCall(StandardBody(schema_, proto_, node),
                           {node.inputs().begin(), own_inputs_end},
                           node.name.empty() ? node.op : node.name);
  }

 private:
  std::shared_ptr<ModelContext> context_;
  const onnx::OpSchema& schema_;
  const onnx::NodeProto& proto_;
};

}  // namespace

void AddOpsets(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports,
               Opsets& opsets) {
  for (const onnx::OperatorSetIdProto& opset : imports) {
    const int64_t version = std::clamp<int64_t>(opset.version(), 1, kNewestOpset);
    opsets[std::string(CanonicalDomain(opset.domain()))] = static_cast<int>(version);
  }
}

GraphReader::GraphReader(std::shared_ptr<ModelContext> context, Opsets opsets, Graph& graph,
                         Node* position)
    : context_(std::move(context)), opsets_(std::move(opsets)), graph_(graph), position_(position) {
  if (++context_->depth > kDeepestNesting) {
    Fail(ErrorCode::kInvalidGraph, "bodies and functions nest more than ", kDeepestNesting,
         " deep");
  }
}

GraphReader::~GraphReader() { --context_->depth; }

void GraphReader::Define(std::string_view name, Edge* edge) {
  if (!name.empty() && !edges_.emplace(name, edge).second) {
    Fail(ErrorCode::kInvalidGraph, "value ", Quoted(name), " is defined twice");
  }
}

void GraphReader::DefineInitializers(const onnx::GraphProto& proto) {
  const auto define = [&](const std::string& name, const auto& tensor) {
    if (!IsDefined(name)) Define(name, graph_.AddConstant(name, context_->tensors.Read(tensor)));
  };
  for (const auto& tensor : proto.initializer()) define(tensor.name(), tensor);
  for (const auto& tensor : proto.sparse_initializer()) define(tensor.values().name(), tensor);
}

// An input that a function's caller left out is defined, as null.
Edge* GraphReader::Resolve(std::string_view name) const {
  if (name.empty()) return nullptr;
  const auto found = edges_.find(name);
  if (found == edges_.end()) {
    Fail(ErrorCode::kInvalidGraph, "value ", Quoted(name), " is not defined by any input, ",
         "initializer or node");
  }
  return found->second;
}

void GraphReader::Read(const onnx::GraphProto& proto) {
  ReadNodes(proto.node());
  for (const onnx::ValueInfoProto& output : proto.output()) {
    Edge* edge = Resolve(output.name());
    if (!edge) Fail(ErrorCode::kInvalidGraph, "output ", Quoted(output.name()), " gets no value");
    graph_.AddOutput(edge);
  }
}

std::vector<Edge*> GraphReader::ReadCall(onnx::FunctionProto function,
                                         const std::vector<Edge*>& arguments,
                                         const std::string& call_name) {
  const onnx::FunctionProto& body = context_->bound_functions.emplace_back(std::move(function));
  if (std::ssize(arguments) > body.input_size()) {
    Fail(ErrorCode::kInvalidGraph, "the function takes ", body.input_size(),
         " inputs, and is given ", arguments.size());
  }

  AddOpsets(body.opset_import(), opsets_);
  name_prefix_ = call_name + "/";
  for (int index = 0; index < body.input_size(); ++index) {
    Define(body.input(index), index < std::ssize(arguments) ? arguments[index] : nullptr);
  }
  ReadNodes(body.node());

  // A body may leave out an optional output that this call does not ask for.
  std::vector<Edge*> outputs;
  for (const std::string& name : body.output()) {
    outputs.push_back(IsDefined(name) ? Resolve(name) : nullptr);
  }
  return outputs;
}

void GraphReader::ReadNodes(const NodeProtos& nodes) {
  for (const onnx::NodeProto* proto : InRunningOrder(nodes)) {
    try {
      const std::vector<Edge*> outputs = ReadNode(*proto);
      for (int index = 0; index < proto->output_size(); ++index) {
        if (proto->output(index).empty()) continue;
        if (index >= std::ssize(outputs) || !outputs[index]) {
          Fail(ErrorCode::kInvalidGraph, "output ", Quoted(proto->output(index)), " gets no value");
        }
        Define(proto->output(index), outputs[index]);
      }
    } catch (...) {
      RethrowWithContext(Describe(*proto));
    }
  }
}

std::vector<Edge*> GraphReader::ReadNode(const onnx::NodeProto& proto) {
  std::vector<Edge*> inputs;
  for (const std::string& name : proto.input()) inputs.push_back(Resolve(name));

  const std::string_view domain = CanonicalDomain(proto.domain());
  const auto function =
      context_->functions.find({proto.domain(), proto.op_type(), proto.overload()});
  if (function != context_->functions.end()) {
    return InlineFunction(*function->second, proto, inputs);
  }

  // Other engines forgive a missing import of any domain but the default one.
  const auto opset = opsets_.find(domain);
  if (opset == opsets_.end() && domain.empty()) {
    Fail(ErrorCode::kInvalidGraph, "the model imports no opset for the default domain");
  }
  const int version = opset == opsets_.end() ? kNewestOpset : opset->second;

  std::string op = domain.empty() ? proto.op_type() : Message(domain, ".", proto.op_type());
  const onnx::OpSchema* schema = context_->schemas.Find(op, version);
  if (schema) CheckForm(*schema, proto);

  if (op == "Identity") return inputs;
  if (op == "Constant") return {graph_.AddConstant(proto.output(0), ReadConstant(proto))};
  return AddNode(proto, std::move(op), version, std::move(inputs), schema);
}

std::vector<Edge*> GraphReader::InlineFunction(const onnx::FunctionProto& function,
                                               const onnx::NodeProto& call,
                                               const std::vector<Edge*>& arguments) {
  std::vector<const onnx::FunctionProto*>& calls = context_->calls_in_progress;
  if (std::ranges::count(calls, &function) > 0) {
    Fail(ErrorCode::kInvalidGraph, "function ", Quoted(function.name()), " calls itself");
  }

  onnx::FunctionProto bound = function;
  BindAttributes(bound, call);
  context_->inlined_bytes += bound.ByteSizeLong();
  if (context_->inlined_bytes > kMostInlinedBytes) {
    Fail(ErrorCode::kInvalidGraph, "the model's functions expand to more than ",
         kMostInlinedBytes >> 20, " MB of nodes");
  }

  calls.push_back(&function);
  const std::string call_name = name_prefix_ + (call.name().empty() ? call.op_type() : call.name());
  GraphReader reader(context_, opsets_, graph_, position_);
  std::vector<Edge*> outputs = reader.ReadCall(std::move(bound), arguments, call_name);
  calls.pop_back();
  return outputs;
}

std::vector<Edge*> GraphReader::AddNode(const onnx::NodeProto& proto, std::string op, int version,
                                        std::vector<Edge*> inputs, const onnx::OpSchema* schema) {
  std::vector<std::string_view> captures = CapturedNames(proto);
  size_t capture_count = 0;
  for (const std::string_view name : captures) {
    if (!Resolve(name)) continue;
    inputs.push_back(Resolve(name));
    ++capture_count;
  }

  Attributes attributes;
  for (const AttributeProto& attribute : proto.attribute()) {
    try {
      attributes.Set(attribute.name(), ReadAttribute(attribute, captures));
    } catch (...) {
      RethrowWithContext(Message("attribute ", Quoted(attribute.name())));
    }
  }

  Node& node = graph_.AddNode(std::move(op), std::move(inputs), std::move(attributes), position_);
  node.name = name_prefix_ + proto.name();
  node.version = version;
  node.capture_count = capture_count;
  if (schema) node.definition = std::make_shared<StandardDefinition>(context_, *schema, proto);

  for (const std::string& name : proto.output()) {
    if (name.empty()) {
      graph_.SkipNodeOutput(node);
    } else {
      graph_.AddNodeOutput(node, name);
    }
  }
  return Upgrade(graph_, node);
}

Attribute::Content GraphReader::ReadAttribute(const AttributeProto& proto,
                                              const std::vector<std::string_view>& captures) {
  if (!proto.ref_attr_name().empty()) {
    Fail(ErrorCode::kInvalidGraph, "it is a reference outside a function");
  }

  switch (proto.type()) {
    case AttributeProto::INT:
      return proto.i();
    case AttributeProto::FLOAT:
      return proto.f();
    case AttributeProto::STRING:
      return proto.s();
    case AttributeProto::INTS:
      return Extents(proto.ints().begin(), proto.ints().end());
    case AttributeProto::FLOATS:
      return std::vector(proto.floats().begin(), proto.floats().end());
    case AttributeProto::STRINGS:
      return std::vector<std::string>(proto.strings().begin(), proto.strings().end());
    case AttributeProto::TENSOR:
      return context_->tensors.Read(proto.t()).Clone();
    case AttributeProto::SPARSE_TENSOR:
      return context_->tensors.Read(proto.sparse_tensor());
    case AttributeProto::GRAPH:
      return ReadBody(proto.g(), captures);
    case AttributeProto::TYPE_PROTO:
      return ReadType(proto.tp());
    default:
      Fail(ErrorCode::kNotImplemented, "its type ",
           AttributeProto::AttributeType_Name(proto.type()), " is not supported");
  }
}

std::shared_ptr<Graph> GraphReader::ReadBody(const onnx::GraphProto& proto,
                                             const std::vector<std::string_view>& captures) {
  auto body = std::make_shared<Graph>();
  GraphReader reader(context_, opsets_, *body);
  reader.name_prefix_ = name_prefix_;

  // Before IR version 4, initializers had to be listed among the inputs too.
  reader.DefineInitializers(proto);
  for (const onnx::ValueInfoProto& input : proto.input()) {
    if (reader.IsDefined(input.name())) continue;
    reader.Define(input.name(), body->AddInput(input.name(), ReadType(input.type())));
  }

  // The node's other bodies may capture a name that this one defines for itself.
  const std::vector<std::string_view> free_names = FreeNames(proto);
  const HashSet<std::string_view> is_free(free_names.begin(), free_names.end());
  for (const std::string_view name : captures) {
    Edge* input = Resolve(name) ? body->AddInput(std::string(name), {}) : nullptr;
    if (is_free.contains(name)) reader.Define(name, input);
  }

  reader.Read(proto);
  return body;
}

Tensor GraphReader::ReadConstant(const onnx::NodeProto& proto) {
  if (proto.attribute_size() != 1) {
    Fail(ErrorCode::kInvalidGraph, "it must have exactly one attribute");
  }

  const AttributeProto& value = proto.attribute(0);
  switch (value.type()) {
    case AttributeProto::INT:
      return Tensor::Scalar(value.i());
    case AttributeProto::FLOAT:
      return Tensor::Scalar(value.f());
    case AttributeProto::STRING:
      return Tensor::List(std::vector{Text(&value.s())}).Reshaped({});
    case AttributeProto::INTS:
      return Tensor::List(value.ints());
    case AttributeProto::FLOATS:
      return Tensor::List(value.floats());
    case AttributeProto::STRINGS: {
      std::vector<Text> texts;
      for (const std::string& text : value.strings()) texts.emplace_back(&text);
      return Tensor::List(texts);
    }
    case AttributeProto::SPARSE_TENSOR:
      return context_->tensors.Read(value.sparse_tensor());
    default:
      return context_->tensors.Read(value.t());
  }
}

}  // namespace ortolan
