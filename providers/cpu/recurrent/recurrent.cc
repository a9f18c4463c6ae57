#include "cpu/recurrent/recurrent.h"

#include <algorithm>

#include "cpu/common/arithmetic.h"
#include "mlas/runtime/tasks.h"

namespace ortolan::cpu {
namespace {

enum class Direction : uint8_t { kForward, kReverse, kBidirectional };

void CheckLengths(const int32_t* lengths, int64_t batch, int64_t steps) {
  for (int64_t index = 0; lengths != nullptr && index < batch; ++index) {
    if (lengths[index] < 0 || lengths[index] > steps) {
      Fail("sequence_lens holds ", lengths[index], ", but the input has ", steps, " steps");
    }
  }
}

// An absent source reads as zeros, and an absent target is skipped.
template <typename T>
void CopyRow(const T* source, int64_t source_row, T* target, int64_t target_row, int64_t size) {
  if (target == nullptr) return;
  if (source == nullptr) {
    std::fill_n(target + target_row * size, size, 0);
  } else {
    std::copy_n(source + source_row * size, size, target + target_row * size);
  }
}

}  // namespace

// Whatever the layout attribute says, in memory the input is [step][batch][size], the output
// [step][batch][direction][hidden], and a state [direction][batch][hidden].
struct Recurrent::Plan {
  int64_t steps, batch, input_size, hidden;
  Products products;

  struct Work {
    Scratch from_input, from_state, state, memory;
  } work[2];
};

Recurrent::Recurrent(const Node& node, CellKind kind, bool depth_first)
    : gates_(kind == CellKind::kRnn ? 1 : (kind == CellKind::kGru ? 3 : 4)),
      hidden_(node.IntIn("hidden_size", kNotNegative, 0)),
      depth_first_(depth_first),
      batch_first_(node.Flag("layout")) {
  const auto direction =
      node.Choice<Direction>("direction", {"forward", "reverse", "bidirectional"});
  starts_reversed_ = direction == Direction::kReverse;
  cells_.emplace_back(node, kind, 0);
  if (direction == Direction::kBidirectional) cells_.emplace_back(node, kind, 1);
}

void Recurrent::InferShapes(ShapeRule& rule) const {
  for (const int input : {kInput, kWeights, kStateWeights}) rule.RequireRank(input, 3);
  const Shape& input = rule.shape(kInput);
  const Dim steps = input[batch_first_ ? 1 : 0];
  const Dim batch = input[batch_first_ ? 0 : 1];
  const Dim directions = std::ssize(cells_);
  const Dim hidden = hidden_ != 0 ? hidden_ : rule.shape(kStateWeights)[depth_first_ ? 1 : 2];

  const auto require_weights = [&](int index, Dim depth) {
    rule.RequireShape(index, depth_first_ ? Shape{directions, depth, gates_ * hidden}
                                          : Shape{directions, gates_ * hidden, depth});
  };
  require_weights(kWeights, input[2]);
  require_weights(kStateWeights, hidden);

  const Shape state =
      batch_first_ ? Shape{batch, directions, hidden} : Shape{directions, batch, hidden};
  const auto allow = [&](int index, const Shape& shape) {
    if (rule.has_input(index)) rule.RequireShape(index, shape);
  };
  allow(kBias, {directions, 2 * gates_ * hidden});
  allow(kLengths, {batch});
  allow(kState, state);
  allow(kMemory, state);
  allow(kPeepholes, {directions, 3 * hidden});

  rule.SetShape(kSequence, batch_first_ ? Shape{batch, steps, directions, hidden}
                                        : Shape{steps, directions, batch, hidden});
  rule.SetShape(kLastState, state);
  rule.SetShape(kLastMemory, state);
}

Call Recurrent::Bind(Binding& binding) const {
  const ElementType type = binding.ComputeInFloat();
  binding.ReadAs(kLengths, ElementType::kInt32);
  const AxisOrder order = batch_first_ ? AxisOrder{1, 0, 2} : AxisOrder{0, 1, 2};
  for (const int input : {kInput, kState, kMemory}) {
    if (binding.has_input(input)) binding.ReadInOrder(input, order);
  }
  for (const int output : {kLastState, kLastMemory}) {
    if (binding.has_output(output)) binding.WriteInOrder(output, order);
  }
  if (binding.has_output(kSequence)) {
    binding.WriteInOrder(kSequence, batch_first_ ? AxisOrder{1, 0, 2, 3} : AxisOrder{0, 2, 1, 3});
  }

  const Extents& input = binding.shape(kInput);
  Plan plan = {input[order[0]], input[order[1]], input[2],
               binding.shape(kStateWeights)[depth_first_ ? 1 : 2], BindProducts(binding)};
  const auto reserve = [&](int64_t steps, int64_t gates) {
    return binding.ReserveScratch(ByteSize(type, Extents{steps, plan.batch, gates, plan.hidden}));
  };
  for (size_t direction = 0; direction < cells_.size(); ++direction) {
    plan.work[direction] = {reserve(plan.steps, gates_), reserve(1, gates_), reserve(1, 1),
                            reserve(1, 1)};
  }

  // A thread for each direction spares the hand-over at every step, unless a step has work for
  // more threads than two.
  const size_t weights = gates_ * plan.hidden * plan.hidden;
  const size_t step_work = weights * std::max<size_t>(plan.batch, mlas::kWorkPerValueMoved);
  const bool side_by_side = mlas::TaskCount(step_work * plan.steps, 2) > 1 && cells_.size() == 2 &&
                            (binding.worker_count() <= 3 || mlas::TaskCount(step_work, 4) < 4);
  ReportProduct(binding, side_by_side ? "a task for each direction" : "",
                2.0 * cells_.size() * plan.steps * plan.batch * gates_ * plan.hidden *
                    (plan.input_size + plan.hidden),
                std::max(plan.products.input->arithmetic(), plan.products.state->arithmetic()));

  const auto run = type == ElementType::kFloat64 ? &Recurrent::RunDirection<double>
                                                 : &Recurrent::RunDirection<float>;
  return [=, this](const Frame& frame) {
    CheckLengths(frame.input<int32_t>(kLengths), plan.batch, plan.steps);
    plan.products.input->Start(frame);
    plan.products.state->Start(frame);
    if (plan.products.candidate) plan.products.candidate->Start(frame);

    mlas::Workers one_thread;
    (side_by_side ? frame.workers() : one_thread).Run(cells_.size(), [&](size_t direction, int) {
      (this->*run)(plan, frame, direction, side_by_side ? one_thread : frame.workers());
    });
  };
}

template <typename T>
void Recurrent::RunDirection(const Plan& plan, const Frame& frame, int direction,
                             mlas::Workers& workers) const {
  const int64_t batch = plan.batch;
  const int64_t hidden = plan.hidden;
  const int64_t width = gates_ * hidden;
  const Cell& cell = cells_[direction];
  const Plan::Work& work = plan.work[direction];
  T* from_input = frame.scratch<T>(work.from_input);
  T* from_state = frame.scratch<T>(work.from_state);
  T* state = frame.scratch<T>(work.state);
  T* memory = frame.scratch<T>(work.memory);

  const auto part = [&](int input, int64_t size, int64_t offset) {
    const T* data = frame.input<T>(input);
    return data != nullptr ? data + direction * size + offset : nullptr;
  };
  const int32_t* lengths = frame.input<int32_t>(kLengths);
  const auto length = [&](int64_t entry) { return lengths ? lengths[entry] : plan.steps; };

  CopyRow(frame.input<T>(kState), direction, state, 0, batch * hidden);
  CopyRow(frame.input<T>(kMemory), direction, memory, 0, batch * hidden);
  plan.products.input->Multiply(frame,
                                {direction, plan.steps * batch, frame.input(kInput),
                                 plan.input_size, part(kBias, 2 * width, 0), from_input, width},
                                workers);

  for (int64_t turn = 0; turn < plan.steps; ++turn) {
    const int64_t step = starts_reversed_ || direction == 1 ? plan.steps - 1 - turn : turn;
    const auto multiply = [&](const BoundProjection& weights, const T* left, int64_t column) {
      weights.Multiply(frame,
                       {direction, batch, left, hidden, part(kBias, 2 * width, width + column),
                        from_state + column, width, turn % 2 == 1},
                       workers);
    };
    const auto rows = [&](int64_t entry) {
      return CellRows<T>{hidden,
                         from_input + (step * batch + entry) * width,
                         from_state + entry * width,
                         part(kPeepholes, 3 * hidden, 0),
                         state + entry * hidden,
                         memory + entry * hidden};
    };

    multiply(*plan.products.state, state, 0);
    if (cell.resets_first()) {
      for (int64_t entry = 0; entry < batch; ++entry) cell.Reset(rows(entry));
      multiply(*plan.products.candidate, memory, 2 * hidden);
    }

    // Beyond its length, a sequence keeps its state and puts out zeros.
    for (int64_t entry = 0; entry < batch; ++entry) {
      const bool is_running = step < length(entry);
      if (is_running) cell.Step(rows(entry));
      CopyRow(is_running ? state : nullptr, entry, frame.output<T>(kSequence),
              (step * batch + entry) * std::ssize(cells_) + direction, hidden);
    }
  }

  for (int64_t entry = 0; entry < batch; ++entry) {
    const bool has_run = length(entry) > 0;
    const int64_t row = direction * batch + entry;
    CopyRow(has_run ? state : nullptr, entry, frame.output<T>(kLastState), row, hidden);
    CopyRow(has_run ? memory : nullptr, entry, frame.output<T>(kLastMemory), row, hidden);
  }
}

namespace {

class FloatRecurrent final : public Recurrent {
 public:
  FloatRecurrent(const Node& node, CellKind kind)
      : Recurrent(node, kind),
        input_({kWeights, true}),
        state_({kStateWeights, true, gates(), 0, resets_first() ? 2 : gates()}),
        candidate_({kStateWeights, true, 3, 2, 3}) {}

  void Prepare(Preparation& preparation) override {
    if (input_.Prepare(preparation)) preparation.Release(kWeights);
    if (resets_first()) candidate_.Prepare(preparation);
    if (state_.Prepare(preparation)) preparation.Release(kStateWeights);
  }

 private:
  Products BindProducts(Binding& binding) const override {
    return {input_.Bind(binding), state_.Bind(binding),
            resets_first() ? candidate_.Bind(binding) : nullptr};
  }

  Projection input_;
  Projection state_;
  Projection candidate_;
};

}  // namespace

OperatorRows RecurrentOperators() {
  static constexpr OperatorRow kRows[] = {
      {"GRU", Make<FloatRecurrent, CellKind::kGru>},
      {"LSTM", Make<FloatRecurrent, CellKind::kLstm>},
      {"RNN", Make<FloatRecurrent, CellKind::kRnn>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
