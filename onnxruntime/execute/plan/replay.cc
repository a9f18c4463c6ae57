// The steady state of a run: find the plan, allocate the outputs, make the calls.
#include <algorithm>

#include "execute/plan/plan_store.h"
#include "execute/report.h"
#include "execute/workspace.h"

namespace ortolan {
namespace {

using Bases = absl::InlinedVector<uintptr_t, 16>;

std::shared_ptr<const Plan> FindOtherPlan(const Segment& segment, std::span<const Cell> cells,
                                          CallersPlans& own, mlas::Workers& workers) {
  if (own.amended && own.amended->Fits(segment, cells)) return own.amended;

  if (!segment.store && !own.store) own.store = std::make_unique<PlanStore>();
  PlanStore& store = segment.store ? *segment.store : *own.store;
  if (std::shared_ptr<const Plan> found = store.Find(segment, cells)) return found;

  if (own.last && AmendPlan(segment, cells, *own.last, own.amended, workers)) return own.amended;

  std::shared_ptr<const Plan> made = MakePlan(segment, cells, own.last.get(), store, workers);
  store.Add(made);
  return made;
}

const Plan& FindPlan(const Segment& segment, std::span<const Cell> cells, Workspace& workspace) {
  CallersPlans& own = workspace.PlansOf(segment.number);
  if (!own.last || !own.last->Fits(segment, cells)) {
    own.last = FindOtherPlan(segment, cells, own, workspace.workers);
  }
  return *own.last;
}

uintptr_t AddressOf(const Cell& cell) {
  return reinterpret_cast<uintptr_t>(cell.value.tensor().data());
}

void ProvideResult(const Plan::Result& result, Cell& cell, std::span<const Cell> cells) {
  cell.strides = result.strides;
  if (result.known) {
    cell.value = result.known;
  } else if (result.shared_cell >= 0) {
    const Tensor& shared = cells[result.shared_cell].value.tensor();
    cell.value = Tensor(result.type, result.shape, shared.data(), shared.storage());
  } else {
    const Tensor* offered = cell.value.is_tensor() ? &cell.value.tensor() : nullptr;
    const bool fits = offered && offered->type() == result.type && offered->shape() == result.shape;
    if (!fits || result.type == ElementType::kString) {
      cell.value = Tensor(result.type, result.shape);
    }
  }
}

// A failed allocation is blamed on the node that is the likeliest cause.
const Step& StepWithLargestOutput(const Plan& plan, const Segment& segment) {
  const auto demand = [](const std::shared_ptr<const BoundStep>& bound) {
    size_t bytes = bound->requests.scratch_bytes;
    for (const Placement& output : bound->requests.outputs) {
      bytes += ByteSize(output.type, output.shape);
    }
    return bytes;
  };
  return *segment.steps[std::ranges::max_element(plan.steps, {}, demand) - plan.steps.begin()];
}

Bases ProvideMemory(const Plan& plan, const Segment& segment, std::span<Cell> cells,
                    Workspace& workspace) try {
  Bases bases = {0, reinterpret_cast<uintptr_t>(workspace.Arena(plan.arena_bytes))};
  for (const Segment::Import& import : segment.imports) {
    bases.push_back(AddressOf(cells[import.cell]));
  }

  for (size_t index = 0; index < plan.results.size(); ++index) {
    Cell& cell = cells[segment.exports[index].cell];
    ProvideResult(plan.results[index], cell, cells);
    bases.push_back(AddressOf(cell));
  }
  return bases;
} catch (...) {
  RethrowWithContext(StepWithLargestOutput(plan, segment).label);
}

}  // namespace

bool Plan::Key::Admits(const Cell& cell) const {
  const Tensor& tensor = cell.value.tensor();
  return shape == tensor.shape() && strides == cell.strides &&
         (!contents || Identical(contents, tensor));
}

bool Plan::Fits(const Segment& segment, std::span<const Cell> cells) const {
  for (size_t index = 0; index < keys.size(); ++index) {
    if (!keys[index].Admits(cells[segment.imports[index].cell])) return false;
  }
  return true;
}

void RunSegment(const Segment& segment, std::span<Cell> cells, Workspace& workspace,
                OutputSet wanted) {
  const Plan& plan = FindPlan(segment, cells, workspace);
  const Bases bases = ProvideMemory(plan, segment, cells, workspace);
  auto* const arena = reinterpret_cast<std::byte*>(bases[Plan::kArena]);

  absl::InlinedVector<void*, 16> operands(16);
  for (const Plan::Invocation& invocation : plan.calls) {
    workspace.FailIfCancelled();

    // A copy may serve later steps than the one that first asked for it.
    if (!invocation.step->serves.Meets(wanted) && !invocation.copied) continue;

    const size_t input_count = invocation.bound->requests.inputs.size();
    const size_t output_count = invocation.bound->requests.outputs.size();
    if (operands.size() < input_count + output_count) operands.resize(input_count + output_count);
    void** const data = operands.data();
    for (size_t index = 0; index < input_count + output_count; ++index) {
      const Plan::Address& address = plan.addresses[invocation.first_address + index];
      data[index] = reinterpret_cast<void*>(bases[address.base] + address.offset);
    }

    const Frame frame({data, input_count}, {data + input_count, output_count},
                      arena + invocation.scratch_offset, workspace.workers, workspace.texts,
                      plan.may_skip_rows);
    try {
      if (workspace.observer) {
        ObserveCall(plan, invocation, frame, workspace);
      } else {
        invocation.bound->call(frame);
      }
    } catch (...) {
      RethrowWithContext(invocation.step->label);
    }
  }
}

}  // namespace ortolan
