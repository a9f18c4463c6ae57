// One run of a session, as Run, RunAsync and RunWithBinding share it.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "absl/container/inlined_vector.h"
#include "base/value.h"
#include "capi/pairs.h"
#include "ortolan/c_api.h"

namespace ortolan {
class Observer;
}

struct OrtRunOptions {
  std::atomic<bool> terminate = false;
  std::string tag;
  int log_verbosity = 0;
  int log_severity = -1;
  ortolan::capi::Entries config;
  std::optional<std::string> profile_prefix;
  std::shared_ptr<ortolan::Observer> observer;
};

namespace ortolan::capi {

// Inputs and outputs are numbered as the engine numbers them.
class Invocation {
 public:
  explicit Invocation(const OrtSession& session);

  void Feed(size_t input, const OrtValue& value);

  // Lets the engine compute an output straight into the caller's tensor, where it can.
  void Offer(size_t output, const OrtValue& destination);

  void Execute(const OrtRunOptions* options);

  void Take(size_t output, OrtValue& destination);

 private:
  const OrtSession& session_;
  absl::InlinedVector<Value, 8> inputs_;
  absl::InlinedVector<Value, 8> outputs_;
};

}  // namespace ortolan::capi
