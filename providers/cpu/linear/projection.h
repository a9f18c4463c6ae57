// Products with weights inside a larger operator, such as a recurrent layer.
#pragma once

#include <memory>

#include "execute/operator.h"

namespace ortolan::cpu {

// output = left x one matrix of a stack + bias, in the type that the operator computes in.
struct ProjectionCall {
  int64_t matrix = 0;
  int64_t rows = 0;
  const void* left = nullptr;
  int64_t left_stride = 0;
  const void* bias = nullptr;
  void* output = nullptr;
  int64_t output_stride = 0;

  // Visits the weights from their end. If they are used over and over and are a little too large
  // for a cache, changing direction each time finds the most recently used part still there.
  bool backwards = false;
};

// The weights as one plan uses them. Calls for different matrices may run at the same time.
class BoundProjection {
 public:
  virtual ~BoundProjection() = default;

  virtual mlas::Arithmetic arithmetic() const { return mlas::Arithmetic::kPlain; }

  // Once in each run, before any product.
  virtual void Start(const Frame&) const {}

  virtual void Multiply(const Frame& frame, const ProjectionCall& call,
                        mlas::Workers& workers) const = 0;
};

// Floating-point weights: an input [..., depth, columns], or [..., columns, depth] if transposed.
class Projection {
 public:
  // The columns consist of `parts` equal parts, of which `first` up to `end` are used.
  struct Form {
    int input = 0;
    bool is_transposed = false;
    int64_t parts = 1;
    int64_t first = 0;
    int64_t end = 1;
  };

  explicit Projection(const Form& form) : form_(form) {}

  // Packs the weights if they are constant, and then returns true: the caller may release them.
  bool Prepare(Preparation& preparation);

  // Call it after ComputeInFloat.
  std::shared_ptr<const BoundProjection> Bind(Binding& binding) const;

 private:
  Form form_;
  mlas::Arithmetic arithmetic_ = mlas::Arithmetic::kPlain;
  std::shared_ptr<const void> packed_;
};

}  // namespace ortolan::cpu
