#include "base/error.h"

#include <new>
#include <stdexcept>

namespace ortolan {

void ThrowError(ErrorCode code, std::initializer_list<MessagePart> parts) {
  throw Error(code, JoinParts(parts));
}

void RethrowWithContext(std::string_view context) {
  try {
    throw;
  } catch (const Error& error) {
    Fail(error.code(), context, ": ", error.what());
  } catch (const std::bad_alloc&) {
    Fail(ErrorCode::kRuntimeException, context, ": out of memory");
  } catch (const std::length_error&) {
    Fail(ErrorCode::kRuntimeException, context, ": out of memory");
  } catch (const std::exception& error) {
    Fail(ErrorCode::kFail, context, ": ", error.what());
  }
}

}  // namespace ortolan
