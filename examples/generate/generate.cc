// Continues a text with a language model, taking the likeliest token each time.
//
//   generate "$(python -m tools.models fetch smollm2-int4)" "The ortolan is" [TOKENS] [THREADS]
//
// Each layer's past and present are one tensor, so the key-value cache grows in place.
#include <algorithm>
#include <chrono>
#include <fstream>
#include <iostream>

#include "ortolan/ortolan.hpp"

namespace {

using Tokens = std::vector<int64_t>;

// The file has a line for each token, with its bytes in hexadecimal.
std::vector<std::string> ReadVocabulary(const std::string& path) {
  std::vector<std::string> vocabulary;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    std::string& token = vocabulary.emplace_back();
    for (size_t at = 0; at < line.size(); at += 2) {
      token += static_cast<char>(std::stoi(line.substr(at, 2), nullptr, 16));
    }
  }
  if (vocabulary.empty()) throw std::runtime_error("cannot read " + path);
  return vocabulary;
}

// Takes the longest token each time. A real application uses the model's own tokenizer, which cuts
// some rare words elsewhere.
Tokens Encode(const std::vector<std::string>& vocabulary, std::string_view text) {
  Tokens tokens;
  while (!text.empty()) {
    const auto fit = [&](const std::string& token) {
      return text.starts_with(token) ? token.size() : 0;
    };
    const auto best = std::ranges::max_element(vocabulary, {}, fit);
    if (fit(*best) == 0) throw std::runtime_error("the text holds a byte that has no token");
    tokens.push_back(best - vocabulary.begin());
    text.remove_prefix(best->size());
  }
  return tokens;
}

class Decoder {
 public:
  Decoder(const ortolan::Session& session, int64_t capacity) : session_(session) {
    constexpr std::string_view kPast = "past_key_values";
    for (const ortolan::Port& input : session.inputs()) {
      if (!input.name.starts_with(kPast)) continue;

      const ortolan::Shape& shape = input.type.shape;
      const ortolan::Value memory = session.runtime().Allocate(
          input.type.element_type, {1, shape.at(1), capacity, shape.at(3)});
      std::fill_n(memory.data<float>(), memory.size(), 0.0F);
      caches_.push_back({input.name, "present" + input.name.substr(kPast.size()), memory});
    }
  }

  // Appends tokens to those seen so far, and returns the likeliest next one.
  int64_t Next(const Tokens& tokens) {
    mask_.insert(mask_.end(), tokens.size(), 1);
    const ortolan::Value ids = session_.runtime().Wrap(tokens.data(), {1, std::ssize(tokens)});
    const ortolan::Value mask = session_.runtime().Wrap(mask_.data(), {1, std::ssize(mask_)});

    std::vector<const char*> input_names = {"input_ids", "attention_mask"};
    std::vector<const OrtValue*> inputs = {ids.get(), mask.get()};
    std::vector<const char*> output_names = {"logits"};
    std::vector<OrtValue*> outputs = {nullptr};
    for (const Cache& cache : caches_) {
      input_names.push_back(cache.past.c_str());
      inputs.push_back(cache.memory.get());
      output_names.push_back(cache.present.c_str());
      outputs.push_back(cache.memory.get());
    }

    const ortolan::Api& api = session_.api();
    api.Check(api->Run(session_.get(), nullptr, input_names.data(), inputs.data(), inputs.size(),
                       output_names.data(), outputs.size(), outputs.data()));

    const ortolan::Value logits(api, outputs[0]);
    const float* end = logits.data<float>() + logits.size();
    const float* last_row = end - logits.shape().back();
    return std::max_element(last_row, end) - last_row;
  }

 private:
  struct Cache {
    std::string past;
    std::string present;
    ortolan::Value memory;
  };

  const ortolan::Session& session_;
  std::vector<Cache> caches_;
  Tokens mask_;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) throw std::runtime_error("usage: generate FOLDER TEXT [TOKENS] [THREADS]");
  const std::string folder = argv[1];
  const int count = argc > 3 ? std::stoi(argv[3]) : 64;
  const int threads = argc > 4 ? std::stoi(argv[4]) : 0;

  const std::vector<std::string> vocabulary = ReadVocabulary(folder + "/tokens.txt");
  const Tokens prompt = Encode(vocabulary, argv[2]);
  if (prompt.empty() || count < 1) throw std::runtime_error("give some text, and a positive count");

  const ortolan::Runtime runtime;
  const ortolan::Session session(runtime, folder + "/model.onnx",
                                 ortolan::SessionOptions(runtime).Threads(threads));
  Decoder decoder(session, std::ssize(prompt) + count);

  std::cout << argv[2];
  int64_t token = decoder.Next(prompt);
  const auto start = std::chrono::steady_clock::now();
  for (int done = 0; done < count; ++done) {
    std::cout << vocabulary.at(token) << std::flush;
    token = decoder.Next({token});
  }

  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  std::cout << '\n';
  std::cerr << count / time.count() << " tokens a second\n";
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
