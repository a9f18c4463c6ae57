/* The interface of an execution provider: a shared library that takes over groups of nodes. It
 * needs this header alone, and does not link against the engine. Valid as C99. docs/providers.md is
 * the guide.
 */

#ifndef ORTOLAN_PROVIDER_H_
#define ORTOLAN_PROVIDER_H_

#include <stddef.h>
#include <stdint.h>

#define ORTOLAN_PROVIDER_VERSION 1

/** Element types are numbered as in ONNX files. Types narrower than a byte take a whole byte. */
#define ORTOLAN_FLOAT32 1

#ifdef __cplusplus
extern "C" {
#endif

/** A value of the graph: always a tensor of numbers. */
typedef struct OrtolanValue {
  const char* name;
  int32_t element_type;
  int32_t rank;         /**< -1 if unknown. */
  const int64_t* shape; /**< -1 for each size that is unknown. */
  int is_constant;

  /** A constant's elements, row-major. In Decline it is null for those of 16 KB or more. */
  const void* data;
} OrtolanValue;

/** One of the three lists is set. A single number is a list of one. */
typedef struct OrtolanAttribute {
  const char* name;
  size_t count;
  const int64_t* integers;
  const float* floats;
  const char* const* strings;
} OrtolanAttribute;

/** A node, in the newest form of its operator: where an attribute has become an input, it is one.
 */
typedef struct OrtolanNode {
  const char* name;
  const char* op; /**< After its domain unless that is the default one: "com.microsoft.Gelu". */

  /** Positions among the graph's values, or -1 for an optional operand that is left out. */
  size_t input_count;
  const int32_t* inputs;
  size_t output_count;
  const int32_t* outputs;

  size_t attribute_count;
  const OrtolanAttribute* attributes;
} OrtolanNode;

/** A read-only view of some nodes, in an order in which they can run. */
typedef struct OrtolanGraph {
  size_t value_count;
  const OrtolanValue* values;
  size_t node_count;
  const OrtolanNode* nodes;

  /** The values that come from elsewhere, constants apart, and those that are read elsewhere. */
  size_t input_count;
  const int32_t* inputs;
  size_t output_count;
  const int32_t* outputs;
} OrtolanGraph;

/** A value with its concrete shape. */
typedef struct OrtolanTensor {
  size_t rank;
  const int64_t* shape;

  /** Bind may set this on an input or output of the group. Axis 1 is then innermost in memory. */
  int channels_last;
} OrtolanTensor;

/** A function that returns text gives null on success, and else the cause. The text must stay valid
 *  until the thread's next call into the provider. No function may throw. */
typedef struct OrtolanProvider {
  uint32_t version; /**< ORTOLAN_PROVIDER_VERSION. */
  const char* name;

  /** Optional: makes one session's state from the caller's options. */
  const char* (*Create)(size_t option_count, const char* const* keys, const char* const* values,
                        void** state);
  void (*Release)(void* state);

  /** Returns null to claim the node, and else the reason why not. */
  const char* (*Decline)(void* state, const OrtolanGraph* graph, const OrtolanNode* node);

  /** Compiles a group of claimed nodes. The view, weights included, stays valid until
   *  ReleaseCompiled, which is optional. */
  const char* (*Compile)(void* state, const OrtolanGraph* group, void** compiled);
  void (*ReleaseCompiled)(void* compiled);

  /** Readies a group for one set of shapes. `tensors` has one entry for each value of the group,
   *  and is valid only during the call. Threads may bind one group at the same time. */
  const char* (*Bind)(void* compiled, OrtolanTensor* tensors, void** bound);
  void (*ReleaseBound)(void* bound);

  /** Computes the group's outputs. One thread at a time runs a bound group. */
  const char* (*Run)(void* bound, const void* const* inputs, void* const* outputs);

  /** Optional, all four or none: for a provider with memory of its own. The engine then gives each
   *  bound group a buffer for each input and output, copies at the borders, and passes those
   * buffers to Run. */
  const char* (*Allocate)(void* state, size_t bytes, void** buffer);
  void (*Free)(void* state, void* buffer);
  const char* (*Upload)(void* state, const void* host, void* buffer, size_t bytes);
  const char* (*Download)(void* state, const void* buffer, void* host, size_t bytes);
} OrtolanProvider;

/** The one function that a provider's library exports. */
__attribute__((visibility("default"))) const OrtolanProvider* OrtolanGetProvider(void);

#ifdef __cplusplus
}
#endif

#endif /* ORTOLAN_PROVIDER_H_ */
