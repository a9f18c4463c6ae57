#include "capi/session.h"

#include "capi/boundary.h"
#include "capi/memory.h"
#include "capi/session_options.h"
#include "capi/type_info.h"

namespace ortolan::capi {
namespace {

// A path, or else the bytes of a model.
struct Source {
  const char* path = nullptr;
  std::span<const std::byte> bytes;
};

void ListPorts(OrtSession& session) {
  for (const Port& port : session.engine->inputs()) {
    (port.default_value ? session.overridable_initializers : session.inputs).push_back(&port);
  }
  for (const Port& port : session.engine->outputs()) session.outputs.push_back(&port);
}

OrtSession* Load(const OrtEnv& env, Source source, const OrtSessionOptions& options) {
  auto session = std::make_unique<OrtSession>();
  session->logger = ResolveLogger(env, options);

  const SessionOptions resolved = ResolveOptions(env, options);
  session->engine = source.path ? Session::FromFile(source.path, resolved)
                                : Session::FromBytes(source.bytes, resolved);
  ListPorts(*session);

  session->logger.Log(ORT_LOGGING_LEVEL_INFO,
                      Message("loaded ", source.path ? source.path : "a model from memory"));
  return session.release();
}

void CreateSession(const OrtEnv& env, const char& path, const OrtSessionOptions* options,
                   OrtSession*& out) {
  out = nullptr;
  out = Load(env, {.path = &path}, options ? *options : OrtSessionOptions());
}

void CreateSessionFromArray(const OrtEnv& env, const void* data, size_t length,
                            const OrtSessionOptions* options, OrtSession*& out) {
  out = nullptr;
  out = Load(env, {.bytes = Array(static_cast<const std::byte*>(data), length, "model bytes")},
             options ? *options : OrtSessionOptions());
}

using PortList = std::vector<const Port*> OrtSession::*;

const Port& PortAt(const std::vector<const Port*>& ports, size_t index) {
  if (index >= ports.size())
    Fail(ErrorCode::kFail, "index ", index, " is not below ", ports.size());
  return *ports[index];
}

template <PortList kList>
void CountPorts(const OrtSession& session, size_t& out) {
  out = (session.*kList).size();
}

template <PortList kList>
void NamePort(const OrtSession& session, size_t index, OrtAllocator& allocator, char*& out) {
  out = CopyString(PortAt(session.*kList, index).name, allocator);
}

template <PortList kList>
void DescribePort(const OrtSession& session, size_t index, OrtTypeInfo*& out) {
  const Port& port = PortAt(session.*kList, index);
  OrtTypeInfo info = Describe(port.type, port.dimension_names);
  info.denotation = port.denotation;
  out = new OrtTypeInfo(std::move(info));
}

template <PortList kList>
void LocatePorts(const OrtSession& session, const OrtMemoryInfo** locations, size_t count) {
  const size_t needed = (session.*kList).size();
  if (count < needed) Fail("the array has room for ", count, ", and the result needs ", needed);
  for (const OrtMemoryInfo*& location : Array(locations, needed, "results")) location = &kCpuMemory;
}

void SessionGetProfilingStartTimeNs(const OrtSession&, uint64_t& out) { out = 0; }

}  // namespace

void ServeSession(OrtApi& api) {
  constexpr PortList kInputs = &OrtSession::inputs;
  constexpr PortList kOverridable = &OrtSession::overridable_initializers;
  constexpr PortList kOutputs = &OrtSession::outputs;

  ORTOLAN_SERVE(CreateSession);
  ORTOLAN_SERVE(CreateSessionFromArray);
  ORTOLAN_SERVE_WITH(ReleaseSession, Release<OrtSession>);

  ORTOLAN_SERVE_WITH(SessionGetInputCount, CountPorts<kInputs>);
  ORTOLAN_SERVE_WITH(SessionGetInputName, NamePort<kInputs>);
  ORTOLAN_SERVE_WITH(SessionGetInputTypeInfo, DescribePort<kInputs>);
  ORTOLAN_SERVE_WITH(SessionGetMemoryInfoForInputs, LocatePorts<kInputs>);
  ORTOLAN_SERVE_WITH(SessionGetOutputCount, CountPorts<kOutputs>);
  ORTOLAN_SERVE_WITH(SessionGetOutputName, NamePort<kOutputs>);
  ORTOLAN_SERVE_WITH(SessionGetOutputTypeInfo, DescribePort<kOutputs>);
  ORTOLAN_SERVE_WITH(SessionGetMemoryInfoForOutputs, LocatePorts<kOutputs>);
  ORTOLAN_SERVE_WITH(SessionGetOverridableInitializerCount, CountPorts<kOverridable>);
  ORTOLAN_SERVE_WITH(SessionGetOverridableInitializerName, NamePort<kOverridable>);
  ORTOLAN_SERVE_WITH(SessionGetOverridableInitializerTypeInfo, DescribePort<kOverridable>);

  ORTOLAN_SERVE(SessionGetProfilingStartTimeNs);
}

}  // namespace ortolan::capi
