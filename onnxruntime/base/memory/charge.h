// Bytes that count against a session's heap.
#pragma once

#include <cstddef>
#include <memory>
#include <utility>

namespace ortolan {

class Heap;

// They count until it is cleared or destroyed.
class Charge {
 public:
  Charge() = default;
  Charge(Charge&& other) noexcept { *this = std::move(other); }
  Charge& operator=(Charge&& other) noexcept {
    std::swap(heap_, other.heap_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Charge() { Clear(); }

  // Fails if the heap's limit does not allow that many more. All bytes go to the first heap named.
  void Add(Heap& heap, size_t bytes);

  // The same for this thread's heap, if it has one that counts every block.
  void AddIfCounted(size_t bytes);

  void Clear() {
    if (heap_) Release();
  }

 private:
  void Release();

  std::shared_ptr<Heap> heap_;
  size_t bytes_ = 0;
};

}  // namespace ortolan
