// Stands for a program's own protobuf, of another version. The engine calls a function of this name
// on every load, and must get its own.

#include <cstdlib>

namespace google::protobuf {

class MessageLite {
 public:
  bool ParseFromArray(const void* data, int size);
  bool IsInitialized() const;
};

bool MessageLite::ParseFromArray(const void*, int) { std::abort(); }

void ShutdownProtobufLibrary() { std::abort(); }

}  // namespace google::protobuf
