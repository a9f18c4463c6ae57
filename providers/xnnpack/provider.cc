// The XNNPACK provider. Its one option, "intra_op_num_threads", is 1 by default.
#include "ortolan/provider.h"

#include <pthreadpool.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string_view>

#include "nodes.h"

namespace ortolan::xnnpack {
namespace {

constexpr const char* kOutOfMemory = "out of memory";

struct Compiled {
  pthreadpool_t threads;
  const OrtolanGraph& graph;
  std::vector<std::vector<float>> filters;  // One for each node.
};

// This version of XNNPACK cannot reshape a runtime, so each set of shapes has its own.
struct Bound {
  std::unique_ptr<xnn_runtime, decltype(&xnn_delete_runtime)> runtime{nullptr, xnn_delete_runtime};
  size_t input_count = 0;
  std::vector<xnn_external_value> borders;  // The inputs, then the outputs.
  bool is_set_up = false;
};

const char* Create(size_t count, const char* const* keys, const char* const* values, void** state) {
  if (xnn_initialize(nullptr) != xnn_status_success) return "XNNPACK does not run on this CPU";

  int64_t threads = 1;
  for (size_t index = 0; index < count; ++index) {
    if (std::string_view(keys[index]) != "intra_op_num_threads") continue;
    char* end = nullptr;
    threads = std::strtol(values[index], &end, 10);
    if (*end != '\0' || threads < 0 || threads > 1024) {
      return "intra_op_num_threads must be 0 to 1024";
    }
  }
  *state = threads == 1 ? nullptr : pthreadpool_create(threads);
  return nullptr;
}

const char* Compile(void* state, const OrtolanGraph* group, void** result) try {
  auto compiled = std::make_unique<Compiled>(Compiled{static_cast<pthreadpool_t>(state), *group});
  for (const OrtolanNode& node : std::span(group->nodes, group->node_count)) {
    compiled->filters.push_back(ArrangeFilter(*group, node));
  }
  *result = compiled.release();
  return nullptr;
} catch (const std::exception&) {
  return kOutOfMemory;
}

// The group's inputs and outputs take XNNPACK's external numbers, in that order.
xnn_status DefineValues(xnn_subgraph_t subgraph, const OrtolanGraph& graph, OrtolanTensor* tensors,
                        std::span<uint32_t> ids) {
  std::ranges::fill(ids, XNN_INVALID_VALUE_ID);
  for (size_t index = 0; index < graph.input_count; ++index) ids[graph.inputs[index]] = index;
  for (size_t index = 0; index < graph.output_count; ++index) {
    ids[graph.outputs[index]] = graph.input_count + index;
  }

  for (size_t value = 0; value < graph.value_count; ++value) {
    if (graph.values[value].is_constant) continue;
    tensors[value].channels_last = 1;

    const auto size = [&](int axis) { return static_cast<size_t>(tensors[value].shape[axis]); };
    const std::array shape = {size(0), size(2), size(3), size(1)};
    if (std::ranges::count(shape, 0) > 0) return xnn_status_unsupported_parameter;

    uint32_t& id = ids[value];
    uint32_t flags =
        id < graph.input_count ? XNN_VALUE_FLAG_EXTERNAL_INPUT : XNN_VALUE_FLAG_EXTERNAL_OUTPUT;
    if (id == XNN_INVALID_VALUE_ID) flags = 0;
    const xnn_status status = xnn_define_tensor_value(subgraph, xnn_datatype_fp32, shape.size(),
                                                      shape.data(), nullptr, id, flags, &id);
    if (status != xnn_status_success) return status;
  }
  return xnn_status_success;
}

const char* Bind(void* handle, OrtolanTensor* tensors, void** result) try {
  const auto& [threads, graph, filters] = *static_cast<const Compiled*>(handle);
  auto bound = std::make_unique<Bound>();
  bound->input_count = graph.input_count;
  bound->borders.resize(graph.input_count + graph.output_count);

  xnn_subgraph_t subgraph = nullptr;
  if (xnn_create_subgraph(bound->borders.size(), 0, &subgraph) != xnn_status_success) {
    return kOutOfMemory;
  }
  const std::unique_ptr<xnn_subgraph, decltype(&xnn_delete_subgraph)> owner(subgraph,
                                                                            xnn_delete_subgraph);

  std::vector<uint32_t> ids(graph.value_count);
  if (DefineValues(subgraph, graph, tensors, ids) != xnn_status_success) {
    return "XNNPACK refuses a shape";
  }
  for (size_t index = 0; index < graph.node_count; ++index) {
    if (Define(subgraph, graph, graph.nodes[index], ids, filters[index]) != xnn_status_success) {
      return "XNNPACK refuses a node";
    }
  }

  xnn_runtime_t runtime = nullptr;
  if (xnn_create_runtime_v2(subgraph, threads, 0, &runtime) != xnn_status_success) {
    return "XNNPACK cannot create a runtime";
  }
  bound->runtime.reset(runtime);
  *result = bound.release();
  return nullptr;
} catch (const std::exception&) {
  return kOutOfMemory;
}

// The buffers are this provider's own, and the same on every run.
const char* Run(void* handle, const void* const* inputs, void* const* outputs) {
  Bound& bound = *static_cast<Bound*>(handle);
  if (!bound.is_set_up) {
    for (uint32_t id = 0; id < bound.borders.size(); ++id) {
      bound.borders[id] = {id, id < bound.input_count ? const_cast<void*>(inputs[id])
                                                      : outputs[id - bound.input_count]};
    }
    if (xnn_setup_runtime(bound.runtime.get(), bound.borders.size(), bound.borders.data()) !=
        xnn_status_success) {
      return "XNNPACK cannot set its runtime up";
    }
    bound.is_set_up = true;
  }
  return xnn_invoke_runtime(bound.runtime.get()) == xnn_status_success ? nullptr : "XNNPACK failed";
}

// XNNPACK reads a little past the end of its inputs, which a caller's buffer does not allow.
const char* Allocate(void*, size_t bytes, void** buffer) {
  *buffer = std::calloc(bytes + XNN_EXTRA_BYTES, 1);
  return *buffer ? nullptr : kOutOfMemory;
}

const char* Copy(void*, const void* from, void* to, size_t bytes) {
  std::memcpy(to, from, bytes);
  return nullptr;
}

constexpr OrtolanProvider kProvider = {
    .version = ORTOLAN_PROVIDER_VERSION,
    .name = "XnnpackExecutionProvider",
    .Create = Create,
    .Release = [](void* state) { pthreadpool_destroy(static_cast<pthreadpool_t>(state)); },
    .Decline = [](void*, const OrtolanGraph* graph,
                  const OrtolanNode* node) { return ReasonToDecline(*graph, *node); },
    .Compile = Compile,
    .ReleaseCompiled = [](void* compiled) { delete static_cast<Compiled*>(compiled); },
    .Bind = Bind,
    .ReleaseBound = [](void* bound) { delete static_cast<Bound*>(bound); },
    .Run = Run,
    .Allocate = Allocate,
    .Free = [](void*, void* buffer) { std::free(buffer); },
    .Upload = Copy,
    .Download = Copy,
};

}  // namespace
}  // namespace ortolan::xnnpack

const OrtolanProvider* OrtolanGetProvider() { return &ortolan::xnnpack::kProvider; }
