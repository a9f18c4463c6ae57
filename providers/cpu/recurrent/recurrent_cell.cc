#include "cpu/recurrent/recurrent_cell.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/strings/match.h"
#include "base/error.h"
#include "mlas/vector/cells.h"
#include "mlas/vector/elementwise.h"

namespace ortolan::cpu {

Cell::Cell(const Node& node, CellKind kind, int direction)
    : kind_(kind),
      resets_first_(kind == CellKind::kGru && !node.Flag("linear_before_reset")),
      couples_gates_(node.Flag("input_forget")),
      clip_(node.Float("clip", std::numeric_limits<float>::infinity())) {
  if (!(clip_ >= 0)) Fail("clip must not be negative, but is ", clip_);

  std::vector<Function> usual = {{Kind::kSigmoid}, {Kind::kTanh}, {Kind::kTanh}};
  if (kind != CellKind::kLstm) usual.pop_back();
  if (kind == CellKind::kRnn) usual.erase(usual.begin());

  const std::vector<Function> given = ReadFunctions(node);
  const size_t end = (direction + 1) * usual.size();
  if (!given.empty() && given.size() < end) {
    Fail("each direction needs ", usual.size(), " activations, but there are ", given.size());
  }
  functions_ = usual;
  if (!given.empty()) std::copy_n(&given[end - usual.size()], usual.size(), functions_.begin());

  is_usual_ = std::ranges::equal(functions_, usual, {}, &Function::kind, &Function::kind) &&
              kind != CellKind::kRnn && !resets_first_ && !couples_gates_ && std::isinf(clip_);
}

// The lists of parameters hold values only for the functions that take them.
std::vector<Cell::Function> Cell::ReadFunctions(const Node& node) {
  struct Known {
    const char* name;
    int parameters;
    Function defaults;
  };
  static constexpr Known kKnown[] = {
      {"Sigmoid", 0, {Kind::kSigmoid}},
      {"Tanh", 0, {Kind::kTanh}},
      {"Relu", 0, {Kind::kRelu}},
      {"Softsign", 0, {Kind::kSoftsign}},
      {"Softplus", 0, {Kind::kSoftplus}},
      {"LeakyRelu", 1, {Kind::kLeakyRelu, 0.01F}},
      {"ThresholdedRelu", 1, {Kind::kThresholdedRelu, 1}},
      {"Elu", 1, {Kind::kElu, 1}},
      {"Affine", 2, {Kind::kAffine, 1, 0}},
      {"ScaledTanh", 2, {Kind::kScaledTanh, 1, 1}},
      {"HardSigmoid", 2, {Kind::kHardSigmoid, 0.2F, 0.5F}},
  };

  std::span<const float> alphas = node.Floats("activation_alpha");
  std::span<const float> betas = node.Floats("activation_beta");
  const auto take = [](std::span<const float>& list, float& parameter) {
    if (list.empty()) return;
    parameter = list.front();
    list = list.subspan(1);
  };

  std::vector<Function> functions;
  for (const std::string& name : node.Strings("activations")) {
    const Known* known = std::ranges::find_if(
        kKnown, [&](const Known& each) { return absl::EqualsIgnoreCase(each.name, name); });
    if (known == std::end(kKnown)) Fail("there is no activation ", Quoted(name));

    Function& function = functions.emplace_back(known->defaults);
    if (known->parameters >= 1) take(alphas, function.alpha);
    if (known->parameters == 2) take(betas, function.beta);
  }
  return functions;
}

template <typename T>
T Cell::Function::operator()(T x) const {
  switch (kind) {
    case Kind::kSigmoid:
      return 1 / (1 + std::exp(-x));
    case Kind::kTanh:
      return std::tanh(x);
    case Kind::kRelu:
      return std::max<T>(x, 0);
    case Kind::kSoftsign:
      return x / (1 + std::abs(x));
    case Kind::kSoftplus:
      return std::max<T>(x, 0) + std::log1p(std::exp(-std::abs(x)));
    case Kind::kLeakyRelu:
      return x >= 0 ? x : alpha * x;
    case Kind::kThresholdedRelu:
      return x > alpha ? x : 0;
    case Kind::kElu:
      return x >= 0 ? x : alpha * std::expm1(x);
    case Kind::kAffine:
      return alpha * x + beta;
    case Kind::kScaledTanh:
      return alpha * std::tanh(beta * x);
    default:
      return std::clamp<T>(alpha * x + beta, 0, 1);
  }
}

template <typename T>
void Cell::Function::Apply(T* values, int64_t count) const {
  if constexpr (std::is_same_v<T, float>) {
    using enum mlas::ActivationKind;
    if (kind == Kind::kSigmoid) return mlas::Activate({kSigmoid}, values, values, count);
    if (kind == Kind::kTanh) return mlas::Activate({kTanh}, values, values, count);
  }
  std::transform(values, values + count, values, *this);
}

template <typename T>
void Cell::Activate(int function, T* gate, const T* addend, int64_t count) const {
  const T clip = clip_;
  for (int64_t i = 0; i < count; ++i) gate[i] = std::clamp(gate[i] + addend[i], -clip, clip);
  functions_[function].Apply(gate, count);
}

template <typename T>
void Cell::Reset(const CellRows<T>& rows) const {
  Activate(0, rows.from_input, rows.from_state, 2 * rows.hidden);
  const T* reset = rows.from_input + rows.hidden;
  for (int64_t i = 0; i < rows.hidden; ++i) rows.memory[i] = reset[i] * rows.state[i];
}

template <typename T>
void Cell::StepGru(const CellRows<T>& rows) const {
  const int64_t hidden = rows.hidden;
  const T* update = rows.from_input;
  T* reset = rows.from_input + hidden;
  T* candidate = rows.from_input + 2 * hidden;

  const T* addend = rows.from_state + 2 * hidden;
  if (!resets_first_) {
    Activate(0, rows.from_input, rows.from_state, 2 * hidden);
    for (int64_t i = 0; i < hidden; ++i) reset[i] *= addend[i];
    addend = reset;
  }
  Activate(1, candidate, addend, hidden);

  for (int64_t i = 0; i < hidden; ++i) {
    rows.state[i] = (1 - update[i]) * candidate[i] + update[i] * rows.state[i];
  }
}

template <typename T>
void Cell::StepLstm(const CellRows<T>& rows) const {
  enum Gate { kInput, kOutput, kForget, kCandidate };
  const int64_t hidden = rows.hidden;
  const auto open = [&](Gate index) {
    T* gate = rows.from_input + index * hidden;
    if (rows.peepholes != nullptr && index != kCandidate) {
      const T* peephole = rows.peepholes + index * hidden;
      for (int64_t i = 0; i < hidden; ++i) gate[i] += peephole[i] * rows.memory[i];
    }
    Activate(index == kCandidate ? 1 : 0, gate, rows.from_state + index * hidden, hidden);
    return gate;
  };

  const T* input = open(kInput);
  const T* forget = open(kForget);
  const T* candidate = open(kCandidate);
  for (int64_t i = 0; i < hidden; ++i) {
    const T kept = couples_gates_ ? 1 - input[i] : forget[i];
    rows.state[i] = rows.memory[i] = kept * rows.memory[i] + input[i] * candidate[i];
  }

  const T* output = open(kOutput);
  functions_[2].Apply(rows.state, hidden);
  for (int64_t i = 0; i < hidden; ++i) rows.state[i] *= output[i];
}

template <typename T>
void Cell::Step(const CellRows<T>& rows) const {
  if constexpr (std::is_same_v<T, float>) {
    if (is_usual_ && rows.peepholes == nullptr) {
      const mlas::CellKernels& kernels = *mlas::ActiveKernels().cells;
      return kind_ == CellKind::kLstm
                 ? kernels.lstm(rows.from_input, rows.from_state, rows.hidden, rows.state,
                                rows.memory)
                 : kernels.gru(rows.from_input, rows.from_state, rows.hidden, rows.state);
    }
  }

  if (kind_ == CellKind::kLstm) return StepLstm(rows);
  if (kind_ == CellKind::kGru) return StepGru(rows);
  Activate(0, rows.from_input, rows.from_state, rows.hidden);
  std::copy_n(rows.from_input, rows.hidden, rows.state);
}

template void Cell::Reset(const CellRows<float>&) const;
template void Cell::Reset(const CellRows<double>&) const;
template void Cell::Step(const CellRows<float>&) const;
template void Cell::Step(const CellRows<double>&) const;

}  // namespace ortolan::cpu
