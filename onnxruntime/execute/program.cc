#include "execute/program.h"

#include <algorithm>

#include "execute/plan/plan_store.h"
#include "execute/report.h"
#include "execute/workspace.h"

namespace ortolan {
namespace {

void RunDynamicStep(const Step& step, std::span<const int> expiring_cells, std::span<Cell> cells,
                    Workspace& workspace) {
  std::vector<Value> inputs(step.inputs.size());
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (step.sources[index] != Step::kNowhere) {
      inputs[index] = cells[step.sources[index]].value;
    } else if (step.inputs[index].constant) {
      inputs[index] = step.inputs[index].constant;
    }
  }

  // The step is now the only owner of what it reads last, and may change that in place.
  for (const int cell : expiring_cells) cells[cell] = {};

  std::vector<Value> outputs(step.outputs.size());
  const auto evaluate = [&] {
    const auto& kernel = static_cast<const DynamicKernel&>(*step.op);
    kernel.Evaluate(Evaluation(step, inputs, outputs, workspace));
  };
  try {
    if (workspace.observer) {
      ObserveDynamicStep(step, inputs, outputs, workspace, evaluate);
    } else {
      evaluate();
    }
  } catch (...) {
    RethrowWithContext(step.label);
  }

  for (size_t index = 0; index < outputs.size(); ++index) {
    if (step.targets[index] != Step::kNowhere) {
      cells[step.targets[index]] = {std::move(outputs[index]), {}};
    }
  }
}

// It is like folding, so no observer sees it. What fails is left to the run, which may not need it.
bool KeepExports(const Segment& segment, size_t cell_count, const Workspace& outer) try {
  KeptExports& kept = *segment.kept;
  if (kept.are_made.load(std::memory_order_acquire)) return true;

  const std::lock_guard lock(kept.mutex);
  if (kept.are_made) return true;

  Workspace workspace(outer.workers, outer.heap);
  workspace.cancelled = outer.cancelled;
  std::vector<Cell> cells(cell_count);
  RunSegment(segment, cells, workspace, OutputSet::All());

  kept.cells.reserve(segment.exports.size());
  for (const Segment::Export& exported : segment.exports) {
    kept.cells.push_back(std::move(cells[exported.cell]));
  }
  kept.are_made = true;
  return true;
} catch (const Error&) {
  return false;
}

void ProvideExports(const Segment& segment, std::span<Cell> cells, Workspace& workspace,
                    OutputSet wanted) {
  if (!segment.kept || !KeepExports(segment, cells.size(), workspace)) {
    RunSegment(segment, cells, workspace, wanted);
    return;
  }
  for (size_t index = 0; index < segment.exports.size(); ++index) {
    cells[segment.exports[index].cell] = segment.kept->cells[index];
  }
}

}  // namespace

void Program::Run(std::span<Cell> cells, std::span<Value> outputs, Workspace& workspace,
                  OutputSet wanted) const {
  for (size_t index = 0; index < results_.size(); ++index) {
    const Result& result = results_[index];
    const bool is_computed = !result.constant && result.cell >= static_cast<int>(input_count_);
    if (is_computed && outputs[index].is_tensor()) cells[result.cell].value = outputs[index];
  }

  for (const Action& action : actions_) {
    workspace.FailIfCancelled();
    const bool is_needed = action.serves.Meets(wanted);
    if (const auto* segment = std::get_if<Segment>(&action.work)) {
      if (is_needed) ProvideExports(*segment, cells, workspace, wanted);
    } else if (is_needed) {
      RunDynamicStep(*std::get<const Step*>(action.work), action.expiring_cells, cells, workspace);
    }
    for (const int cell : action.expiring_cells) cells[cell] = {};
  }

  for (size_t index = 0; index < results_.size(); ++index) {
    const Result& result = results_[index];
    if (!OutputSet::Of(index).Meets(wanted)) continue;
    if (result.constant) {
      outputs[index] = result.constant;
    } else {
      outputs[index] = cells[result.cell].value;
    }
  }
}

}  // namespace ortolan
