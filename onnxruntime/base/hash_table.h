// Hash tables that survive a failed allocation. abseil's do not: one that fails to grow is corrupt,
// and its destructor crashes. Its hash function is kept, since it covers pairs and vectors, and a
// model cannot choose keys that collide under it.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "absl/hash/hash.h"

namespace ortolan {

// A string and a view of it hash alike, so either finds the other.
struct Hash {
  using is_transparent = void;

  template <typename Key>
  size_t operator()(const Key& key) const {
    return absl::Hash<Key>()(key);
  }
};

template <typename Key, typename Mapped>
using HashMap = std::unordered_map<Key, Mapped, Hash, std::equal_to<>>;

template <typename Key>
using HashSet = std::unordered_set<Key, Hash, std::equal_to<>>;

}  // namespace ortolan
