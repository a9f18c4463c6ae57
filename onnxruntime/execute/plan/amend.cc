// Changes a plan in place when new input shapes touch only a few steps, as when a decoder's mask or
// cache grows by a token. The cost is that of those steps, however long the segment is.
#include <algorithm>
#include <set>

#include "base/hash_table.h"
#include "execute/elastic.h"
#include "execute/plan/plan.h"

namespace ortolan {
namespace {

// An amended plan no longer serves the shapes that it had. So where more than one step in this many
// is touched, a new plan is made, and a caller that takes turns between shapes finds both cached.
constexpr size_t kFewestStepsPerRebind = 4;

// A value that is no longer what the plan was made for: an import, or a result of shape arithmetic.
// Neither lies in the arena, so nothing there has to move.
struct ChangedValue {
  Placement placement;
  Tensor known;
  Plan::Address address;
};

bool AreAlike(const Requests::Input& a, const Requests::Input& b) {
  return static_cast<const Placement&>(a) == b && a.is_read == b.is_read;
}

// Apart from their shapes.
bool AreAlike(const Requests::Output& a, const Requests::Output& b) {
  return a.type == b.type && a.view_of < 0 && b.view_of < 0 && a.may_overwrite == b.may_overwrite;
}

class Amendment {
 public:
  Amendment(const Segment& segment, const Plan& plan, mlas::Workers& workers)
      : segment_(segment), plan_(plan), workers_(workers) {}

  // Binds the affected steps again. Returns false as soon as one would disturb the rest of the
  // plan.
  bool Prepare(std::span<const Cell> cells) {
    for (size_t index = 0; index < segment_.imports.size(); ++index) {
      NoteImport(index, cells[segment_.imports[index].cell]);
    }

    while (!pending_.empty()) {
      const size_t touched = steps_.size() + pending_.size();
      if (touched * kFewestStepsPerRebind > segment_.steps.size()) return false;

      const size_t position = pending_.extract(pending_.begin()).value();
      try {
        if (!Rebind(position)) return false;
      } catch (...) {
        RethrowWithContext(segment_.steps[position]->label);
      }
    }
    return true;
  }

  // Allocates nothing, so the plan is never left half changed.
  void Apply(Plan& plan) {
    for (auto& [index, key] : keys_) plan.keys[index] = std::move(key);
    for (auto& [index, shape] : result_shapes_) plan.results[index].shape = std::move(shape);
    for (const auto& [index, address] : addresses_) plan.addresses[index] = address;

    for (auto& [position, bound] : steps_) {
      if (!segment_.steps[position]->runs_at_bind) {
        Replace(plan, plan.calls[plan.call_of_step[position]], *bound);
      }
      plan.steps[position] = std::move(bound);
    }
  }

 private:
  void NoteImport(size_t index, const Cell& cell) {
    if (plan_.keys[index].Admits(cell)) return;

    const Segment::Import& import = segment_.imports[index];
    const Plan::Key& key = keys_.emplace_back(index, Plan::Key(cell, import.is_key)).second;
    const auto base = static_cast<uint32_t>(Plan::kFirstImport + index);
    Change(import.value, {PlacementOf(cell), key.contents, {base, 0}});
  }

  void Change(int value, ChangedValue now) {
    changed_.emplace(value, std::move(now));
    pending_.insert(segment_.readers[value].begin(), segment_.readers[value].end());
  }

  const ChangedValue* ChangedInput(const Step& step, size_t input) const {
    const auto found = changed_.find(step.sources[input]);
    return found == changed_.end() ? nullptr : &found->second;
  }

  bool Rebind(size_t position) {
    const Step& step = *segment_.steps[position];
    const BoundStep& before = *plan_.steps[position];
    if (!step.runs_at_bind && !before.call) return false;

    const auto first_address = [&] {
      return plan_.calls[plan_.call_of_step[position]].first_address;
    };
    const auto* elastic = dynamic_cast<const Elastic*>(step.op.get());
    if (elastic && !step.runs_at_bind) {
      if (StillServes(*elastic, step, before)) {
        return AmendInputs(step, before, before, first_address());
      }
      // The step may remember values that it has since been spared.
      if (HasUnchangedDecidingInput(step)) return false;
    }

    BindInputs inputs = before.inputs;
    for (size_t index = 0; index < step.inputs.size(); ++index) {
      if (const ChangedValue* value = ChangedInput(step, index)) {
        inputs.placements[index] = value->placement;
        inputs.contents[index] = value->known;
      }
    }

    auto after = std::make_shared<BoundStep>(
        step.runs_at_bind ? EvaluateStep(step, std::move(inputs), workers_)
                          : BindStep(step, std::move(inputs), workers_.count()));
    steps_.emplace_back(position, after);
    if (step.runs_at_bind) return PassOnResults(step, *after);

    return after->call && after->requests.takes_offer == before.requests.takes_offer &&
           AmendInputs(step, before, *after, first_address()) &&
           AmendOutputs(step, before.requests, after->requests,
                        first_address() + step.inputs.size());
  }

  bool StillServes(const Elastic& elastic, const Step& step, const BoundStep& bound) const {
    for (size_t index = 0; index < step.inputs.size(); ++index) {
      const ChangedValue* value = ChangedInput(step, index);
      if (value == nullptr) continue;
      if (!value->known || !(value->placement == bound.inputs.placements[index])) return false;
      if (!elastic.Serves(step, bound.inputs, index, value->known)) return false;
    }
    return true;
  }

  bool HasUnchangedDecidingInput(const Step& step) const {
    for (size_t index = 0; index < step.inputs.size(); ++index) {
      const bool may_change = step.decides(index) && step.sources[index] != Step::kNowhere;
      if (may_change && !ChangedInput(step, index)) return true;
    }
    return false;
  }

  bool PassOnResults(const Step& step, const BoundStep& bound) {
    for (size_t index = 0; index < bound.results.size(); ++index) {
      const Tensor& result = bound.results[index];
      if (!result) continue;
      if (segment_.export_of_value[step.targets[index]] >= 0) return false;

      const Plan::Address address = {Plan::kAbsolute, reinterpret_cast<uintptr_t>(result.data())};
      Change(step.targets[index], {PlacementOf(result), result, address});
    }
    return true;
  }

  // A changed value must be read where it lies, then and now: a copy of it would need another size.
  bool AmendInputs(const Step& step, const BoundStep& before, const BoundStep& after,
                   size_t first_address) {
    const auto needs_copy = [](const BoundStep& bound, size_t index) {
      const Requests::Input& wanted = bound.requests.inputs[index];
      return wanted.is_read && !Satisfies(bound.inputs.placements[index], wanted);
    };

    for (size_t index = 0; index < step.inputs.size(); ++index) {
      const ChangedValue* value = ChangedInput(step, index);
      if (value == nullptr) {
        if (!AreAlike(before.requests.inputs[index], after.requests.inputs[index])) return false;
      } else if (needs_copy(before, index) || needs_copy(after, index)) {
        return false;
      } else {
        const bool is_read = after.requests.inputs[index].is_read;
        addresses_.emplace_back(first_address + index, is_read ? value->address : Plan::Address());
      }
    }
    return true;
  }

  // An output may change its shape only if it leaves the segment unread, in memory of its own.
  bool AmendOutputs(const Step& step, const Requests& before, const Requests& after,
                    size_t first_address) {
    for (size_t index = 0; index < step.outputs.size(); ++index) {
      if (!step.outputs[index].present) continue;
      const Requests::Output& now = after.outputs[index];
      if (!AreAlike(before.outputs[index], now)) return false;
      if (static_cast<const Placement&>(before.outputs[index]) == now) continue;

      const int value = step.targets[index];
      const int result = segment_.export_of_value[value];
      if (result < 0 || !segment_.readers[value].empty() || after.takes_offer) return false;

      const size_t own_base = Plan::kFirstImport + plan_.keys.size() + result;
      const bool stays_row_major = plan_.results[result].strides.empty() &&
                                   SameLayout(now.shape, now.strides, RowMajorStrides(now.shape));
      if (plan_.addresses[first_address + index].base != own_base || !stays_row_major) return false;
      result_shapes_.emplace_back(result, now.shape);
    }
    return true;
  }

  // Scratch lasts for one call, so all that outgrew their places share one after the planned ones.
  static void Replace(Plan& plan, Plan::Invocation& invocation, const BoundStep& bound) {
    const size_t scratch = bound.requests.scratch_bytes;
    if (scratch > invocation.bound->requests.scratch_bytes) {
      invocation.scratch_offset = plan.planned_bytes;
      plan.arena_bytes = std::max(plan.arena_bytes, plan.planned_bytes + scratch);
    }
    invocation.bound = &bound;
  }

  template <typename T>
  using Edits = std::vector<std::pair<size_t, T>>;

  const Segment& segment_;
  const Plan& plan_;
  mlas::Workers& workers_;

  HashMap<int, ChangedValue> changed_;
  std::set<size_t> pending_;  // Positions of the steps that read a changed value.

  Edits<Plan::Key> keys_;
  Edits<Extents> result_shapes_;
  Edits<Plan::Address> addresses_;
  Edits<std::shared_ptr<const BoundStep>> steps_;
};

}  // namespace

bool AmendPlan(const Segment& segment, std::span<const Cell> cells, const Plan& plan,
               std::shared_ptr<Plan>& amended, mlas::Workers& workers) {
  Amendment amendment(segment, plan, workers);
  if (!amendment.Prepare(cells)) return false;

  if (amended.get() != &plan) amended = std::make_shared<Plan>(plan);
  amendment.Apply(*amended);
  return true;
}

}  // namespace ortolan
