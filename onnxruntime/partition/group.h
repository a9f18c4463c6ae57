// A group of nodes that a plug-in has compiled, and the kernel that runs it.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "execute/provider.h"
#include "execute/step.h"
#include "partition/choices.h"
#include "partition/graph_view.h"

namespace ortolan {

// One session's instance of a plug-in.
class Plugin {
 public:
  Plugin(const PluginChoice& choice, const PartitionOptions& options);
  ~Plugin();
  Plugin(const Plugin&) = delete;
  Plugin& operator=(const Plugin&) = delete;

  // Fails with the cause that one of the plug-in's functions returned, if any.
  void Check(const char* cause, const char* action) const;

  // Inside a catch block: warns that a group goes to the CPU, or rethrows if that is forbidden.
  void FallBack(const Error& error) const;

  const OrtolanProvider& table;
  void* state = nullptr;

 private:
  PartitionOptions options_;
};

// The CPU's operators for the nodes are kept, unprepared. Their shape rules spare a provider from
// inferring any shape, and their kernels run the group if the provider cannot bind it.
class Group {
 public:
  // Fails if the plug-in cannot compile the nodes.
  Group(std::shared_ptr<const Plugin> plugin, std::span<Node* const> nodes, const Providers& cpu);
  ~Group();

  const Plugin& plugin() const { return *plugin_; }
  const GraphView& view() const { return view_; }
  void* compiled() const { return compiled_; }

  // The shape of every value, from those of the inputs.
  std::vector<Extents> Shapes(std::span<const Extents> inputs) const;

  // Sets every value from the inputs among them.
  void RunOnCpu(std::span<Tensor> values, mlas::Workers& workers) const;

 private:
  std::shared_ptr<const Plugin> plugin_;
  GraphView view_;
  std::vector<std::unique_ptr<Step>> steps_;  // One for each node of the view.
  void* compiled_ = nullptr;
};

std::unique_ptr<Operator> MakeGroupKernel(std::shared_ptr<const Group> group);

}  // namespace ortolan
