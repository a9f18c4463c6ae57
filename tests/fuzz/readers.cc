// The command-line tool's file readers. The first byte picks the reader, the second its options,
// and the rest is the file.

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <new>

#include "cli/data/summary.h"
#include "cli/formats/csv.h"
#include "cli/formats/dot.h"
#include "cli/formats/json_value.h"
#include "cli/formats/model_file.h"
#include "cli/formats/numpy.h"
#include "cli/formats/picture.h"
#include "cli/formats/proto_value.h"
#include "cli/formats/wav.h"
#include "cli/support/failure.h"
#include "cli/support/files.h"
#include "cli/support/text.h"

namespace ortolan::cli {
namespace {

// Reads every element, as feeding and showing the value would.
void Use(const Datum& datum) {
  for (const Datum& item : datum.items) Use(item);
  Summarize(datum);
  if (datum.kind == Datum::Kind::kTensor && datum.tensor.type() != kString) {
    WriteNpy(datum.tensor);
  }
}

ElementType ElementChosenBy(uint8_t choice) { return ElementOfOnnxNumber(1 + choice % 26).type; }

void FuzzNpy(std::string_view file, uint8_t choice) {
  const Array array = ReadNpy(file);
  Use(array);
  Convert(array, ElementChosenBy(choice));
}

void FuzzNpz(std::string_view file, uint8_t) {
  for (const NamedDatum& array : ReadNpz(file)) Use(array.datum);
}

void FuzzProto(std::string_view file, uint8_t choice) {
  constexpr ONNXType kKinds[] = {ONNX_TYPE_TENSOR, ONNX_TYPE_SEQUENCE, ONNX_TYPE_MAP,
                                 ONNX_TYPE_OPTIONAL};
  Use(ReadProtoValue(file, kKinds[choice % 4]).datum);
}

void FuzzJson(std::string_view file, uint8_t choice) {
  const Type tensor{.kind = ONNX_TYPE_TENSOR, .element_type = ElementChosenBy(choice % 32)};
  const Type map{
      .kind = ONNX_TYPE_MAP, .element_type = choice & 32 ? kString : kInt64, .contained = {tensor}};
  const Type types[] = {tensor,
                        map,
                        {.kind = ONNX_TYPE_SEQUENCE, .contained = {choice & 32 ? map : tensor}},
                        {.kind = ONNX_TYPE_OPTIONAL, .contained = {tensor}}};

  const Datum datum = ReadJsonValue(Json::Parse(DecodeText(std::string(file))), types[choice / 64]);
  Use(datum);
  ToJson(datum).Dump();
}

void FuzzCsv(std::string_view file, uint8_t choice) {
  CsvDialect dialect;
  if (choice & 1) dialect.has_header = (choice & 2) != 0;
  if (choice & 4) dialect.decimal_mark = choice & 8 ? ',' : '.';

  const std::vector<std::string> names = {"b", "a"};
  const CsvTable table(DecodeText(std::string(file)), dialect, names);
  const ElementType types[] = {kFloat32, kInt64, kString, kUint8};
  Use(table.Columns(choice & 16 ? names : std::vector<std::string>(), types[choice / 64]));
}

void FuzzWav(std::string_view file, uint8_t choice) {
  const Sound sound = ReadWav(file);
  Resample(sound, sound.rate / 2 * (1 + choice % 3));
}

void FuzzPicture(std::string_view file, uint8_t choice) {
  constexpr int kChannels[] = {3, 1, 4, 3};
  Resize(ReadPicture(file, kChannels[choice % 4]), 5, 7, /*crop=*/(choice & 4) != 0);
}

void FuzzModel(std::string_view file, uint8_t) {
  const ModelFile model{std::string(file)};
  for (const FileNode& node : model.graph.nodes) {
    node.Reads();
    if (!IsUtf8(node.Title() + node.Statement())) std::abort();
  }
  if (!IsUtf8(ToDot(model.graph))) std::abort();
  model.WithOutputs({"a"});
}

// seeds_readers.py has the same order.
constexpr void (*kReaders[])(std::string_view, uint8_t) = {
    FuzzNpy, FuzzNpz, FuzzProto, FuzzJson, FuzzCsv, FuzzWav, FuzzPicture, FuzzModel};

}  // namespace
}  // namespace ortolan::cli

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace ortolan::cli;
  if (size < 2) return 0;

  try {
    const std::string_view file(reinterpret_cast<const char*>(data) + 2, size - 2);
    kReaders[data[0] % std::size(kReaders)](file, data[1]);
  } catch (const Failure&) {
    // A refusal is a good answer.
  } catch (const std::bad_alloc&) {
    // The tool says that it is out of memory.
  }
  return 0;
}
