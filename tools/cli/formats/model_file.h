// The structure of an ONNX file, read without any engine, so that even a model that no engine
// loads can be looked at.

#ifndef ORTOLAN_CLI_FORMATS_MODEL_FILE_H_
#define ORTOLAN_CLI_FORMATS_MODEL_FILE_H_

#include <map>
#include <string>
#include <vector>

#include "ortolan/ortolan.hpp"

namespace ortolan::cli {

struct FileGraph;

struct FileNode {
  std::string name;

  // With its domain in front, unless that is the default one.
  std::string operation;

  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<FileGraph> subgraphs;

  // The Python stack that the exporter recorded, if any.
  std::string source;

  // `y = Add(a, b)`.
  std::string Statement() const;

  // `node "name" (Add)`, or for a node without a name, the value that it makes.
  std::string Title() const;

  // Its inputs, and every name that its subgraphs read.
  std::vector<std::string> Reads() const;
};

struct FileGraph {
  std::vector<FileNode> nodes;

  // Without those that only repeat an initializer.
  std::vector<Port> inputs;
  std::vector<Port> outputs;

  // Initializers, and the values of Constant nodes.
  std::vector<Port> constants;
};

class ModelFile {
 public:
  explicit ModelFile(std::string bytes);

  int64_t ir_version = 0;
  std::string producer;
  std::string description;
  std::map<std::string, int64_t> opsets;
  std::map<std::string, std::string> metadata;
  std::vector<std::string> functions;
  FileGraph graph;

  size_t size() const { return bytes_.size(); }

  // The file's bytes, with these values of the graph added to its outputs.
  std::string WithOutputs(const std::vector<std::string>& names) const;

 private:
  std::string bytes_;
};

}  // namespace ortolan::cli

#endif  // ORTOLAN_CLI_FORMATS_MODEL_FILE_H_
