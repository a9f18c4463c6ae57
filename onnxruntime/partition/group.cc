#include "partition/group.h"

namespace ortolan {

Plugin::Plugin(const PluginChoice& choice, const PartitionOptions& options)
    : table(*choice.table), options_(options) {
  std::vector<const char*> keys;
  std::vector<const char*> values;
  for (const auto& [key, value] : choice.options) {
    keys.push_back(key.c_str());
    values.push_back(value.c_str());
  }
  if (table.Create) Check(table.Create(keys.size(), keys.data(), values.data(), &state), "start");
}

Plugin::~Plugin() {
  if (table.Release) table.Release(state);
}

void Plugin::Check(const char* cause, const char* action) const {
  if (cause) {
    Fail(ErrorCode::kProviderFailed, "provider ", Quoted(table.name), " cannot ", action, ": ",
         cause);
  }
}

void Plugin::FallBack(const Error& error) const {
  if (!options_.allows_fallback) {
    Fail(error.code(), error.what(), "; falling back to the CPU is forbidden");
  }
  if (options_.warn) options_.warn(Message(error.what(), "; the group runs on the CPU instead"));
}

Group::Group(std::shared_ptr<const Plugin> plugin, std::span<Node* const> nodes,
             const Providers& cpu)
    : plugin_(std::move(plugin)), view_(nodes) {
  for (const Node* node : nodes) {
    steps_.push_back(std::make_unique<Step>(*node, cpu.Choose(*node).op));
  }
  plugin_->Check(plugin_->table.Compile(plugin_->state, &view_.graph(), &compiled_),
                 "compile a group");
}

Group::~Group() {
  if (plugin_->table.ReleaseCompiled) plugin_->table.ReleaseCompiled(compiled_);
}

std::vector<Extents> Group::Shapes(std::span<const Extents> input_shapes) const {
  std::vector<Extents> shapes(view_.graph().value_count);
  for (size_t index = 0; index < input_shapes.size(); ++index) {
    shapes[view_.inputs()[index]] = input_shapes[index];
  }

  for (size_t position = 0; position < steps_.size(); ++position) {
    const Step& step = *steps_[position];
    const OrtolanNode& node = view_.graph().nodes[position];

    std::vector<Operand> inputs = step.inputs;
    for (size_t index = 0; index < inputs.size(); ++index) {
      if (!inputs[index].present) continue;
      Extents& shape = shapes[node.inputs[index]];
      if (inputs[index].constant) shape = inputs[index].constant.shape();
      inputs[index].type.shape = ToShape(shape);
    }

    try {
      std::vector<Operand> outputs = step.outputs;
      ShapeRule rule(inputs, outputs);
      step.op->InferShapes(rule);
      for (size_t index = 0; index < outputs.size(); ++index) {
        if (!outputs[index].present) continue;
        shapes[node.outputs[index]] = ToExtents(outputs[index].type.shape.value()).value();
        ByteSize(outputs[index].type.element, shapes[node.outputs[index]]);
      }
    } catch (...) {
      RethrowWithContext(step.label);
    }
  }
  return shapes;
}

void Group::RunOnCpu(std::span<Tensor> values, mlas::Workers& workers) const {
  for (size_t position = 0; position < steps_.size(); ++position) {
    const Step& step = *steps_[position];
    const OrtolanNode& node = view_.graph().nodes[position];

    BindInputs inputs;
    for (size_t index = 0; index < node.input_count; ++index) {
      const Tensor& value = inputs.contents.emplace_back(
          node.inputs[index] < 0 ? Tensor() : values[node.inputs[index]]);
      inputs.placements.push_back(value ? PlacementOf(value) : PlacementOf(step.inputs[index]));
    }

    try {
      const std::vector<Tensor> results = EvaluateStep(step, std::move(inputs), workers).results;
      for (size_t index = 0; index < node.output_count; ++index) {
        if (node.outputs[index] >= 0) values[node.outputs[index]] = results[index];
      }
    } catch (...) {
      RethrowWithContext(step.label);
    }
  }
}

}  // namespace ortolan
