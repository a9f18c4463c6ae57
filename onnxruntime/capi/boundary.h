// Turns plain C++ functions into slots of a C table.
//
// A function behind a slot reports failure by throwing. It takes a reference, or a string_view, for
// each pointer that must not be null, and keeps a pointer for each that may be:
//
//   void SessionGetOutputCount(const OrtSession& session, size_t& count) { ... }
//   ORTOLAN_SERVE(SessionGetOutputCount);
//
// tools/c_api_status.py reads the macros below to write docs/reference/c-api-status.md.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <type_traits>

#include "base/error.h"
#include "capi/table.h"

// Each of these fills one slot of the table named `api`.
#define ORTOLAN_SERVE(slot) ORTOLAN_SERVE_WITH(slot, slot)
#define ORTOLAN_SERVE_WITH(slot, ...) ::ortolan::capi::Serve<#slot, __VA_ARGS__>(api.slot)
// For a setting that is checked, and perhaps kept to be read back, but changes no load and no run.
#define ORTOLAN_ACCEPT(slot) ORTOLAN_SERVE(slot)
#define ORTOLAN_ACCEPT_WITH ORTOLAN_SERVE_WITH
#define ORTOLAN_IGNORE(slot) ::ortolan::capi::Ignore(api.slot)
#define ORTOLAN_REFUSE(slot, reason) ::ortolan::capi::Refuse<#slot, reason>(api.slot)

namespace ortolan::capi {

OrtStatus* MakeStatus(OrtErrorCode code, std::initializer_list<std::string_view> parts) noexcept;
[[gnu::cold]] OrtStatus* StatusOfCurrentException() noexcept;
[[noreturn, gnu::cold]] void FailOnNullArgument(const char* function, int position);

// Releases a status from the caller's code, and throws the failure that it reports, if any.
void ThrowIfFailed(OrtStatus* status);

// One of the caller's arrays, which may be null only if it is empty.
template <typename T>
std::span<T> Array(T* first, size_t count, const char* what) {
  if (!first && count > 0) Fail("the array of ", what, " is null");
  return {first, count};
}

// One of the pointers in such an array.
template <typename T>
T* Required(T* pointer, const char* what) {
  if (!pointer) Fail(what, " is null");
  return pointer;
}

template <typename T>
void Create(T*& object) {
  object = new T();
}

template <typename T>
void Release(T* object) {
  delete object;
}

template <size_t kSize>
struct SlotName {
  constexpr SlotName(const char (&name)[kSize]) {
    for (size_t index = 0; index < kSize; ++index) text[index] = name[index];
  }

  char text[kSize] = {};
};

template <typename Parameter>
inline constexpr bool kIsRequired =
    std::is_reference_v<Parameter> || std::is_same_v<Parameter, std::string_view>;

template <typename Parameter, typename Argument>
void CheckArgument(const char* function, int position, Argument argument) {
  if constexpr (kIsRequired<Parameter>) {
    if (!argument) FailOnNullArgument(function, position);
  }
}

template <typename Parameter, typename Argument>
Parameter PassArgument(Argument argument) {
  if constexpr (std::is_reference_v<Parameter>) {
    return *argument;
  } else {
    return argument;
  }
}

template <typename Result, typename... Parameters, typename... Arguments>
[[gnu::always_inline]] inline Result CheckAndCall([[maybe_unused]] const char* name,
                                                  Result (*function)(Parameters...),
                                                  Arguments... arguments) {
  [[maybe_unused]] int position = 0;
  (CheckArgument<Parameters>(name, ++position, arguments), ...);
  return function(PassArgument<Parameters>(arguments)...);
}

// A slot that has no status to return gives zero on failure.
template <SlotName kName, auto kFunction, typename Result, typename... Arguments>
void Serve(Result (*&slot)(Arguments...)) {
  slot = [](Arguments... arguments) -> Result {
    constexpr bool kReturnsStatus = std::is_same_v<Result, OrtStatus*>;
    try {
      if constexpr (!kReturnsStatus) return CheckAndCall(kName.text, kFunction, arguments...);
      if constexpr (kReturnsStatus) CheckAndCall(kName.text, kFunction, arguments...);
    } catch (...) {
      if constexpr (kReturnsStatus) return StatusOfCurrentException();
    }
    return Result();
  };
}

// For a tuning hint, or a request that a CPU meets by doing nothing.
template <typename Result, typename... Arguments>
void Ignore(Result (*&slot)(Arguments...)) {
  slot = [](Arguments...) { return Result(); };
}

template <SlotName kName, const std::string_view& kReason, typename Result, typename... Arguments>
void Refuse(Result (*&slot)(Arguments...)) {
  if constexpr (std::is_same_v<Result, OrtStatus*>) {
    slot = [](Arguments...) {
      return MakeStatus(ORT_NOT_IMPLEMENTED, {kName.text, ": ", kReason});
    };
  } else {
    Ignore(slot);
  }
}

}  // namespace ortolan::capi
