// The symbols that the library exports. Whatever comes from a static archive is hidden.

#include "capi/table.h"

const OrtApiBase* OrtGetApiBase() {
  ortolan::capi::AnnounceIfAsked();
  return &ortolan::capi::ApiBase();
}

OrtStatus* OrtSessionOptionsAppendExecutionProvider_CPU(OrtSessionOptions*, int) { return nullptr; }

const OrtolanApi* OrtolanGetApi(uint32_t version) {
  return version >= 1 && version <= ORTOLAN_API_VERSION ? &ortolan::capi::ExtensionApi() : nullptr;
}

// A program that was linked against another build of ONNX Runtime does not start without these.
// Their arguments differ, and none is read.
#define ORTOLAN_OTHER_PROVIDER(name)                                              \
  extern "C" [[gnu::visibility(                                                   \
      "default")]] OrtStatus* OrtSessionOptionsAppendExecutionProvider_##name() { \
    return ortolan::capi::RefuseProvider(#name);                                  \
  }
#include "capi/other_providers.inc"
