// request_driver MODEL IMAGE RGB WIDTH HEIGHT submits requests through the public API. RGB is a
// file with the raw pixels of IMAGE. It prints the answers to each request, or its error, as JSON.

#include <fstream>
#include <iostream>
#include <iterator>
#include <nlohmann/json.hpp>

#include "stillframe/engine.h"

namespace stillframe {
namespace {

using nlohmann::json;

Bytes bytes_in(const char* path) {
  std::ifstream file(path, std::ios::binary);
  return std::vector<std::uint8_t>(std::istreambuf_iterator<char>(file), {});
}

json read_to_end(Stream stream) try {
  std::map<int, std::string> streamed;
  while (const auto delta = stream.next()) streamed[delta->index] += delta->text;
  json answers;
  for (const Completion& completion : stream.result()) {
    json answer{{"text", completion.text},
                {"streamed", streamed[static_cast<int>(answers.size())]},
                {"logprob", completion.tokens.front().chosen.logprob},
                {"cached_tokens", completion.cached_tokens}};
    for (const MediaReport& media : completion.media) {
      answer["times"] = media.times;
      answer["duration"] = media.duration;
    }
    answers.push_back(std::move(answer));
  }
  return answers;
} catch (const Error& error) {
  return error.what();
}

Request about(MessagePart media) {
  return {.messages = {{.content = {"Look:", std::move(media)}}},
          .media = {.split_images = false},
          .sampling = {.max_tokens = 4}};
}

json ask_all(char** argv) {
  const Frames picture{bytes_in(argv[3]), std::stoi(argv[4]), std::stoi(argv[5])};
  // The picture's four quarters, from top to bottom, are the frames of a video.
  const Frames video{picture.pixels, picture.width, picture.height / 4, 3, {0, 0.5, 1, 1.5}};
  const SamplingOptions drawn{.max_tokens = 8, .temperature = 1, .seed = 1};
  SamplingOptions next_seed = drawn;
  next_seed.seed = 2;
  Request salted = about(MediaFile{argv[2]});
  salted.cache_salt = "mine";

  const std::vector<std::pair<std::string, Request>> requests{
      {"file", about(MediaFile{argv[2]})},
      {"bytes", about(Media{bytes_in(argv[2])})},
      {"pixels", about(Media{picture})},
      {"salted", salted},
      {"video", about(Media{video})},
      {"excerpt", about(Media{.data = video, .options = {.start = 1}})},
      {"two", {.prompt = RawPrompt{"Hello"}, .sampling = drawn, .n = 2}},
      {"next seed", {.prompt = RawPrompt{"Hello"}, .sampling = next_seed}},
      {"too few pixels", about(Media{Frames{picture.pixels, picture.width, picture.height + 1}})},
      {"not media", about(Media{picture.pixels})},
      {"none", {.prompt = RawPrompt{"Hello"}, .n = 0}},
      {"both", {.messages = {{.content = {"Hello"}}}, .prompt = RawPrompt{"Hello"}}},
  };
  const Processor processor({.model = argv[1], .max_model_len = 1024});
  const EngineOptions options{.quantization = Quantization::kNone, .threads = 1};
  json results;
  Engine engine(processor, options);
  for (const auto& [name, request] : requests) results[name] = read_to_end(engine.submit(request));
  Stream orphan = Engine(processor, options).submit(requests.front().second);
  results["outlives its engine"] = read_to_end(std::move(orphan));
  return results;
}

}  // namespace
}  // namespace stillframe

int main(int /*argc*/, char** argv) try {
  std::cout << stillframe::ask_all(argv);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
