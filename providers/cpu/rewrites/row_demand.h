// Works out which rows of each value are read, backwards from the outputs. A row is one token of
// one sequence, and it stays one through every operator that treats tokens apart.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "base/hash_table.h"
#include "cpu/rewrites/score_gain.h"
#include "graph/graph.h"
#include "mlas/attention/attention.h"

namespace ortolan::cpu {

// Each of these includes those before it.
enum class Rows : uint8_t {
  kChosen,  // Those that some Gather or Slice takes.
  kLive,    // Also those that some mask shows.
  kAll,
};

struct RowDemand {
  friend bool operator==(const RowDemand&, const RowDemand&) = default;

  Rows rows = Rows::kAll;
  int batch_axis = 0;
  int token_axis = 1;
};

struct RowMask {
  friend bool operator==(const RowMask&, const RowMask&) = default;

  enum class Form : uint8_t {
    kScores,   // It is broadcast against [batch, heads, queries, keys].
    kBatched,  // [batch, keys] or [batch, queries, keys].
    kLengths,  // [batch], with the number of keys that each sequence shows.
  };

  Edge* values = nullptr;
  mlas::MaskKind kind = mlas::MaskKind::kAdd;
  float fill = 0;
  Form form = Form::kScores;
};

class RowDemands {
 public:
  // A mask may leave rows out only if `heeds_masks`.
  RowDemands(const Graph& graph, bool heeds_masks);

  // Of the node's first output, unless the node mixes rows.
  RowDemand Of(const Node& node) const;

  // The first and the end of each stretch of chosen rows. Negative ones count from the end.
  const Extents& ranges() const { return ranges_; }

  // The different masks of attention, whose keys are the live rows: kMostMasks for each.
  const std::vector<RowMask>& masks() const { return masks_; }

  // The largest of those attentions' gains, and at least 1.
  float score_gain() const { return score_gain_; }

  // Masks [batch, length, 1] under which a product or a Where reads rows.
  const std::vector<RowMask>& weights() const { return weights_; }

  // Slices that were taken to leave a mask as it is.
  const std::vector<Node*>& mask_slices() const { return mask_slices_; }

 private:
  void Visit(const Node& node);
  bool PassOn(const Node& node, RowDemand demand);
  bool PassThroughAttention(const Node& node, RowDemand demand);
  bool PassThroughMultiHead(const Node& node, RowDemand demand);
  bool TakeMasks(const Node& attention, std::array<RowMask, mlas::kMostMasks> masks);
  bool StartAtSelection(const Node& node);
  bool StartAtWeights(const Node& node);
  Edge* EarlyFormOf(Edge* mask);

  // Asks for these rows of one input.
  void Ask(const Node& node, size_t input, RowDemand demand);
  void Merge(const Edge* edge, RowDemand demand);

  bool heeds_masks_;
  HashSet<const Edge*> late_;      // Those that depend on a layer.
  HashSet<const Edge*> attended_;  // Those that depend on attention.
  HashMap<const Edge*, RowDemand> edges_;
  HashMap<const Node*, RowDemand> nodes_;
  std::vector<RowDemand> asked_;  // Of each input of the node that is being visited.

  Extents ranges_;
  std::vector<RowMask> masks_;
  ScoreGain gains_;
  float score_gain_ = 1;
  std::vector<RowMask> weights_;
  std::vector<Node*> mask_slices_;
};

inline constexpr std::string_view kMultiHeadAttention = "com.microsoft.MultiHeadAttention";

// Whether the node gives its input another shape, and leaves the elements in their order.
bool Reshapes(const Node& node);

}  // namespace ortolan::cpu
