#include "execute/report.h"

#include "execute/observer.h"
#include "execute/workspace.h"

namespace ortolan {
namespace {

using Home = OperandReport::Home;

CallReport TimedReport(const Step& step, const Workspace& workspace,
                       mlas::FunctionRef<void()> work) {
  CallReport report{.node = step.name, .op = step.op_name, .provider = step.provider};
  report.depth = workspace.depth;
  report.start = std::chrono::steady_clock::now();
  work();
  report.end = std::chrono::steady_clock::now();
  return report;
}

OperandReport Describe(const Operand& operand, const Placement& placement, const void* data,
                       const Plan& plan, size_t address_index) {
  if (!operand.present) return {};

  OperandReport report{operand.name, &operand.type, placement, Home::kHeap, 0, data};
  const Plan::Address& address = plan.addresses[address_index];
  if (address.base == Plan::kAbsolute) {
    report.home = Home::kConstant;
  } else if (address.base == Plan::kArena) {
    report.home = Home::kArena;
    report.arena_offset = address.offset;
  } else if (address.base < Plan::kFirstImport + plan.keys.size()) {
    report.home = Home::kInput;
  }
  return report;
}

std::vector<OperandReport> Describe(std::span<const Operand> operands,
                                    std::span<const Value> values) {
  std::vector<OperandReport> reports(operands.size());
  for (size_t index = 0; index < operands.size(); ++index) {
    const Operand& operand = operands[index];
    if (!operand.present) continue;

    OperandReport& report = reports[index];
    report = {operand.name, &operand.type, {}, operand.constant ? Home::kConstant : Home::kHeap};
    if (values[index].is_tensor()) {
      report.placement = PlacementOf(values[index].tensor());
      report.data = values[index].tensor().data();
    }
  }
  return reports;
}

}  // namespace

void ObserveCall(const Plan& plan, const Plan::Invocation& invocation, const Frame& frame,
                 const Workspace& workspace) {
  const auto& [bound, step, copied, first_address, scratch_offset] = invocation;
  const Requests& requests = bound->requests;
  CallReport report = TimedReport(*step, workspace, [&] { invocation.bound->call(frame); });

  std::vector<OperandReport> inputs;
  std::vector<OperandReport> outputs;
  size_t address = first_address;
  for (size_t index = 0; index < requests.inputs.size(); ++index) {
    const Operand& operand = copied ? *copied : step->inputs[index];
    inputs.push_back(
        Describe(operand, requests.inputs[index], frame.input(index), plan, address++));
  }
  for (size_t index = 0; index < requests.outputs.size(); ++index) {
    const Operand& operand = copied ? *copied : step->outputs[index];
    outputs.push_back(
        Describe(operand, requests.outputs[index], frame.output(index), plan, address++));
  }

  if (copied) report.op = "Copy";
  report.method = requests.method;
  report.inputs = inputs;
  report.outputs = outputs;
  report.operations = requests.operations;
  report.arithmetic = requests.arithmetic;
  report.arena_bytes = plan.arena_bytes;
  workspace.observer->Observe(report);
}

void ObserveDynamicStep(const Step& step, std::span<const Value> inputs,
                        std::span<const Value> outputs, const Workspace& workspace,
                        mlas::FunctionRef<void()> evaluate) {
  // The step may move its inputs away.
  const std::vector<Value> kept(inputs.begin(), inputs.end());
  CallReport report = TimedReport(step, workspace, evaluate);

  const std::vector<OperandReport> input_reports = Describe(step.inputs, kept);
  const std::vector<OperandReport> output_reports = Describe(step.outputs, outputs);
  report.inputs = input_reports;
  report.outputs = output_reports;
  workspace.observer->Observe(report);
}

}  // namespace ortolan
