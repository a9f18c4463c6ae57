// Decision trees compiled for evaluation without branches.
//
// Features first become integer keys in the same order, and every kind of test becomes one or more
// comparisons of a key. So one step serves every node:
//
//   node = nodes[node.children + (keys[node.column] > node.threshold)]
//
// A leaf leads to itself, which lets eight walks run in lockstep and hide each other's loads. They
// are eight rows in one tree or, for the rows left over, one row in eight trees.
#pragma once

#include <cstdint>
#include <type_traits>
#include <vector>

#include "cpu/ml/trees.h"

namespace ortolan::cpu {

// The numbers are those of TreeEnsemble's attribute.
enum class Aggregate { kAverage, kSum, kMin, kMax };

template <typename T>
class Forest {
 public:
  // Unsigned, so that a comparison's carry can be added as it is.
  using Key = std::conditional_t<sizeof(T) == sizeof(uint32_t), uint32_t, uint64_t>;

  static constexpr int64_t kLanes = 8;

  // Enough rows to repay bringing a tree into the first-level cache.
  static constexpr int64_t kBlockRows = 256;

  Forest(const Trees& trees, int64_t targets, Aggregate aggregate);

  // The least width of a row.
  int64_t features() const { return features_; }

  int64_t steps_per_row() const { return steps_per_row_; }
  size_t KeyCount(int64_t rows) const;

  // Writes [rows][targets] scores, for at most kBlockRows rows. Each row's votes are combined in
  // the order of the trees, so its scores do not depend on the rows beside it.
  void Score(const T* input, int64_t width, int64_t rows, Key* keys, T* scores) const;

 private:
  class Compiler;

  // Keys lie as [group of rows][column][lane]. Column 0 holds the lowest key, and only leaves read
  // it.
  struct Node {
    Key threshold;      // For a leaf, its number within the tree.
    uint32_t column;    // Times kLanes.
    uint32_t children;  // The first of two neighbours; for a leaf, itself.
  };

  struct Column {
    int32_t feature;
    Key missing;  // The key of NaN: the lowest or the highest.
  };

  // Each leaf has `width` values, for the targets from `first_target` on.
  struct Tree {
    uint32_t root;
    int32_t depth;
    int32_t first_target;
    int32_t width;
    size_t first_value;
  };

  void MakeKeys(const T* input, int64_t width, int64_t rows, Key* keys) const;

  template <int64_t kKeyStride>
  void Walk(uint32_t (&places)[kLanes], int32_t depth, const Key* keys) const;

  template <typename Combiner>
  void Collect(int64_t rows, const Key* keys, T* scores, Combiner combine) const;

  T neutral() const;

  int64_t targets_;
  Aggregate aggregate_;
  int64_t features_ = 0;
  int64_t steps_per_row_ = 0;
  std::vector<Column> columns_;
  std::vector<Node> nodes_;
  std::vector<Tree> trees_;
  std::vector<T> values_;
};

extern template class Forest<float>;
extern template class Forest<double>;

}  // namespace ortolan::cpu
