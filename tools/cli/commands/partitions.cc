// ortolan inspect --partitions: the groups that plug-in providers took, and why they left the rest.

#include <map>

#include "absl/strings/str_cat.h"
#include "cli/engine/steps.h"
#include "cli/support/terminal.h"
#include "cli/support/text.h"

namespace ortolan::cli {
namespace {

using Verdicts = std::vector<OrtolanVerdict>;

Verdicts VerdictsOf(const Library& library, const Session& session) {
  const OrtolanApi& extensions = RequireExtensions(library, "--partitions");
  const Api& api = library.runtime().api();

  size_t count = 0;
  api.Check(extensions.GetVerdictCount(session.get(), &count));
  Verdicts verdicts(count);
  for (size_t index = 0; index < count; ++index) {
    api.Check(extensions.GetVerdict(session.get(), index, &verdicts[index]));
  }
  return verdicts;
}

Json ToJson(const std::map<int, Verdicts>& groups, const Verdicts& declined) {
  const auto describe = [](const OrtolanVerdict& verdict) {
    return Json::Object({{"node", std::string(verdict.node)}, {"op", std::string(verdict.op)}});
  };

  Json group_list = Json::List();
  for (const auto& [number, members] : groups) {
    Json nodes = Json::List();
    for (const OrtolanVerdict& member : members) nodes.Append(describe(member));
    group_list.Append(
        Json::Object({{"provider", std::string(members[0].provider)}, {"nodes", nodes}}));
  }

  Json declined_list = Json::List();
  for (const OrtolanVerdict& verdict : declined) {
    Json entry = describe(verdict);
    entry.Set("provider", std::string(verdict.provider));
    entry.Set("reason", std::string(verdict.reason));
    declined_list.Append(entry);
  }
  return Json::Object({{"groups", group_list}, {"declined", declined_list}});
}

void Print(const std::map<int, Verdicts>& groups, const Verdicts& declined) {
  for (const auto& [number, members] : groups) {
    PrintLine(absl::StrCat("group ", number, " on ", members[0].provider, ": ", members.size(),
                           members.size() == 1 ? " node" : " nodes"));
    Table table("<<<");
    for (const OrtolanVerdict& member : members) table.Add({"", member.op, member.node});
    table.Print();
  }
  if (declined.empty()) return;

  PrintLine("declined");
  Table table("<<<<");
  for (const OrtolanVerdict& verdict : declined) {
    table.Add({"", verdict.op, verdict.node, absl::StrCat(verdict.provider, ": ", verdict.reason)});
  }
  table.Print();
}

}  // namespace

Exit ListPartitions(const CommonOptions& common) {
  if (common.engine.providers.empty()) Fail(Exit::kUsage, "--partitions needs a --provider");
  const Library library(common.engine.library);
  const Session session = LoadModel(library, common.model, common.engine);

  std::map<int, Verdicts> groups;
  Verdicts declined;
  for (const OrtolanVerdict& verdict : VerdictsOf(library, session)) {
    (verdict.group < 0 ? declined : groups[verdict.group]).push_back(verdict);
  }

  if (common.json) {
    ToJson(groups, declined).Print();
  } else {
    Print(groups, declined);
  }
  return Exit::kSuccess;
}

}  // namespace ortolan::cli
