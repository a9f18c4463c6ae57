// A program on ONNX Runtime's own C++ header. Usage: client MODEL SHAPE INPUT OUTPUT

#include <onnxruntime_cxx_api.h>

#include <fstream>
#include <iostream>
#include <sstream>

int main(int, char** arguments) {
  std::vector<int64_t> shape;
  std::istringstream sizes(arguments[2]);
  for (std::string size; std::getline(sizes, size, ',');) shape.push_back(std::stoll(size));

  const Ort::Env env;
  Ort::Session session(env, arguments[1], Ort::SessionOptions());

  Ort::Value input = Ort::Value::CreateTensor<float>(Ort::AllocatorWithDefaultOptions(),
                                                     shape.data(), shape.size());
  std::ifstream(arguments[3], std::ios::binary)
      .read(static_cast<char*>(input.GetTensorMutableRawData()), input.GetTensorSizeInBytes());

  Ort::IoBinding binding(session);
  binding.BindInput(session.GetInputNames()[0].c_str(), input);
  binding.BindOutput(session.GetOutputNames()[0].c_str(), input.GetTensorMemoryInfo());
  session.Run(Ort::RunOptions(), binding);

  const std::vector<Ort::Value> outputs = binding.GetOutputValues();
  std::ofstream(arguments[4], std::ios::binary)
      .write(static_cast<const char*>(outputs[0].GetTensorRawData()),
             outputs[0].GetTensorSizeInBytes());
  std::cout << std::ifstream("/proc/self/maps").rdbuf();
}
