// Makes each packed form of a constant once.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "base/memory/lasting.h"
#include "base/tensor.h"
#include "mlas/runtime/workers.h"

namespace ortolan {

// It is thread-safe, and what it returns may outlive it.
class WeightCache {
 public:
  // Within one load, a constant is told by its address. A cache that several sessions share must
  // hash its contents.
  enum class Identity : uint8_t { kContents, kAddress };
  explicit WeightCache(Identity identity = Identity::kContents) : identity_(identity) {}

  Block Pack(const Tensor& constant, std::string_view format, size_t bytes,
             mlas::FunctionRef<void(void*)> fill, LastingAllocator& allocator);

  // The constant itself if it is aligned and depends on no borrowed memory, else a copy that is so.
  Tensor Retain(const Tensor& constant, LastingAllocator& allocator);

 private:
  struct Entry {
    std::mutex mutex;
    Block block;
  };

  Identity identity_;
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace ortolan
