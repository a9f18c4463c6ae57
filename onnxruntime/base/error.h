// The one error type. It is thrown where a fault is found, gains context as it rises, and is caught
// at the C boundary.
#pragma once

#include <exception>
#include <string>
#include <utility>

#include "base/message.h"

namespace ortolan {

// The numbers are those of OrtErrorCode.
enum class ErrorCode {
  kFail = 1,
  kInvalidArgument = 2,
  kNoSuchFile = 3,
  kNoModel = 4,
  kRuntimeException = 6,
  kInvalidProtobuf = 7,
  kNotImplemented = 9,
  kInvalidGraph = 10,
  kProviderFailed = 11,
};

class Error : public std::exception {
 public:
  Error(ErrorCode code, std::string message) : code_(code), message_(std::move(message)) {}

  ErrorCode code() const { return code_; }
  const char* what() const noexcept override { return message_.c_str(); }

 private:
  ErrorCode code_;
  std::string message_;
};

[[noreturn, gnu::cold]] void ThrowError(ErrorCode code, std::initializer_list<MessagePart> parts);

// Throws an error whose message is the parts joined. Say what was expected and what was found; the
// engine adds the node.
template <typename... Parts>
[[noreturn]] void Fail(ErrorCode code, const Parts&... parts) {
  ThrowError(code, {parts...});
}

template <typename... Parts>
[[noreturn]] void Fail(const Parts&... parts) {
  ThrowError(ErrorCode::kInvalidArgument, {parts...});
}

// Inside a catch block: throws the current exception again, as an Error that reads
// "<context>: <message>". A failed allocation becomes "out of memory".
[[noreturn, gnu::cold]] void RethrowWithContext(std::string_view context);

}  // namespace ortolan
