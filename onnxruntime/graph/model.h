// A graph, with what its file declares about it.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "graph/graph.h"

namespace ortolan {

// An input or output as the model declares it.
struct Port {
  std::string name;
  ValueType type;
  std::vector<std::string> dimension_names;  // Of the innermost tensor; empty where there is none.
  std::string denotation;
  Tensor default_value;    // Of an input that has an initializer, which the caller may override.
  bool is_sparse = false;  // As declared. The engine works on the dense tensor.
  bool takes_any_shape = false;  // Of an input, although it is declared as a scalar.
  bool is_unread = false;        // Of an input, which then need not be given.
};

struct Metadata {
  int64_t ir_version = 0;
  int64_t model_version = 0;
  std::string producer_name;
  std::string producer_version;
  std::string domain;
  std::string description;
  std::string graph_name;
  std::string graph_description;
  std::vector<std::pair<std::string, int>> opsets;
  std::vector<std::pair<std::string, std::string>> properties;
};

struct Model {
  std::unique_ptr<Graph> graph;
  std::vector<Port> inputs;   // One for each input of the graph.
  std::vector<Port> outputs;  // One for each output of the graph.
  Metadata metadata;
};

}  // namespace ortolan
