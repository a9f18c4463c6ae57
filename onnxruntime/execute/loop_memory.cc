#include "execute/loop_memory.h"

#include <algorithm>

namespace ortolan {
namespace {

// Counts its work, which the next collection must make up for.
struct Mover {
  void Move(Tensor& tensor) {
    work += sizeof(Tensor);
    if (tensor.type() != ElementType::kString) return;

    const Tensor copy(ElementType::kString, tensor.shape());
    std::ranges::transform(tensor.elements<Text>(), copy.mutable_data<Text>(),
                           [&](Text text) { return pool.Add(text.view()); });
    tensor = copy;
  }

  // A map owns its strings.
  void Move(Value& value) {
    if (value.is_tensor()) {
      Tensor tensor = value.tensor();
      Move(tensor);
      value = tensor;
    } else if (value.kind() == Value::Kind::kSequence) {
      for (Value& item : value.mutable_items()) Move(item);
    }
  }

  TextPool pool;
  size_t work = 0;
};

}  // namespace

// A list can grow without end though all its items share one tensor.
void LoopMemory::CountHandles(std::span<const Value> carried,
                              std::span<const std::vector<Tensor>> parts) {
  size_t count = 0;
  for (const std::vector<Tensor>& list : parts) count += list.capacity();
  for (const Value& value : carried) {
    if (value.kind() == Value::Kind::kSequence) count += value.items().capacity();
  }
  if (count <= handle_count_) return;

  handles_.AddIfCounted((count - handle_count_) * sizeof(Value));
  handle_count_ = count;
}

// Once the pool has doubled, the strings that are still in use move to a new one.
void LoopMemory::BeginPass(std::span<Value> carried, std::span<std::vector<Tensor>> parts) {
  constexpr size_t kLeastBytesToFree = 256 << 10;

  CountHandles(carried, parts);
  if (pool_.bytes() < 2 * live_bytes_ + kLeastBytesToFree) return;

  Mover mover;
  for (Value& value : carried) mover.Move(value);
  for (std::vector<Tensor>& list : parts) {
    for (Tensor& part : list) mover.Move(part);
  }
  live_bytes_ = mover.pool.bytes() + mover.work;
  std::swap(pool_, mover.pool);
}

}  // namespace ortolan
