// ortolan._engine.SessionOptions and RunOptions.
#pragma once

#include "engine.h"

namespace ortolan::python {

struct HeldSessionOptions {
  OrtSessionOptions* get() const { return options.get(); }

  nb::list memory;  // What the options point into.
  std::shared_ptr<OrtSessionOptions> options =
      api().Create(api()->ReleaseSessionOptions, api()->CreateSessionOptions);
};

struct HeldRunOptions {
  OrtRunOptions* get() const { return options.get(); }

  std::vector<std::shared_ptr<OrtLoraAdapter>> adapters;
  std::shared_ptr<OrtRunOptions> options =
      api().Create(api()->ReleaseRunOptions, api()->CreateRunOptions);
};

}  // namespace ortolan::python
