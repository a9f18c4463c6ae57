#include "session/aliasing.h"

#include <algorithm>

namespace ortolan {
namespace {

int UpdatedInput(const Graph& graph, const Providers& providers, const Edge* output) {
  const Node* node = output->producer();
  if (!node) return -1;

  const Traits traits = providers.Choose(*node).op->traits();
  for (const Traits::Update& update : traits.updates) {
    if (update.output < 0 || node->output(update.output) != output) continue;

    const auto input = std::ranges::find(graph.inputs(), node->input(update.input));
    if (input == graph.inputs().end()) continue;

    const auto only_measures = [](const Node* reader) { return reader->op == "Shape"; };
    const size_t readers =
        (*input)->use_count() - std::ranges::count_if((*input)->consumers(), only_measures);
    if (readers == 1) return static_cast<int>(input - graph.inputs().begin());
  }
  return -1;
}

struct Range {
  explicit Range(const Value& value) {
    if (!value.is_tensor()) return;
    begin = reinterpret_cast<uintptr_t>(value.tensor().data());
    end = begin + value.tensor().bytes();
  }

  bool operator==(const Range&) const = default;
  bool Overlaps(const Range& other) const { return begin < other.end && other.begin < end; }

  uintptr_t begin = 0;
  uintptr_t end = 0;
};

}  // namespace

Aliasing::Aliasing(const Graph& graph, const Providers& providers) {
  for (const Edge* output : graph.outputs()) {
    updated_inputs_.push_back(UpdatedInput(graph, providers, output));
  }
}

bool Aliasing::WithdrawUnsafe(std::span<const Value> inputs, std::span<Value> offers) const {
  if (std::ranges::none_of(offers, &Value::is_tensor)) return false;

  absl::InlinedVector<Range, 8> ranges;
  for (const Value& input : inputs) ranges.emplace_back(input);

  bool overlaps = false;
  for (size_t output = 0; output < offers.size(); ++output) {
    const Range offer(offers[output]);
    for (int input = 0; input < std::ssize(ranges); ++input) {
      if (!offer.Overlaps(ranges[input])) continue;
      overlaps = true;
      if (input != updated_inputs_[output] || offer != ranges[input]) offers[output] = {};
    }
  }
  return overlaps;
}

}  // namespace ortolan
