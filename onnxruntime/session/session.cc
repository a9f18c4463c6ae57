#include "session/session.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "base/conformity.h"
#include "base/os/pages.h"
#include "base/threads/thread_pool.h"
#include "cpu/common/arithmetic.h"
#include "execute/compile/compiler.h"
#include "execute/program.h"
#include "optimize/folding.h"
#include "partition/partitioner.h"
#include "session/stages.h"

namespace ortolan {
namespace {

std::shared_ptr<mlas::Workers> WorkersOf(const SessionOptions& options) {
  return options.workers ? options.workers : MakeThreadPool({.thread_count = options.thread_count});
}

// As much as folding may add, and no more than leaves most of a limit to the runs.
uint64_t BytesToKeep(const SessionOptions& options, uint64_t constant_bytes) {
  if (!FoldsConstants(options)) return 0;
  return std::min<uint64_t>(MostBytesToAdd(constant_bytes), options.memory.limit / 4);
}

std::optional<os::ScopedFloatMode> FlushIf(bool flushes_subnormals) {
  if (!flushes_subnormals) return std::nullopt;
  return std::optional<os::ScopedFloatMode>(std::in_place,
                                            os::GetFloatMode() | os::kFlushesSubnormals);
}

// Ports of one name stay in the model's order.
std::vector<size_t> OrderByName(const std::vector<Port>& ports) {
  std::vector<size_t> order(ports.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](const size_t& index) { return std::tie(ports[index].name, index); });
  return order;
}

size_t FindPort(const std::vector<Port>& ports, const std::vector<size_t>& by_name,
                std::string_view name, const char* kind) {
  const auto name_of = [&](size_t index) -> std::string_view { return ports[index].name; };
  const auto found = std::ranges::lower_bound(by_name, name, {}, name_of);
  if (found != by_name.end() && name_of(*found) == name) return *found;

  constexpr size_t kMostNamesListed = 20;
  std::string names;
  for (size_t index = 0; index < std::min(ports.size(), kMostNamesListed); ++index) {
    names += Message(index == 0 ? "" : ", ", Quoted(ports[index].name));
  }
  if (ports.size() > kMostNamesListed) names += ", ...";
  Fail("the model has no ", kind, " named ", Quoted(name), "; it has ",
       ports.empty() ? "none" : names);
}

// "float32[batch,3]"
std::string DeclaredType(const Port& port) {
  if (!port.type.shape) return ToString(port.type);

  std::vector<std::string> dimensions = port.dimension_names;
  for (size_t axis = 0; axis < dimensions.size(); ++axis) {
    if (dimensions[axis].empty()) dimensions[axis] = ToString((*port.type.shape)[axis]);
  }
  return Message(port.type.element, dimensions);
}

Value CheckedInput(const Port& port, const Value& value) {
  if (IsOfType(value, port.type)) {
    return value.is_tensor() ? Value(value.tensor().Aligned()) : value;
  }
  if (value.is_none() && port.default_value) return port.default_value;
  if (value.is_none() && port.is_unread) return value;

  // ONNX Runtime does not check the shapes of scalars, and programs pass lists of one for them.
  if (value.is_tensor() && value.tensor().size() == 1) {
    Value scalar = value.tensor().Aligned().Reshaped({});
    if (IsOfType(scalar, port.type)) return scalar;
  }

  if (port.takes_any_shape && IsOfType(value, WithoutShapes(port.type))) {
    return value.tensor().Aligned();
  }

  if (value.is_none()) {
    Fail("input ", Quoted(port.name), " is missing: it takes ", DeclaredType(port));
  }
  Fail("input ", Quoted(port.name), " must be ", DeclaredType(port), ", and is ", value);
}

// Any tensor may be an input, a constant or another output, and strings point into any of those or
// into the run's pool. A map owns its elements and is only ever read, so it may be shared.
void Detach(Value& value, TextPool& pool) {
  if (value.is_tensor()) {
    const Tensor& tensor = value.tensor();
    const bool is_text = tensor.type() == ElementType::kString;
    if (tensor.storage().use_count() != 1 || (is_text && !pool.IsMostly(tensor.elements<Text>()))) {
      value = tensor.Clone();
    } else if (is_text && tensor.size() > 0) {
      // Later results copy from it what they need.
      tensor.storage()->texts.Absorb(pool);
    }
    value.tensor().storage()->Disown();
  } else if (value.kind() == Value::Kind::kSequence) {
    for (Value& item : value.mutable_items()) Detach(item, pool);
  }
}

bool IsInPlace(const Value& result, const Value& output) {
  return result.is_tensor() && output.is_tensor() &&
         result.tensor().data() == output.tensor().data();
}

// Leaves the result in `output`: in its memory if it holds a tensor that fits.
void Deliver(Value result, Value& output, TextPool& pool) {
  const bool fits = output.is_tensor() && result.is_tensor() &&
                    output.tensor().type() == result.tensor().type() &&
                    output.tensor().shape() == result.tensor().shape();
  if (!fits) {
    Detach(result, pool);
    output = std::move(result);
    return;
  }

  const Tensor& from = result.tensor();
  const Tensor& to = output.tensor();
  if (from.type() == ElementType::kString) {
    for (int64_t index = 0; index < from.size(); ++index) {
      to.SetText(index, from.data<Text>()[index].view());
    }
  } else if (from.data() != to.data() && from.size() > 0) {
    std::memmove(to.mutable_data(), from.data(), from.bytes());
  }
}

}  // namespace

std::unique_ptr<Session> Session::FromFile(const std::string& path, const SessionOptions& options) {
  try {
    return Load([&] { return ImportFile(path, ImportOptionsOf(options)); }, options);
  } catch (...) {
    RethrowWithContext(Message("cannot load ", Quoted(path)));
  }
}

std::unique_ptr<Session> Session::FromBytes(std::span<const std::byte> bytes,
                                            const SessionOptions& options) {
  try {
    return Load([&] { return ImportBytes(bytes, ImportOptionsOf(options)); }, options);
  } catch (...) {
    RethrowWithContext("cannot load the model");
  }
}

// Speed may take half of a limit. If that is too little, the load starts again, lean.
std::unique_ptr<Session> Session::Load(Import import, const SessionOptions& options) {
  HeapOptions half = options.memory;
  if (half.limit != HeapOptions::kNoLimit) half.limit /= 2;
  const auto heap = std::make_shared<Heap>(half);
  try {
    std::unique_ptr<Session> session(new Session(import, options, heap, /*is_lean=*/false));
    if (!heap->has_refused()) return session;
  } catch (const Error&) {
    if (!heap->has_refused()) throw;
  }
  return std::unique_ptr<Session>(
      new Session(import, options, std::make_shared<Heap>(options.memory), /*is_lean=*/true));
}

Session::Session(Import import, const SessionOptions& options, std::shared_ptr<Heap> heap,
                 bool is_lean)
    : flushes_subnormals_(options.flushes_subnormals),
      providers_(ProvidersOf(options)),
      heap_(std::move(heap)),
      workers_(WorkersOf(options)) {
  const auto mode = FlushIf(flushes_subnormals_);
  {
    const Heap::Scope scope(heap_.get());
    Model model = import();
    Optimize(model, providers_, *workers_, options);
    verdicts_ = Partition(*model.graph, providers_, options.partition);
    FuseForCpu(*model.graph, providers_, *workers_, options);
    aliasing_ = Aliasing(*model.graph, providers_);
    Compile(model, options, is_lean);
  }
  heap_->EndLoad(options.memory.limit);
}

void Session::Compile(Model& model, const SessionOptions& options, bool is_lean) {
  std::vector<std::string> disabled = options.disabled_rewrites;
  if (!options.native_float16) disabled.emplace_back(cpu::kNativeFloat16);
  if (is_lean) disabled.emplace_back(kWinograd);

  // For each thread that calls malloc, glibc sets 64 MB of address space aside if it can. A load
  // could then fail with more space where it succeeds with less.
  mlas::Workers alone;
  mlas::Workers& workers = os::IsAddressSpaceLimited() ? alone : *workers_;

  const uint64_t constant_bytes = ConstantBytes(*model.graph);
  WeightCache own_weights(WeightCache::Identity::kAddress);
  Compiler compiler(providers_, workers, options.weight_cache ? *options.weight_cache : own_weights,
                    {.disabled_techniques = disabled,
                     .precision = {options.precision, options.float32_layers},
                     .seed = options.seed,
                     .constant_bytes = constant_bytes,
                     .bytes_to_keep = is_lean ? 0 : BytesToKeep(options, constant_bytes)});
  for (Port& input : model.inputs) input.default_value = compiler.Retain(input.default_value);
  program_ = compiler.Compile(*model.graph);

  inputs_ = std::move(model.inputs);
  outputs_ = std::move(model.outputs);
  inputs_by_name_ = OrderByName(inputs_);
  outputs_by_name_ = OrderByName(outputs_);
  metadata_ = std::move(model.metadata);
}

size_t Session::FindInput(std::string_view name) const {
  return FindPort(inputs_, inputs_by_name_, name, "input");
}

size_t Session::FindOutput(std::string_view name) const {
  return FindPort(outputs_, outputs_by_name_, name, "output");
}

void Session::Run(std::span<const Value> inputs, std::span<Value> outputs,
                  const RunOptions& options) const {
  if (inputs.size() != inputs_.size() || outputs.size() != outputs_.size()) {
    Fail("the model has ", inputs_.size(), " inputs and ", outputs_.size(),
         " outputs, and was given ", inputs.size(), " and ", outputs.size());
  }

  const auto mode = FlushIf(flushes_subnormals_);
  const Heap::Scope scope(heap_.get());
  const WorkspacePool::Lease workspace(workspaces_, *workers_, *heap_, options.shrinks_memory);
  workspace->cancelled = options.cancelled;
  workspace->observer = options.observer;

  absl::InlinedVector<Value, 2> results(outputs.begin(), outputs.end());
  const bool overwrites_inputs = aliasing_.WithdrawUnsafe(inputs, {results.data(), results.size()});
  {
    absl::InlinedVector<Cell, 4> cells(program_->cell_count());
    for (size_t index = 0; index < inputs.size(); ++index) {
      cells[index].value = CheckedInput(inputs_[index], inputs[index]);
    }
    program_->Run(cells, results, *workspace, options.wanted);
  }

  // A result may be an input, which delivering another result is about to overwrite.
  TextPool no_texts;
  for (size_t index = 0; overwrites_inputs && index < outputs.size(); ++index) {
    if (!IsInPlace(results[index], outputs[index])) Detach(results[index], no_texts);
  }
  for (size_t index = 0; index < outputs.size(); ++index) {
    if (OutputSet::Of(index).Meets(options.wanted)) {
      Deliver(std::move(results[index]), outputs[index], workspace->texts);
    }
  }
}

}  // namespace ortolan
