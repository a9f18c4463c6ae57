// A loaded model, with what the C API keeps beside it.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "capi/environment.h"
#include "session/job_queue.h"
#include "session/session.h"
#include "session/trace.h"

struct OrtSession {
  OrtLogger logger;
  std::unique_ptr<ortolan::Session> engine;

  // The engine has one list of inputs. The ABI numbers those with a default value apart.
  std::vector<const ortolan::Port*> inputs;
  std::vector<const ortolan::Port*> overridable_initializers;
  std::vector<const ortolan::Port*> outputs;

  std::unique_ptr<ortolan::Trace> trace;
  std::atomic<bool> is_profiling = false;

  // Last, so that the runs end before anything that they use.
  ortolan::JobQueue background_runs;
};
