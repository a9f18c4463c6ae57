// Adds the nodes of one graph or function body to a graph, resolving their names to edges.
#pragma once

#include <map>
#include <memory>
#include <string_view>

#include "base/hash_table.h"
#include "graph/graph.h"
#include "import/functions.h"
#include "import/opsets/schemas.h"
#include "import/tensor_reader.h"

namespace ortolan {

// Versions by domain, where the default domain is "".
using Opsets = std::map<std::string, int, std::less<>>;

Opsets ReadOpsets(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports);

// What all graphs of a model share. The nodes' definitions keep it alive, since a standard function
// is expanded only once types are known.
struct ModelContext {
  explicit ModelContext(ModelSource source) : tensors(std::move(source)) {}

  onnx::ModelProto model;
  Opsets opsets;
  TensorReader tensors;
  Schemas schemas;
  Functions functions;
};

using Initializers = std::map<std::string_view, Tensor>;

// The graph's initializers, dense and sparse. Those that are `given` take the place of its own.
Initializers ReadInitializers(const onnx::GraphProto& graph, TensorReader& tensors,
                              const Initializers& given = {});

class GraphReader {
 public:
  // Nodes go before `position`, or at the end if that is null.
  GraphReader(std::shared_ptr<ModelContext> context, Graph& graph, Node* position = nullptr)
      : context_(std::move(context)), graph_(graph), position_(position) {}

  // The name must outlive the reader.
  void Define(std::string_view name, Edge* edge);
  void DefineConstants(Initializers initializers);

  // Reads the nodes and the outputs.
  void Read(const onnx::GraphProto& proto);

  // Reads a function, as `call` calls it with these inputs. Returns its outputs.
  std::vector<Edge*> ReadCall(onnx::FunctionProto function, const onnx::NodeProto& call,
                              const std::vector<Edge*>& arguments, std::string_view call_name);

 private:
  // For a body or a function that one of the outer reader's nodes holds or calls.
  GraphReader(const GraphReader& outer, Graph& graph, Node* position);

  Edge* Resolve(std::string_view name) const;
  int VersionOf(std::string_view domain) const;
  void ReadNodes(const NodeProtos& nodes);
  std::vector<Edge*> ReadNode(const onnx::NodeProto& proto);
  std::vector<Edge*> AddNode(const onnx::NodeProto& proto, std::string op, int version,
                             std::vector<Edge*> inputs, const onnx::OpSchema* schema);
  Attribute::Content ReadAttribute(const onnx::AttributeProto& proto,
                                   const std::vector<std::string_view>& captures);
  std::shared_ptr<Graph> ReadBody(const onnx::GraphProto& proto,
                                  const std::vector<std::string_view>& captures);
  Tensor ReadConstant(const onnx::NodeProto& proto);

  std::shared_ptr<ModelContext> context_;
  Graph& graph_;
  Node* position_;
  const GraphReader* outer_ = nullptr;
  int depth_ = 1;
  Opsets opsets_;            // Those that a function imports.
  std::string name_prefix_;  // Tells the nodes of one function call from another's.
  HashMap<std::string_view, Edge*> edges_;
};

}  // namespace ortolan
