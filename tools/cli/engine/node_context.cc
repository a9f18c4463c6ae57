#include "cli/engine/node_context.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "cli/support/text.h"

namespace ortolan::cli {
namespace {

constexpr size_t kNeighbours = 2;
constexpr size_t kLineWidth = 140;
constexpr size_t kSourceLines = 6;

// The frames nearest to the operator. A Python traceback ends with them, and TorchScript's list
// begins with them.
std::vector<std::string> InnermostFrames(const std::string& stack) {
  std::vector<std::string> lines = absl::StrSplit(stack, '\n', absl::SkipWhitespace());
  if (lines.size() <= kSourceLines) return lines;

  const bool is_traceback = absl::StripLeadingAsciiWhitespace(stack).starts_with("File ");
  const auto first = is_traceback ? lines.end() - kSourceLines : lines.begin();
  return {first, first + kSourceLines};
}

// Where `message` mentions the node, in the way of either engine.
size_t FindMention(const std::string& message, const FileNode& node) {
  if (node.name.empty()) {
    const bool names_operator = message.find("(" + node.operation + ")") != std::string::npos;
    if (!names_operator || node.outputs.empty()) return std::string::npos;
    return message.find("\"" + node.outputs[0] + "\"");
  }
  return std::min(message.find("node \"" + node.name + "\""),
                  message.find("Name:'" + node.name + "'"));
}

std::string Search(const std::string& message, const FileGraph& graph) {
  size_t best = 0;
  size_t earliest = std::string::npos;
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    // An error inside a loop or a branch names that node too, and the inner one says more.
    for (const FileGraph& subgraph : graph.nodes[index].subgraphs) {
      if (std::string inner = Search(message, subgraph); !inner.empty()) return inner;
    }

    const size_t mention = FindMention(message, graph.nodes[index]);
    if (mention < earliest) std::tie(earliest, best) = std::pair(mention, index);
  }
  return earliest == std::string::npos ? "" : ShowNode(graph, best);
}

}  // namespace

std::string ShowNode(const FileGraph& graph, size_t index) {
  std::vector<std::string> lines;
  const size_t end = std::min(index + kNeighbours + 1, graph.nodes.size());
  for (size_t i = index - std::min(index, kNeighbours); i < end; ++i) {
    lines.push_back(absl::StrFormat("%s %5d  %s", i == index ? "-->" : "   ", i,
                                    Abbreviate(graph.nodes[i].Statement(), kLineWidth)));
  }

  const std::string& source = graph.nodes[index].source;
  if (!source.empty()) lines.emplace_back("exported from:");
  for (const std::string& frame : InnermostFrames(source)) {
    const bool is_place = absl::StrContains(frame, ".py");
    lines.push_back(absl::StrCat(is_place ? "  " : "    ", absl::StripAsciiWhitespace(frame)));
  }
  return absl::StrJoin(lines, "\n");
}

std::string ShowNodeNamedIn(const std::string& message, const Path& model) {
  try {
    // A device or a pipe may never end.
    if (!std::filesystem::is_regular_file(model)) return "";
    return Search(message, ModelFile(ReadFile(model)).graph);
  } catch (const std::exception&) {
    // The engine's message has already said what is wrong with the file.
    return "";
  }
}

}  // namespace ortolan::cli
