#include "partition/grouping.h"

#include <algorithm>

#include "base/hash_table.h"

namespace ortolan {

std::vector<NodeGroup> FindGroups(Graph& graph, mlas::FunctionRef<bool(const Node&)> is_claimed) {
  // Turn 2n holds the unclaimed nodes of level n, and turn 2n + 1 the claimed ones.
  std::vector<NodeGroup> turns;
  HashMap<const Node*, size_t> turn_of;

  for (Node* node : graph.Nodes()) {
    size_t turn = 0;
    for (const Edge* input : node->inputs()) {
      if (input && input->producer()) turn = std::max(turn, turn_of[input->producer()]);
    }
    if ((turn % 2 == 1) != is_claimed(*node)) ++turn;

    turn_of[node] = turn;
    turns.resize(std::max(turns.size(), turn + 1));
    turns[turn].push_back(node);
  }

  std::vector<NodeGroup> groups;
  for (size_t turn = 0; turn < turns.size(); ++turn) {
    for (Node* node : turns[turn]) graph.MoveBefore(*node, nullptr);
    if (turn % 2 == 1) groups.push_back(std::move(turns[turn]));
  }
  return groups;
}

}  // namespace ortolan
