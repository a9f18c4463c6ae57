#include "cpu/cpu_provider.h"

#include <algorithm>

namespace ortolan::cpu {

#define ORTOLAN_FAMILY(rows) OperatorRows rows();
#include "cpu/operator_families.inc"
#undef ORTOLAN_FAMILY

#define ORTOLAN_REWRITE(name, function) bool function(Editor& editor, Node& node);
#include "cpu/rewrites/order.inc"
#undef ORTOLAN_REWRITE

namespace {

class CpuProvider final : public Provider {
 public:
  std::string_view name() const override { return "CPUExecutionProvider"; }

  bool Knows(const Node& node) const override { return Find(node.op) != nullptr; }

  std::unique_ptr<Operator> Create(const Node& node) const override {
    const OperatorRow* row = Find(node.op);
    return row ? row->create(node) : nullptr;
  }

 private:
  const OperatorRow* Find(std::string_view op) const {
    const auto row = std::ranges::lower_bound(rows_, op, {}, &OperatorRow::op);
    return row != rows_.end() && row->op == op ? &*row : nullptr;
  }

  std::vector<OperatorRow> rows_ = AllOperators();
};

}  // namespace

std::shared_ptr<const Provider> MakeProvider() { return std::make_shared<CpuProvider>(); }

std::vector<OperatorRow> AllOperators() {
  constexpr OperatorRows (*kFamilies[])() = {
#define ORTOLAN_FAMILY(rows) rows,
#include "cpu/operator_families.inc"  // NOLINT(readability-duplicate-include)
#undef ORTOLAN_FAMILY
  };

  std::vector<OperatorRow> rows;
  for (const auto family : kFamilies) std::ranges::copy(family(), std::back_inserter(rows));
  std::ranges::sort(rows, {}, &OperatorRow::op);
  return rows;
}

std::vector<Rewrite> Rewrites() {
  return {
#define ORTOLAN_REWRITE(name, function) {name, function},
#include "cpu/rewrites/order.inc"  // NOLINT(readability-duplicate-include)
#undef ORTOLAN_REWRITE
  };
}

}  // namespace ortolan::cpu
