#include "execute/compile/compiler.h"

#include <algorithm>

#include "base/copy/convert.h"
#include "base/memory/heap.h"

namespace ortolan {
namespace {

// A constant is in memory twice while it is packed. That does not raise the peak if the few huge
// ones, such as a language model's last layer, go first. The rest keep the order of a run.
std::vector<size_t> PreparationOrder(const std::vector<std::unique_ptr<Step>>& steps) {
  constexpr size_t kHugeBytes = size_t{16} << 20;
  const auto is_huge = [](const Operand& input) {
    return input.constant && input.constant.bytes() >= kHugeBytes;
  };

  std::vector<size_t> order;
  for (const bool takes_huge : {true, false}) {
    for (size_t index = 0; index < steps.size(); ++index) {
      if (std::ranges::any_of(steps[index]->inputs, is_huge) == takes_huge) order.push_back(index);
    }
  }
  return order;
}

}  // namespace

class Compiler::StepPreparation final : public Preparation {
 public:
  StepPreparation(Compiler& compiler, const Node& node, Step& step, size_t number)
      : Preparation(step.inputs, step.outputs),
        compiler_(compiler),
        node_(node),
        step_(step),
        number_(number) {}

  const Node& node() const override { return node_; }

  std::shared_ptr<const void> Pack(int input, std::string_view format, size_t bytes,
                                   mlas::FunctionRef<void(void*)> fill) override {
    if (!constant(input)) Fail(Describe(input), ", must be a constant");
    const Block block =
        compiler_.weights_.Pack(*constant(input), format, bytes, fill, compiler_.allocator_);
    return {block.storage, block.data};
  }

  void Release(int input) override { released_.push_back(input); }
  bool is_released(size_t input) const { return std::ranges::count(released_, input) > 0; }

  void Widen(int input) override {
    Tensor& narrow = step_.inputs[input].constant;
    const auto fill = [&](void* wide) {
      FindConverter(narrow.type(), ElementType::kFloat32)(narrow.Aligned().data(), wide,
                                                          narrow.size());
    };
    Block block =
        compiler_.weights_.Pack(narrow, "float32", ByteSize(ElementType::kFloat32, narrow.shape()),
                                fill, compiler_.allocator_);
    narrow = {ElementType::kFloat32, narrow.shape(), block.data, std::move(block.storage)};
  }

  bool IsEnabled(std::string_view technique) const override {
    return std::ranges::count(compiler_.options_.disabled_techniques, technique) == 0;
  }

  Precision precision() const override { return compiler_.options_.precision.For(node_); }

  std::optional<uint64_t> seed() const override {
    constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    const std::optional<uint64_t>& seed = compiler_.options_.seed;
    if (!seed || node_.Has("seed")) return std::nullopt;
    return *seed * kGoldenRatio + number_;
  }

  std::shared_ptr<const Program> Compile(std::string_view attribute) override {
    return compiler_.Compile(node_.Body(attribute));
  }

 private:
  Compiler& compiler_;
  const Node& node_;
  Step& step_;
  size_t number_;  // Among all the steps of the session.
  std::vector<size_t> released_;
};

Compiler::Compiler(const Providers& providers, mlas::Workers& workers, WeightCache& weights,
                   CompilerOptions options)
    : providers_(providers),
      workers_(workers),
      weights_(weights),
      options_(std::move(options)),
      allocator_(options_.constant_bytes),
      totals_{.bytes_to_keep = options_.bytes_to_keep} {}

std::shared_ptr<const Program> Compiler::Compile(Graph& graph) {
  const std::vector<Node*> nodes = graph.Nodes();
  std::vector<std::unique_ptr<Step>> steps;
  for (const Node* node : nodes) steps.push_back(CreateStep(*node));

  std::vector<Tensor> constant_outputs;
  for (const Edge* output : graph.outputs()) {
    constant_outputs.push_back(Retain(output->constant));
  }

  for (const Node* node : nodes) {
    for (Edge* input : node->inputs()) {
      if (input) input->constant = {};
    }
  }

  const size_t first = std::exchange(step_count_, step_count_ + steps.size());

  // A node with bodies is prepared on its own, so that those in its bodies can use the workers.
  const std::vector<size_t> order = PreparationOrder(steps);
  workers_.Run(nodes.size(), [&, heap = Heap::Current()](size_t turn, int) {
    const Heap::Scope scope(heap);
    const size_t index = order[turn];
    if (nodes[index]->bodies().empty()) Prepare(*nodes[index], *steps[index], first + index);
  });
  for (size_t index = 0; index < nodes.size(); ++index) {
    if (!nodes[index]->bodies().empty()) Prepare(*nodes[index], *steps[index], first + index);
  }

  return Scheduler::Schedule(graph, std::move(steps), constant_outputs, totals_);
}

std::unique_ptr<Step> Compiler::CreateStep(const Node& node) const try {
  Providers::Choice choice = providers_.Choose(node);
  if (!choice.op) Fail(ErrorCode::kNotImplemented, "no provider runs it");

  auto step = std::make_unique<Step>(node, std::move(choice.op));
  step->provider = choice.provider->name();
  return step;
} catch (...) {
  RethrowWithContext(ToString(node));
}

void Compiler::Prepare(const Node& node, Step& step, size_t number) try {
  StepPreparation preparation(*this, node, step, number);
  step.op->Prepare(preparation);

  for (size_t index = 0; index < step.inputs.size(); ++index) {
    Tensor& constant = step.inputs[index].constant;
    if (constant) constant = preparation.is_released(index) ? Tensor() : Retain(constant);
  }
} catch (...) {
  RethrowWithContext(step.label);
}

}  // namespace ortolan
