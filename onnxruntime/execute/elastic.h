// Lets one bind serve many values of a deciding input, such as a decoder's length so far.
#pragma once

#include "execute/step.h"

namespace ortolan {

// A second base of a Kernel whose call can read such an input itself.
class Elastic {
 public:
  // Whether what was bound for `bound` is also right, outputs' shapes included, once `input` holds
  // `contents` instead.
  virtual bool Serves(const Step& step, const BindInputs& bound, size_t input,
                      const Tensor& contents) const = 0;

 protected:
  ~Elastic() = default;
};

}  // namespace ortolan
