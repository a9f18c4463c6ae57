// A tiny model runs in under a microsecond, so the common case here takes no lock, hashes no name,
// and allocates only the outputs.

#include "capi/session/run.h"

#include <cstring>

#include "base/os/float_mode.h"
#include "capi/boundary.h"
#include "capi/session/session.h"
#include "capi/values/value.h"

namespace ortolan::capi {
namespace {

class ObserverPair final : public Observer {
 public:
  ObserverPair(Observer& first, Observer* second) : first_(first), second_(second) {}

  void Observe(const CallReport& report) override {
    first_.Observe(report);
    if (second_) second_->Observe(report);
  }

 private:
  Observer& first_;
  Observer* second_;
};

// Callers mostly list names in the model's order.
bool IsAt(const std::vector<Port>& ports, size_t position, const char* name) {
  return position < ports.size() && std::strcmp(ports[position].name.c_str(), name) == 0;
}

// Whether the engine can use the value's memory as it is.
bool IsPlainTensor(const OrtValue& value) {
  if (!value.content.is_tensor()) return false;

  const Tensor& tensor = value.content.tensor();
  const auto address = reinterpret_cast<uintptr_t>(tensor.data());
  return !IsNarrow(tensor.type()) && (address % 16 == 0 || address % SizeOf(tensor.type()) == 0);
}

// A view that touches no reference count.
Tensor Borrow(const Tensor& tensor) { return {tensor.type(), tensor.shape(), tensor.data()}; }

void FeedByName(const Session& engine, std::span<const char* const> names,
                std::span<const OrtValue* const> values, Invocation& invocation) {
  for (size_t position = 0; position < names.size(); ++position) {
    const char* name = Required(names[position], "the name of an input");
    const size_t input = IsAt(engine.inputs(), position, name) ? position : engine.FindInput(name);
    if (values[position]) {
      invocation.Feed(input, *values[position]);
    } else if (engine.inputs()[input].type.kind != ValueType::Kind::kOptional) {
      Fail("the value for input ", Quoted(name), " is null");
    }
  }
}

void Run(OrtSession& session, const OrtRunOptions* options, const char* const* input_names,
         const OrtValue* const* inputs, size_t input_count, const char* const* output_names,
         size_t output_count, OrtValue** output_values) {
  const Session& engine = *session.engine;
  const std::span names = Array(output_names, output_count, "output names");
  const std::span values = Array(output_values, output_count, "outputs");
  if (output_count == 0) Fail("a run must ask for at least one output");

  Invocation invocation(session);
  FeedByName(engine, Array(input_names, input_count, "input names"),
             Array(inputs, input_count, "inputs"), invocation);

  absl::InlinedVector<size_t, 8> outputs(output_count);
  for (size_t position = 0; position < output_count; ++position) {
    const char* name = Required(names[position], "the name of an output");
    outputs[position] = IsAt(engine.outputs(), position, name) ? position : engine.FindOutput(name);
    invocation.Request(outputs[position], values[position]);
  }

  invocation.Execute(options);

  // The caller's array changes only once nothing can fail.
  absl::InlinedVector<std::unique_ptr<OrtValue>, 8> created(output_count);
  for (size_t position = 0; position < output_count; ++position) {
    if (!values[position]) created[position] = std::make_unique<OrtValue>();
    invocation.Take(outputs[position], values[position] ? *values[position] : *created[position]);
  }
  for (size_t position = 0; position < output_count; ++position) {
    if (created[position]) values[position] = created[position].release();
  }
}

void RunAsync(OrtSession& session, const OrtRunOptions* options, const char* const* input_names,
              const OrtValue* const* inputs, size_t input_count, const char* const* output_names,
              size_t output_count, OrtValue** outputs, RunAsyncCallbackFn callback, void* state) {
  Required(callback, "the callback");
  session.background_runs.Add([=, &session, mode = os::GetFloatMode()] {
    const os::ScopedFloatMode callers_mode(mode);
    OrtStatus* status = Api().Run(&session, options, input_names, inputs, input_count, output_names,
                                  output_count, outputs);
    callback(state, outputs, status ? 0 : output_count, status);
  });
}

}  // namespace

Invocation::Invocation(const OrtSession& session)
    : session_(session),
      inputs_(session.engine->inputs().size()),
      outputs_(session.engine->outputs().size()) {}

void Invocation::Feed(size_t input, const OrtValue& value) {
  inputs_[input] = IsPlainTensor(value) ? Borrow(value.content.tensor()) : ToEngine(value);
}

void Invocation::Request(size_t output, const OrtValue* destination) {
  wanted_.Include(OutputSet::Of(output));
  if (destination && IsPlainTensor(*destination) &&
      destination->content.tensor().type() != ElementType::kString) {
    outputs_[output] = Borrow(destination->content.tensor());
  }
}

void Invocation::Execute(const OrtRunOptions* options) {
  RunOptions engine_options = {.wanted = wanted_};
  if (options) {
    engine_options.cancelled = &options->terminate;
    engine_options.observer = options->observer.get();
    engine_options.shrinks_memory = options->shrinks_memory;
    for (const auto& adapter : options->adapters) {
      for (const auto& [name, value] : *adapter) Feed(session_.engine->FindInput(name), value);
    }
  }

  if (session_.is_profiling || (options && options->profile_prefix)) [[unlikely]] {
    ExecuteTraced(options, engine_options);
  } else {
    session_.engine->Run(inputs_, outputs_, engine_options);
  }
}

void Invocation::ExecuteTraced(const OrtRunOptions* options, RunOptions engine_options) {
  std::optional<Trace> own_trace;
  if (options && options->profile_prefix) own_trace.emplace(*options->profile_prefix);
  Trace& trace = own_trace ? *own_trace : *session_.trace;

  ObserverPair observers(trace, engine_options.observer);
  engine_options.observer = &observers;
  const Trace::Clock::time_point start = Trace::Clock::now();
  session_.engine->Run(inputs_, outputs_, engine_options);
  trace.AddSpan("model_run", start);
}

void Invocation::Take(size_t output, OrtValue& destination) {
  const Port& port = session_.engine->outputs()[output];
  if (port.type.kind == ValueType::Kind::kSequence) destination.item_type = port.type.inner;

  // A name may be asked for twice. Its values then share memory, unless that is the caller's.
  const Value& result = outputs_[output];
  const bool is_borrowed = result.is_tensor() && !result.tensor().storage();
  try {
    Deliver(is_borrowed && destination.content.is_none() ? result.tensor().Clone() : result,
            destination);
  } catch (...) {
    RethrowWithContext(Message("output ", Quoted(port.name)));
  }
}

void ServeRun(OrtApi& api) {
  ORTOLAN_SERVE(Run);
  ORTOLAN_SERVE(RunAsync);
}

}  // namespace ortolan::capi
