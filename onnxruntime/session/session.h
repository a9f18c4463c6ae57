// A loaded model. This layer only wires the stages together.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "execute/provider.h"
#include "execute/workspace.h"
#include "graph/model.h"
#include "session/aliasing.h"
#include "session/options.h"

namespace ortolan {

class Session {
 public:
  // Once these return, the session no longer needs the file or the bytes.
  static std::unique_ptr<Session> FromFile(const std::string& path, const SessionOptions& options);
  static std::unique_ptr<Session> FromBytes(std::span<const std::byte> bytes,
                                            const SessionOptions& options);

  ~Session() { heap_->Close(); }

  // The inputs include those that have a default value.
  const std::vector<Port>& inputs() const { return inputs_; }
  const std::vector<Port>& outputs() const { return outputs_; }
  const Metadata& metadata() const { return metadata_; }
  std::shared_ptr<const Heap> heap() const { return heap_; }

  // What each plug-in provider did with each node that it was offered.
  const std::vector<Verdict>& verdicts() const { return verdicts_; }

  // These fail with a message that lists the names the model has.
  size_t FindInput(std::string_view name) const;
  size_t FindOutput(std::string_view name) const;

  // Takes one value for each of inputs(), where nothing stands for its default or for an empty
  // optional, and sets one for each of outputs(). The results share no memory with the inputs or
  // the session. An output that already holds a tensor of the result's type and shape is written in
  // place. Any number of threads may run a session at once.
  void Run(std::span<const Value> inputs, std::span<Value> outputs,
           const RunOptions& options = {}) const;

 private:
  using Import = mlas::FunctionRef<Model()>;

  static std::unique_ptr<Session> Load(Import import, const SessionOptions& options);

  // A lean session takes no method that spends memory on speed.
  Session(Import import, const SessionOptions& options, std::shared_ptr<Heap> heap, bool is_lean);
  void Compile(Model& model, const SessionOptions& options, bool is_lean);

  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::vector<size_t> inputs_by_name_;
  std::vector<size_t> outputs_by_name_;
  Metadata metadata_;
  std::vector<Verdict> verdicts_;
  Aliasing aliasing_;

  bool flushes_subnormals_;
  Providers providers_;
  std::shared_ptr<Heap> heap_;
  std::shared_ptr<mlas::Workers> workers_;
  std::shared_ptr<const Program> program_;
  mutable WorkspacePool workspaces_;
};

}  // namespace ortolan
