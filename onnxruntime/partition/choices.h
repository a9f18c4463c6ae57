// What a caller chooses about plug-in providers, and what it is told in return.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

struct OrtolanProvider;

namespace ortolan {

struct PluginChoice {
  const OrtolanProvider* table = nullptr;
  std::vector<std::pair<std::string, std::string>> options;
};

struct PartitionOptions {
  std::vector<PluginChoice> plugins;  // In the order in which they may claim nodes.

  // If false, it is an error for any node to run on the CPU provider.
  bool allows_fallback = true;

  // Told of each group that falls back to the CPU, perhaps during a run and on any thread.
  std::function<void(const std::string&)> warn;
};

// What one provider did with one node.
struct Verdict {
  std::string provider;
  std::string node;
  std::string op;
  int group = -1;  // Numbered through the session, or -1 if the node was declined, for `reason`.
  std::string reason;
};

// Loads a provider, for the rest of the process's life. A name with a slash is the path of its
// library. Any other, such as "XNNPACK", stands for libortolan_xnnpack.so: beside the engine's
// library, or wherever the dynamic linker looks.
const OrtolanProvider& LoadPlugin(const std::string& name);

}  // namespace ortolan
