#include "cli/engine/steps.h"

#include <algorithm>
#include <map>
#include <span>

#include "absl/strings/strip.h"

namespace ortolan::cli {
namespace {

// The axes of a tensor's memory, outermost first, tell its layout. Those of size 1 can be anywhere.
std::string DescribeLayout(std::span<const int64_t> shape, std::span<const int64_t> strides) {
  const auto is_dense_in = [&](const std::vector<size_t>& order) {
    int64_t expected = 1;
    for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
      if (shape[*axis] > 1 && strides[*axis] != expected) return false;
      expected *= shape[*axis];
    }
    return true;
  };

  std::vector<size_t> order;
  for (size_t axis = 0; axis < shape.size(); ++axis) order.push_back(axis);
  if (std::ranges::count(shape, 0) > 0 || is_dense_in(order)) return "";

  if (order.size() > 2) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  if (is_dense_in(order)) return " channels-last";
  return " strides " + FormatShape({strides.begin(), strides.end()});
}

Operand ReadOperand(const OrtolanOperand& source) {
  Operand operand{.name = source.name, .home = source.home, .arena_offset = source.arena_offset};
  if (source.kind != ONNX_TYPE_TENSOR) {
    operand.type = source.kind == ONNX_TYPE_SEQUENCE ? "sequence"
                   : source.kind == ONNX_TYPE_MAP    ? "map"
                                                     : "optional";
    return operand;
  }

  const std::span shape(source.shape, source.rank);
  const std::span strides(source.strides, source.rank);
  const Element& stored = ElementOf(source.stored_type);
  operand.type =
      absl::StrCat(ElementOf(source.declared_type).name, FormatShape({shape.begin(), shape.end()}),
                   DescribeLayout(shape, strides));
  if (source.stored_type != source.declared_type) {
    absl::StrAppend(&operand.type, " as ", stored.name);
  }

  operand.bytes = stored.scalars() * stored.bits / 8.0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (strides[axis] != 0 || shape[axis] == 0) operand.bytes *= static_cast<double>(shape[axis]);
  }
  return operand;
}

std::vector<Operand> ReadOperands(const OrtolanOperand* first, size_t count) {
  std::vector<Operand> operands;
  for (const OrtolanOperand& operand : std::span(first, count)) {
    if (operand.kind != ONNX_TYPE_UNKNOWN) operands.push_back(ReadOperand(operand));
  }
  return operands;
}

Step ReadStep(const OrtolanCall& call) {
  Step step{.node = call.node,
            .operation = call.op,
            .method = call.method,
            .arithmetic = call.arithmetic,
            .provider = call.provider,
            .depth = call.depth,
            .inputs = ReadOperands(call.inputs, call.input_count),
            .outputs = ReadOperands(call.outputs, call.output_count),
            .operations = call.operations,
            .arena_bytes = call.arena_bytes};

  double written = 0;
  for (const Operand& output : step.outputs) written += output.bytes;
  step.bytes = written;

  // A lookup reads only as much of its table as it writes.
  const bool is_lookup = step.operation.starts_with("Gather");
  for (const Operand& input : step.inputs) {
    step.bytes += is_lookup ? std::min(input.bytes, written) : input.bytes;
  }
  return step;
}

// Merges the calls of each step of a loop, and puts control flow before the steps inside it.
std::vector<Step> Arrange(std::vector<std::pair<int64_t, Step>> calls) {
  std::ranges::stable_sort(
      calls, {}, [](const auto& call) { return std::pair(call.first, call.second.depth); });

  std::vector<Step> steps;
  std::map<std::string, size_t> places;
  for (auto& [start, step] : calls) {
    std::string key = absl::StrCat(step.depth, " ", step.node, " ", step.operation);
    for (const Operand& output : step.outputs) absl::StrAppend(&key, " ", output.name);

    const auto [place, is_new] = places.emplace(key, steps.size());
    if (is_new || step.depth == 0) {
      steps.push_back(std::move(step));
      continue;
    }
    Step& first = steps[place->second];
    first.operations += step.operations;
    first.bytes += step.bytes;
    first.calls.push_back(step.calls[0]);
  }
  return steps;
}

Json OperandsToJson(const std::vector<Operand>& operands) {
  constexpr const char* kHomes[] = {"arena", "constant", "input", "heap"};
  Json list = Json::List();
  for (const Operand& operand : operands) {
    Json entry = Json::Object(
        {{"name", operand.name}, {"type", operand.type}, {"home", kHomes[operand.home]}});
    if (operand.home == ORTOLAN_HOME_ARENA) entry.Set("offset", operand.arena_offset);
    list.Append(entry);
  }
  return list;
}

}  // namespace

const OrtolanApi* FindExtensions(const Library& library) {
  const auto entry =
      reinterpret_cast<decltype(&OrtolanGetApi)>(library.FindSymbol("OrtolanGetApi"));
  return entry == nullptr ? nullptr : entry(ORTOLAN_API_VERSION);
}

const OrtolanApi& RequireExtensions(const Library& library, std::string_view feature) {
  if (const OrtolanApi* extensions = FindExtensions(library)) return *extensions;
  Fail(Exit::kLibrary, feature, " needs Ortolan's own library, and this is ", library.name());
}

std::string Step::Kernel() const {
  // The engine's fused operators are in a domain of its own, which tells the reader nothing.
  const std::string name(absl::StripPrefix(operation, "ortolan."));
  return method.empty() ? name : absl::StrCat(name, " (", method, ")");
}

Json Step::ToJson() const {
  return Json::Object({{"node", node},
                       {"operator", operation},
                       {"method", method},
                       {"arithmetic", arithmetic},
                       {"provider", provider},
                       {"depth", depth},
                       {"calls", calls.size()},
                       {"operations", operations},
                       {"bytes", bytes},
                       {"inputs", OperandsToJson(inputs)},
                       {"outputs", OperandsToJson(outputs)}});
}

Observer::Observer(const Library& library, const OrtolanApi& extensions)
    : api_(library.runtime().api()),
      extensions_(extensions),
      options_(api_.Create(api_->ReleaseRunOptions, api_->CreateRunOptions)) {}

void Observer::Run(Call& call, OrtolanObserver observer, void* state) const {
  api_.Check(extensions_.SetObserver(options_.get(), observer, state));
  call.Run(options_.get());
}

std::vector<Step> Observer::ListSteps(Call& call) const {
  using Calls = std::vector<std::pair<int64_t, Step>>;
  const auto record = [](void* state, const OrtolanCall* step) {
    Calls& seen = *static_cast<Calls*>(state);
    seen.emplace_back(step->start_ns, ReadStep(*step));
    seen.back().second.calls = {seen.size() - 1};
  };

  Calls calls;
  Run(call, record, &calls);
  return Arrange(std::move(calls));
}

std::vector<Interval> Observer::TimeSteps(Call& call) const {
  const auto record = [](void* state, const OrtolanCall* step) {
    static_cast<std::vector<Interval>*>(state)->push_back(
        {1e-9 * static_cast<double>(step->start_ns), 1e-9 * static_cast<double>(step->end_ns),
         step->depth});
  };

  std::vector<Interval> intervals;
  Run(call, record, &intervals);
  return intervals;
}

}  // namespace ortolan::cli
