// A loaded model, with what the C API keeps beside it.
#pragma once

#include <memory>
#include <vector>

#include "capi/environment.h"
#include "session/session.h"

struct OrtSession {
  OrtLogger logger;
  std::unique_ptr<ortolan::Session> engine;

  // The engine has one list of inputs. The ABI numbers those with a default value apart.
  std::vector<const ortolan::Port*> inputs;
  std::vector<const ortolan::Port*> overridable_initializers;
  std::vector<const ortolan::Port*> outputs;
};
