// How the math library spreads work over threads that it does not own.
#pragma once

#include <cstddef>

namespace ortolan::mlas {

// A borrowed callable: two pointers, never an allocation. It must not outlive what it refers to.
template <typename Signature>
class FunctionRef;

template <typename Result, typename... Arguments>
class FunctionRef<Result(Arguments...)> {
 public:
  template <typename Callable>
  FunctionRef(const Callable& callable)
      : callable_(&callable), invoke_([](const void* target, Arguments... arguments) -> Result {
          return (*static_cast<const Callable*>(target))(arguments...);
        }) {}

  Result operator()(Arguments... arguments) const { return invoke_(callable_, arguments...); }

 private:
  const void* callable_;
  Result (*invoke_)(const void*, Arguments...);
};

// A group of threads. This base class is the group of one: the calling thread.
class Workers {
 public:
  // `worker` is below count(), and no two tasks of one Run have the same worker at the same time,
  // so it can index scratch memory.
  using Task = FunctionRef<void(size_t task, int worker)>;

  virtual ~Workers() = default;

  virtual int count() const { return 1; }

  // Calls `body` once for each task, and returns when all are done. Neighbouring tasks tend to run
  // in order on one worker. An exception from a task is rethrown here.
  virtual void Run(size_t tasks, Task body) {
    for (size_t task = 0; task < tasks; ++task) body(task, 0);
  }
};

}  // namespace ortolan::mlas
