#include "execute/provider.h"

#include <algorithm>

namespace ortolan {

bool Providers::Know(const Node& node) const {
  return std::any_of(list_.begin(), list_.end(),
                     [&](const auto& provider) { return provider->Knows(node); });
}

Providers::Choice Providers::Choose(const Node& node) const {
  for (const auto& provider : list_) {
    if (std::unique_ptr<Operator> op = provider->Create(node)) {
      return {provider.get(), std::move(op)};
    }
  }
  return {};
}

}  // namespace ortolan
