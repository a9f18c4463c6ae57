// Finds the keys at either end of a tile that its masks hide from all its queries, such as padding.
//
// A mask only lowers a score, and by a finite amount as a rule. So the scores of those keys are
// bounded from the norms of keys and queries, and the kernel confirms that each query met a score
// so far above the bound that their weights would have been zero.

#pragma once

#include "mlas/attention/attention_kernels.h"
#include "mlas/runtime/tasks.h"

namespace ortolan::mlas {

// Where a tile's queries lie.
struct TileQueries {
  size_t batch;
  Range heads;
  Range positions;
};

// Narrows the tile's keys and sets its `least_maximum`. Returns false if it leaves it as it is.
bool LeaveOutHiddenKeys(const Attention& attention, const TileQueries& queries,
                        AttentionTile& tile);

}  // namespace ortolan::mlas
