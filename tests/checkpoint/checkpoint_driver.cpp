// Runs the checkpoint library for the Python tests.
//
//     checkpoint_driver MODEL REVISION REQUEST...
//
// Each request is an action and its argument, and is answered by one line of JSON:
//
//     find FILE, get FILE, contains FILE   as in `Repository`
//     mark_whole ''                        likewise
//     fingerprint ''                       as in `TrackedRepository`
//     tensor '{"name": ..., "shape": ...}' the rows, columns and float32 bits of a tensor
//
// Progress comes as lines of its own. An `Error` goes to standard error, with exit status 1.

#include <bit>
#include <cstdint>
#include <iostream>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/file.h"
#include "checkpoint/gguf/blocks.h"
#include "checkpoint/safetensors.h"
#include "checkpoint/tracked_repository.h"

namespace stillframe {
namespace {

using nlohmann::json;

void print(const json& line) { std::cout << line << '\n' << std::flush; }

void print_progress(const Progress& progress) {
  print({{"file", progress.subject}, {"done", progress.done}, {"total", progress.total}});
}

/// A file that holds nothing but rows of one of ggml's types.
MatrixSource blocks_in(const Repository& repository, const json& wanted) {
  const std::string bytes = read_file(repository.get(wanted.at("name")));
  return gguf::matrix_of_blocks(
      *gguf::find_type(wanted.at("ggml_type")), wanted.at("shape")[0], wanted.at("shape")[1],
      [=](std::int64_t first, std::span<std::byte> out) {
        bytes.copy(reinterpret_cast<char*>(out.data()), out.size(), first);
      });
}

json read_tensor(const Repository& repository, const json& wanted) {
  const MatrixSource matrix =
      wanted.contains("ggml_type")
          ? blocks_in(repository, wanted)
          : open_safetensors(repository)->get(wanted.at("name"), wanted.at("shape"));
  json bits = json::array();
  for (const float value : matrix.read_all()) bits.push_back(std::bit_cast<std::uint32_t>(value));
  return {{"rows", matrix.rows}, {"columns", matrix.columns}, {"bits", bits}};
}

json answer(const TrackedRepository& repository, const std::string& action,
            const std::string& argument) {
  if (action == "get") return repository.get(argument).string();
  if (action == "contains") return repository.contains(argument);
  if (action == "fingerprint") return repository.fingerprint(weight_files(repository)).hex();
  if (action == "tensor") return read_tensor(repository, json::parse(argument));
  if (action == "mark_whole") {
    repository.mark_whole();
    return {};
  }
  expect(action == "find", "a known action");
  const auto path = repository.find(argument);
  return path ? json(path->string()) : json();
}

void run(const std::vector<std::string>& arguments) {
  const TrackedRepository repository(open_repository(
      arguments.at(0), {.revision = arguments.at(1), .on_progress = print_progress}));
  for (std::size_t i = 2; i < arguments.size(); i += 2) {
    print({{"answer", answer(repository, arguments[i], arguments.at(i + 1))}});
  }
}

}  // namespace
}  // namespace stillframe

int main(int argc, char** argv) try {
  stillframe::run({argv + 1, argv + argc});
  return 0;
} catch (const stillframe::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
} catch (const std::exception& bug) {
  std::cerr << bug.what() << '\n';
  return 2;
}
