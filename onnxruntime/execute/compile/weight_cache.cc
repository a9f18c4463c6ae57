#include "execute/compile/weight_cache.h"

#include <algorithm>
#include <cstring>
#include <functional>

#include "absl/hash/hash.h"
#include "base/message.h"

namespace ortolan {

Block WeightCache::Pack(const Tensor& constant, std::string_view format, size_t bytes,
                        mlas::FunctionRef<void(void*)> fill, LastingAllocator& allocator) {
  std::string key = Message(format, " of ", constant, " in ", bytes, " bytes from ");
  if (identity_ == Identity::kAddress) {
    key += Message(reinterpret_cast<uintptr_t>(constant.data()));
  } else {
    // Two unrelated hashes, so that a collision is out of the question.
    const std::string_view contents(constant.data<char>(), constant.bytes());
    key += Message(absl::HashOf(contents), " ", std::hash<std::string_view>()(contents));
  }

  std::unique_lock table_lock(mutex_);
  Entry& entry = entries_[key];
  table_lock.unlock();

  const std::lock_guard entry_lock(entry.mutex);
  if (!entry.block.data) {
    Block block = allocator.Allocate(bytes);
    fill(block.data);
    entry.block = std::move(block);
  }
  return entry.block;
}

Tensor WeightCache::Retain(const Tensor& constant, LastingAllocator& allocator) {
  const Storage* storage = constant.storage().get();
  if (!storage || !storage->is_borrowed()) return constant.Aligned();

  // In pieces, so that a large table is never in memory twice.
  constexpr size_t kPieceBytes = size_t{2} << 20;
  const size_t bytes = constant.bytes();
  const auto fill = [&](void* copy) {
    for (size_t done = 0; done < bytes; done += kPieceBytes) {
      const size_t piece = std::min(kPieceBytes, bytes - done);
      std::memcpy(static_cast<std::byte*>(copy) + done, constant.data<std::byte>() + done, piece);
      storage->Evict(constant.data<std::byte>() + done, piece);
    }
  };
  Block block = Pack(constant, "copy", bytes, fill, allocator);
  return {constant.type(), constant.shape(), block.data, std::move(block.storage)};
}

}  // namespace ortolan
