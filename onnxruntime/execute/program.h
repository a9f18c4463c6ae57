// A compiled graph: planned segments, with dynamic steps between them. Most models are one segment.
#pragma once

#include <span>
#include <variant>
#include <vector>

#include "execute/step.h"

namespace ortolan {

class PlanStore;
class Workspace;
struct KeptExports;

// Holds a value that outlives the segment or dynamic step that makes it.
struct Cell {
  Value value;

  // Empty if row-major. A tensor that only other segments read keeps the layout it was made in.
  Extents strides;
};

// Kernels that can all be bound before the first of them runs. Their values are numbered locally.
struct Segment {
  struct Import {
    int cell;
    int value;
    bool is_key = false;  // Its elements decide shapes.
  };
  struct Export {
    int cell;
    int value;
    const Operand* operand;
    bool must_be_row_major;
  };

  size_t number = 0;  // Unique within the session: it finds this segment's plans in a workspace.
  std::vector<const Step*> steps;
  std::vector<Import> imports;
  std::vector<Export> exports;
  int value_count = 0;

  // Else a bind could forbid skipping rows only after they were skipped.
  bool holds_all_row_guards = true;

  // For each value: the positions of the steps that read it, and its place in `exports` or -1.
  std::vector<absl::InlinedVector<int, 4>> readers;
  std::vector<int> export_of_value;

  std::shared_ptr<PlanStore> store;   // Null if one of its steps has an exclusive call.
  std::shared_ptr<KeptExports> kept;  // Set if it reads only constants.
};

class Program {
 public:
  struct Action {
    std::variant<Segment, const Step*> work;
    std::vector<int> expiring_cells;  // Nothing after this action reads them.
    OutputSet serves;
  };
  struct Result {
    int cell;
    Tensor constant;  // If set, the output is this and has no cell.
  };

  size_t input_count() const { return input_count_; }
  size_t output_count() const { return results_.size(); }

  // The first cells hold the inputs; the caller sizes `cells` with cell_count and fills those. An
  // output that already holds a tensor of the right type and shape is offered as its memory. Those
  // that are not `wanted` are left as they are.
  size_t cell_count() const { return cell_count_; }
  void Run(std::span<Cell> cells, std::span<Value> outputs, Workspace& workspace,
           OutputSet wanted = OutputSet::All()) const;

 private:
  friend class Scheduler;

  std::vector<std::unique_ptr<Step>> steps_;
  std::vector<Action> actions_;
  std::vector<Result> results_;
  size_t input_count_ = 0;
  size_t cell_count_ = 0;
};

}  // namespace ortolan
