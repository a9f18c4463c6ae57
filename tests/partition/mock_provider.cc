#include "mock_provider.h"

#include <atomic>
#include <cstring>
#include <span>

#include "ortolan/provider.h"

namespace ortolan::test {
namespace {

std::atomic<int> live_objects = 0;

struct Counted {
  Counted() { ++live_objects; }
  Counted(const Counted&) = delete;
  ~Counted() { --live_objects; }
};

struct State {
  std::string claims;
  std::string fails;
  Counted counted;
};

struct Compiled {
  const State& state;
  const OrtolanGraph& graph;
  Counted counted;
};

struct Bound {
  const Compiled& compiled;
  size_t size;
  Counted counted;
};

struct Buffer {
  std::vector<float> elements;
  Counted counted;
};

template <typename T>
void Release(void* object) {
  delete static_cast<T*>(object);
}

const char* Create(size_t, const char* const*, const char* const* values, void** state) {
  *state = new State{values[0], values[1]};
  return nullptr;
}

const char* Decline(void* state, const OrtolanGraph*, const OrtolanNode* node) {
  return std::strstr(node->name, static_cast<State*>(state)->claims.c_str()) ? nullptr : "not mine";
}

const char* Compile(void* handle, const OrtolanGraph* group, void** compiled) {
  const State& state = *static_cast<State*>(handle);
  if (state.fails == "compile") return "asked to fail";
  *compiled = new Compiled{state, *group};
  return nullptr;
}

const char* Bind(void* handle, OrtolanTensor* tensors, void** bound) {
  const Compiled& compiled = *static_cast<Compiled*>(handle);
  if (compiled.state.fails == "bind") return "asked to fail";
  *bound = new Bound{compiled, static_cast<size_t>(tensors[0].shape[0])};
  return nullptr;
}

template <bool kOwnMemory>
const char* Run(void* handle, const void* const* inputs, void* const* outputs) {
  const auto& [compiled, size, counted] = *static_cast<Bound*>(handle);
  const OrtolanGraph& graph = compiled.graph;
  if (compiled.state.fails == "run") return "asked to fail";

  const auto elements = [](const void* operand) {
    void* memory = const_cast<void*>(operand);
    return kOwnMemory ? static_cast<Buffer*>(memory)->elements.data() : static_cast<float*>(memory);
  };
  std::vector<float> values(graph.value_count);
  for (size_t element = 0; element < size; ++element) {
    for (size_t index = 0; index < graph.value_count; ++index) {
      if (graph.values[index].is_constant) {
        values[index] = static_cast<const float*>(graph.values[index].data)[element];
      }
    }
    for (size_t index = 0; index < graph.input_count; ++index) {
      values[graph.inputs[index]] = elements(inputs[index])[element];
    }

    for (const OrtolanNode& node : std::span(graph.nodes, graph.node_count)) {
      const float a = values[node.inputs[0]];
      const float b = values[node.inputs[node.input_count - 1]];
      values[node.outputs[0]] = node.op[0] == 'A' ? a + b : node.op[0] == 'S' ? a - b : -a;
    }
    for (size_t index = 0; index < graph.output_count; ++index) {
      elements(outputs[index])[element] = values[graph.outputs[index]];
    }
  }
  return nullptr;
}

const char* Allocate(void*, size_t bytes, void** buffer) {
  *buffer = new Buffer{std::vector<float>(bytes / sizeof(float))};
  return nullptr;
}

const char* Upload(void*, const void* host, void* buffer, size_t bytes) {
  std::memcpy(static_cast<Buffer*>(buffer)->elements.data(), host, bytes);
  return nullptr;
}

const char* Download(void*, const void* buffer, void* host, size_t bytes) {
  std::memcpy(host, static_cast<const Buffer*>(buffer)->elements.data(), bytes);
  return nullptr;
}

constexpr OrtolanProvider kOnHost = {
    ORTOLAN_PROVIDER_VERSION, "Host", Create,         Release<State>, Decline, Compile,
    Release<Compiled>,        Bind,   Release<Bound>, Run<false>};
constexpr OrtolanProvider kOnDevice = {ORTOLAN_PROVIDER_VERSION,
                                       "Device",
                                       Create,
                                       Release<State>,
                                       Decline,
                                       Compile,
                                       Release<Compiled>,
                                       Bind,
                                       Release<Bound>,
                                       Run<true>,
                                       Allocate,
                                       [](void*, void* buffer) { Release<Buffer>(buffer); },
                                       Upload,
                                       Download};

}  // namespace

PluginChoice MockProvider(const std::string& claims, bool own_memory, const std::string& fails) {
  return {own_memory ? &kOnDevice : &kOnHost, {{"claims", claims}, {"fails", fails}}};
}

int LiveMockObjects() { return live_objects; }

}  // namespace ortolan::test
