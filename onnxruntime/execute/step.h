// A node as it is kept once the graph is gone, and the binding of one such step.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "execute/operator.h"
#include "execute/output_set.h"

namespace ortolan {

struct Step {
  Step(const Node& node, std::unique_ptr<Operator> created);

  bool is_dynamic() const { return dynamic_cast<const DynamicKernel*>(op.get()) != nullptr; }
  bool decides(size_t input) const { return input < 32 && (traits.deciding_inputs >> input & 1); }
  bool measures(size_t input) const { return input < 32 && (traits.measured_inputs >> input & 1); }

  std::string name;
  std::string op_name;
  std::string label;  // For errors.
  std::string_view provider;
  std::unique_ptr<Operator> op;
  Traits traits;
  size_t capture_count;
  uint32_t wide_outputs = 0;  // A bit for each 16-bit float that may stay float32.

  // As known at load. Their names point into `operand_names`.
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
  std::vector<std::string> operand_names;

  // Where each operand is found: in a segment, the number of a local value, and for a dynamic step,
  // of a cell of its program. Absent operands and constants have kNowhere.
  static constexpr int kNowhere = -1;
  std::vector<int> sources;
  std::vector<int> targets;

  // The step computes on shapes alone and helps to decide other shapes, so it runs while binding.
  bool runs_at_bind = false;

  OutputSet serves;  // A run that asks for none of these leaves the step out.

  // Output 0 becomes some of the channels of a later value, and may be made in that one's memory.
  struct Part {
    int whole = kNowhere;
    int64_t whole_channels = 0;
    int64_t first_channel = 0;
  };
  Part part;
};

// What a rule is told about an edge. The name points into the edge.
std::vector<Operand> OperandsOf(const std::vector<Edge*>& edges);

// The inputs of a step as a bind sees them.
struct BindInputs {
  std::vector<Placement> placements;
  std::vector<Tensor> contents;  // Where known. Constants are left out.
};

struct BoundStep {
  BindInputs inputs;
  Requests requests;
  Call call;
  std::vector<Tensor> results;  // Of a step that runs at bind.
};

// Runs the shape rule and Bind of a Kernel.
BoundStep BindStep(const Step& step, BindInputs inputs, int worker_count);

// Binds a Kernel and runs it at once, on row-major inputs whose contents are all known unless they
// are only measured. The results are row-major, and own their strings.
BoundStep EvaluateStep(const Step& step, BindInputs inputs, mlas::Workers& workers);

Placement PlacementOf(const Tensor& tensor);

// The placement of an operand whose shape is known at load, or an empty one if it is absent.
Placement PlacementOf(const Operand& operand);

// Whether memory that lies as `held` can be handed to a kernel that asked for `wanted`.
bool Satisfies(const Placement& held, const Placement& wanted);

// New memory that holds the elements at `data` as `wanted`, which must be packed.
Tensor CopyInto(const Placement& wanted, const void* data, const Placement& held,
                mlas::Workers& workers);

}  // namespace ortolan
