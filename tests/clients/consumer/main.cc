// Usage: PROGRAM MODEL SHAPE INPUT OUTPUT

#include <fstream>
#include <iostream>
#include <ortolan/ortolan.hpp>
#include <sstream>

int main(int, char** arguments) {
  ortolan::Shape shape;
  std::istringstream sizes(arguments[2]);
  for (std::string size; std::getline(sizes, size, ',');) shape.push_back(std::stoll(size));

  const ortolan::Runtime runtime;
  const ortolan::Session session(runtime, arguments[1]);
  const ortolan::Value input = runtime.Allocate(ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, shape);
  std::ifstream(arguments[3], std::ios::binary)
      .read(static_cast<char*>(input.data<void>()), input.size() * sizeof(float));

  const ortolan::Value output = session.Run({{session.inputs()[0].name, input}})[0];
  std::ofstream(arguments[4], std::ios::binary)
      .write(static_cast<char*>(output.data<void>()), output.size() * sizeof(float));
  std::cout << std::ifstream("/proc/self/maps").rdbuf();
}
