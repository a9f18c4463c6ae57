#include "cpu/attention/cache.h"

#include <cstring>

#include "base/threads/parallel.h"

namespace ortolan::cpu {

Cache::Cache(Binding& binding, const Setup& setup)
    : setup_(setup),
      has_past_(binding.has_input(setup.past_input)),
      has_present_(binding.has_output(setup.present_output)),
      past_capacity_(has_past_ ? binding.shape(setup.past_input).end()[-2] : 0) {
  constexpr ElementType kFloat32 = ElementType::kFloat32;
  const ElementType type = has_present_ ? binding.output_type(setup.present_output) : kFloat32;
  binding.ReadAs(setup.past_input, type);
  binding.WriteAs(setup.present_output, type);
  row_bytes_ = setup.size * SizeOf(type);
  narrow_ = FindConverter(kFloat32, type);
  widen_ = FindConverter(type, kFloat32);

  has_copy_ = has_present_ ? type != kFloat32 : has_past_;
  if (has_copy_) {
    copy_ = binding.ReserveScratch(
        ByteSize(kFloat32, Extents{setup.batch, setup.heads, setup.capacity, setup.size}));
  }
}

ConstHeads Cache::Append(const Frame& frame, const ConstHeads& fresh,
                         mlas::FunctionRef<Growth(int64_t batch)> growth) const {
  if (!has_past_ && !has_present_) return fresh;

  const int64_t heads = setup_.batch * setup_.heads;
  const int64_t head_size = setup_.capacity * setup_.size;
  if (heads == 0 || head_size == 0) return fresh;

  const bool is_in_place = frame.input(setup_.past_input) == frame.output(setup_.present_output);
  const int64_t cost = is_in_place && !has_copy_ ? growth(0).added * setup_.size : head_size;
  ParallelRanges(frame.workers(), heads, cost, [&](int64_t begin, int64_t end, int) {
    for (int64_t head = begin; head < end; ++head) {
      AppendHead(frame, fresh, head, growth(head / setup_.heads));
    }
  });

  const float* rows =
      has_copy_ ? frame.scratch<float>(copy_)
                : frame.output<float>(setup_.present_output) + setup_.part * heads * head_size;
  return At(PackedHeads(setup_.heads, setup_.capacity, setup_.size), rows);
}

void Cache::AppendHead(const Frame& frame, const ConstHeads& fresh, int64_t head,
                       Growth growth) const {
  const int64_t stacked = setup_.part * setup_.batch * setup_.heads + head;
  const std::byte* past =
      frame.input<std::byte>(setup_.past_input) + stacked * past_capacity_ * row_bytes_;
  float* copy =
      has_copy_ ? frame.scratch<float>(copy_) + head * setup_.capacity * setup_.size : nullptr;
  std::byte* present = has_present_ ? frame.output<std::byte>(setup_.present_output) +
                                          stacked * setup_.capacity * row_bytes_
                                    : reinterpret_cast<std::byte*>(copy);

  const int64_t used = growth.kept + growth.added;
  if (past != present) {
    if (growth.kept > 0) std::memmove(present, past, growth.kept * row_bytes_);
    std::memset(present + used * row_bytes_, 0, (setup_.capacity - used) * row_bytes_);
  }
  for (int64_t row = 0; row < growth.added; ++row) {
    narrow_(fresh.Row(head / setup_.heads, head % setup_.heads, row),
            present + (growth.kept + row) * row_bytes_, setup_.size);
  }
  if (has_present_ && has_copy_) widen_(present, copy, used * setup_.size);
}

}  // namespace ortolan::cpu
