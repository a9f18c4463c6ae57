// What the spellings of attention share: operands seen as [batch, head, position, size] wherever
// they lie, and the call of the one routine that computes them all.
#pragma once

#include "cpu/common/checks.h"
#include "execute/operator.h"
#include "mlas/attention/attention.h"

namespace ortolan::cpu {

using ConstHeads = mlas::Heads<const float>;

// At bind only the strides of a view are known. This gives it its address.
template <typename T, typename Element>
mlas::Heads<T> At(const mlas::Heads<Element>& layout, T* data) {
  return {data, layout.batch_stride, layout.head_stride, layout.position_stride};
}

// A view without its address. The strides of a tensor fit a ptrdiff_t on every target.
inline ConstHeads HeadLayout(ptrdiff_t batch, ptrdiff_t head, ptrdiff_t position) {
  return {nullptr, batch, head, position};
}

struct HeadShape {
  Dim batch, heads, length, size;
};

// An input [batch, heads, length, size], or [batch, length, heads * size] if its rank is 3.
HeadShape ShapeOfHeads(const ShapeRule& rule, int input, int64_t heads);

// Fails unless the three can attend together.
void CheckHeads(const HeadShape& query, const HeadShape& key, const HeadShape& value);

// Accepts any strides under which the last axis is contiguous, and returns them.
Extents ReadRows(Binding& binding, int input);

// The layouts of operands as ShapeOfHeads sees them. An output lies [batch][length][heads][size]
// at either rank, so that joining its heads moves nothing.
ConstHeads ReadHeads(Binding& binding, int input, int64_t size);
mlas::Heads<float> WriteHeads(Binding& binding, int64_t size);
ConstHeads PackedHeads(int64_t heads, int64_t length, int64_t size);

// The layout of an operand of up to four axes, aligned to the right and broadcast.
ConstHeads BroadcastHeads(const Extents& shape, const Extents& strides);

// Reads a mask of any element type and any broadcast.
mlas::AttentionMask ReadMask(Binding& binding, int input, mlas::MaskKind kind = {}, float fill = 0);

// The scale of a node that has none, or has zero.
float ScaleOrDefault(float scale, int64_t key_size);

// An operator that attends in the arithmetic that the session allows.
class AttendingKernel : public Kernel {
 public:
  void Prepare(Preparation& preparation) override;

 protected:
  mlas::Arithmetic arithmetic() const { return arithmetic_; }

 private:
  mlas::Arithmetic arithmetic_ = mlas::Arithmetic::kPlain;
};

// Reserves scratch for an attention whose sizes are set, and later runs it there.
class AttentionRunner {
 public:
  AttentionRunner(Binding& binding, mlas::Attention attention, mlas::Arithmetic arithmetic);

  void Run(const Frame& frame, mlas::Attention attention) const {
    attention.arithmetic = arithmetic_;
    mlas::Attend(attention, frame.scratch<float>(scratch_), frame.workers());
  }

 private:
  mlas::Arithmetic arithmetic_;
  Scratch scratch_;
};

}  // namespace ortolan::cpu
