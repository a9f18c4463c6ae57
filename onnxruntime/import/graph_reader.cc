#include "import/graph_reader.h"

#include <algorithm>

#include "base/conformity.h"
#include "base/error.h"
#include "base/hash_table.h"
#include "import/limits.h"
#include "import/opsets/standard_bodies.h"
#include "import/opsets/upgrade.h"
#include "import/types.h"

namespace ortolan {
namespace {

using onnx::AttributeProto;

// Every node of a function repeats the names of the calls around it.
constexpr size_t kLongestPrefix = 500;

[[noreturn]] void FailAsDefinedTwice(std::string_view name) {
  Fail(ErrorCode::kInvalidGraph, "value ", Quoted(name), " is defined twice");
}

std::string_view CanonicalDomain(std::string_view domain) {
  return domain == "ai.onnx" ? "" : domain;
}

// The names that a node's bodies read, and whether it has an input for each. It has none for what a
// function's caller left out.
using Captures = std::vector<std::pair<std::string_view, bool>>;

class StandardDefinition final : public Definition {
 public:
  StandardDefinition(std::shared_ptr<ModelContext> context, const onnx::OpSchema& schema,
                     const onnx::NodeProto& proto, Captures captures)
      : context_(std::move(context)),
        schema_(schema),
        proto_(proto),
        captures_(std::move(captures)) {}

  void CheckTypes(const Node& node) const override {
    // Inputs that an upgrade added are not the model's to answer for.
    CheckInputTypes(schema_, node, proto_.input_size());
  }

  bool has_body() const override { return HasStandardBody(schema_); }

  std::vector<Edge*> Expand(Graph& graph, Node& node) const override {
    GraphReader reader(context_, graph, &node);
    const auto own_inputs_end = node.inputs().end() - node.capture_count;
    auto captured = own_inputs_end;
    for (const auto& [name, is_passed] : captures_) {
      reader.Define(name, is_passed ? *captured++ : nullptr);
    }
    return reader.ReadCall(StandardBody(schema_, proto_, node), proto_,
                           {node.inputs().begin(), own_inputs_end},
                           node.name.empty() ? node.op : node.name);
  }

 private:
  std::shared_ptr<ModelContext> context_;
  const onnx::OpSchema& schema_;
  const onnx::NodeProto& proto_;
  Captures captures_;
};

}  // namespace

Opsets ReadOpsets(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports) {
  Opsets opsets;
  for (const onnx::OperatorSetIdProto& opset : imports) {
    const int64_t version = std::clamp<int64_t>(opset.version(), 1, kNewestOpset);
    opsets[std::string(CanonicalDomain(opset.domain()))] = static_cast<int>(version);
  }
  return opsets;
}

Initializers ReadInitializers(const onnx::GraphProto& graph, TensorReader& tensors,
                              const Initializers& given) {
  Initializers initializers;
  const auto add = [&](const std::string& name, const auto& proto, int64_t element_type) {
    const auto replacement = given.find(name);
    const Tensor tensor = replacement == given.end() ? tensors.Read(proto) : replacement->second;
    if (replacement != given.end()) {
      const Extents shape(proto.dims().begin(), proto.dims().end());
      const auto expected = ValueType::OfTensor(ElementTypeFromOnnx(element_type), ToShape(shape));
      if (!IsOfType(tensor, expected)) {
        Fail("the tensor given for initializer ", Quoted(name), " must be ", expected, ", and is ",
             tensor);
      }
    }

    // Some converters write a shared weight once for each reader.
    const auto [entry, is_new] = initializers.emplace(name, tensor);
    if (!is_new && !Identical(entry->second, tensor)) FailAsDefinedTwice(name);
  };

  for (const auto& tensor : graph.initializer()) add(tensor.name(), tensor, tensor.data_type());
  for (const auto& tensor : graph.sparse_initializer()) {
    add(tensor.values().name(), tensor, tensor.values().data_type());
  }
  return initializers;
}

GraphReader::GraphReader(const GraphReader& outer, Graph& graph, Node* position)
    : context_(outer.context_),
      graph_(graph),
      position_(position),
      outer_(&outer),
      depth_(outer.depth_ + 1),
      name_prefix_(outer.name_prefix_) {
  CheckNesting(depth_);
}

void GraphReader::Define(std::string_view name, Edge* edge) {
  if (name.empty()) return;

  // A graph editor may leave one constant both as a node and as an initializer.
  const auto [entry, is_new] = edges_.emplace(name, edge);
  const auto is_constant = [](const Edge* value) { return value && value->constant; };
  const bool is_repeated = !is_new && is_constant(edge) && is_constant(entry->second) &&
                           Identical(edge->constant, entry->second->constant);
  if (!is_new && !is_repeated) FailAsDefinedTwice(name);
}

void GraphReader::DefineConstants(Initializers initializers) {
  for (auto& [name, tensor] : initializers) {
    Define(name, graph_.AddConstant(std::string(name), std::move(tensor)));
  }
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

int GraphReader::VersionOf(std::string_view domain) const {
  if (const auto own = opsets_.find(domain); own != opsets_.end()) return own->second;
  if (outer_) return outer_->VersionOf(domain);

  const auto imported = context_->opsets.find(domain);
  if (imported != context_->opsets.end()) return imported->second;

  // Other engines forgive a missing import.
  return kNewestOpset;
}

void GraphReader::Read(const onnx::GraphProto& proto) {
  ReadNodes(proto.node());
  for (const onnx::ValueInfoProto& output : proto.output()) {
    Edge* edge = Resolve(output.name());
    if (!edge) Fail(ErrorCode::kInvalidGraph, "output ", Quoted(output.name()), " gets no value");
    graph_.AddOutput(edge);
  }
}

std::vector<Edge*> GraphReader::ReadCall(onnx::FunctionProto function, const onnx::NodeProto& call,
                                         const std::vector<Edge*>& arguments,
                                         std::string_view call_name) {
  const onnx::FunctionProto& body = context_->functions.Bind(std::move(function), call);
  if (std::ssize(arguments) > body.input_size()) {
    Fail(ErrorCode::kInvalidGraph, "the function takes ", body.input_size(),
         " inputs, and is given ", arguments.size());
  }

  opsets_ = ReadOpsets(body.opset_import());
  name_prefix_ += Message(call_name, "/");
  if (name_prefix_.size() > kLongestPrefix) {
    name_prefix_ = Escaped(name_prefix_.substr(name_prefix_.size() - kLongestPrefix));
  }

  for (int index = 0; index < body.input_size(); ++index) {
    Define(body.input(index), index < std::ssize(arguments) ? arguments[index] : nullptr);
  }
  ReadNodes(body.node());

  // A body may leave out an optional output that this call does not ask for.
  std::vector<Edge*> outputs;
  for (const std::string& name : body.output()) {
    outputs.push_back(edges_.contains(name) ? Resolve(name) : nullptr);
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

  CheckAttributeList(proto.attribute());
  if (const onnx::FunctionProto* function = context_->functions.Find(proto)) {
    return GraphReader(*this, graph_, position_)
        .ReadCall(*function, proto, inputs, proto.name().empty() ? proto.op_type() : proto.name());
  }

  const std::string_view domain = CanonicalDomain(proto.domain());
  int version = VersionOf(domain);
  std::string op = domain.empty() ? proto.op_type() : Message(domain, ".", proto.op_type());
  const onnx::OpSchema* schema = context_->schemas.Find(op, version);
  if (schema) CheckForm(*schema, proto);
  if (schema && domain.empty() && version == kNewestOpset) version = VersionOfSchema(*schema);

  if (op == "Identity") return inputs;
  if (op == "Constant") return {graph_.AddConstant(proto.output(0), ReadConstant(proto))};
  return AddNode(proto, std::move(op), version, std::move(inputs), schema);
}

std::vector<Edge*> GraphReader::AddNode(const onnx::NodeProto& proto, std::string op, int version,
                                        std::vector<Edge*> inputs, const onnx::OpSchema* schema) {
  if (std::ranges::count(proto.attribute(), AttributeProto::GRAPH, &AttributeProto::type) >
      kMostBodies) {
    Fail(ErrorCode::kInvalidGraph, "it has more than ", kMostBodies, " graphs as attributes");
  }

  const std::vector<std::string_view> names = CapturedNames(proto);
  const size_t own_inputs = inputs.size();
  Captures captures;
  for (const std::string_view name : names) {
    Edge* captured = Resolve(name);
    if (captured) inputs.push_back(captured);
    captures.emplace_back(name, captured != nullptr);
  }

  Attributes attributes;
  for (const AttributeProto& attribute : proto.attribute()) {
    try {
      attributes.Set(attribute.name(), ReadAttribute(attribute, names));
    } catch (...) {
      RethrowWithContext(Message("attribute ", Quoted(attribute.name())));
    }
  }

  Node& node = graph_.AddNode(std::move(op), std::move(inputs), std::move(attributes), position_);
  node.name = name_prefix_ + proto.name();
  node.version = version;
  node.capture_count = node.inputs().size() - own_inputs;
  if (schema) {
    node.definition =
        std::make_shared<StandardDefinition>(context_, *schema, proto, std::move(captures));
  }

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
  GraphReader reader(*this, *body, nullptr);

  // Before IR version 4, initializers had to be listed among the inputs too.
  Initializers initializers = ReadInitializers(proto, context_->tensors);
  for (const onnx::ValueInfoProto& input : proto.input()) {
    if (initializers.contains(input.name())) continue;
    reader.Define(input.name(), body->AddInput(input.name(), ReadType(input.type())));
  }
  reader.DefineConstants(std::move(initializers));

  // The node's other bodies may capture a name that this one defines for itself.
  const std::vector<std::string_view> free_names = FreeNames(proto);
  const HashSet<std::string_view> is_free(free_names.begin(), free_names.end());
  for (const std::string_view name : captures) {
    Edge* input = Resolve(name) ? body->AddInput(std::string(name), {}) : nullptr;
    if (is_free.contains(name)) reader.Define(name, input);
  }

  reader.Read(proto);

  std::vector<ValueType> declared;
  for (const onnx::ValueInfoProto& output : proto.output()) {
    declared.push_back(ReadType(output.type()));
  }
  body->DeclareOutputs(std::move(declared));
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
