#include "cli/formats/model_file.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "cli/data/element.h"
#include "cli/formats/proto_message.h"
#include "cli/support/failure.h"
#include "cli/support/text.h"

namespace ortolan::cli {
namespace {

// Field numbers, from onnx.proto.
namespace model {
enum {
  kIrVersion = 1,
  kProducer = 2,
  kProducerVersion = 3,
  kDescription = 6,
  kGraph = 7,
  kOpsets = 8,
  kMetadata = 14,
  kFunctions = 25
};
}
namespace graph {
enum { kNodes = 1, kInitializers = 5, kInputs = 11, kOutputs = 12 };
}
namespace node {
enum {
  kInputs = 1,
  kOutputs = 2,
  kName = 3,
  kOperator = 4,
  kAttributes = 5,
  kDescription = 6,
  kDomain = 7,
  kMetadata = 9
};
}
namespace attribute {
enum { kTensor = 5, kGraph = 6, kGraphs = 11 };
}
namespace tensor {
enum { kDimensions = 1, kElement = 2, kName = 8 };
}
namespace type {
enum { kTensor = 1, kSequence = 4, kMap = 5, kSparseTensor = 8, kOptional = 9 };
}

// The small messages are pairs: a key and its value, a name and its type, a domain and its version,
// an element type and a shape, a dimension's size and its name.
enum { kFirst = 1, kSecond = 2 };

constexpr int kDeepestNesting = 64;

void LimitDepth(int depth) {
  if (depth > kDeepestNesting) Fail(Exit::kFile, "it nests over ", kDeepestNesting, " deep");
}

ElementType ElementTypeFrom(int64_t number) try {
  return ElementOfOnnxNumber(number).type;
} catch (const Failure&) {
  return ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
}

Type ReadTensorType(const Message& message) {
  Type result{.kind = ONNX_TYPE_TENSOR, .element_type = ElementTypeFrom(message.Integer(kFirst))};
  for (const Message& dimension : message.Child(kSecond).Children(kFirst)) {
    result.shape.push_back(dimension.Has(kFirst) ? dimension.Integer(kFirst) : -1);
    result.dimension_names.push_back(dimension.String(kSecond));
  }
  return result;
}

Type ReadType(const Message& message, int depth) {
  LimitDepth(depth);
  const auto inner = [&](int field, int part) {
    return std::vector{ReadType(message.Child(field).Child(part), depth + 1)};
  };

  if (message.Has(type::kSequence)) {
    return {.kind = ONNX_TYPE_SEQUENCE, .contained = inner(type::kSequence, kFirst)};
  }
  if (message.Has(type::kOptional)) {
    return {.kind = ONNX_TYPE_OPTIONAL, .contained = inner(type::kOptional, kFirst)};
  }
  if (message.Has(type::kMap)) {
    return {.kind = ONNX_TYPE_MAP,
            .element_type = ElementTypeFrom(message.Child(type::kMap).Integer(kFirst)),
            .contained = inner(type::kMap, kSecond)};
  }
  return ReadTensorType(
      message.Child(message.Has(type::kTensor) ? type::kTensor : type::kSparseTensor));
}

std::vector<Port> ReadPorts(const std::vector<Message>& messages) {
  std::vector<Port> ports;
  for (const Message& port : messages) {
    ports.push_back({port.String(kFirst), ReadType(port.Child(kSecond), 0)});
  }
  return ports;
}

Type TypeOfTensor(const Message& message) {
  const Shape shape = message.Integers(tensor::kDimensions);
  return {ONNX_TYPE_TENSOR, ElementTypeFrom(message.Integer(tensor::kElement)), shape,
          std::vector<std::string>(shape.size())};
}

// torch.export keeps the stack among a node's metadata, and TorchScript in its description.
std::string ReadSource(const Message& message) {
  for (const Message& entry : message.Children(node::kMetadata)) {
    if (absl::EndsWith(entry.Bytes(kFirst), "stack_trace")) return entry.String(kSecond);
  }
  const std::string description = message.String(node::kDescription);
  return absl::StrContains(description, ".py") ? description : "";
}

FileGraph ReadGraph(const Message& message, int depth);

// A Constant node's tensor goes to `constants`.
FileNode ReadNode(const Message& message, int depth, std::vector<Port>& constants) {
  const std::string domain = message.String(node::kDomain);
  const std::string prefix = domain.empty() || domain == "ai.onnx" ? "" : domain + ".";
  FileNode result{.name = message.String(node::kName),
                  .operation = prefix + message.String(node::kOperator),
                  .inputs = message.Strings(node::kInputs),
                  .outputs = message.Strings(node::kOutputs),
                  .source = ReadSource(message)};

  for (const Message& entry : message.Children(node::kAttributes)) {
    for (const int field : {attribute::kGraph, attribute::kGraphs}) {
      for (const Message& subgraph : entry.Children(field)) {
        result.subgraphs.push_back(ReadGraph(subgraph, depth + 1));
      }
    }
    if (result.operation == "Constant" && entry.Has(attribute::kTensor) &&
        !result.outputs.empty()) {
      constants.push_back({result.outputs[0], TypeOfTensor(entry.Child(attribute::kTensor))});
    }
  }
  return result;
}

FileGraph ReadGraph(const Message& message, int depth) {
  LimitDepth(depth);
  FileGraph result{.inputs = ReadPorts(message.Children(graph::kInputs)),
                   .outputs = ReadPorts(message.Children(graph::kOutputs))};

  std::set<std::string> initialized;
  for (const Message& initializer : message.Children(graph::kInitializers)) {
    result.constants.push_back({initializer.String(tensor::kName), TypeOfTensor(initializer)});
    initialized.insert(result.constants.back().name);
  }
  std::erase_if(result.inputs, [&](const Port& input) { return initialized.contains(input.name); });

  for (const Message& entry : message.Children(graph::kNodes)) {
    result.nodes.push_back(ReadNode(entry, depth, result.constants));
  }
  return result;
}

}  // namespace

std::string FileNode::Statement() const {
  return Printable(absl::StrCat(absl::StrJoin(outputs, ", "), " = ", operation, "(",
                                absl::StrJoin(inputs, ", "), ")"));
}

std::string FileNode::Title() const {
  const bool goes_by_output = name.empty() && !outputs.empty();
  return absl::StrCat(goes_by_output ? "the node that makes " : "node ",
                      Quote(goes_by_output ? outputs[0] : name), " (", Printable(operation), ")");
}

std::vector<std::string> FileNode::Reads() const {
  std::vector<std::string> names = inputs;
  for (const FileGraph& subgraph : subgraphs) {
    for (const FileNode& inner : subgraph.nodes) {
      std::ranges::move(inner.Reads(), std::back_inserter(names));
    }
  }
  return names;
}

ModelFile::ModelFile(std::string bytes) : bytes_(std::move(bytes)) {
  const Message message(bytes_);
  if (!message.Has(model::kGraph)) Fail(Exit::kFile, "it is not an ONNX model: it has no graph");

  ir_version = message.Integer(model::kIrVersion);
  producer =
      absl::StrCat(message.Bytes(model::kProducer), " ", message.Bytes(model::kProducerVersion));
  absl::StripAsciiWhitespace(&producer);
  description = message.String(model::kDescription);
  graph = ReadGraph(message.Child(model::kGraph), 0);

  for (const Message& opset : message.Children(model::kOpsets)) {
    opsets[opset.Bytes(kFirst).empty() ? "ai.onnx" : opset.String(kFirst)] = opset.Integer(kSecond);
  }
  for (const Message& entry : message.Children(model::kMetadata)) {
    metadata[entry.String(kFirst)] = entry.String(kSecond);
  }
  for (const Message& function : message.Children(model::kFunctions)) {
    functions.push_back(function.String(kFirst));
  }
}

std::string ModelFile::WithOutputs(const std::vector<std::string>& names) const {
  // A message grows by having fields appended, and an output needs no type to be valid.
  std::string additions;
  for (const std::string& name : names) {
    if (std::ranges::count(graph.outputs, name, &Port::name) > 0) continue;
    additions += EncodeField(graph::kOutputs, EncodeField(kFirst, name));
  }

  const Message message(bytes_);
  std::string result;
  for (const Message::Field& field : message.fields()) {
    if (field.number == model::kGraph) {
      result += EncodeField(model::kGraph, absl::StrCat(field.payload, additions));
    } else {
      result += field.whole;
    }
  }
  return result;
}

}  // namespace ortolan::cli
