// Makes a plan in one walk over a segment's steps. Each step is bound to its inputs as they lie,
// copies are inserted where it wants them otherwise, and its outputs get buffers. Once every
// buffer's last reader is known, the buffers get their places in the arena.
#include <algorithm>

#include "base/copy/copy.h"
#include "execute/plan/memory_plan.h"
#include "execute/plan/plan_store.h"

namespace ortolan {
namespace {

struct Buffer {
  uint32_t base;  // See Plan::Address.
  size_t bytes = 0;
  size_t first_call = 0;
  size_t last_call = 0;
  absl::InlinedVector<int, 2> may_replace;  // Buffers that its first call is allowed to overwrite.
};

// A place in a buffer. Buffer 0 is all of memory, and serves constants and absent operands.
struct Reference {
  int buffer = 0;
  uintptr_t offset = 0;
};

using References = absl::InlinedVector<Reference, 8>;

struct Location {
  Placement placement;
  Reference reference;
};

struct LocalValue {
  absl::InlinedVector<Location, 1> locations;  // As it was made, then any copies.
  Tensor known;
  const Step* producer = nullptr;
  Location parts;  // Where some of its channels were made ahead of it, if any were.
};

Reference ReferenceTo(const Tensor& tensor) {
  return {0, reinterpret_cast<uintptr_t>(tensor.data())};
}

class Planner {
 public:
  Planner(const Segment& segment, const Plan* previous, PlanStore& store, mlas::Workers& workers)
      : segment_(segment),
        store_(store),
        previous_(previous),
        workers_(workers),
        values_(segment.value_count) {}

  std::unique_ptr<Plan> Make(std::span<const Cell> cells) {
    plan_->may_skip_rows = segment_.holds_all_row_guards;
    plan_->steps.reserve(segment_.steps.size());
    plan_->call_of_step.resize(segment_.steps.size());
    if (previous_) {
      plan_->calls.reserve(previous_->calls.size());
      references_.reserve(previous_->addresses.size());
      buffers_.reserve(segment_.value_count + previous_->calls.size());
    }

    for (size_t index = 0; index < segment_.imports.size(); ++index) {
      Import(index, cells[segment_.imports[index].cell]);
    }

    try {
      for (const Step* step : segment_.steps) {
        step_ = step;
        AddStep(Bound());
      }
      for (const Segment::Export& result : segment_.exports) {
        step_ = values_[result.value].producer;
        Export(result);
      }
      AssignAddresses();
    } catch (...) {
      RethrowWithContext(step_->label);
    }
    return std::move(plan_);
  }

 private:
  void Import(size_t index, const Cell& cell) {
    const Segment::Import& import = segment_.imports[index];
    LocalValue& value = values_[import.value];
    value.known = plan_->keys.emplace_back(cell, import.is_key).contents;

    const Reference memory = NewBuffer(cell.value.tensor().bytes(), Plan::kFirstImport + index);
    value.locations.push_back({PlacementOf(cell), memory});
  }

  bool InputsAreAsIn(const BoundStep& earlier) const {
    for (size_t index = 0; index < step_->sources.size(); ++index) {
      if (step_->sources[index] == Step::kNowhere) continue;
      const LocalValue& value = values_[step_->sources[index]];
      if (value.locations.front().placement != earlier.inputs.placements[index]) return false;
      if (value.known && !Identical(value.known, earlier.inputs.contents[index])) return false;
    }
    return true;
  }

  const BoundStep& Bound() {
    const size_t position = plan_->steps.size();
    if (previous_ && InputsAreAsIn(*previous_->steps[position])) {
      return *plan_->steps.emplace_back(previous_->steps[position]);
    }

    const size_t count = step_->inputs.size();
    BindInputs inputs{std::vector<Placement>(count), std::vector<Tensor>(count)};
    for (size_t index = 0; index < count; ++index) {
      const int source = step_->sources[index];
      if (source == Step::kNowhere) {
        inputs.placements[index] = PlacementOf(step_->inputs[index]);
      } else {
        inputs.placements[index] = values_[source].locations.front().placement;
        inputs.contents[index] = values_[source].known;
      }
    }

    BoundStep bound = step_->runs_at_bind ? EvaluateStep(*step_, std::move(inputs), workers_)
                                          : BindStep(*step_, std::move(inputs), workers_.count());
    return *plan_->steps.emplace_back(std::make_shared<const BoundStep>(std::move(bound)));
  }

  void AddStep(const BoundStep& bound) {
    if (step_->runs_at_bind) {
      for (size_t index = 0; index < bound.results.size(); ++index) {
        const Tensor& result = bound.results[index];
        if (result) Define(index, {PlacementOf(result), ReferenceTo(result)}).known = result;
      }
      return;
    }

    const Requests& requests = bound.requests;
    if (requests.forbids_skipping_rows) plan_->may_skip_rows = false;

    References operands(requests.inputs.size() + requests.outputs.size());
    for (size_t index = 0; index < requests.inputs.size(); ++index) {
      if (requests.inputs[index].is_read) operands[index] = Input(index, requests.inputs[index]);
    }
    for (size_t index = 0; index < requests.outputs.size(); ++index) {
      if (!step_->outputs[index].present) continue;
      const Reference memory = Output(requests, requests.outputs[index], operands);
      operands[requests.inputs.size() + index] = memory;
      Define(index, {requests.outputs[index], memory});
    }
    plan_->call_of_step[plan_->steps.size() - 1] = plan_->calls.size();
    if (bound.call) AddCall(bound, operands, nullptr);

    for (size_t index = 0; index < requests.outputs.size(); ++index) NarrowIfNeeded(index);
  }

  LocalValue& Define(size_t output, Location location) {
    LocalValue& value = values_[step_->targets[output]];
    value.locations.push_back(std::move(location));
    value.producer = step_;
    return value;
  }

  // A value that leaves the segment is rounded on its way, so its readers here must see that too.
  bool StaysWide(size_t output, ElementType held) const {
    return held == ElementType::kFloat32 && output < 32 && (step_->wide_outputs >> output & 1) &&
           segment_.export_of_value[step_->targets[output]] < 0;
  }

  // The rounding or wrapping of a result is part of its meaning.
  void NarrowIfNeeded(size_t output) {
    const Operand& operand = step_->outputs[output];
    if (!operand.present) return;

    LocalValue& value = values_[step_->targets[output]];
    const Placement held = value.locations.front().placement;
    if (held.type == operand.type.element || StaysWide(output, held.type)) return;

    Locate(value, Packed(held, operand.type.element), operand);
    value.locations.erase(value.locations.begin());
  }

  static Placement Packed(const Placement& held, ElementType type) {
    return {type, held.shape, PackedStrides(held.shape, MemoryOrder(held.shape, held.strides))};
  }

  Reference Input(size_t index, const Placement& wanted) {
    const Operand& operand = step_->inputs[index];
    const int source = step_->sources[index];
    if (source != Step::kNowhere) return Locate(values_[source], wanted, operand);
    if (!operand.constant) return {};

    if (Satisfies(PlacementOf(operand.constant), wanted)) return ReferenceTo(operand.constant);
    return {0, reinterpret_cast<uintptr_t>(store_.Converted(operand.constant, wanted, workers_))};
  }

  Reference Output(const Requests& requests, const Requests::Output& output,
                   const References& operands) {
    if (output.view_of >= 0) {
      const Reference viewed = operands[output.view_of];
      return {viewed.buffer, viewed.offset + output.view_offset * SizeOf(output.type)};
    }

    if (&output == requests.outputs.data()) {
      if (requests.takes_offer) return PlaceAsPart(output);

      const Location& parts = values_[step_->targets[0]].parts;
      if (parts.placement.shape == output.shape && Satisfies(parts.placement, output)) {
        return parts.reference;
      }
    }

    const Reference memory = NewBuffer(ByteSize(output.type, output.shape));
    for (size_t input = 0; input < std::min<size_t>(requests.inputs.size(), 32); ++input) {
      if ((output.may_overwrite >> input & 1) && MayOverwrite(requests, output, operands, input)) {
        buffers_[memory.buffer].may_replace.push_back(operands[input].buffer);
      }
    }
    return memory;
  }

  // The first part to be made provides the memory of the whole. Parts that disagree about its shape
  // are an error, which the joining step reports before anything runs.
  Reference PlaceAsPart(const Placement& output) {
    const Step::Part& part = step_->part;
    Placement whole = output;
    whole.shape[1] = part.whole_channels;

    Location& parts = values_[part.whole].parts;
    if (parts.placement != whole) parts = {whole, NewBuffer(ByteSize(whole.type, whole.shape))};
    return {parts.reference.buffer,
            static_cast<uintptr_t>(part.first_channel * SizeOf(whole.type))};
  }

  // Every input in that buffer must be the whole buffer, lie as the output will, and be offered.
  bool MayOverwrite(const Requests& requests, const Requests::Output& output,
                    const References& operands, size_t input) const {
    const int buffer = operands[input].buffer;
    for (size_t other = 0; other < requests.inputs.size(); ++other) {
      if (operands[other].buffer != buffer) continue;
      const Placement& read = requests.inputs[other];
      const bool is_offered = other < 32 && (output.may_overwrite >> other & 1);
      if (!is_offered || operands[other].offset != 0 || read.shape != output.shape) return false;
      if (!Satisfies(read, output)) return false;
    }
    return buffers_[buffer].bytes == ByteSize(output.type, output.shape);
  }

  // Where the value lies as wanted. If it does nowhere yet, it is copied.
  Reference Locate(LocalValue& value, const Placement& wanted, const Operand& operand) {
    for (const Location& location : value.locations) {
      if (Satisfies(location.placement, wanted)) return location.reference;
    }
    return Copy(value, wanted, operand);
  }

  Reference Copy(LocalValue& value, const Placement& wanted, const Operand& operand) {
    const Location source = value.locations.front();
    const Reference target = NewBuffer(ByteSize(wanted.type, wanted.shape));
    value.locations.push_back({wanted, target});
    if (ElementCount(wanted.shape) == 0) return target;

    const Placement& held = source.placement;
    auto copy = std::make_shared<BoundStep>();
    copy->requests.inputs.push_back({held});
    copy->requests.outputs.push_back({wanted});
    copy->call = [copier = PlanCopy(held.shape, {held.type, held.strides},
                                    {wanted.type, wanted.strides})](const Frame& frame) {
      copier(frame.input(0), frame.output(), frame.workers());
    };
    AddCall(*plan_->copies.emplace_back(std::move(copy)), {source.reference, target}, &operand);
    return target;
  }

  Reference NewBuffer(size_t bytes, size_t base = Plan::kArena) {
    const size_t now = plan_->calls.size();
    buffers_.push_back({static_cast<uint32_t>(base), bytes, now, now});
    return {static_cast<int>(buffers_.size()) - 1, 0};
  }

  void AddCall(const BoundStep& bound, const References& operands, const Operand* copied) {
    scratch_buffers_.push_back(NewBuffer(bound.requests.scratch_bytes).buffer);
    for (const Reference& operand : operands) {
      buffers_[operand.buffer].last_call = plan_->calls.size();
    }
    plan_->calls.push_back({&bound, step_, copied, references_.size(), 0});
    references_.insert(references_.end(), operands.begin(), operands.end());
  }

  // A value that fills a buffer leaves in that buffer, so that its producer writes the result
  // itself.
  void Export(const Segment::Export& exported) {
    LocalValue& value = values_[exported.value];
    const size_t own_base = Plan::kFirstImport + plan_->keys.size() + plan_->results.size();
    Plan::Result& result = plan_->results.emplace_back();
    result.known = value.known;
    if (value.known) return;

    Placement wanted = Packed(value.locations.front().placement, exported.operand->type.element);
    const Extents row_major = RowMajorStrides(wanted.shape);
    if (exported.must_be_row_major || SameLayout(wanted.shape, wanted.strides, row_major)) {
      wanted.strides = row_major;
    } else {
      result.strides = wanted.strides;
    }
    result.type = wanted.type;
    result.shape = wanted.shape;

    Reference memory = Locate(value, wanted, *exported.operand);
    const bool fills_buffer = memory.buffer != 0 && memory.offset == 0 &&
                              buffers_[memory.buffer].bytes == ByteSize(wanted.type, wanted.shape);
    if (!fills_buffer) memory = Copy(value, wanted, *exported.operand);

    Buffer& buffer = buffers_[memory.buffer];
    if (buffer.base == Plan::kArena) {
      buffer.base = own_base;
    } else {
      result.shared_cell = CellOfBase(buffer.base);
    }
  }

  int CellOfBase(size_t base) const {
    const size_t index = base - Plan::kFirstImport;
    const size_t imports = segment_.imports.size();
    return index < imports ? segment_.imports[index].cell : segment_.exports[index - imports].cell;
  }

  void AssignAddresses() {
    std::vector<Lifetime> lifetimes;
    lifetimes.reserve(buffers_.size());
    for (const Buffer& buffer : buffers_) {
      const size_t bytes = buffer.base == Plan::kArena ? buffer.bytes : 0;
      Lifetime& lifetime =
          lifetimes.emplace_back(Lifetime{bytes, buffer.first_call, buffer.last_call});
      for (const int other : buffer.may_replace) {
        const bool ends_here = buffers_[other].last_call == buffer.first_call;
        if (ends_here && buffers_[other].base == Plan::kArena) lifetime.predecessor = other;
      }
    }
    const MemoryPlan memory = PlanMemory(lifetimes);
    plan_->arena_bytes = plan_->planned_bytes = memory.bytes;

    plan_->addresses.reserve(references_.size());
    for (const auto& [buffer, offset] : references_) {
      plan_->addresses.push_back({buffers_[buffer].base, memory.offsets[buffer] + offset});
    }
    for (size_t call = 0; call < plan_->calls.size(); ++call) {
      plan_->calls[call].scratch_offset = memory.offsets[scratch_buffers_[call]];
    }
  }

  const Segment& segment_;
  PlanStore& store_;
  const Plan* previous_;
  mlas::Workers& workers_;

  std::unique_ptr<Plan> plan_ = std::make_unique<Plan>();
  const Step* step_ = nullptr;  // The one being planned.
  std::vector<LocalValue> values_;
  std::vector<Buffer> buffers_ = {{Plan::kAbsolute}};
  std::vector<Reference> references_;  // These become the plan's addresses.
  std::vector<int> scratch_buffers_;   // One for each call.
};

}  // namespace

Plan::Key::Key(const Cell& cell, bool with_contents)
    : shape(cell.value.tensor().shape()), strides(cell.strides) {
  if (with_contents) contents = cell.value.tensor().Clone();
}

Placement PlacementOf(const Cell& cell) {
  Placement placement = PlacementOf(cell.value.tensor());
  if (!cell.strides.empty()) placement.strides = cell.strides;
  return placement;
}

std::unique_ptr<Plan> MakePlan(const Segment& segment, std::span<const Cell> cells,
                               const Plan* previous, PlanStore& store, mlas::Workers& workers) {
  return Planner(segment, previous, store, workers).Make(cells);
}

}  // namespace ortolan
