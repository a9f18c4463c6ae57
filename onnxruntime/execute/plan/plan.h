// A segment bound to one set of input shapes: a flat list of calls over one arena.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "execute/program.h"

namespace ortolan {

struct Plan {
  // An operand is an offset from one of the run's bases. Constants never move, so their base is
  // zero. After these two bases come those of the imports, then those of the new tensors.
  static constexpr uint32_t kAbsolute = 0;
  static constexpr uint32_t kArena = 1;
  static constexpr uint32_t kFirstImport = 2;

  struct Address {
    uint32_t base = kAbsolute;
    uintptr_t offset = 0;
  };

  struct Invocation {
    const BoundStep* bound;
    const Step* step;       // The node that the call serves.
    const Operand* copied;  // Set if the call is a copy that the planner inserted.
    size_t first_address;   // In `addresses`: the inputs, then the outputs.
    size_t scratch_offset;
  };

  // What the plan was bound for. Strides are empty if row-major, as in a Cell.
  struct Key {
    Key(const Cell& cell, bool with_contents);
    bool Admits(const Cell& cell) const;

    Extents shape;
    Extents strides;
    Tensor contents;
  };

  // A tensor that leaves the segment: known already, or new, or the memory of an import or of an
  // earlier result under another shape.
  struct Result {
    Tensor known;
    ElementType type;
    Extents shape;
    Extents strides;
    int shared_cell = -1;
  };

  std::vector<Key> keys;        // One for each import.
  std::vector<Result> results;  // One for each export.
  std::vector<Invocation> calls;
  std::vector<Address> addresses;
  size_t planned_bytes = 0;  // The memory plan's part of the arena. Amending may add to it.
  size_t arena_bytes = 0;
  bool may_skip_rows = false;

  // One for each step, shared with other plans wherever the step's inputs were the same.
  std::vector<std::shared_ptr<const BoundStep>> steps;
  std::vector<size_t> call_of_step;  // Meaningful for the steps that have a call.
  std::vector<std::unique_ptr<const BoundStep>> copies;
};

// What a workspace keeps for one segment.
struct PlanCache {
  // A constant in the type and layout that some kernel wants it in.
  struct Converted {
    const Operand* operand;
    Placement placement;
    Tensor tensor;
  };

  std::vector<std::unique_ptr<Plan>> plans;  // The one last used comes first.
  std::vector<Converted> constants;
};

// Binds the segment for the tensors now in its import cells. Steps whose inputs are as they were in
// the first plan of `cache` are not bound again.
std::unique_ptr<Plan> MakePlan(const Segment& segment, std::span<const Cell> cells,
                               PlanCache& cache, mlas::Workers& workers);

// Makes `plan` fit those tensors by binding only the steps that read a changed one. Returns false,
// and leaves the plan as it is, if that would change a buffer in the arena.
bool AmendPlan(const Segment& segment, std::span<const Cell> cells, Plan& plan,
               mlas::Workers& workers);

Placement PlacementOf(const Cell& cell);

// Finds or makes the plan, and runs it.
void RunSegment(const Segment& segment, std::span<Cell> cells, Workspace& workspace,
                OutputSet wanted);

}  // namespace ortolan
