// How the tool fails: one exception, which carries the exit code that docs/cli.md promises.

#ifndef ORTOLAN_CLI_SUPPORT_FAILURE_H_
#define ORTOLAN_CLI_SUPPORT_FAILURE_H_

#include <stdexcept>
#include <string>

#include "absl/strings/str_cat.h"

namespace ortolan::cli {

enum class Exit {
  kSuccess = 0,
  kMismatch = 1,  // A test case failed, or two engines disagree.
  kUsage = 2,
  kFile = 3,  // An input cannot be read or does not suit the model, or an output cannot be written.
  kModel = 4,
  kRun = 5,
  kLibrary = 6,
};

class Failure : public std::runtime_error {
 public:
  Failure(Exit code, const std::string& message) : std::runtime_error(message), code_(code) {}

  Exit code() const { return code_; }

 private:
  Exit code_;
};

template <typename... Parts>
[[noreturn]] void Fail(Exit code, const Parts&... parts) {
  throw Failure(code, absl::StrCat(parts...));
}

// Calls `work`, and puts `context` in front of the message of any failure that it ends in.
template <typename Work>
auto InContext(const std::string& context, Work work) {
  try {
    return work();
  } catch (const Failure& failure) {
    Fail(failure.code(), context, ": ", failure.what());
  }
}

}  // namespace ortolan::cli

#endif  // ORTOLAN_CLI_SUPPORT_FAILURE_H_
