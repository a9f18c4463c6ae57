// Statuses: how a failure crosses the boundary, in either direction.

#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>
#include <stdexcept>

#include "capi/boundary.h"

struct OrtStatus {
  OrtErrorCode code;
  const char* message;  // Lies behind the struct, in the same block.
};

namespace ortolan::capi {
namespace {

// Null would read as success, so this status needs no allocation.
constinit OrtStatus out_of_memory = {ORT_RUNTIME_EXCEPTION, "out of memory"};

OrtStatus* CreateStatus(OrtErrorCode code, const char* message) {
  return MakeStatus(code, {message ? message : ""});
}

OrtErrorCode GetErrorCode(const OrtStatus* status) { return status ? status->code : ORT_OK; }

const char* GetErrorMessage(const OrtStatus* status) { return status ? status->message : ""; }

void ReleaseStatus(OrtStatus* status) {
  if (status != &out_of_memory) std::free(status);
}

}  // namespace

OrtStatus* MakeStatus(OrtErrorCode code, std::initializer_list<std::string_view> parts) noexcept {
  size_t length = 0;
  for (const std::string_view part : parts) length += part.size();

  void* block = std::malloc(sizeof(OrtStatus) + length + 1);
  if (!block) return &out_of_memory;

  char* const message = static_cast<char*>(block) + sizeof(OrtStatus);
  char* end = message;
  for (const std::string_view part : parts) end += part.copy(end, part.size());
  *end = '\0';
  return new (block) OrtStatus{code, message};
}

OrtStatus* StatusOfCurrentException() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return MakeStatus(static_cast<OrtErrorCode>(error.code()), {error.what()});
  } catch (const std::bad_alloc&) {
    return &out_of_memory;
  } catch (const std::length_error&) {
    return &out_of_memory;
  } catch (const std::exception& error) {
    return MakeStatus(ORT_RUNTIME_EXCEPTION, {error.what()});
  } catch (...) {
    return MakeStatus(ORT_FAIL, {"a callback threw an exception of an unknown type"});
  }
}

void FailOnNullArgument(const char* function, int position) {
  Fail(function, ": argument ", position, " is null");
}

void ThrowIfFailed(OrtStatus* status) {
  const std::unique_ptr<OrtStatus, void (*)(OrtStatus*)> owner(status, ReleaseStatus);
  if (GetErrorCode(status) != ORT_OK) Fail(static_cast<ErrorCode>(status->code), status->message);
}

void ServeStatus(OrtApi& api) {
  api.CreateStatus = CreateStatus;
  api.GetErrorCode = GetErrorCode;
  api.GetErrorMessage = GetErrorMessage;
  api.ReleaseStatus = ReleaseStatus;
}

}  // namespace ortolan::capi
