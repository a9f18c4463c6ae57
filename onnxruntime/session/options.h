// What a caller may choose for a session and for a run.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/memory/heap.h"
#include "base/tensor.h"
#include "execute/output_set.h"
#include "execute/shortcuts.h"
#include "mlas/runtime/workers.h"
#include "partition/choices.h"

namespace ortolan {

class Observer;
class Provider;
class WeightCache;

enum class OptimizationLevel : uint8_t {
  kNone,
  kStandard,  // Rewrites whose result is still standard ONNX.
  kAll,       // Also fusions into the engine's own operators.
};

struct SessionOptions {
  int thread_count = 0;                    // 0: as many as DefaultThreadCount gives.
  std::shared_ptr<mlas::Workers> workers;  // If set, used instead of a pool of that many.

  HeapOptions memory;

  OptimizationLevel optimization = OptimizationLevel::kAll;
  std::vector<std::string> disabled_rewrites;
  Precision precision = Precision::kDefault;
  std::string float32_layers;       // See PrecisionChoice.
  bool flushes_subnormals = false;  // Whatever the calling thread's mode is.
  bool native_float16 = false;      // Trades accuracy for speed, on a CPU that can.
  bool skips_padding = false;       // Even where outputs have it, which then hold zeros there.

  std::optional<uint64_t> seed;  // For the random operators that have none.

  // Fixed sizes for the inputs' free dimensions.
  std::vector<std::pair<std::string, int64_t>> dimensions_by_name;
  std::vector<std::pair<std::string, int64_t>> dimensions_by_denotation;

  // Tensors that take the place of the model's initializers of these names.
  std::vector<std::pair<std::string, Tensor>> initializers;

  // Where a model that is loaded from memory finds its external data.
  std::string external_data_folder;

  // Contents that stand in for the external data files of these names, while the model loads.
  std::vector<std::pair<std::string, std::span<const std::byte>>> external_files;

  // Offered each node in this order, before the CPU provider.
  std::vector<std::shared_ptr<const Provider>> providers;

  // Plug-ins, which take whole groups of nodes.
  PartitionOptions partition;

  // If set, packed weights are shared with the other sessions that use it.
  std::shared_ptr<WeightCache> weight_cache;
};

struct RunOptions {
  const std::atomic<bool>* cancelled = nullptr;  // Polled between calls.
  Observer* observer = nullptr;
  OutputSet wanted = OutputSet::All();  // The other outputs are not computed.
  bool shrinks_memory = false;          // As if the heap kept no blocks.
};

}  // namespace ortolan
