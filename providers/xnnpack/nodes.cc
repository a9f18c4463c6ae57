#include "nodes.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

namespace ortolan::xnnpack {
namespace {

// A node with its graph.
struct Reader {
  bool Is(std::string_view op) const { return node.op == op; }

  const OrtolanValue* Input(size_t index) const {
    return index < node.input_count && node.inputs[index] >= 0 ? &graph.values[node.inputs[index]]
                                                               : nullptr;
  }

  const OrtolanAttribute* Find(std::string_view name) const {
    for (const OrtolanAttribute& attribute : std::span(node.attributes, node.attribute_count)) {
      if (attribute.name == name) return &attribute;
    }
    return nullptr;
  }

  uint32_t Integer(std::string_view name, size_t index, uint32_t fallback) const {
    const OrtolanAttribute* attribute = Find(name);
    const bool has_it = attribute && attribute->integers && index < attribute->count;
    return has_it ? static_cast<uint32_t>(attribute->integers[index]) : fallback;
  }

  float Bound(size_t input, float fallback) const {
    return Input(input) ? *static_cast<const float*>(Input(input)->data) : fallback;
  }

  const OrtolanGraph& graph;
  const OrtolanNode& node;
};

bool IsImage(const OrtolanValue* value) {
  return value && value->element_type == ORTOLAN_FLOAT32 && value->rank == 4 && !value->is_constant;
}

bool AreConstantOrAbsent(const Reader& reader, size_t first_input) {
  for (size_t index = first_input; index < reader.node.input_count; ++index) {
    if (reader.Input(index) && !reader.Input(index)->is_constant) return false;
  }
  return true;
}

const char* ReasonToDeclineWindow(const Reader& reader) {
  const OrtolanAttribute* auto_pad = reader.Find("auto_pad");
  if (auto_pad && std::string_view(auto_pad->strings[0]) != "NOTSET") {
    return "it has automatic padding";
  }
  if (reader.Is("Conv")) {
    return AreConstantOrAbsent(reader, 1) ? nullptr : "its weights are not constant";
  }

  if (reader.node.output_count > 1) return "it returns indices";
  if (reader.Integer("ceil_mode", 0, 0) != 0) return "it rounds its size up";
  for (const size_t axis : {0, 1}) {
    const uint32_t size = reader.Integer("kernel_shape", axis, 1);
    if (size == 1 || reader.Integer("strides", axis, 1) > size) {
      return "its window is narrower than XNNPACK allows";
    }
    if (reader.Integer("dilations", axis, 1) > 1) return "it is dilated";
  }
  return nullptr;
}

xnn_status DefineConstant(xnn_subgraph_t subgraph, std::span<const size_t> shape, const void* data,
                          uint32_t& id) {
  return xnn_define_tensor_value(subgraph, xnn_datatype_fp32, shape.size(), shape.data(), data,
                                 XNN_INVALID_VALUE_ID, 0, &id);
}

// XNNPACK itself recognizes a depthwise convolution among the grouped ones.
xnn_status DefineConv(xnn_subgraph_t subgraph, const Reader& reader,
                      const std::vector<float>& filter, uint32_t input, uint32_t output) {
  const int64_t* weights = reader.Input(1)->shape;
  const std::array<size_t, 4> shape = {
      static_cast<size_t>(weights[0]), static_cast<size_t>(weights[2]),
      static_cast<size_t>(weights[3]), static_cast<size_t>(weights[1])};
  uint32_t filter_id = XNN_INVALID_VALUE_ID;
  uint32_t bias_id = XNN_INVALID_VALUE_ID;
  xnn_status status = DefineConstant(subgraph, shape, filter.data(), filter_id);
  if (status == xnn_status_success && reader.Input(2)) {
    status = DefineConstant(subgraph, std::span(shape).first(1), reader.Input(2)->data, bias_id);
  }
  if (status != xnn_status_success) return status;

  const auto pad = [&](size_t index) { return reader.Integer("pads", index, 0); };
  const uint32_t groups = reader.Integer("group", 0, 1);
  return xnn_define_convolution_2d(
      subgraph, pad(0), pad(3), pad(2), pad(1), shape[1], shape[2], reader.Integer("strides", 0, 1),
      reader.Integer("strides", 1, 1), reader.Integer("dilations", 0, 1),
      reader.Integer("dilations", 1, 1), groups, shape[3], shape[0] / groups, -INFINITY, INFINITY,
      input, filter_id, bias_id, output, 0);
}

xnn_status DefineMaxPool(xnn_subgraph_t subgraph, const Reader& reader, uint32_t input,
                         uint32_t output) {
  const auto pad = [&](size_t index) { return reader.Integer("pads", index, 0); };
  return xnn_define_max_pooling_2d(
      subgraph, pad(0), pad(3), pad(2), pad(1), reader.Integer("kernel_shape", 0, 1),
      reader.Integer("kernel_shape", 1, 1), reader.Integer("strides", 0, 1),
      reader.Integer("strides", 1, 1), 1, 1, -INFINITY, INFINITY, input, output, 0);
}

}  // namespace

const char* ReasonToDecline(const OrtolanGraph& graph, const OrtolanNode& node) {
  constexpr std::string_view kKnown[] = {
      "Add", "Clip", "Conv", "GlobalAveragePool", "HardSwish", "MaxPool", "Mul", "Relu", "Sigmoid"};
  if (std::ranges::count(kKnown, node.op) == 0) return "it does not know the operator";

  const Reader reader{graph, node};
  const bool is_binary = reader.Is("Add") || reader.Is("Mul");
  if (!IsImage(reader.Input(0)) || (is_binary && !IsImage(reader.Input(1)))) {
    return "it takes only computed float32 images of rank 4";
  }
  if (reader.Is("Conv") || reader.Is("MaxPool")) return ReasonToDeclineWindow(reader);

  if (!reader.Is("Clip")) return nullptr;
  if (!AreConstantOrAbsent(reader, 1)) return "its bounds are not constant";
  return reader.Bound(1, -INFINITY) < reader.Bound(2, INFINITY) ? nullptr : "its range is empty";
}

std::vector<float> ArrangeFilter(const OrtolanGraph& graph, const OrtolanNode& node) {
  const Reader reader{graph, node};
  if (!reader.Is("Conv")) return {};

  const OrtolanValue& weights = *reader.Input(1);
  const int64_t channels = weights.shape[1];
  const int64_t taps = weights.shape[2] * weights.shape[3];
  const auto* next = static_cast<const float*>(weights.data);

  std::vector<float> filter(weights.shape[0] * channels * taps + XNN_EXTRA_BYTES / sizeof(float));
  for (int64_t output = 0; output < weights.shape[0]; ++output) {
    for (int64_t channel = 0; channel < channels; ++channel) {
      for (int64_t tap = 0; tap < taps; ++tap) {
        filter[(output * taps + tap) * channels + channel] = *next++;
      }
    }
  }
  return filter;
}

xnn_status Define(xnn_subgraph_t subgraph, const OrtolanGraph& graph, const OrtolanNode& node,
                  std::span<const uint32_t> ids, const std::vector<float>& filter) {
  const Reader reader{graph, node};
  const uint32_t input = ids[node.inputs[0]];
  const uint32_t output = ids[node.outputs[0]];

  if (reader.Is("Conv")) return DefineConv(subgraph, reader, filter, input, output);
  if (reader.Is("MaxPool")) return DefineMaxPool(subgraph, reader, input, output);
  if (reader.Is("Sigmoid")) return xnn_define_sigmoid(subgraph, input, output, 0);
  if (reader.Is("HardSwish")) return xnn_define_hardswish(subgraph, input, output, 0);
  if (reader.Is("GlobalAveragePool")) {
    return xnn_define_global_average_pooling_2d(subgraph, -INFINITY, INFINITY, input, output, 0);
  }
  if (reader.Is("Add") || reader.Is("Mul")) {
    const auto define = reader.Is("Add") ? xnn_define_add2 : xnn_define_multiply2;
    return define(subgraph, -INFINITY, INFINITY, input, ids[node.inputs[1]], output, 0);
  }

  const float least = reader.Is("Relu") ? 0 : reader.Bound(1, -INFINITY);
  return xnn_define_clamp(subgraph, least, reader.Bound(2, INFINITY), input, output, 0);
}

}  // namespace ortolan::xnnpack
