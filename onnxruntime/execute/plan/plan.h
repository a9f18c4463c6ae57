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

  bool Fits(const Segment& segment, std::span<const Cell> cells) const;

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
  std::vector<std::shared_ptr<const BoundStep>> copies;
};

// Binds the segment for the tensors now in its import cells. Steps whose inputs are as they were in
// `previous`, if there is one, are not bound again.
std::unique_ptr<Plan> MakePlan(const Segment& segment, std::span<const Cell> cells,
                               const Plan* previous, PlanStore& store, mlas::Workers& workers);

// Makes `amended` fit those tensors, as `plan` with only the steps bound again that read a changed
// one. If it is that plan, it changes in place. Returns false, and leaves it as it is, if a buffer
// in the arena would change.
bool AmendPlan(const Segment& segment, std::span<const Cell> cells, const Plan& plan,
               std::shared_ptr<Plan>& amended, mlas::Workers& workers);

Placement PlacementOf(const Cell& cell);

// Finds or makes the plan, and runs it.
void RunSegment(const Segment& segment, std::span<Cell> cells, Workspace& workspace,
                OutputSet wanted);

}  // namespace ortolan
