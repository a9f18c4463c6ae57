#include <bitset>
#include <map>
#include <random>

#include "mock_provider.h"
#include "session/session.h"
#include "support/harness.h"

namespace ortolan::test {
namespace {

constexpr int kMostNodes = 24;

// Node i makes value i. Each is claimed by the first provider, the second, both or neither.
struct RandomGraph {
  explicit RandomGraph(int seed) {
    std::mt19937 random(seed);
    const int count = 2 + static_cast<int>(random() % (kMostNodes - 1));
    std::vector<bool> is_read(count);
    std::string nodes;

    for (int node = 0; node < count; ++node) {
      const auto operand = [&]() -> std::string {
        const int source = static_cast<int>(random() % (node + 2)) - 2;
        if (source < 0) return source == -1 ? "x" : "w";
        links.emplace_back(source, node);
        is_read[source] = true;
        return Message("v", source);
      };
      const char* claims[] = {"", "A", "B", "AB"};
      const std::string first = operand();
      const uint32_t kind = random() % 8;
      if (kind == 0) {
        // An unclaimed node that reads its operand only as a captured value.
        nodes += Message("[n", node, "] v", node, " = If(c) <then_branch = t () => (r) { r = Abs(",
                         first, ") }, else_branch = e () => (x) {}>\n");
      } else {
        const std::string call = kind < 3
                                     ? Message("Neg(", first)
                                     : Message(kind < 6 ? "Add(" : "Sub(", first, ", ", operand());
        nodes += Message("[n", node, claims[random() % 4], "] v", node, " = ", call, ")\n");
      }
    }

    std::string outputs;
    for (int node = 0; node < count; ++node) {
      if (!is_read[node] || random() % 5 == 0) {
        outputs += Message(outputs.empty() ? "v" : ", v", node);
      }
    }
    text = Message("g (float[N] x, bool c) => (", outputs, ") <float[3] w = {1, -2, 4}> {", nodes,
                   "}");
  }

  std::string text;
  std::vector<std::pair<int, int>> links;
};

// Whether the graph has a cycle once the nodes of each unit are taken as one.
bool HasCycle(const RandomGraph& graph, const std::vector<int>& unit_of) {
  std::array<std::bitset<2 * kMostNodes>, 2 * kMostNodes> reaches;
  for (const auto& [from, to] : graph.links) {
    if (unit_of[from] != unit_of[to]) reaches[unit_of[from]].set(unit_of[to]);
  }
  for (size_t via = 0; via < reaches.size(); ++via) {
    for (auto& row : reaches) {
      if (row[via]) row |= reaches[via];
    }
    if (reaches[via][via]) return true;
  }
  return false;
}

void ExpectAcyclicAndMaximal(const RandomGraph& graph, const std::vector<Verdict>& verdicts) {
  std::vector<int> unit_of(kMostNodes);
  for (int node = 0; node < kMostNodes; ++node) unit_of[node] = node;

  std::map<int, std::string> provider_of;
  for (const Verdict& verdict : verdicts) {
    const bool is_offered_to_it =
        verdict.node.find(verdict.provider == "Host" ? 'A' : 'B') != std::string::npos;
    ASSERT_EQ(verdict.group >= 0, is_offered_to_it) << verdict.node;
    if (verdict.group < 0) continue;
    unit_of[std::stoi(verdict.node.substr(1))] = kMostNodes + verdict.group;
    provider_of[kMostNodes + verdict.group] = verdict.provider;
  }
  ASSERT_FALSE(HasCycle(graph, unit_of));

  for (const auto& [first, provider] : provider_of) {
    for (const auto& [second, other_provider] : provider_of) {
      if (first >= second || provider != other_provider) continue;
      std::vector<int> merged = unit_of;
      std::ranges::replace(merged, second, first);
      ASSERT_TRUE(HasCycle(graph, merged))
          << "groups " << first << " and " << second << " could be one";
    }
  }
}

TEST(RandomClaims, GiveAcyclicMaximalGroupsAndTheSameResults) {
  const Values inputs = {Floats({3}, {3, -5, 7}), Tensor::Scalar(true)};
  const ModelSetup whole = {
      .session = {.thread_count = 1, .optimization = OptimizationLevel::kNone}};
  ModelSetup split = whole;
  split.session.partition.plugins = {MockProvider("A", false), MockProvider("B", true)};

  for (int seed = 0; seed < 2000 && !HasFailure(); ++seed) {
    const RandomGraph graph(seed);
    SCOPED_TRACE(graph.text);
    const TestModel model(graph.text, split);
    ExpectAcyclicAndMaximal(graph, model.session().verdicts());
    EXPECT_TRUE(Same(Value::Sequence(model.Run(inputs)),
                     Value::Sequence(TestModel(graph.text, whole).Run(inputs))));
  }
  EXPECT_EQ(LiveMockObjects(), 0);
}

}  // namespace
}  // namespace ortolan::test
