// How a run tells a profiler, a plan listing or a debugger about each thing that it does.
#pragma once

#include <chrono>
#include <span>
#include <string_view>

#include "execute/binding.h"

namespace ortolan {

struct OperandReport {
  enum class Home : uint8_t { kArena, kConstant, kInput, kHeap };

  std::string_view name;
  const ValueType* type = nullptr;  // As inferred at load. Null if the operand is absent.
  Placement placement;              // As it lies for this call; empty unless it is a tensor.
  Home home = Home::kHeap;          // kInput: from the caller, or from an earlier segment.
  size_t arena_offset = 0;
  const void* data = nullptr;  // Null for weights that the operator holds in its own form.
};

struct CallReport {
  std::string_view node;
  std::string_view op;  // "Copy" for a change of layout or type that the planner inserted.
  std::string_view method;
  std::string_view provider;
  int depth = 0;  // How many bodies of control flow are around the call.
  std::span<const OperandReport> inputs;
  std::span<const OperandReport> outputs;
  double operations = 0;
  mlas::Arithmetic arithmetic = mlas::Arithmetic::kPlain;
  size_t arena_bytes = 0;  // Of the segment that the call is in.
  std::chrono::steady_clock::time_point start;
  std::chrono::steady_clock::time_point end;
};

class Observer {
 public:
  virtual ~Observer() = default;

  // Called after each call, on the thread that started the run, while its operands are still valid.
  // A control-flow node is reported after the calls inside it.
  virtual void Observe(const CallReport& report) = 0;
};

}  // namespace ortolan
