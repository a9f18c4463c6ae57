#include "capi/session/session.h"

#include "capi/boundary.h"
#include "capi/custom_ops/custom_operators.h"
#include "capi/memory.h"
#include "capi/session/session_options.h"
#include "capi/values/type_info.h"
#include "execute/compile/weight_cache.h"

struct OrtPrepackedWeightsContainer {
  std::shared_ptr<ortolan::WeightCache> cache = std::make_shared<ortolan::WeightCache>();
};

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

void CheckCancellation(const OrtSessionOptions& options) {
  if (*options.load_cancelled) {
    Fail(static_cast<ErrorCode>(ORT_MODEL_LOAD_CANCELED), "the load was cancelled");
  }
}

OrtSession* Load(const OrtEnv& env, Source source, const OrtSessionOptions* chosen,
                 const OrtPrepackedWeightsContainer* container) {
  const OrtSessionOptions defaults;
  const OrtSessionOptions& options = chosen ? *chosen : defaults;
  CheckCancellation(options);

  auto session = std::make_unique<OrtSession>();
  session->logger = ResolveLogger(env, options);
  if (options.profile_prefix) session->trace = std::make_unique<Trace>(*options.profile_prefix);
  session->is_profiling = session->trace != nullptr;

  SessionOptions resolved = ResolveOptions(env, options);
  if (container) resolved.weight_cache = container->cache;
  if (!options.custom_domains.empty()) {
    resolved.providers.insert(resolved.providers.begin(),
                              MakeCustomProvider(options, session->logger));
  }

  const Trace::Clock::time_point start = Trace::Clock::now();
  session->engine = source.path ? Session::FromFile(source.path, resolved)
                                : Session::FromBytes(source.bytes, resolved);
  CheckCancellation(options);
  ListPorts(*session);

  if (const std::optional<SaveOptions> saving = ResolveSaving(options)) {
    source.path ? SaveFile(source.path, resolved, *saving)
                : SaveBytes(source.bytes, resolved, *saving);
  }

  if (session->trace) session->trace->AddSpan("session_initialization", start);
  session->logger.Log(ORT_LOGGING_LEVEL_INFO,
                      Message("loaded ", source.path ? source.path : "a model from memory"));
  return session.release();
}

void CreateSessionWithPrepackedWeightsContainer(const OrtEnv& env, const char& path,
                                                const OrtSessionOptions* options,
                                                OrtPrepackedWeightsContainer* container,
                                                OrtSession*& out) {
  out = nullptr;
  out = Load(env, {.path = &path}, options, container);
}

void CreateSessionFromArrayWithPrepackedWeightsContainer(const OrtEnv& env, const void* data,
                                                         size_t length,
                                                         const OrtSessionOptions* options,
                                                         OrtPrepackedWeightsContainer* container,
                                                         OrtSession*& out) {
  out = nullptr;
  const std::span bytes = Array(static_cast<const std::byte*>(data), length, "model bytes");
  out = Load(env, {.bytes = bytes}, options, container);
}

void CreateSession(const OrtEnv& env, const char& path, const OrtSessionOptions* options,
                   OrtSession*& out) {
  CreateSessionWithPrepackedWeightsContainer(env, path, options, nullptr, out);
}

void CreateSessionFromArray(const OrtEnv& env, const void* data, size_t length,
                            const OrtSessionOptions* options, OrtSession*& out) {
  CreateSessionFromArrayWithPrepackedWeightsContainer(env, data, length, options, nullptr, out);
}

using PortList = std::vector<const Port*> OrtSession::*;

const Port& PortAt(const std::vector<const Port*>& ports, size_t index) {
  if (index >= ports.size()) {
    Fail(ErrorCode::kFail, "index ", index, " is not below ", ports.size());
  }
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
  if (port.is_sparse && kList == &OrtSession::inputs) info.kind = ONNX_TYPE_SPARSETENSOR;
  out = new OrtTypeInfo(std::move(info));
}

template <PortList kList>
void LocatePorts(const OrtSession& session, const OrtMemoryInfo** locations, size_t count) {
  const std::vector<const OrtMemoryInfo*> list((session.*kList).size(), &kCpuMemory);
  FillBuffer(list.data(), list.size(), sizeof(void*), locations, count);
}

void SessionGetProfilingStartTimeNs(const OrtSession& session, uint64_t& out) {
  out = session.trace ? session.trace->start_time().count() : 0;
}

void SessionEndProfiling(OrtSession& session, OrtAllocator& allocator, char*& path) {
  session.is_profiling = false;
  path = CopyString(session.trace ? session.trace->Finish() : "", allocator);
}

}  // namespace

void ServeSession(OrtApi& api) {
  constexpr PortList kInputs = &OrtSession::inputs;
  constexpr PortList kOverridable = &OrtSession::overridable_initializers;
  constexpr PortList kOutputs = &OrtSession::outputs;

  ORTOLAN_SERVE(CreateSession);
  ORTOLAN_SERVE(CreateSessionFromArray);
  ORTOLAN_SERVE_WITH(ReleaseSession, Release<OrtSession>);

  ORTOLAN_SERVE_WITH(CreatePrepackedWeightsContainer, Create<OrtPrepackedWeightsContainer>);
  ORTOLAN_SERVE_WITH(ReleasePrepackedWeightsContainer, Release<OrtPrepackedWeightsContainer>);
  ORTOLAN_SERVE(CreateSessionWithPrepackedWeightsContainer);
  ORTOLAN_SERVE(CreateSessionFromArrayWithPrepackedWeightsContainer);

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
  ORTOLAN_SERVE(SessionEndProfiling);
}

}  // namespace ortolan::capi
