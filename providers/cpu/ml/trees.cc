#include "cpu/ml/trees.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/hash_table.h"
#include "cpu/ml/common.h"

namespace ortolan::cpu {
namespace {

constexpr int64_t kMostItems = INT32_MAX / 4;

int32_t CheckedIndex(int64_t index, int64_t count, const char* what) {
  const int64_t limit = std::min(count, kMostItems);
  if (index < 0 || index >= limit) Fail(what, " ", index, " is not from 0 to ", limit - 1);
  return static_cast<int32_t>(index);
}

void RequireLength(std::string_view name, size_t found, size_t expected) {
  if (found != expected) Fail(name, " has ", found, " values, but needs ", expected);
}

std::span<const int64_t> IntegerColumn(const Node& node, std::string_view name, size_t length) {
  const std::span<const int64_t> column = IntegerList(node, name);
  RequireLength(name, column.size(), length);
  return column;
}

// An attribute of floats or of any tensor, read where it lies if it can be.
class NumberColumn {
 public:
  NumberColumn(const Node& node, std::string_view list, std::string_view tensor, size_t length)
      : floats_(node.Floats(list)) {
    if (floats_.empty() && node.Has(tensor)) {
      doubles_ = node.Data(tensor).ConvertedTo(ElementType::kFloat64);
    }
    RequireLength(list.empty() ? tensor : list, doubles_ ? doubles_.size() : floats_.size(),
                  length);
  }

  double operator[](size_t index) const {
    return floats_.empty() ? doubles_.data<double>()[index] : floats_[index];
  }

 private:
  std::span<const float> floats_;
  Tensor doubles_;
};

// The columns that both encodings have, with a row for each node.
struct NodeColumns {
  explicit NodeColumns(const Node& node)
      : features(IntegerList(node, "nodes_featureids")),
        count(CheckedIndex(std::ssize(features), kMostItems, "the node count")),
        if_true(IntegerColumn(node, "nodes_truenodeids", count)),
        if_false(IntegerColumn(node, "nodes_falsenodeids", count)),
        missing(IntegerList(node, "nodes_missing_value_tracks_true")) {}

  Trees::Branch MakeBranch(size_t row, Trees::Test test, double threshold) const {
    return {.threshold = threshold,
            .feature = CheckedIndex(features[row], kMostItems, "feature"),
            .test = test,
            .missing_is_true = row < missing.size() && missing[row] != 0};
  }

  std::span<const int64_t> features;
  size_t count;
  std::span<const int64_t> if_true;
  std::span<const int64_t> if_false;
  std::span<const int64_t> missing;
};

Trees::Test ParseTest(std::string_view mode) {
  constexpr std::string_view kModes[] = {"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE",
                                         "BRANCH_GT",  "BRANCH_EQ", "BRANCH_NEQ"};
  const auto* found = std::ranges::find(kModes, mode);
  if (found == std::end(kModes)) {
    Fail("node mode ", Quoted(mode), " is not LEAF or one of ", std::span(kModes));
  }
  return static_cast<Trees::Test>(found - kModes);
}

// The sets of the member tests, in the order of those tests. NaN ends a set.
std::vector<std::vector<double>> ReadSets(const Node& node) {
  std::vector<std::vector<double>> sets(1);
  if (!node.Has("membership_values")) return sets;

  const Tensor members = node.Data("membership_values").ConvertedTo(ElementType::kFloat64);
  for (const double member : members.elements<double>()) {
    if (std::isnan(member)) {
      sets.emplace_back();
    } else {
      sets.back().push_back(member);
    }
  }
  return sets;
}

// Finds a node's row from its tree and number. Nearly every exporter lists each tree's nodes from 0
// on, and then no table of all nodes is built.
class NodeIndex {
 public:
  NodeIndex(const Node& node, size_t count)
      : trees_(IntegerColumn(node, "nodes_treeids", count)),
        numbers_(IntegerColumn(node, "nodes_nodeids", count)) {
    for (size_t row = 0; row < count; ++row) {
      const size_t start = row - static_cast<size_t>(numbers_[row]);
      const bool is_in_place = start <= row && trees_[start] == trees_[row] && numbers_[start] == 0;
      if (numbers_[row] == 0 || !is_in_place) rows_.try_emplace({trees_[row], numbers_[row]}, row);
    }
  }

  int64_t tree(size_t row) const { return trees_[row]; }

  size_t Find(int64_t tree, int64_t number) {
    if (!IsAt(start_, tree, 0)) start_ = Look(tree, 0);
    const size_t guess = start_ + static_cast<size_t>(number);
    const size_t row = IsAt(guess, tree, number) ? guess : Look(tree, number);
    if (row == trees_.size()) Fail("tree ", tree, " has no node ", number);
    return row;
  }

 private:
  bool IsAt(size_t row, int64_t tree, int64_t number) const {
    return row < trees_.size() && trees_[row] == tree && numbers_[row] == number;
  }

  size_t Look(int64_t tree, int64_t number) const {
    const auto found = rows_.find({tree, number});
    return found == rows_.end() ? trees_.size() : found->second;
  }

  std::span<const int64_t> trees_;
  std::span<const int64_t> numbers_;
  HashMap<std::pair<int64_t, int64_t>, size_t> rows_;
  size_t start_ = 0;  // Of the tree that was last asked for.
};

// Sorts the votes by leaf, keeping their order. Votes that name a branch count for nothing.
void ReadVotes(const Node& node, std::string_view prefix, int64_t targets, NodeIndex& index,
               std::span<const Trees::Link> links, Trees& trees) {
  const std::span<const int64_t> ids = IntegerList(node, Message(prefix, "_ids"));
  const size_t count = CheckedIndex(std::ssize(ids), kMostItems, "the weight count");
  const auto tree_ids = IntegerColumn(node, Message(prefix, "_treeids"), count);
  const auto numbers = IntegerColumn(node, Message(prefix, "_nodeids"), count);
  const NumberColumn weights(node, Message(prefix, "_weights"),
                             Message(prefix, "_weights_as_tensor"), count);

  std::vector<Trees::Link> owners(count);
  trees.first_vote.resize(links.size() - trees.branches.size() + 1);
  for (size_t vote = 0; vote < count; ++vote) {
    owners[vote] = links[index.Find(tree_ids[vote], numbers[vote])];
    if (owners[vote] < 0) ++trees.first_vote[~owners[vote]];
  }
  std::partial_sum(trees.first_vote.begin(), trees.first_vote.end(), trees.first_vote.begin());

  trees.votes.resize(trees.first_vote.back());
  for (size_t vote = count; vote-- > 0;) {
    if (owners[vote] >= 0) continue;
    trees.votes[--trees.first_vote[~owners[vote]]] = {CheckedIndex(ids[vote], targets, "target"),
                                                      weights[vote]};
  }
}

}  // namespace

Trees ReadLinkedTrees(const Node& node, int64_t targets) {
  const NodeColumns columns(node);
  const NumberColumn modes(node, "", "nodes_modes", columns.count);
  const NumberColumn splits(node, "", "nodes_splits", columns.count);
  const auto true_leaves = IntegerColumn(node, "nodes_trueleafs", columns.count);
  const auto false_leaves = IntegerColumn(node, "nodes_falseleafs", columns.count);
  const std::span<const int64_t> leaf_targets = IntegerList(node, "leaf_targetids");
  const NumberColumn weights(node, "", "leaf_weights", leaf_targets.size());

  const auto link = [&](int64_t index, int64_t is_leaf) {
    return is_leaf != 0 ? ~CheckedIndex(index, std::ssize(leaf_targets), "leaf")
                        : CheckedIndex(index, columns.count, "node");
  };

  Trees trees;
  trees.sets = ReadSets(node);
  int64_t sets_used = 0;
  for (size_t row = 0; row < columns.count; ++row) {
    if (!(modes[row] >= 0 && modes[row] <= 6)) {
      Fail("node mode ", modes[row], " is not from 0 to 6");
    }
    const auto test = static_cast<Trees::Test>(static_cast<int>(modes[row]));
    const double threshold = test == Trees::Test::kMember
                                 ? CheckedIndex(sets_used++, std::ssize(trees.sets), "member set")
                                 : splits[row];

    Trees::Branch& branch = trees.branches.emplace_back(columns.MakeBranch(row, test, threshold));
    branch.if_true = link(columns.if_true[row], true_leaves[row]);
    branch.if_false = link(columns.if_false[row], false_leaves[row]);
  }

  for (const int64_t root : IntegerList(node, "tree_roots")) trees.roots.push_back(link(root, 0));
  for (size_t leaf = 0; leaf < leaf_targets.size(); ++leaf) {
    trees.votes.push_back({CheckedIndex(leaf_targets[leaf], targets, "target"), weights[leaf]});
  }
  trees.first_vote.resize(leaf_targets.size() + 1);
  std::iota(trees.first_vote.begin(), trees.first_vote.end(), 0);
  return trees;
}

Trees ReadNumberedTrees(const Node& node, std::string_view prefix, int64_t targets) {
  const NodeColumns columns(node);
  const NumberColumn values(node, "nodes_values", "nodes_values_as_tensor", columns.count);
  const std::span<const std::string> modes = node.Strings("nodes_modes");
  RequireLength("nodes_modes", modes.size(), columns.count);
  NodeIndex index(node, columns.count);

  std::vector<Trees::Link> links(columns.count);
  int32_t branches = 0;
  int32_t leaves = 0;
  for (size_t row = 0; row < columns.count; ++row) {
    links[row] = std::string_view(modes[row]) == "LEAF" ? ~leaves++ : branches++;
  }

  std::vector<bool> is_child(columns.count);
  const auto child = [&](size_t row, int64_t number) {
    const size_t found = index.Find(index.tree(row), number);
    is_child[found] = true;
    return links[found];
  };

  Trees trees;
  trees.branches.reserve(branches);
  for (size_t row = 0; row < columns.count; ++row) {
    if (links[row] < 0) continue;
    Trees::Branch& branch =
        trees.branches.emplace_back(columns.MakeBranch(row, ParseTest(modes[row]), values[row]));
    branch.if_true = child(row, columns.if_true[row]);
    branch.if_false = child(row, columns.if_false[row]);
  }

  // A tree's root is its first node without a parent.
  HashMap<std::pair<int64_t, int64_t>, size_t> rooted;
  for (size_t row = 0; row < columns.count; ++row) {
    if (!is_child[row] && rooted.try_emplace({index.tree(row), 0}, row).second) {
      trees.roots.push_back(links[row]);
    }
  }
  for (size_t row = 0; row < columns.count; ++row) {
    if (row > 0 && index.tree(row) == index.tree(row - 1)) continue;
    if (!rooted.contains({index.tree(row), 0})) Fail("tree ", index.tree(row), " has a cycle");
  }

  ReadVotes(node, prefix, targets, index, links, trees);
  return trees;
}

}  // namespace ortolan::cpu
