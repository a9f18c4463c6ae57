// The last two phases of a kernel: a Binding, where it sees concrete shapes and says how it wants
// its operands laid out, and a Frame, where it gets their addresses.
#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "execute/operands.h"
#include "mlas/runtime/arithmetic.h"
#include "mlas/runtime/workers.h"

namespace ortolan {

// A part of a call's scratch memory, aligned to a cache line.
struct Scratch {
  size_t offset = 0;
  size_t worker_stride = 0;
};

class Frame {
 public:
  Frame(std::span<void* const> inputs, std::span<void* const> outputs, std::byte* scratch,
        mlas::Workers& workers, TextPool& texts, bool may_skip_rows = false)
      : inputs_(inputs),
        outputs_(outputs),
        scratch_(scratch),
        workers_(workers),
        texts_(texts),
        may_skip_rows_(may_skip_rows) {}

  // The address of the element at index (0, 0, ...); null if the operand is absent or released.
  template <typename T = void>
  const T* input(size_t index) const {
    return index < inputs_.size() ? static_cast<const T*>(inputs_[index]) : nullptr;
  }
  template <typename T = void>
  T* output(size_t index = 0) const {
    return index < outputs_.size() ? static_cast<T*>(outputs_[index]) : nullptr;
  }

  template <typename T = void>
  T* scratch(Scratch part, int worker = 0) const {
    return static_cast<T*>(
        static_cast<void*>(scratch_ + part.offset + worker * part.worker_stride));
  }

  mlas::Workers& workers() const { return workers_; }

  // See Binding::ForbidSkippingRows.
  bool may_skip_rows() const { return may_skip_rows_; }

  // Makes an element for a string output. Only the calling thread may do so.
  Text NewText(std::string_view head, std::string_view tail = {}) const {
    return texts_.Add(head, tail);
  }

 private:
  std::span<void* const> inputs_;
  std::span<void* const> outputs_;
  std::byte* scratch_;
  mlas::Workers& workers_;
  TextPool& texts_;
  bool may_skip_rows_;
};

// The work of one node for one set of shapes. It runs many times, on several threads at once, and
// should allocate nothing. It may capture `this`, since the operator outlives it, but nothing that
// a Binding returns by reference.
using Call = std::function<void(const Frame&)>;

// How an operand lies in memory, or how a kernel wants it to.
struct Placement {
  ElementType type = ElementType::kUndefined;
  Extents shape;
  Extents strides;

  friend bool operator==(const Placement&, const Placement&) = default;
};

// Everything that a kernel asked for while it was bound. Only the engine reads this.
struct Requests {
  struct Input : Placement {
    bool is_read = true;
  };
  struct Output : Placement {
    int view_of = -1;
    int64_t view_offset = 0;
    uint32_t may_overwrite = 0;  // One bit per input.
  };

  std::vector<Input> inputs;
  std::vector<Output> outputs;
  int64_t offered_pixel_stride = 0;  // See WriteChannelsSpaced.
  bool takes_offer = false;
  bool forbids_skipping_rows = false;
  size_t scratch_bytes = 0;
  std::string method;
  double operations = 0;
  mlas::Arithmetic arithmetic = mlas::Arithmetic::kPlain;
};

// Unless the kernel says otherwise, each operand is row-major and of its own element type. Where an
// input does not lie as it is asked for, the planner inserts a copy, which later readers share.
class Binding : public Operands {
 public:
  Binding(std::span<const Operand> inputs, std::span<const Placement* const> placements,
          std::span<Operand> outputs, int worker_count, Requests& requests);

  const Extents& shape(int input) const;
  const Extents& output_shape(int output = 0) const;
  int64_t size(int input) const { return ElementCount(shape(input)); }
  int64_t output_size(int output = 0) const { return ElementCount(output_shape(output)); }
  int worker_count() const { return worker_count_; }

  // Element types. Choose them before layouts. Absent operands are ignored.
  void ReadAs(int input, ElementType type);
  void WriteAs(int output, ElementType type);

  // Reads and writes every floating-point operand as one type, and returns it: float64 if input 0
  // is, else float32. This is all that a kernel does for float16 and other narrow floats. The
  // float32 result feeds the next such kernel directly, where graph/rounding.h allows it.
  ElementType ComputeInFloat();

  // How the input lies now, which is what reading it without a copy takes. Strides count elements.
  // They may be zero or negative, and those of axes of size 1 mean nothing.
  const Extents& strides(int input) const;
  AxisOrder order(int input) const { return MemoryOrder(shape(input), strides(input)); }

  // Layouts. Each returns the strides that the call will meet.
  Extents ReadStrided(int input);  // Any strides will do.
  Extents ReadInOrder(int input, const AxisOrder& order);
  Extents WriteInOrder(int output, const AxisOrder& order);

  // For an image [batch, channels, spatial...]: a pixel's channels are contiguous, and all pixels
  // are evenly spaced. Returns that spacing, which for an output is the number of channels.
  int64_t ReadChannelsLast(int input);
  int64_t WriteChannelsLast(int output = 0);

  // The same for output 0, but the spacing may be wider, with other tensors' channels in the gaps.
  // This is what makes a later Concat free.
  int64_t WriteChannelsSpaced();

  // The call does not read this input's elements. Absent inputs are ignored.
  void Ignore(int input);

  // The output is not computed: it is the input's memory, from `offset` elements on, under
  // `strides`. Call ReadStrided or ReadInOrder on that input first.
  void View(int output, int input, Extents strides, int64_t offset = 0);

  // The output may take the input's memory, if they lie alike and nothing reads the input later.
  void AllowInPlace(int output, int input);

  // These fail on a size that no memory holds. Where the factors of a size come from several
  // operands or from attributes, ByteSize multiplies them without overflow.
  Scratch ReserveScratch(uint64_t bytes);
  Scratch ReserveWorkerScratch(uint64_t bytes_per_worker);

  // These shapes are not as the load assumed when it found rows that nothing reads. Every call of
  // the plan learns of that, the earlier ones too.
  void ForbidSkippingRows() { requests_.forbids_skipping_rows = true; }

  // For plans and profiles: the method chosen, the operations that the plain one takes, and the
  // arithmetic of its products.
  void Report(std::string method, double operations = 0,
              mlas::Arithmetic arithmetic = mlas::Arithmetic::kPlain);

 private:
  const Placement& placement(int input) const;
  Requests::Output& output_request(int output) const;

  std::span<const Placement* const> placements_;
  int worker_count_;
  Requests& requests_;
};

}  // namespace ortolan
