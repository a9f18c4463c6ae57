// Decision trees as a model describes them, read from either of the standard's two encodings.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "graph/node.h"

namespace ortolan::cpu {

struct Trees {
  // The numbers are those of TreeEnsemble's attribute.
  enum class Test : uint8_t { kAtMost, kBelow, kAtLeast, kAbove, kEqual, kUnequal, kMember };

  // A branch's index, or the complement (~) of a leaf's.
  using Link = int32_t;

  struct Branch {
    double threshold;  // For kMember, the index of a set.
    Link if_true;
    Link if_false;
    int32_t feature;
    Test test;
    bool missing_is_true;
  };

  struct Vote {
    int32_t target;
    double weight;
  };

  std::span<const Vote> VotesOf(int32_t leaf) const {
    return {votes.data() + first_vote[leaf], votes.data() + first_vote[leaf + 1]};
  }

  std::span<const double> SetOf(const Branch& branch) const {
    return sets[static_cast<size_t>(branch.threshold)];
  }

  std::vector<Link> roots;
  std::vector<Branch> branches;
  std::vector<std::vector<double>> sets;
  std::vector<Vote> votes;
  std::vector<uint32_t> first_vote;  // For each leaf, and one more for the end.
};

// Both check every index, but not that the trees are free of cycles.

// From TreeEnsemble, which links nodes by position.
Trees ReadLinkedTrees(const Node& node, int64_t targets);

// From the regressor or classifier, which name nodes by tree and number. `prefix` is "target" or
// "class".
Trees ReadNumberedTrees(const Node& node, std::string_view prefix, int64_t targets);

}  // namespace ortolan::cpu
