// Adds the nodes of one graph or function body to a graph, resolving their names to edges.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string_view>
#include <tuple>

#include "base/hash_table.h"
#include "graph/graph.h"
#include "import/node_order.h"
#include "import/schemas.h"
#include "import/tensor_reader.h"

namespace ortolan {

// What all graphs of a model share. The nodes' definitions keep it alive, since a standard function
// is expanded only once types are known.
struct ModelContext {
  explicit ModelContext(ModelSource source) : tensors(std::move(source)) {}

  onnx::ModelProto model;
  TensorReader tensors;
  Schemas schemas;

  // By domain, name and overload.
  using FunctionName = std::tuple<std::string_view, std::string_view, std::string_view>;
  std::map<FunctionName, const onnx::FunctionProto*> functions;

  std::vector<const onnx::FunctionProto*> calls_in_progress;
  std::deque<onnx::FunctionProto> bound_functions;
  size_t inlined_bytes = 0;
  int depth = 0;
};

// Versions by domain, where the default domain is "".
using Opsets = std::map<std::string, int, std::less<>>;

void AddOpsets(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports,
               Opsets& opsets);

class GraphReader {
 public:
  // Nodes go before `position`, or at the end if that is null.
  GraphReader(std::shared_ptr<ModelContext> context, Opsets opsets, Graph& graph,
              Node* position = nullptr);
  ~GraphReader();

  // The name must outlive the reader.
  void Define(std::string_view name, Edge* edge);
  bool IsDefined(std::string_view name) const { return edges_.contains(name); }
  void DefineInitializers(const onnx::GraphProto& proto);

  // Reads the nodes and the outputs.
  void Read(const onnx::GraphProto& proto);

  // Reads a function whose attributes are bound, as called with these inputs. Returns its outputs.
  std::vector<Edge*> ReadCall(onnx::FunctionProto function, const std::vector<Edge*>& arguments,
                              const std::string& call_name);

 private:
  Edge* Resolve(std::string_view name) const;
  void ReadNodes(const NodeProtos& nodes);
  std::vector<Edge*> ReadNode(const onnx::NodeProto& proto);
  std::vector<Edge*> InlineFunction(const onnx::FunctionProto& function,
                                    const onnx::NodeProto& call,
                                    const std::vector<Edge*>& arguments);
  std::vector<Edge*> AddNode(const onnx::NodeProto& proto, std::string op, int version,
                             std::vector<Edge*> inputs, const onnx::OpSchema* schema);
  Attribute::Content ReadAttribute(const onnx::AttributeProto& proto,
                                   const std::vector<std::string_view>& captures);
  std::shared_ptr<Graph> ReadBody(const onnx::GraphProto& proto,
                                  const std::vector<std::string_view>& captures);
  Tensor ReadConstant(const onnx::NodeProto& proto);

  std::shared_ptr<ModelContext> context_;
  Opsets opsets_;
  Graph& graph_;
  Node* position_;
  std::string name_prefix_;  // Tells the nodes of one function call from another's.
  HashMap<std::string_view, Edge*> edges_;
};

}  // namespace ortolan
