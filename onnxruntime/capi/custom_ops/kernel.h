// What a custom operator is shown: its node when it is created, and its operands when it runs.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "capi/environment.h"
#include "capi/pairs.h"
#include "capi/values/type_info.h"
#include "capi/values/value.h"
#include "execute/evaluation.h"
#include "graph/node.h"

struct OrtOpAttr : ortolan::Attribute {};

namespace ortolan::capi {

// What the custom operators of one session share.
struct KernelHost {
  OrtLogger logger;
  Entries config;
  std::vector<std::shared_ptr<void>> libraries;  // Open while any of their kernels lives.

  // Nodes are prepared on several threads, and callers do not expect that.
  mutable std::mutex creation_mutex;
};

}  // namespace ortolan::capi

// It depends on neither the graph nor the model's file.
struct OrtKernelInfo {
  struct Operand {
    std::string name;
    ortolan::ValueType type;
    OrtValue constant;
  };

  OrtKernelInfo(const ortolan::Node& node,
                std::shared_ptr<const ortolan::capi::KernelHost> session);

  const OrtOpAttr& Attribute(std::string_view attribute_name) const;

  std::shared_ptr<const ortolan::capi::KernelHost> host;
  std::string name;
  std::string domain;
  std::string op;
  int since_version = 1;
  std::vector<OrtOpAttr> attributes;
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
};

struct OrtShapeInferContext {
  const OrtKernelInfo& info;
  std::vector<OrtTensorTypeAndShapeInfo> inputs;
  mutable std::vector<OrtTensorTypeAndShapeInfo> outputs;
};

struct OrtKernelContext {
  OrtKernelContext(const OrtKernelInfo& node, const ortolan::Evaluation& call);

  // Hands the outputs to the engine. Fails if the kernel has left one out.
  void Finish() const;

  const OrtKernelInfo& info;
  const ortolan::Evaluation& evaluation;
  std::vector<OrtValue> inputs;
  std::vector<OrtValue> outputs;
};
