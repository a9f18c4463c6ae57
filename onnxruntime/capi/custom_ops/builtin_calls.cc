// Lets a custom operator call a built-in one, by running it as a model of one node.

#include <map>

#include "capi/boundary.h"
#include "capi/custom_ops/kernel.h"
#include "export/exporter.h"
#include "session/session.h"

struct OrtOp {
  std::string name;  // As in Node::op.
  int version = 1;
  ortolan::Attributes attributes;
  int input_count = 0;
  int output_count = 0;

  // A model declares its inputs' types, which are known only once there is a call.
  mutable std::mutex mutex;
  mutable std::map<std::vector<ortolan::ElementType>, std::unique_ptr<ortolan::Session>> sessions;
};

namespace ortolan::capi {
namespace {

template <typename T>
std::span<const T> Items(const void* data, int count) {
  if (count < 0) Fail("an attribute cannot have the length ", count);
  return Array(static_cast<const T*>(data), count, "values");
}

template <typename List, typename T = List::value_type>
List CopyOf(const void* data, int count) {
  const std::span<const T> items = Items<T>(data, count);
  return List(items.begin(), items.end());
}

Attribute::Content ReadContent(const void* data, int count, OrtOpAttrType type) {
  if (type == ORT_OP_ATTR_INT) return Items<int64_t>(data, 1)[0];
  if (type == ORT_OP_ATTR_FLOAT) return Items<float>(data, 1)[0];
  if (type == ORT_OP_ATTR_INTS) return CopyOf<Extents>(data, count);
  if (type == ORT_OP_ATTR_FLOATS) return CopyOf<std::vector<float>>(data, count);
  if (type == ORT_OP_ATTR_STRING) return CopyOf<std::string>(data, count);
  if (type != ORT_OP_ATTR_STRINGS) Fail("CreateOpAttr makes only numbers, strings and their lists");

  std::vector<std::string> strings;
  for (const char* text : Items<const char*>(data, count)) {
    strings.emplace_back(Required(text, "a string"));
  }
  return strings;
}

void CreateOpAttr(std::string_view name, const void* data, int count, OrtOpAttrType type,
                  OrtOpAttr*& out) {
  out = new OrtOpAttr{Attribute(std::string(name), ReadContent(data, count, type))};
}

void CreateOp(const OrtKernelInfo&, std::string_view name, std::string_view domain, int version,
              const char**, const ONNXTensorElementDataType*, int,
              const OrtOpAttr* const* attributes, int attribute_count, int input_count,
              int output_count, OrtOp*& out) {
  auto op = std::make_unique<OrtOp>();
  op->name = domain.empty() || domain == "ai.onnx" ? Message(name) : Message(domain, ".", name);
  op->version = version;
  op->input_count = input_count;
  op->output_count = output_count;
  for (const OrtOpAttr* attribute : Items<const OrtOpAttr*>(attributes, attribute_count)) {
    op->attributes.Set(Required(attribute, "an attribute")->name, attribute->content);
  }
  out = op.release();
}

// An input of undefined type is left out.
std::unique_ptr<Session> LoadNode(const OrtOp& op, const std::vector<ElementType>& types) {
  constexpr int64_t kIrVersion = 10;

  Model model = {.graph = std::make_unique<Graph>(), .metadata = {.ir_version = kIrVersion}};
  model.metadata.opsets.emplace_back(DomainOf(op.name), op.version);
  Graph& graph = *model.graph;

  std::vector<Edge*> inputs(types.size());
  for (size_t index = 0; index < types.size(); ++index) {
    if (types[index] == ElementType::kUndefined) continue;
    model.inputs.push_back({Message("input ", index), ValueType::OfTensor(types[index])});
    inputs[index] = graph.AddInput(model.inputs.back().name, model.inputs.back().type);
  }

  Node& node = graph.AddNode(op.name, std::move(inputs), op.attributes);
  for (int index = 0; index < op.output_count; ++index) {
    model.outputs.push_back({Message("output ", index)});
    graph.AddOutput(graph.AddNodeOutput(node, model.outputs.back().name));
  }

  const std::string bytes = ExportBytes(model);
  return Session::FromBytes(std::as_bytes(std::span(bytes)), {.thread_count = 1});
}

const Session& SessionFor(const OrtOp& op, const std::vector<ElementType>& types) {
  const std::lock_guard lock(op.mutex);
  std::unique_ptr<Session>& session = op.sessions[types];
  if (!session) session = LoadNode(op, types);
  return *session;
}

void InvokeOp(const OrtKernelContext&, const OrtOp& op, const OrtValue* const* inputs,
              int input_count, OrtValue* const* outputs, int output_count) {
  if (input_count != op.input_count || output_count != op.output_count) {
    Fail(op.name, " was created with ", op.input_count, " inputs and ", op.output_count,
         " outputs, and is called with ", input_count, " and ", output_count);
  }

  std::vector<ElementType> types;
  std::vector<Value> arguments;
  for (const OrtValue* input : Items<const OrtValue*>(inputs, input_count)) {
    types.push_back(input ? TensorOf(*input).type() : ElementType::kUndefined);
    if (input) arguments.push_back(ToEngine(*input));
  }

  const std::span destinations = Items<OrtValue*>(outputs, output_count);
  std::vector<Value> results(destinations.size());
  SessionFor(op, types).Run(arguments, results);
  for (size_t index = 0; index < results.size(); ++index) {
    if (destinations[index]) Deliver(std::move(results[index]), *destinations[index]);
  }
}

}  // namespace

void ServeBuiltinCalls(OrtApi& api) {
  ORTOLAN_SERVE(CreateOpAttr);
  ORTOLAN_SERVE_WITH(ReleaseOpAttr, Release<OrtOpAttr>);
  ORTOLAN_SERVE(CreateOp);
  ORTOLAN_SERVE_WITH(ReleaseOp, Release<OrtOp>);
  ORTOLAN_SERVE(InvokeOp);
}

}  // namespace ortolan::capi
