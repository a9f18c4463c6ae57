// Operators that the caller implements, offered to the engine as one more provider.
#pragma once

#include <memory>

#include "capi/session/session_options.h"

namespace ortolan::capi {

std::shared_ptr<const Provider> MakeCustomProvider(const OrtSessionOptions& options,
                                                   const OrtLogger& logger);

}  // namespace ortolan::capi
