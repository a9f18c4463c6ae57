#include "cli/formats/dot.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "cli/data/summary.h"
#include "cli/support/text.h"

namespace ortolan::cli {
namespace {

// For each value that a graph makes, the vertex that does.
struct Makers : std::map<std::string, int> {
  const Makers* outer = nullptr;
};

// Graphviz expands backslashes and HTML's entities in a label.
std::string Escape(std::string_view text) {
  return absl::StrReplaceAll(Printable(text), {{"\\", "\\\\"}, {"\"", "\\\""}, {"&", "&amp;"}});
}

class Drawing {
 public:
  // Returns the vertices of the graph's outputs.
  std::vector<int> AddGraph(const FileGraph& graph, const Makers* outer) {
    Makers makers;
    makers.outer = outer;
    for (const Port& input : graph.inputs) makers[input.name] = AddPort(input);

    // Vertices come before any edge, since a file need not list its nodes in order.
    std::vector<std::pair<const FileNode*, int>> drawn;
    for (const FileNode& node : graph.nodes) {
      if (node.operation == "Constant") continue;
      drawn.emplace_back(&node, AddVertex(node.operation, node.name, "box"));
      for (const std::string& output : node.outputs) makers[output] = drawn.back().second;
    }
    makers.erase("");

    for (const auto& [node, vertex] : drawn) {
      for (const std::string& input : node->inputs) Connect(makers, input, vertex);
      for (const FileGraph& body : node->subgraphs) AddBody(body, makers, vertex);
    }

    std::vector<int> outputs;
    for (const Port& output : graph.outputs) {
      outputs.push_back(AddPort(output));
      Connect(makers, output.name, outputs.back());
    }
    return outputs;
  }

  std::string Finish() const {
    return absl::StrCat("digraph {\n  node [fontname=sans, fontsize=10];\n", vertices_, edges_,
                        "}");
  }

 private:
  int AddVertex(std::string_view title, std::string_view detail, std::string_view shape) {
    const std::string label =
        absl::StrCat(Escape(title), detail.empty() ? "" : "\\n", Escape(detail));
    absl::StrAppend(&vertices_, "  n", count_, " [shape=", shape, ", label=\"", label, "\"];\n");
    return count_++;
  }

  int AddPort(const Port& port) { return AddVertex(port.name, FormatType(port.type), "ellipse"); }

  void AddBody(const FileGraph& body, const Makers& makers, int owner) {
    absl::StrAppend(&vertices_, "  subgraph cluster_", count_, " {\n");
    const std::vector<int> outputs = AddGraph(body, &makers);
    absl::StrAppend(&vertices_, "  }\n");
    for (const int output : outputs) {
      absl::StrAppend(&edges_, "  n", output, " -> n", owner, " [style=dashed];\n");
    }
  }

  void Connect(const Makers& makers, const std::string& value, int reader) {
    const auto maker = makers.find(value);
    if (maker != makers.end()) {
      absl::StrAppend(&edges_, "  n", maker->second, " -> n", reader, ";\n");
    } else if (makers.outer) {
      Connect(*makers.outer, value, reader);
    }
  }

  int count_ = 0;
  std::string vertices_;
  std::string edges_;
};

}  // namespace

std::string ToDot(const FileGraph& graph) {
  Drawing drawing;
  drawing.AddGraph(graph, nullptr);
  return drawing.Finish();
}

}  // namespace ortolan::cli
