// ortolan compare: finds the first node whose output differs between two engines, or between a
// model with its optimizations on and off.

#include <algorithm>
#include <set>

#include "absl/strings/str_format.h"
#include "cli/engine/model.h"
#include "cli/engine/node_context.h"
#include "cli/inputs/gather.h"
#include "cli/inputs/test_folder.h"
#include "cli/support/terminal.h"
#include "cli/support/text.h"

namespace ortolan::cli {
namespace {

using Values = std::vector<NamedDatum>;

// Positions in the model's list of nodes.
using NodeSet = std::set<size_t>;

struct Culprit {
  size_t node;
  std::string problem;
};

// One way to run the model.
struct Side {
  Library library;
  EngineOptions options;

  std::string Title() const {
    return library.name() +
           (options.optimization == ORT_DISABLE_ALL ? " without optimizations" : "");
  }
};

class Search {
 public:
  Search(const CommonOptions& common, const CompareOptions& options, const Tolerance& tolerance)
      : path_(common.model),
        file_(ReadModelFile(path_, common.engine)),
        tolerance_(tolerance),
        tested_{Library(common.engine.library), common.engine},
        reference_{options.versus.empty() ? tested_.library : Library(options.versus),
                   common.engine} {
    if (options.versus.empty()) reference_.options.optimization = ORT_DISABLE_ALL;
    inputs_ = GatherInputs(LoadModel(tested_.library, path_, tested_.options), common.inputs);

    for (size_t index = 0; index < nodes().size(); ++index) {
      for (const std::string& name : nodes()[index].outputs) producers_[name] = index;
    }
    producers_.erase("");
  }

  const FileGraph& graph() const { return file_.graph; }
  const Inputs& inputs() const { return inputs_; }
  std::string Title() const { return tested_.Title() + " against " + reference_.Title(); }

  Difference CompareOutputs() const {
    return Compare(Run(tested_, {}), Run(reference_, {}), tolerance_);
  }

  std::optional<Culprit> FindCulprit() const {
    NodeSet all;
    for (size_t index = 0; index < nodes().size(); ++index) all.insert(index);
    const Values expected = Run(reference_, all);

    // A value that is an output cannot be fused away, so a fault in a fusion vanishes when all
    // are. It takes a search that looks at one node at a time.
    std::optional<Culprit> culprit = FirstWrong(Run(tested_, all), expected);
    return culprit ? culprit : Bisect(expected);
  }

 private:
  const std::vector<FileNode>& nodes() const { return file_.graph.nodes; }

  // The model's outputs, and those of the `exposed` nodes.
  Values Run(const Side& side, const NodeSet& exposed) const {
    std::vector<std::string> names;
    for (const auto& [name, producer] : producers_) {
      if (exposed.contains(producer)) names.push_back(name);
    }

    SessionOptions options = ConfigureSession(side.library, side.options);
    options.Config("session.model_external_initializers_file_folder_path",
                   std::filesystem::absolute(path_).parent_path());
    const std::string bytes = file_.WithOutputs(names);
    const Session session = OnEngineError(Exit::kModel, [&] {
      return Session(side.library.runtime(), bytes.data(), bytes.size(), options);
    });
    return Call(session, inputs_.values).Results();
  }

  std::optional<Culprit> FirstWrong(const Values& actual, const Values& expected) const {
    std::optional<Culprit> first;
    for (const auto& [name, datum] : actual) {
      const auto producer = producers_.find(name);
      const auto wanted = std::ranges::find(expected, name, &NamedDatum::name);
      if (producer == producers_.end() || wanted == expected.end()) continue;
      if (first && first->node <= producer->second) continue;

      const std::string problem = Compare(datum, wanted->datum, tolerance_).problem;
      if (!problem.empty()) first = {producer->second, absl::StrCat(Quote(name), ": ", problem)};
    }
    return first;
  }

  NodeSet AncestorsOf(size_t node) const {
    NodeSet ancestors;
    for (std::vector<size_t> pending = {node}; !pending.empty();) {
      const std::vector<std::string> names = nodes()[pending.back()].Reads();
      pending.pop_back();
      for (const std::string& name : names) {
        const auto producer = producers_.find(name);
        if (producer != producers_.end() && ancestors.insert(producer->second).second) {
          pending.push_back(producer->second);
        }
      }
    }
    return ancestors;
  }

  // Keeps a node known to be wrong, and halves the set of its ancestors that may be wrong too.
  std::optional<Culprit> Bisect(const Values& expected) const {
    std::optional<Culprit> culprit = FirstWrong(Run(tested_, {}), expected);
    if (!culprit) return std::nullopt;

    for (NodeSet suspects = AncestorsOf(culprit->node); !suspects.empty();) {
      ShowProgress(absl::StrCat("searching ", Plural(suspects.size(), "node")));
      const size_t middle = *std::next(suspects.begin(), suspects.size() / 2);
      const NodeSet before = AncestorsOf(middle);
      const std::optional<Culprit> found = FirstWrong(Run(tested_, {middle}), expected);
      suspects.erase(middle);

      // If nothing is wrong now, the node lies inside the faulty fusion, which clears no others.
      if (!found) continue;
      const bool is_wrong = found->node == middle;
      if (is_wrong) culprit = found;
      std::erase_if(suspects, [&](size_t node) { return before.contains(node) != is_wrong; });
    }
    return culprit;
  }

  Path path_;
  ModelFile file_;
  Tolerance tolerance_;
  Side tested_;
  Side reference_;
  Inputs inputs_;
  std::map<std::string, size_t> producers_;
};

}  // namespace

Exit CompareNodes(const CommonOptions& given, const CompareOptions& options) {
  const Search search(ExpandTestFolder(given), options,
                      ToleranceBetweenEngines(given, options.tolerance));
  const Difference difference = search.CompareOutputs();
  const bool agree = difference.problem.empty();
  const std::optional<Culprit> culprit = agree ? std::nullopt : search.FindCulprit();
  const FileNode* node = culprit ? &search.graph().nodes[culprit->node] : nullptr;

  if (given.json) {
    Json report = Json::Object({{"agree", agree}, {"relative_l2", difference.relative_l2}});
    if (!agree) report.Set("problem", difference.problem);
    if (culprit) {
      report.Set("first_node", Json::Object({{"index", culprit->node},
                                             {"name", node->name},
                                             {"operator", node->operation},
                                             {"problem", culprit->problem}}));
    }
    report.Print();
  } else {
    PrintLine(search.Title());
    search.inputs().Print();
    PrintLine(agree
                  ? absl::StrFormat("outputs agree: relative L2 error %.2g", difference.relative_l2)
                  : Paint(Colour::kRed, "outputs differ: ") + difference.problem);
    if (culprit) {
      PrintLine(absl::StrCat("the first to differ is ", node->Title(), ", in ", culprit->problem));
      PrintLine(ShowNode(search.graph(), culprit->node));
    }
  }
  return agree ? Exit::kSuccess : Exit::kMismatch;
}

}  // namespace ortolan::cli
