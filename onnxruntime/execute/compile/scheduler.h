// Cuts a graph's steps into segments.
#pragma once

#include <memory>
#include <vector>

#include "base/hash_table.h"
#include "execute/program.h"
#include "graph/graph.h"

namespace ortolan {

// Every step gets the earliest time at which it can run. Segments have the even times, and dynamic
// steps the odd ones between them. A kernel joins the segment of its producers, unless an input
// whose elements decide its shapes is computed there from data: it must then wait for the next
// segment.
class Scheduler {
 public:
  // Takes one step for each node of the graph, in order, and the tensor of each constant output.
  // Segments are numbered from `segment_count`, which is advanced.
  static std::shared_ptr<Program> Schedule(const Graph& graph,
                                           std::vector<std::unique_ptr<Step>> steps,
                                           const std::vector<Tensor>& constant_outputs,
                                           size_t& segment_count);

 private:
  // What is known of an edge that is not a constant.
  struct Facts {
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

    bool helps_decide = false;
    bool is_from_shapes = false;
    bool must_be_row_major = false;
  };

  explicit Scheduler(const Graph& graph);

  Facts* Find(const Edge* edge);
  void MarkDecidingEdges();
  int AssignTime(size_t position);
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
  HashMap<const Edge*, size_t> indices_;
  std::vector<Facts> facts_;
};

}  // namespace ortolan
