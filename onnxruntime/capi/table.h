// The tables of functions behind the exported symbols.
#pragma once

#include "ortolan/c_api.h"
#include "ortolan/extensions.h"

namespace ortolan::capi {

const OrtApiBase& ApiBase();

// With ORTOLAN_ANNOUNCE=1, the first call says on standard error which file the process runs on.
void AnnounceIfAsked();

OrtStatus* RefuseProvider(const char* name);
const OrtApi& Api();
const OrtolanApi& ExtensionApi();

// Each of these is defined in the file of that name, and fills the slots that the file implements.
void ServeAdapters(OrtApi& api);
void ServeBindings(OrtApi& api);
void ServeBuiltinCalls(OrtApi& api);
void ServeContainers(OrtApi& api);
void ServeCustomOperators(OrtApi& api);
void ServeDevices(OrtApi& api);
void ServeEnvironment(OrtApi& api);
void ServeKernelContext(OrtApi& api);
void ServeKernelInfo(OrtApi& api);
void ServeMemory(OrtApi& api);
void ServeMetadata(OrtApi& api);
void ServePairs(OrtApi& api);
void ServeRefusals(OrtApi& api);
void ServeRun(OrtApi& api);
void ServeRunOptions(OrtApi& api);
void ServeSession(OrtApi& api);
void ServeSessionOptions(OrtApi& api);
void ServeSparse(OrtApi& api);
void ServeStatus(OrtApi& api);
void ServeStrings(OrtApi& api);
void ServeTensors(OrtApi& api);
void ServeTypeInfo(OrtApi& api);

}  // namespace ortolan::capi
