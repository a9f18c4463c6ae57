#include "cpu/ml/forest.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "base/hash_table.h"

namespace ortolan::cpu {
namespace {

// Neighbouring numbers have neighbouring keys, and both zeros have the same.
template <typename Key, typename T>
Key KeyOf(T number) {
  constexpr Key kSign = Key{1} << (8 * sizeof(Key) - 1);
  const Key bits = std::bit_cast<Key>(number);
  const Key negate = Key{0} - bits / kSign;
  return kSign + (((bits & ~kSign) ^ negate) - negate);
}

template <typename T>
T Combine(Aggregate aggregate, T a, T b) {
  if (aggregate == Aggregate::kMin) return std::min(a, b);
  return aggregate == Aggregate::kMax ? std::max(a, b) : a + b;
}

}  // namespace

// Builds each tree from its leaves up, with a stack of its own, since a tree may be very deep. A
// subtree is known by a copy of its top node, so branches that share one repeat only that node.
template <typename T>
class Forest<T>::Compiler {
 public:
  Compiler(const Trees& source, Forest& forest)
      : source_(source), forest_(forest), visits_(source.branches.size()) {
    size_t items = source.roots.size() + source.branches.size() + source.votes.size();
    for (const std::vector<double>& set : source.sets) items += set.size();
    allowance_ = kFreeRepeats + kMostRepeats * static_cast<int64_t>(items);

    forest.nodes_.reserve(2 * source.branches.size() + source.roots.size());
    forest.values_.reserve(source.votes.size());
    forest.columns_.push_back({});
  }

  void AddTree(Trees::Link root) {
    ++tree_number_;
    leaves_.clear();
    if (root >= 0) CompileBranches(root);

    const Subtree top = SubtreeAt(root);
    Tree tree = {.root = Place(top.node), .depth = top.depth};
    StoreLeaves(tree);
    forest_.trees_.push_back(tree);
    forest_.steps_per_row_ += top.depth + tree.width;
  }

 private:
  static constexpr Key kLowest = std::numeric_limits<Key>::min();
  static constexpr Key kHighest = std::numeric_limits<Key>::max();

  // What trees share is compiled once for each of them, so a small model could ask for work and
  // memory in the square of its size. Exporters share nothing.
  static constexpr int64_t kMostRepeats = 16;
  static constexpr int64_t kFreeRepeats = 1 << 20;

  struct Subtree {
    Node node;
    int32_t depth;
  };

  struct Visit {
    Subtree subtree;
    uint32_t opened = 0;  // The number of the last tree that entered this branch.
    uint32_t closed = 0;
  };

  // The outcome of a test is `first` for the lowest keys, and flips above each of the bounds.
  struct Outcomes {
    bool first = false;
    absl::InlinedVector<Key, 4> bounds;

    bool last() const { return first != (bounds.size() % 2 == 1); }
  };

  void Spend(size_t items) {
    allowance_ -= static_cast<int64_t>(items);
    if (allowance_ < 0) Fail("the trees repeat their nodes more than ", kMostRepeats, " times");
  }

  void CompileBranches(Trees::Link root) {
    std::vector<Trees::Link> stack = {root};
    while (!stack.empty()) {
      const Trees::Branch& branch = source_.branches[stack.back()];
      Visit& visit = visits_[stack.back()];
      visit.opened = tree_number_;

      const auto waits = [&](Trees::Link child) {
        return child >= 0 && visits_[child].closed != tree_number_;
      };
      const Trees::Link child = waits(branch.if_true) ? branch.if_true : branch.if_false;
      if (waits(child)) {
        if (visits_[child].opened == tree_number_) Fail("a tree has a cycle");
        stack.push_back(child);
        continue;
      }

      visit.subtree = CompileBranch(branch);
      visit.closed = tree_number_;
      stack.pop_back();
    }
  }

  Subtree SubtreeAt(Trees::Link link) {
    if (link >= 0) return visits_[link].subtree;
    Spend(source_.VotesOf(~link).size());
    leaves_.push_back(~link);
    return {{.threshold = static_cast<Key>(leaves_.size() - 1)}, 0};
  }

  Outcomes OutcomesOf(const Trees::Branch& branch) const {
    using enum Trees::Test;
    if (std::isnan(branch.threshold)) return {branch.test == kUnequal};

    const Key key = KeyOf<Key>(static_cast<T>(branch.threshold));
    if (branch.test == kAtMost || branch.test == kAbove) return {branch.test == kAtMost, {key}};
    if (branch.test == kBelow || branch.test == kAtLeast) return {branch.test == kBelow, {key - 1}};
    if (branch.test != kMember) return {branch.test == kUnequal, {key - 1, key}};

    std::vector<Key> members;
    for (const double member : source_.SetOf(branch)) {
      members.push_back(KeyOf<Key>(static_cast<T>(member)));
    }
    std::ranges::sort(members);

    Outcomes outcomes;
    for (const Key member : members) {
      if (!outcomes.bounds.empty() && outcomes.bounds.back() == member) continue;
      outcomes.bounds.insert(outcomes.bounds.end(), {member - 1, member});
    }
    return outcomes;
  }

  Subtree CompileBranch(const Trees::Branch& branch) {
    const bool has_set = branch.test == Trees::Test::kMember;
    Spend(1 + (has_set ? source_.SetOf(branch).size() : 0));
    Outcomes outcomes = OutcomesOf(branch);

    // NaN takes the key at whichever end has its outcome. If neither has, it gets a range of its
    // own.
    const bool missing = branch.missing_is_true || branch.test == Trees::Test::kUnequal;
    const bool missing_is_low = missing != outcomes.last() && missing == outcomes.first;
    if (!missing_is_low && missing != outcomes.last()) outcomes.bounds.push_back(kHighest - 1);

    const Subtree if_true = SubtreeAt(branch.if_true);
    const Subtree if_false = SubtreeAt(branch.if_false);
    const uint32_t column = ColumnOf(branch.feature, missing_is_low);
    return outcomes.first ? Search(column, outcomes.bounds, if_true, if_false)
                          : Search(column, outcomes.bounds, if_false, if_true);
  }

  // A binary search among the bounds, whose ranges lead to `even` and `odd` in turn.
  Subtree Search(uint32_t column, std::span<const Key> bounds, const Subtree& even,
                 const Subtree& odd) {
    if (bounds.empty()) return even;

    const size_t middle = bounds.size() / 2;
    const Subtree low = Search(column, bounds.first(middle), even, odd);
    const Subtree high = middle % 2 == 0 ? Search(column, bounds.subspan(middle + 1), odd, even)
                                         : Search(column, bounds.subspan(middle + 1), even, odd);
    const uint32_t children = Place(low.node);
    Place(high.node);
    return {{bounds[middle], column, children}, std::max(low.depth, high.depth) + 1};
  }

  uint32_t Place(Node node) {
    if (forest_.nodes_.size() >= INT32_MAX) Fail("the trees have too many nodes");
    const auto place = static_cast<uint32_t>(forest_.nodes_.size());
    if (node.column == 0) node.children = place;
    forest_.nodes_.push_back(node);
    return place;
  }

  uint32_t ColumnOf(int32_t feature, bool missing_is_low) {
    const auto [entry, is_new] =
        columns_.try_emplace(2 * feature + (missing_is_low ? 1 : 0), forest_.columns_.size());
    if (is_new) {
      forest_.columns_.push_back({feature, missing_is_low ? kLowest : kHighest});
      forest_.features_ = std::max<int64_t>(forest_.features_, feature + 1);
    }
    return entry->second * kLanes;
  }

  void StoreLeaves(Tree& tree) {
    int32_t end = 0;
    tree.first_target = INT32_MAX;
    for (const int32_t leaf : leaves_) {
      for (const Trees::Vote& vote : source_.VotesOf(leaf)) {
        tree.first_target = std::min(tree.first_target, vote.target);
        end = std::max(end, vote.target + 1);
      }
    }
    tree.first_target = std::min(tree.first_target, end);
    tree.width = end - tree.first_target;

    std::vector<T>& values = forest_.values_;
    tree.first_value = values.size();
    const uint64_t count = values.size() + uint64_t{leaves_.size()} * tree.width;
    if (count > INT32_MAX) Fail("the trees have too many leaves for ", tree.width, " targets");
    values.resize(count, forest_.neutral());
    for (size_t number = 0; number < leaves_.size(); ++number) {
      for (const Trees::Vote& vote : source_.VotesOf(leaves_[number])) {
        T& value = values[tree.first_value + number * tree.width + vote.target - tree.first_target];
        value = Combine(forest_.aggregate_, value, static_cast<T>(vote.weight));
      }
    }
  }

  const Trees& source_;
  Forest& forest_;
  std::vector<Visit> visits_;
  HashMap<int32_t, uint32_t> columns_;
  int64_t allowance_;
  uint32_t tree_number_ = 0;
  std::vector<int32_t> leaves_;  // Those of the present tree, by their numbers in it.
};

template <typename T>
Forest<T>::Forest(const Trees& trees, int64_t targets, Aggregate aggregate)
    : targets_(targets), aggregate_(aggregate) {
  Compiler compiler(trees, *this);
  for (const Trees::Link root : trees.roots) compiler.AddTree(root);
}

template <typename T>
T Forest<T>::neutral() const {
  constexpr T kInfinity = std::numeric_limits<T>::infinity();
  if (aggregate_ == Aggregate::kMin) return kInfinity;
  return aggregate_ == Aggregate::kMax ? -kInfinity : 0;
}

template <typename T>
size_t Forest<T>::KeyCount(int64_t rows) const {
  return (std::min(rows, kBlockRows) + kLanes - 1) / kLanes * kLanes * columns_.size();
}

template <typename T>
void Forest<T>::MakeKeys(const T* input, int64_t width, int64_t rows, Key* keys) const {
  const std::span<const Column> columns = columns_;
  for (int64_t row = 0; row < rows; ++row, input += width) {
    Key* lane = keys + row / kLanes * kLanes * columns.size() + row % kLanes;
    lane[0] = std::numeric_limits<Key>::min();
    for (size_t column = 1; column < columns.size(); ++column) {
      const T value = input[columns[column].feature];
      lane[column * kLanes] = std::isnan(value) ? columns[column].missing : KeyOf<Key>(value);
    }
  }
}

template <typename T>
template <int64_t kKeyStride>
[[gnu::always_inline]] inline void Forest<T>::Walk(uint32_t (&places)[kLanes], int32_t depth,
                                                   const Key* keys) const {
  // Only a deep tree has so many short paths that looking for an early end pays.
  constexpr int32_t kStepsBeforeLooking = 12;
  constexpr int32_t kStepsBetweenLooks = 3;

  const Node* nodes = nodes_.data();
  for (int32_t steps = kStepsBeforeLooking;; steps = kStepsBetweenLooks) {
    for (int32_t step = std::min(steps, depth); step > 0; --step) {
#pragma GCC unroll 8
      for (int64_t lane = 0; lane < kLanes; ++lane) {
        const Node& node = nodes[places[lane]];
        const Key key = *(keys + node.column + lane * kKeyStride);
        places[lane] = node.children + (key > node.threshold ? 1 : 0);
      }
    }
    depth -= steps;
    if (depth <= 0) return;

    uint32_t columns = 0;
#pragma GCC unroll 8
    for (const uint32_t place : places) columns |= nodes[place].column;
    if (columns == 0) return;
  }
}

template <typename T>
template <typename Combiner>
void Forest<T>::Collect(int64_t rows, const Key* keys, T* scores, Combiner combine) const {
  const auto vote = [nodes = nodes_.data(), values = values_.data(), combine](
                        const Tree& tree, uint32_t place, T* totals) {
    const T* weights = values + tree.first_value;
    const size_t leaf = nodes[place].threshold;
    totals += tree.first_target;
    if (tree.width == 1) {
      *totals = combine(*totals, weights[leaf]);
      return;
    }
    weights += leaf * tree.width;
    for (int32_t i = 0; i < tree.width; ++i) totals[i] = combine(totals[i], weights[i]);
  };

  const int64_t grouped = rows / kLanes * kLanes;
  for (size_t index = 0; grouped > 0 && index < trees_.size(); ++index) {
    const Tree tree = trees_[index];
    for (int64_t row = 0; row < grouped; row += kLanes) {
      uint32_t places[kLanes];
#pragma GCC unroll 8
      for (uint32_t& place : places) place = tree.root;
      Walk<1>(places, tree.depth, keys + row * columns_.size());
#pragma GCC unroll 8
      for (int64_t lane = 0; lane < kLanes; ++lane) {
        vote(tree, places[lane], scores + (row + lane) * targets_);
      }
    }
  }

  for (int64_t row = grouped; row < rows; ++row) {
    for (size_t first = 0; first < trees_.size(); first += kLanes) {
      const int64_t count = std::min<int64_t>(kLanes, trees_.size() - first);
      uint32_t places[kLanes];
      int32_t depth = 0;
#pragma GCC unroll 8
      for (int64_t lane = 0; lane < kLanes; ++lane) {
        const Tree& tree = trees_[first + std::min(lane, count - 1)];
        places[lane] = tree.root;
        depth = std::max(depth, tree.depth);
      }
      Walk<0>(places, depth, keys + grouped * columns_.size() + row % kLanes);
#pragma GCC unroll 8
      for (int64_t lane = 0; lane < kLanes; ++lane) {
        if (lane < count) vote(trees_[first + lane], places[lane], scores + row * targets_);
      }
    }
  }
}

template <typename T>
void Forest<T>::Score(const T* input, int64_t width, int64_t rows, Key* keys, T* scores) const {
  const std::span<T> all(scores, rows * targets_);
  MakeKeys(input, width, rows, keys);
  std::ranges::fill(all, neutral());

  if (aggregate_ == Aggregate::kMin || aggregate_ == Aggregate::kMax) {
    Collect(rows, keys, scores, [this](T a, T b) { return Combine(aggregate_, a, b); });
    std::ranges::replace(all, neutral(), T{0});
    return;
  }

  Collect(rows, keys, scores, std::plus<T>());
  if (aggregate_ == Aggregate::kAverage && !trees_.empty()) {
    for (T& score : all) score /= static_cast<T>(trees_.size());
  }
}

template class Forest<float>;
template class Forest<double>;

}  // namespace ortolan::cpu
