#include "execute/operator.h"

namespace ortolan {

void Operator::InferTypes(TypeRule& rule) const {
  for (int output = 0; output < rule.output_count(); ++output) rule.SetType(output, rule.type(0));
}

}  // namespace ortolan
