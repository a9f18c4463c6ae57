// From any bytes to a session, or to an error.

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/error.h"
#include "session/saving.h"
#include "session/session.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace ortolan;
  const std::span<const std::byte> model = std::as_bytes(std::span(data, size));

  // The length picks the rarer ways, so that every input is a plain model file.
  SessionOptions options;
  options.thread_count = 1;
  if (size % 16 == 0) options.optimization = OptimizationLevel::kNone;

  try {
    Session::FromBytes(model, options);
    if (size % 8 == 1) SaveBytes(model, options, {{}, "/dev/null"});
  } catch (const Error&) {
    // A refusal is a good answer.
  }
  return 0;
}
