#include "base/text.h"

#include <functional>

namespace ortolan {

// An operator makes its strings in order, so one pass over the blocks finds them.
bool TextPool::IsMostly(std::span<const Text> texts) const {
  auto block = blocks_.begin();
  size_t bytes = 0;
  for (const Text text : texts) {
    if (!text.characters_) continue;

    const auto is_in = [&](const TextBlock& candidate) {
      const std::string* first = candidate.strings.data();
      return std::less_equal()(first, text.characters_) &&
             std::less()(text.characters_, first + candidate.strings.size());
    };
    block = std::find_if(block, blocks_.end(), is_in);
    if (block == blocks_.end()) return false;
    bytes += sizeof(std::string) + text.characters_->size();
  }
  return 2 * bytes >= bytes_;
}

}  // namespace ortolan
