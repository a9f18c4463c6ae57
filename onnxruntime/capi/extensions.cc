// The second table: what Ortolan offers beyond ONNX Runtime's ABI.

#include <algorithm>
#include <chrono>
#include <deque>

#include "base/copy/copy.h"
#include "base/os/processor.h"
#include "base/threads/task_recorder.h"
#include "base/threads/topology.h"
#include "capi/boundary.h"
#include "capi/session/run.h"
#include "capi/session/session.h"
#include "capi/session/session_options.h"
#include "capi/values/type_info.h"
#include "capi/values/value.h"
#include "execute/observer.h"
#include "mlas/runtime/peak.h"

namespace ortolan::capi {
namespace {

using Clock = std::chrono::steady_clock;

// A report as C structs, with the terminated strings that they point to.
class TranslatedCall {
 public:
  explicit TranslatedCall(const CallReport& report) {
    for (const OperandReport& input : report.inputs) operands_.push_back(Translate(input));
    for (const OperandReport& output : report.outputs) operands_.push_back(Translate(output));

    call_ = {
        .node = Keep(report.node),
        .op = Keep(report.op),
        .method = Keep(report.method),
        .provider = Keep(report.provider),
        .depth = report.depth,
        .input_count = report.inputs.size(),
        .inputs = operands_.data(),
        .output_count = report.outputs.size(),
        .outputs = operands_.data() + report.inputs.size(),
        .operations = report.operations,
        .arena_bytes = report.arena_bytes,
        .start_ns = std::chrono::nanoseconds(report.start.time_since_epoch()).count(),
        .end_ns = std::chrono::nanoseconds(report.end.time_since_epoch()).count(),
        .arithmetic = mlas::TypeNameOf(report.arithmetic),
    };
  }

  const OrtolanCall& call() const { return call_; }

 private:
  const char* Keep(std::string_view text) { return strings_.emplace_back(text).c_str(); }

  OrtolanOperand Translate(const OperandReport& operand) {
    const ValueType* type = operand.type;
    return {
        .name = Keep(operand.name),
        .kind = type ? KindOf(*type) : ONNX_TYPE_UNKNOWN,
        .declared_type = ToAbi(type ? type->element : ElementType::kUndefined),
        .stored_type = ToAbi(operand.placement.type),
        .rank = operand.placement.shape.size(),
        .shape = operand.placement.shape.data(),
        .strides = operand.placement.strides.data(),
        .home = static_cast<OrtolanHome>(operand.home),
        .arena_offset = operand.arena_offset,
        .data = operand.data,
    };
  }

  std::deque<std::string> strings_;
  std::vector<OrtolanOperand> operands_;
  OrtolanCall call_{};
};

class CallbackObserver final : public Observer {
 public:
  CallbackObserver(OrtolanObserver callback, void* state) : callback_(callback), state_(state) {}

  void Observe(const CallReport& report) override {
    const TranslatedCall translated(report);
    callback_(state_, &translated.call());
  }

 private:
  OrtolanObserver callback_;
  void* state_;
};

void SetObserver(OrtRunOptions& options, OrtolanObserver callback, void* state) {
  options.observer = callback ? std::make_shared<CallbackObserver>(callback, state) : nullptr;
}

void CopyOperand(const OrtolanOperand& operand, OrtValue*& out) {
  out = nullptr;
  const Extents shape(operand.shape, operand.shape + operand.rank);
  const bool has_data = operand.data || ElementCount(shape) == 0;
  if (operand.kind != ONNX_TYPE_TENSOR || !operand.stored_type || !has_data) return;

  const Layout stored = {FromAbi(operand.stored_type),
                         {operand.strides, operand.strides + operand.rank}};
  const Tensor copy(FromAbi(operand.declared_type), shape);
  if (copy.size() > 0) {
    mlas::Workers caller;
    PlanCopy(shape, stored, {copy.type(), RowMajorStrides(shape)})(operand.data,
                                                                   copy.mutable_data(), caller);
  }

  // The characters of strings still belong to the run.
  out = new OrtValue{ToCaller(copy.type() == ElementType::kString ? copy.Clone() : copy)};
}

void DisableRewrite(OrtSessionOptions& options, std::string_view name) {
  options.engine.disabled_rewrites.emplace_back(name);
}

const char* GetVersion() { return ORTOLAN_VERSION; }

// The field is all zeros beforehand.
void SetField(std::span<char> field, std::string_view text) {
  text.copy(field.data(), field.size() - 1);
}

void DescribeMachine(OrtolanMachine& machine) {
  const ThreadCount threads = DefaultThreadCount();

  machine = {.level2_cache_bytes = mlas::Level2CacheBytes(), .thread_count = threads.count};
  SetField(machine.cpu_name, os::DescribeProcessor().name);
  SetField(machine.instruction_set, mlas::BestSetOf(mlas::ActiveKernels().cpu).name);
  SetField(machine.thread_count_reason, threads.reason);
}

mlas::Arithmetic ArithmeticNamed(std::string_view name) {
  using enum mlas::Arithmetic;
  for (const mlas::Arithmetic arithmetic : {kPlain, kHalves, kWords, kBytes}) {
    if (name == mlas::TypeNameOf(arithmetic)) return arithmetic;
  }
  Fail(R"(the arithmetic must be "float32", "float16", "int16" or "int8", and is )", Quoted(name));
}

// The best of many short bursts, since any one of them may be interrupted.
void MeasurePeakOf(std::string_view arithmetic, double seconds, double& out) {
  constexpr size_t kRoundsPerBurst = 100'000;
  using Seconds = std::chrono::duration<double>;

  out = 0;
  const mlas::PeakKernels* kernels = PeakOf(mlas::ActiveKernels(), ArithmeticNamed(arithmetic));
  if (kernels == nullptr) return;

  const Clock::time_point begin = Clock::now();
  do {
    const Clock::time_point start = Clock::now();
    const size_t operations = kernels->multiply_add(kRoundsPerBurst);
    out = std::max(out, operations / Seconds(Clock::now() - start).count());
  } while (Seconds(Clock::now() - begin).count() < seconds);
}

void MeasurePeak(double seconds, double& out) { MeasurePeakOf("float32", seconds, out); }

void GetArithmetic(const OrtSessionOptions& options, const char*& out) {
  const Precision precision = ResolvePrecision(options);
  const mlas::KernelTable& kernels = mlas::ActiveKernels();
  mlas::Arithmetic narrowest = mlas::Arithmetic::kPlain;
  if (precision >= Precision::kFast && kernels.words) narrowest = mlas::Arithmetic::kWords;
  if (precision >= Precision::kFastest && kernels.bytes) narrowest = mlas::Arithmetic::kBytes;
  out = mlas::TypeNameOf(narrowest);
}

void DescribeMemory(const OrtSession& session, OrtolanMemory& out) {
  const Heap::Statistics heap = session.engine->heap()->statistics();
  out = {heap.after_load, heap.peak_of_load, heap.peak_of_runs, heap.in_use + heap.idle};
}

void RecordTasks(OrtSessionOptions& options, int threads, OrtolanTaskObserver observer,
                 void* state) {
  constexpr int kMostThreads = 1024;
  if (threads < 1 || threads > kMostThreads) {
    Fail("tasks are recorded for 1 to ", kMostThreads, " threads, and not for ", threads);
  }
  Required(observer, "the observer");
  options.engine.workers = std::make_shared<TaskRecorder>(
      threads,
      [=](std::span<const int64_t> times) { observer(state, times.data(), times.size()); });
}

void TabulateMaps(const OrtValue& sequence, OrtValue*& keys, OrtValue*& values) {
  keys = values = nullptr;
  if (sequence.content.kind() != Value::Kind::kSequence) return;
  const std::vector<Value>& maps = sequence.content.items();
  const auto is_like_first = [&](const Value& map) {
    return map.kind() == Value::Kind::kMap && map.keys().data() == maps[0].keys().data() &&
           map.keys().shape() == maps[0].keys().shape() && map.keys().rank() == 1 &&
           map.values().type() == ElementType::kFloat32;
  };
  if (maps.empty() || !std::ranges::all_of(maps, is_like_first)) return;

  const Tensor table(ElementType::kFloat32, {std::ssize(maps), maps[0].keys().size()});
  auto* row = table.mutable_data<float>();
  for (const Value& map : maps) row = std::ranges::copy(map.values().elements<float>(), row).out;

  auto copied_keys = std::make_unique<OrtValue>(OrtValue{CopyValue(maps[0].keys())});
  values = new OrtValue{table};
  keys = copied_keys.release();
}

void GetVerdictCount(const OrtSession& session, size_t& count) {
  count = session.engine->verdicts().size();
}

void GetVerdict(const OrtSession& session, size_t index, OrtolanVerdict& out) {
  const std::vector<Verdict>& verdicts = session.engine->verdicts();
  if (index >= verdicts.size()) {
    Fail("there is no verdict ", index, ": the session has ", verdicts.size());
  }

  const auto& [provider, node, op, group, reason] = verdicts[index];
  out = {provider.c_str(), node.c_str(), op.c_str(), group, reason.c_str()};
}

OrtolanApi MakeExtensionApi() {
  OrtolanApi api{};
  ORTOLAN_SERVE(GetVersion);
  ORTOLAN_SERVE(DescribeMachine);
  ORTOLAN_SERVE(MeasurePeak);
  ORTOLAN_SERVE(DisableRewrite);
  ORTOLAN_SERVE(SetObserver);
  ORTOLAN_SERVE(CopyOperand);
  ORTOLAN_SERVE(GetVerdictCount);
  ORTOLAN_SERVE(GetVerdict);
  ORTOLAN_SERVE(MeasurePeakOf);
  ORTOLAN_SERVE(GetArithmetic);
  ORTOLAN_SERVE(DescribeMemory);
  ORTOLAN_SERVE(RecordTasks);
  ORTOLAN_SERVE(TabulateMaps);
  return api;
}

}  // namespace

const OrtolanApi& ExtensionApi() {
  static const OrtolanApi api = MakeExtensionApi();
  return api;
}

}  // namespace ortolan::capi
