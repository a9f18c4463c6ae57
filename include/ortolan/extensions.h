/* What Ortolan adds to ONNX Runtime's ABI: a second table, behind one more export. Valid as C99.
 *
 *   const OrtolanApi* extensions = OrtolanGetApi(ORTOLAN_API_VERSION);
 *
 * A program that may also meet ONNX Runtime looks OrtolanGetApi up with dlsym. Statuses and values
 * are those of the main table, and are released through it.
 */

#ifndef ORTOLAN_EXTENSIONS_H_
#define ORTOLAN_EXTENSIONS_H_

#include "ortolan/c_api.h"

/** The newest version of the table. Each version only appends slots, and members of structs that
 *  the library fills and passes one at a time. */
#define ORTOLAN_API_VERSION 2

#ifdef __cplusplus
extern "C" {
#endif

/** Where an operand's memory comes from. */
typedef enum OrtolanHome {
  ORTOLAN_HOME_ARENA = 0,
  ORTOLAN_HOME_CONSTANT = 1,
  ORTOLAN_HOME_INPUT = 2, /**< From the caller, or from an earlier segment of the plan. */
  ORTOLAN_HOME_HEAP = 3,
} OrtolanHome;

/** One input or output of a call. */
typedef struct OrtolanOperand {
  /** The value's name in the graph. */
  const char* name;

  /** ONNX_TYPE_UNKNOWN for an optional operand that the node leaves out. */
  ONNXType kind;

  /** The model's element type, and the one in memory: float16 is often computed as float32. */
  ONNXTensorElementDataType declared_type;
  ONNXTensorElementDataType stored_type;

  /** Of a tensor. Strides count elements, and may be zero or negative. */
  size_t rank;
  const int64_t* shape;
  const int64_t* strides;

  OrtolanHome home;
  size_t arena_offset;

  /** The element at index (0, 0, ...), in the engine's own form; CopyOperand gives the usual one.
   *  Null for weights that the operator holds packed. */
  const void* data;
} OrtolanOperand;

/** One step of a run. Everything here lasts only until the observer returns. */
typedef struct OrtolanCall {
  const char* node;
  const char* op;     /**< "Copy" for a change of layout or type that the planner inserted. */
  const char* method; /**< The algorithm that the operator chose; may be empty. */
  const char* provider;
  int depth; /**< How many bodies of control flow are around the call. */

  size_t input_count;
  const OrtolanOperand* inputs;
  size_t output_count;
  const OrtolanOperand* outputs;

  double operations;  /**< The arithmetic that the plain method takes; 0 if not counted. */
  size_t arena_bytes; /**< Of the segment of the plan that the call is in. */
  int64_t start_ns;   /**< On CLOCK_MONOTONIC. */
  int64_t end_ns;

  /** Since version 2. The type that its products multiply: "float32", "float16", "int16" or "int8".
   */
  const char* arithmetic;
} OrtolanCall;

/** Called after each step, on the thread that started the run. A control-flow node is reported
 *  after the steps inside it. */
typedef void (*OrtolanObserver)(void* state, const OrtolanCall* call);

/** What the engine found out about the machine. The strings are null-terminated. */
typedef struct OrtolanMachine {
  char cpu_name[64];
  char instruction_set[16]; /**< The one in use, as ORTOLAN_ISA spells it. */
  size_t level2_cache_bytes;
  int thread_count; /**< Of a session that does not choose. */
  char thread_count_reason[256];
} OrtolanMachine;

/** What one plug-in provider did with one node. The strings last as long as the session. */
typedef struct OrtolanVerdict {
  const char* provider;
  const char* node;
  const char* op;
  int group; /**< Numbered through the session, or -1 if the node was declined, for `reason`. */
  const char* reason;
} OrtolanVerdict;

/** The memory of a session, in bytes, as "ortolan.memory_limit" counts it. Without a limit, tensors
 *  of a run that are below 64 KB are left out. */
typedef struct OrtolanMemory {
  size_t weights;      /**< As packed. */
  size_t peak_of_load; /**< Weights, and what was needed to make them. */
  size_t peak_of_runs; /**< Weights, arenas with their scratch, and results. */
  size_t held;         /**< Now, with the blocks that wait for the next run. */
} OrtolanMemory;

/** Gets the nanoseconds that each task took, of some work that threads would have shared. */
typedef void (*OrtolanTaskObserver)(void* state, const int64_t* times, size_t count);

typedef struct OrtolanApi {
  /** Ortolan's own version, such as "0.1.0". */
  const char* (*GetVersion)(void);

  OrtStatus* (*DescribeMachine)(OrtolanMachine* out);

  /** Times multiply-adds on the calling thread for about `seconds`, and gives the best rate in
   *  floating-point operations per second. */
  OrtStatus* (*MeasurePeak)(double seconds, double* out);

  /** Switches off one rewrite or technique. The configuration entry "ortolan.disabled_rewrites"
   *  does the same for a list of names with commas between them. */
  OrtStatus* (*DisableRewrite)(OrtSessionOptions* options, const char* name);

  /** Reports every step of the runs that use these options. A null observer ends that. */
  OrtStatus* (*SetObserver)(OrtRunOptions* options, OrtolanObserver observer, void* state);

  /** Inside an observer: copies a tensor operand into a new row-major value of its declared type.
   *  Gives null for any other operand, and for one without data. */
  OrtStatus* (*CopyOperand)(const OrtolanOperand* operand, OrtValue** out);

  /** How a session's graph was partitioned. */
  OrtStatus* (*GetVerdictCount)(const OrtSession* session, size_t* out);
  OrtStatus* (*GetVerdict)(const OrtSession* session, size_t index, OrtolanVerdict* out);

  /** Since version 2. MeasurePeak for one of the names in OrtolanCall. It gives 0 if the engine
   * does not multiply in that type on this CPU. */
  OrtStatus* (*MeasurePeakOf)(const char* arithmetic, double seconds, double* out);

  /** Since version 2. The narrowest of those names that a session with these options would multiply
   *  float32 weights in, on this CPU. The string lasts. */
  OrtStatus* (*GetArithmetic)(const OrtSessionOptions* options, const char** out);

  /** Since version 2. */
  OrtStatus* (*DescribeMemory)(const OrtSession* session, OrtolanMemory* out);

  /** Since version 2. A session with these options cuts its work for so many threads, but starts
   *  none. The calling thread does every task, and reports their times. */
  OrtStatus* (*RecordTasks)(OrtSessionOptions* options, int threads, OrtolanTaskObserver observer,
                            void* state);

  /** Since version 2. For a sequence of maps that share their keys, as ZipMap makes it: the keys,
   *  and a matrix with each map's values in a row. For any other value, two nulls. */
  OrtStatus* (*TabulateMaps)(const OrtValue* sequence, OrtValue** keys, OrtValue** values);
} OrtolanApi;

/** Returns null if the library is older than `version`. */
__attribute__((visibility("default"))) const OrtolanApi* OrtolanGetApi(uint32_t version);

#ifdef __cplusplus
}
#endif

#endif /* ORTOLAN_EXTENSIONS_H_ */
