// An execution provider: something that runs nodes.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "execute/operator.h"

namespace ortolan {

class Provider {
 public:
  virtual ~Provider() = default;

  virtual std::string_view name() const = 0;

  // Whether the provider knows the operator at all. It is asked before any type is inferred.
  virtual bool Knows(const Node& node) const = 0;

  // The operator for a node, or null if the provider declines it.
  virtual std::unique_ptr<Operator> Create(const Node& node) const = 0;
};

// Providers in the order in which they are offered each node.
class Providers {
 public:
  struct Choice {
    const Provider* provider = nullptr;
    std::unique_ptr<Operator> op;
  };

  void Add(std::shared_ptr<const Provider> provider) { list_.push_back(std::move(provider)); }

  bool Know(const Node& node) const;

  // The first provider that takes the node, and its operator. Both are null if none does.
  Choice Choose(const Node& node) const;

 private:
  std::vector<std::shared_ptr<const Provider>> list_;
};

}  // namespace ortolan
