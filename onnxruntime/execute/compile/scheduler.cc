#include "execute/compile/scheduler.h"

#include <algorithm>
#include <ranges>

#include "execute/plan/plan_store.h"

namespace ortolan {
namespace {

constexpr int kTimeOfConstants = -2;

// Nothing if a size is unknown. That of strings always is.
std::optional<uint64_t> BytesOf(std::span<const Operand> outputs) {
  double bytes = 0;
  for (const Operand& output : outputs) {
    if (!output.present) continue;
    const std::optional<Extents> shape =
        output.type.shape ? ToExtents(*output.type.shape) : std::nullopt;
    if (!shape || output.type.element == ElementType::kString) return std::nullopt;

    auto product = static_cast<double>(SizeOf(output.type.element));
    for (const int64_t size : *shape) product *= static_cast<double>(size);
    bytes += product;
  }
  if (!(bytes >= 0 && bytes <= kMostTensorBytes)) return std::nullopt;
  return static_cast<uint64_t>(bytes);
}

void IndexValues(Segment& segment) {
  segment.readers.resize(segment.value_count);
  for (int position = 0; position < std::ssize(segment.steps); ++position) {
    for (const int value : segment.steps[position]->sources) {
      if (value != Step::kNowhere) segment.readers[value].push_back(position);
    }
  }

  segment.export_of_value.assign(segment.value_count, -1);
  for (int index = 0; index < std::ssize(segment.exports); ++index) {
    segment.export_of_value[segment.exports[index].value] = index;
  }
}

}  // namespace

std::shared_ptr<Program> Scheduler::Schedule(const Graph& graph,
                                             std::vector<std::unique_ptr<Step>> steps,
                                             const std::vector<Tensor>& constant_outputs,
                                             Totals& totals) {
  Scheduler scheduler(graph);
  Program& program = *scheduler.program_;
  program.steps_ = std::move(steps);
  program.input_count_ = graph.inputs().size();
  for (const Edge* input : graph.inputs()) scheduler.CellOf(*scheduler.Find(input));

  scheduler.MarkDecidingEdges();
  const std::vector<bool> are_constant = scheduler.FindConstantSteps(totals.bytes_to_keep);
  std::vector<std::pair<int, size_t>> order;
  int now = -1;
  for (const size_t position : scheduler.DepthFirst(graph)) {
    if (!are_constant[position]) now = scheduler.AssignTime(position, now);
    order.emplace_back(are_constant[position] ? kTimeOfConstants : now, position);
  }
  std::ranges::sort(order);

  int segment_time = -1;
  for (const auto& [time, position] : order) {
    if (time % 2 != 0) {
      scheduler.AddDynamicStep(position);
      continue;
    }
    if (std::exchange(segment_time, time) != time) {
      Segment segment = {.number = totals.segment_count++};
      if (time == kTimeOfConstants) segment.kept = std::make_shared<KeptExports>();
      program.actions_.push_back({std::move(segment)});
    }
    scheduler.AddKernelStep(position);
  }

  for (size_t position = order.size(); position-- > 0;) scheduler.OfferParts(position);

  for (size_t index = 0; index < graph.outputs().size(); ++index) {
    Facts* facts = scheduler.Find(graph.outputs()[index]);
    program.results_.push_back({facts ? scheduler.CellOf(*facts) : -1, constant_outputs[index]});
    if (!facts) continue;
    facts->must_be_row_major = true;
    facts->last_action = static_cast<int>(program.actions_.size());
  }
  scheduler.FinishActions();
  scheduler.TraceOutputs(graph, order);
  scheduler.CountRowGuards();
  return std::move(scheduler.program_);
}

Scheduler::Scheduler(const Graph& graph) : nodes_(graph.Nodes()), indices_(graph.edge_count(), -1) {
  const auto add = [&](const Edge* edge, int position) {
    indices_[edge->number()] = static_cast<int>(facts_.size());
    facts_.push_back({.position = position});
  };
  for (const Edge* input : graph.inputs()) add(input, -1);
  for (int position = 0; position < std::ssize(nodes_); ++position) {
    for (const Edge* output : nodes_[position]->outputs()) {
      if (output) add(output, position);
    }
  }
}

Scheduler::Facts* Scheduler::Find(const Edge* edge) {
  return edge && indices_[edge->number()] >= 0 ? &facts_[indices_[edge->number()]] : nullptr;
}

void Scheduler::MarkDecidingEdges() {
  const auto helps_decide = [&](const Edge* edge) { return edge && Find(edge)->helps_decide; };

  for (size_t position = nodes_.size(); position-- > 0;) {
    const Node& node = *nodes_[position];
    Step& step = *program_->steps_[position];
    if (step.is_dynamic()) continue;

    // So far only a candidate: AssignTime withdraws it if it reads data.
    step.runs_at_bind = std::ranges::any_of(node.outputs(), helps_decide);
    for (size_t index = 0; index < node.inputs().size(); ++index) {
      Facts* input = Find(node.input(index));
      if (!input) continue;
      input->helps_decide |= step.decides(index) || (step.runs_at_bind && !step.measures(index));
    }
  }
}

std::vector<bool> Scheduler::FindConstantSteps(uint64_t& spare_bytes) {
  std::vector<bool> are_constant(nodes_.size());
  const auto is_constant = [&](const Edge* edge) { return !Find(edge) || Find(edge)->is_constant; };

  for (size_t position = 0; position < nodes_.size() && spare_bytes > 0; ++position) {
    Step& step = *program_->steps_[position];
    if (!std::ranges::all_of(nodes_[position]->inputs(), is_constant) || step.is_dynamic() ||
        step.traits.is_random || step.traits.guards_rows) {
      continue;
    }
    const std::optional<uint64_t> bytes = BytesOf(step.outputs);
    if (!bytes || *bytes > spare_bytes) continue;

    spare_bytes -= *bytes;
    are_constant[position] = true;
    step.runs_at_bind = false;
    for (const Edge* output : nodes_[position]->outputs()) {
      if (output) Find(output)->is_constant = true;
    }
  }

  // A view that repeats its input stays a view, unless another such step reads it.
  std::vector<bool> are_read(nodes_.size());
  for (size_t position = nodes_.size(); position-- > 0;) {
    if (program_->steps_[position]->traits.repeats_input && !are_read[position]) {
      are_constant[position] = false;
    }
    for (const Edge* input : nodes_[position]->inputs()) {
      if (are_constant[position] && Find(input)) are_read[Find(input)->position] = true;
    }
  }
  return are_constant;
}

// The positions of all nodes, each after those that it reads.
std::vector<size_t> Scheduler::DepthFirst(const Graph& graph) {
  std::vector<size_t> order;
  std::vector<bool> are_seen(nodes_.size());
  std::vector<std::pair<size_t, size_t>> path;  // Positions, each with its next input.

  const auto enter = [&](int position) {
    if (position < 0 || are_seen[position]) return;
    are_seen[position] = true;
    path.emplace_back(position, 0);
  };
  const auto position_of = [&](const Edge* edge) { return Find(edge) ? Find(edge)->position : -1; };
  const auto visit = [&](int root) {
    for (enter(root); !path.empty();) {
      auto& [position, input] = path.back();
      if (input < nodes_[position]->inputs().size()) {
        enter(position_of(nodes_[position]->input(input++)));
      } else {
        order.push_back(position);
        path.pop_back();
      }
    }
  };

  for (const Edge* output : graph.outputs()) visit(position_of(output));
  for (int position = 0; position < std::ssize(nodes_); ++position) visit(position);
  return order;
}

int Scheduler::AssignTime(size_t position, int now) {
  const Node& node = *nodes_[position];
  Step& step = *program_->steps_[position];
  const bool is_dynamic = step.is_dynamic();

  int time = now;
  for (size_t index = 0; index < node.inputs().size(); ++index) {
    const Facts* input = Find(node.input(index));
    if (!input) continue;
    const bool must_wait = !is_dynamic && step.decides(index) && !input->is_from_shapes;
    time = std::max(time, input->time + (must_wait ? 1 : 0));
    if (!input->is_from_shapes && !step.measures(index)) step.runs_at_bind = false;
  }
  if ((time % 2 != 0) != is_dynamic) ++time;

  // A plan may be dropped in the middle of a run, so no string may point into one.
  const auto is_text = [](const Operand& output) {
    return output.type.element == ElementType::kString;
  };
  if (step.traits.is_random || std::ranges::any_of(step.outputs, is_text)) {
    step.runs_at_bind = false;
  }

  for (const Edge* output : node.outputs()) {
    if (!output) continue;
    Find(output)->time = time;
    Find(output)->is_from_shapes = step.runs_at_bind;
  }
  return time;
}

int Scheduler::CellOf(Facts& facts) {
  if (facts.cell < 0) facts.cell = static_cast<int>(program_->cell_count_++);
  return facts.cell;
}

void Scheduler::AddDynamicStep(size_t position) {
  const Node& node = *nodes_[position];
  Step& step = *program_->steps_[position];
  const auto action = static_cast<int>(program_->actions_.size());
  program_->actions_.push_back({&step});

  for (size_t index = 0; index < node.inputs().size(); ++index) {
    Facts* input = Find(node.input(index));
    if (!input) continue;
    step.sources[index] = CellOf(*input);
    input->last_action = action;
    input->must_be_row_major = true;
  }
  for (size_t index = 0; index < node.outputs().size(); ++index) {
    Facts* output = Find(node.output(index));
    if (!output) continue;
    step.targets[index] = CellOf(*output);
    output->last_action = action;
  }
}

void Scheduler::AddKernelStep(size_t position) {
  const Node& node = *nodes_[position];
  Step& step = *program_->steps_[position];
  const int action = static_cast<int>(program_->actions_.size()) - 1;
  auto& segment = std::get<Segment>(program_->actions_.back().work);
  segment.steps.push_back(&step);

  for (size_t index = 0; index < node.inputs().size(); ++index) {
    Facts* input = Find(node.input(index));
    if (!input) continue;

    if (input->last_action != action) {
      input->last_action = action;
      input->import = static_cast<int>(segment.imports.size());
      segment.imports.push_back({CellOf(*input), segment.value_count++});
    }
    if (input->segment_action == action) {
      step.sources[index] = input->value;
      continue;
    }

    Segment::Import& import = segment.imports[input->import];
    step.sources[index] = import.value;
    import.is_key |= step.decides(index) || (step.runs_at_bind && !step.measures(index));
    input->must_be_row_major |= import.is_key;
  }

  for (size_t index = 0; index < node.outputs().size(); ++index) {
    Facts* output = Find(node.output(index));
    if (!output) continue;
    output->segment_action = output->last_action = action;
    output->value = step.targets[index] = segment.value_count++;
    output->operand = &step.outputs[index];
    output->producer = &step;
  }
}

// Later joins come first, so the parts of a join that is itself a part lie in the outermost one.
void Scheduler::OfferParts(size_t position) {
  const Node& node = *nodes_[position];
  const Step& step = *program_->steps_[position];
  const auto has_known_channels = [](const Edge* edge) {
    constexpr ElementType kTypes[] = {ElementType::kFloat32, ElementType::kUint8};
    return edge && std::ranges::count(kTypes, edge->element()) > 0 && edge->rank() > 2 &&
           (*edge->shape())[1].known();
  };
  if (!step.traits.joins_channels || step.runs_at_bind || !has_known_channels(node.output()) ||
      !std::ranges::all_of(node.inputs(), has_known_channels)) {
    return;
  }

  Step::Part part = step.part;
  if (part.whole == Step::kNowhere) part = {step.targets[0], (*node.output()->shape())[1].value()};

  for (const Edge* input : node.inputs()) {
    const Facts* facts = Find(input);
    const bool is_made_here = facts && facts->segment_action == Find(node.output())->segment_action;
    if (is_made_here && input == input->producer()->output() && !input->is_graph_output() &&
        facts->producer->part.whole == Step::kNowhere) {
      facts->producer->part = part;
    }
    part.first_channel += (*input->shape())[1].value();
  }
}

void Scheduler::FinishActions() {
  std::vector<Program::Action>& actions = program_->actions_;
  for (const Facts& facts : facts_) {
    if (facts.cell < 0) continue;

    if (facts.segment_action >= 0) {
      auto& segment = std::get<Segment>(actions[facts.segment_action].work);
      segment.exports.push_back({facts.cell, facts.value, facts.operand, facts.must_be_row_major});
    }
    if (facts.last_action >= 0 && facts.last_action < std::ssize(actions)) {
      actions[facts.last_action].expiring_cells.push_back(facts.cell);
    }
  }

  for (Program::Action& action : actions) {
    auto* segment = std::get_if<Segment>(&action.work);
    if (!segment) continue;

    IndexValues(*segment);
    const auto is_exclusive = [](const Step* step) { return step->traits.has_exclusive_call; };
    if (std::ranges::none_of(segment->steps, is_exclusive)) {
      segment->store = std::make_shared<PlanStore>();
    }
  }
}

// A step serves the outputs that depend on its elements. Beyond that, a segment is bound as a
// whole: if any of it runs, all its imports must exist, and those that decide shapes must be
// computed.
void Scheduler::TraceOutputs(const Graph& graph, std::span<const std::pair<int, size_t>> order) {
  for (size_t index = 0; index < graph.outputs().size(); ++index) {
    if (Facts* facts = Find(graph.outputs()[index])) facts->serves.Include(OutputSet::Of(index));
  }

  auto action = program_->actions_.rbegin();
  for (size_t end = order.size(); end > 0; ++action) {
    const auto* segment = std::get_if<Segment>(&action->work);
    const auto members = order.first(end).last(segment ? segment->steps.size() : 1);
    end -= members.size();

    for (const auto& [time, position] : members | std::views::reverse) {
      action->serves.Include(TraceStep(position));
    }
    for (const auto& [time, position] : members) {
      const Step& step = *program_->steps_[position];
      for (size_t index = 0; index < step.inputs.size(); ++index) {
        Facts* input = Find(nodes_[position]->input(index));
        if (!input) continue;
        input->must_exist_for.Include(action->serves);
        if (!segment || step.decides(index) || step.runs_at_bind)
          input->serves.Include(action->serves);
      }
    }
  }
}

// Returns the outputs for which the step's action must run.
OutputSet Scheduler::TraceStep(size_t position) {
  Step& step = *program_->steps_[position];

  // Leaving it out would change what it gives in later runs.
  if (step.traits.is_random) step.serves = OutputSet::All();

  OutputSet must_exist_for;
  for (const Edge* output : nodes_[position]->outputs()) {
    if (!output) continue;
    step.serves.Include(Find(output)->serves);
    must_exist_for.Include(Find(output)->must_exist_for);
  }
  for (size_t index = 0; index < step.inputs.size(); ++index) {
    Facts* input = Find(nodes_[position]->input(index));
    if (input && !step.measures(index)) input->serves.Include(step.serves);
  }

  must_exist_for.Include(step.serves);
  return must_exist_for;
}

void Scheduler::CountRowGuards() {
  const auto guards = [](const auto& step) { return step->traits.guards_rows; };
  const auto all = std::ranges::count_if(program_->steps_, guards);
  for (Program::Action& action : program_->actions_) {
    auto* segment = std::get_if<Segment>(&action.work);
    if (segment)
      segment->holds_all_row_guards = std::ranges::count_if(segment->steps, guards) == all;
  }
}

}  // namespace ortolan
