#include "execute/compile/scheduler.h"

#include <algorithm>
#include <ranges>

namespace ortolan {
namespace {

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
                                             size_t& segment_count) {
  Scheduler scheduler(graph);
  Program& program = *scheduler.program_;
  program.steps_ = std::move(steps);
  program.input_count_ = graph.inputs().size();
  for (const Edge* input : graph.inputs()) scheduler.CellOf(*scheduler.Find(input));

  scheduler.MarkDecidingEdges();
  std::vector<std::pair<int, size_t>> order;
  for (size_t position = 0; position < program.steps_.size(); ++position) {
    order.emplace_back(scheduler.AssignTime(position), position);
  }
  std::ranges::sort(order);

  int segment_time = -1;
  for (const auto& [time, position] : order) {
    if (time % 2 != 0) {
      scheduler.AddDynamicStep(position);
      continue;
    }
    if (std::exchange(segment_time, time) != time) {
      program.actions_.push_back({Segment{.number = segment_count++}});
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

Scheduler::Scheduler(const Graph& graph) : nodes_(graph.Nodes()) {
  for (const Edge* input : graph.inputs()) indices_.emplace(input, indices_.size());
  for (const Node* node : nodes_) {
    for (const Edge* output : node->outputs()) {
      if (output) indices_.emplace(output, indices_.size());
    }
  }
  facts_.resize(indices_.size());
}

Scheduler::Facts* Scheduler::Find(const Edge* edge) {
  const auto found = indices_.find(edge);
  return found == indices_.end() ? nullptr : &facts_[found->second];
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

int Scheduler::AssignTime(size_t position) {
  const Node& node = *nodes_[position];
  Step& step = *program_->steps_[position];
  const bool is_dynamic = step.is_dynamic();

  int time = -1;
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
    if (auto* segment = std::get_if<Segment>(&action.work)) IndexValues(*segment);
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
