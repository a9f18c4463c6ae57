// The symbols that the library exports. Whatever comes from a static archive is hidden.

#include "capi/table.h"

const OrtApiBase* OrtGetApiBase() { return &ortolan::capi::ApiBase(); }

OrtStatus* OrtSessionOptionsAppendExecutionProvider_CPU(OrtSessionOptions*, int) { return nullptr; }

const OrtolanApi* OrtolanGetApi(uint32_t version) {
  return version >= 1 && version <= ORTOLAN_API_VERSION ? &ortolan::capi::ExtensionApi() : nullptr;
}
