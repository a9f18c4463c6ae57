// Does a piece of work, times it, and tells the run's observer.
#pragma once

#include "execute/plan/plan.h"

namespace ortolan {

void ObserveCall(const Plan& plan, const Plan::Invocation& invocation, const Frame& frame,
                 const Workspace& workspace);

void ObserveDynamicStep(const Step& step, std::span<const Value> inputs,
                        std::span<const Value> outputs, const Workspace& workspace,
                        mlas::FunctionRef<void()> evaluate);

}  // namespace ortolan
