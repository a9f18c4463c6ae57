// Stands for a program's own protobuf, of another version. The engine calls functions of these
// names on every load, and must get its own.

#include <cstdlib>

namespace google::protobuf::internal {

class ArenaStringPtr {
  void Destroy();
};

void ArenaStringPtr::Destroy() { std::abort(); }

void InitProtobufDefaultsSlow() { std::abort(); }

}  // namespace google::protobuf::internal
