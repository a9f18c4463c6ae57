/* A whole execution provider: it takes float32 Neg and Abs nodes, and interprets each group.
 *
 *   cc -shared -fPIC -I include examples/provider/negate.c -o libnegate.so
 *   ortolan inspect model.onnx --provider ./libnegate.so --partitions
 */
#include <ortolan/provider.h>
#include <stdlib.h>
#include <string.h>

typedef struct Value {
  size_t size;
  float* data;
  float* own_memory;
} Value;

typedef struct Bound {
  const OrtolanGraph* group;
  Value values[];
} Bound;

static const char* Decline(void* state, const OrtolanGraph* graph, const OrtolanNode* node) {
  (void)state;
  if (strcmp(node->op, "Neg") != 0 && strcmp(node->op, "Abs") != 0) return "it is not Neg or Abs";
  return graph->values[node->inputs[0]].element_type == ORTOLAN_FLOAT32 ? NULL
                                                                        : "it is not float32";
}

/* The view outlives what is compiled from it, so an interpreter need keep nothing else. */
static const char* Compile(void* state, const OrtolanGraph* group, void** compiled) {
  (void)state;
  *compiled = (void*)group;
  return NULL;
}

static void ReleaseBound(void* handle) {
  Bound* bound = handle;
  for (size_t index = 0; index < bound->group->value_count; ++index) {
    free(bound->values[index].own_memory);
  }
  free(bound);
}

static const char* Bind(void* compiled, OrtolanTensor* tensors, void** result) {
  const OrtolanGraph* group = compiled;
  Bound* bound = calloc(1, sizeof(Bound) + group->value_count * sizeof(Value));
  if (!bound) return "out of memory";
  bound->group = group;

  for (size_t index = 0; index < group->value_count; ++index) {
    Value* value = &bound->values[index];
    value->size = 1;
    for (size_t axis = 0; axis < tensors[index].rank; ++axis) {
      value->size *= tensors[index].shape[axis];
    }

    value->own_memory = calloc(value->size + 1, sizeof(float));
    value->data =
        group->values[index].is_constant ? (float*)group->values[index].data : value->own_memory;
    if (!value->own_memory) {
      ReleaseBound(bound);
      return "out of memory";
    }
  }
  *result = bound;
  return NULL;
}

static const char* Run(void* handle, const void* const* inputs, void* const* outputs) {
  Bound* bound = handle;
  const OrtolanGraph* group = bound->group;
  for (size_t index = 0; index < group->input_count; ++index) {
    bound->values[group->inputs[index]].data = (float*)inputs[index];
  }
  for (size_t index = 0; index < group->output_count; ++index) {
    bound->values[group->outputs[index]].data = outputs[index];
  }

  for (const OrtolanNode* node = group->nodes; node < group->nodes + group->node_count; ++node) {
    const Value* x = &bound->values[node->inputs[0]];
    float* y = bound->values[node->outputs[0]].data;
    const int always = strcmp(node->op, "Neg") == 0;
    for (size_t index = 0; index < x->size; ++index) {
      y[index] = always || x->data[index] < 0 ? -x->data[index] : x->data[index];
    }
  }
  return NULL;
}

const OrtolanProvider* OrtolanGetProvider(void) {
  static const OrtolanProvider provider = {
      .version = ORTOLAN_PROVIDER_VERSION,
      .name = "Negate",
      .Decline = Decline,
      .Compile = Compile,
      .Bind = Bind,
      .ReleaseBound = ReleaseBound,
      .Run = Run,
  };
  return &provider;
}
