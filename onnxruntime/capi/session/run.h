// One run of a session, as Run, RunAsync and RunWithBinding share it.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "absl/container/inlined_vector.h"
#include "capi/pairs.h"
#include "capi/values/value.h"
#include "session/options.h"

namespace ortolan::capi {
using NamedValues = std::vector<std::pair<std::string, OrtValue>>;
}

struct OrtRunOptions {
  std::atomic<bool> terminate = false;
  std::string tag;
  bool shrinks_memory = false;
  int log_verbosity = 0;
  int log_severity = -1;
  ortolan::capi::Entries config;
  std::optional<std::string> profile_prefix;
  std::shared_ptr<ortolan::Observer> observer;
  std::vector<std::shared_ptr<const ortolan::capi::NamedValues>> adapters;
};

namespace ortolan::capi {

// Inputs and outputs are numbered as the engine numbers them.
class Invocation {
 public:
  explicit Invocation(const OrtSession& session);

  void Feed(size_t input, const OrtValue& value);

  // Asks for an output. It is computed straight into the caller's tensor, if there is one that can
  // take it.
  void Request(size_t output, const OrtValue* destination);

  void Execute(const OrtRunOptions* options);

  void Take(size_t output, OrtValue& destination);

 private:
  void ExecuteTraced(const OrtRunOptions* options, RunOptions engine_options);

  const OrtSession& session_;
  absl::InlinedVector<Value, 8> inputs_;
  absl::InlinedVector<Value, 8> outputs_;
  OutputSet wanted_;
};

}  // namespace ortolan::capi
