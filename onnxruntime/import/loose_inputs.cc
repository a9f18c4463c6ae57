#include "import/loose_inputs.h"

#include <algorithm>
#include <ranges>

#include "base/hash_table.h"

namespace ortolan {
namespace {

// Smaller constants are sizes, thresholds and statistics.
constexpr int64_t kLeastWeights = 1024;

// The values that a layer or a body reads, or that something before one does.
HashSet<const Edge*> ValuesBeforeLayers(const Graph& graph) {
  HashSet<const Edge*> values;
  const auto leads_on = [&](const Edge* output) { return values.contains(output); };
  const auto is_weights = [](const Edge* input) {
    return input && input->constant && input->constant.size() >= kLeastWeights;
  };

  const std::vector<Node*> nodes = graph.Nodes();
  for (const Node* node : std::views::reverse(nodes)) {
    if (std::ranges::any_of(node->outputs(), leads_on) ||
        std::ranges::any_of(node->inputs(), is_weights) || !node->bodies().empty()) {
      for (const Edge* input : node->inputs()) {
        if (input) values.insert(input);
      }
    }
  }
  return values;
}

}  // namespace

// Some converters write an empty shape where they mean an unknown one, and ONNX Runtime checks no
// scalar's shape. But an unknown rank keeps every later node from being fused. So an empty shape is
// taken at its word where the file shows that its writer knows shapes, and layers depend on it.
void FindLooseInputs(Model& model) {
  const auto is_scalar = [](const Port& port) {
    return port.type.shape && port.type.shape->empty() && !port.default_value;
  };
  const auto has_axes = [](const Port& port) {
    return port.type.shape && !port.type.shape->empty();
  };

  HashSet<const Edge*> true_scalars;
  if (std::ranges::any_of(model.inputs, is_scalar) && std::ranges::any_of(model.inputs, has_axes)) {
    true_scalars = ValuesBeforeLayers(*model.graph);
  }

  for (size_t index = 0; index < model.inputs.size(); ++index) {
    Port& port = model.inputs[index];
    Edge* edge = model.graph->inputs()[index];
    port.is_unread = edge->use_count() == 0;
    port.takes_any_shape = is_scalar(port) && !true_scalars.contains(edge);
    if (port.takes_any_shape) edge->type.shape.reset();
  }
}

}  // namespace ortolan
