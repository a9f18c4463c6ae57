// The steady state of a run: find the plan, allocate the outputs, make the calls.
#include <algorithm>

#include "execute/plan/plan.h"
#include "execute/report.h"
#include "execute/workspace.h"

namespace ortolan {
namespace {

// Enough for a service that pads its batches to a few sizes. Beyond that a run rebinds, which costs
// about a microsecond for each step whose shapes changed.
constexpr size_t kMostPlansPerSegment = 16;

using Bases = absl::InlinedVector<uintptr_t, 16>;

bool Fits(const Plan& plan, const Segment& segment, std::span<const Cell> cells) {
  for (size_t index = 0; index < plan.keys.size(); ++index) {
    if (!plan.keys[index].Admits(cells[segment.imports[index].cell])) return false;
  }
  return true;
}

const Plan& FindPlan(const Segment& segment, std::span<const Cell> cells, Workspace& workspace) {
  PlanCache& cache = workspace.PlansOf(segment.number);
  auto& plans = cache.plans;

  auto found = std::ranges::find_if(plans, [&](auto& plan) { return Fits(*plan, segment, cells); });
  if (found == plans.end()) {
    if (!plans.empty() && AmendPlan(segment, cells, *plans.front(), workspace.workers)) {
      return *plans.front();
    }

    std::unique_ptr<Plan> plan = MakePlan(segment, cells, cache, workspace.workers);
    if (plans.size() == kMostPlansPerSegment) plans.pop_back();
    found = plans.insert(plans.end(), std::move(plan));
  }
  std::rotate(plans.begin(), found, found + 1);
  return *plans.front();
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
