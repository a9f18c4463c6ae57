// Cuts a graph's steps into segments.
#pragma once

#include <memory>
#include <vector>

#include "execute/program.h"
#include "graph/graph.h"

namespace ortolan {

// Every step gets a time. Segments have the even times, and dynamic steps the odd ones between
// them. Steps are taken depth first from the outputs, so that one branch ends before the next
// begins, and time moves on only where it must: at a dynamic step, and where an input whose
// elements decide a kernel's shapes is computed from data in the current segment.
//
// Before all of them stands a segment of the kernels that depend on constants alone.
class Scheduler {
 public:
  // Of all the graphs of a session.
  struct Totals {
    size_t segment_count = 0;
    uint64_t bytes_to_keep = 0;  // What is left for results that depend on constants alone.
  };

  // Takes one step for each node of the graph, in order, and the tensor of each constant output.
  static std::shared_ptr<Program> Schedule(const Graph& graph,
                                           std::vector<std::unique_ptr<Step>> steps,
                                           const std::vector<Tensor>& constant_outputs,
                                           Totals& totals);

 private:
  // What is known of an edge that is not a constant.
  struct Facts {
    int position = -1;  // Of the node that makes it.
    int time = -1;
    int cell = -1;
    int last_action = -1;  // The last one so far that makes or reads it,
    int import = -1;  // and if that is another segment than its own, its place among the imports.

    // If a kernel makes it: its segment, its number there, and its description.
    int segment_action = -1;
    int value = -1;
    const Operand* operand = nullptr;
    Step* producer = nullptr;

    // The outputs that need its elements, and those that need only a tensor of its shape.
    OutputSet serves;
    OutputSet must_exist_for;

    bool is_constant = false;  // Though not folded.
    bool helps_decide = false;
    bool is_from_shapes = false;
    bool must_be_row_major = false;
  };

  explicit Scheduler(const Graph& graph);

  Facts* Find(const Edge* edge);
  void MarkDecidingEdges();
  std::vector<bool> FindConstantSteps(uint64_t& spare_bytes);
  std::vector<size_t> DepthFirst(const Graph& graph);
  int AssignTime(size_t position, int now);
  void AddDynamicStep(size_t position);
  void AddKernelStep(size_t position);
  void OfferParts(size_t position);
  int CellOf(Facts& facts);
  void FinishActions();
  void TraceOutputs(const Graph& graph, std::span<const std::pair<int, size_t>> order);
  OutputSet TraceStep(size_t position);
  void CountRowGuards();

  std::vector<Node*> nodes_;
  std::shared_ptr<Program> program_ = std::make_shared<Program>();
  std::vector<int> indices_;  // Into `facts_`, by the number of an edge; -1 for a constant.
  std::vector<Facts> facts_;
};

}  // namespace ortolan
