// Runs the media library for the Python tests beside it.
//
//     media_driver REQUEST PIXELS
//
// REQUEST is a JSON object with "do", "file" and that action's options. Every resulting picture is
// appended to the file PIXELS as raw RGB. The reply is JSON on standard output; a refusal is
// {"error": message, "bytes_read": count}.

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>
#include <optional>

#include "base/error.h"
#include "media/image_file.h"
#include "media/media_source.h"
#include "media/pipe_media.h"
#include "media/resize.h"

namespace stillframe {
namespace {

using nlohmann::json;
using Emit = std::function<void(const Image&)>;

class CountedSource final : public ByteSource {
 public:
  explicit CountedSource(std::shared_ptr<const ByteSource> source) : source_(std::move(source)) {}

  std::string name() const override { return source_->name(); }
  std::int64_t size() const override { return source_->size(); }
  std::size_t read(std::int64_t offset, std::span<std::byte> out) const override {
    const std::size_t count = source_->read(offset, out);
    bytes_read_ += count;
    return count;
  }

  /// Since the last call.
  std::size_t take_count() const { return bytes_read_.exchange(0); }

 private:
  std::shared_ptr<const ByteSource> source_;
  mutable std::atomic<std::size_t> bytes_read_ = 0;
};

template <class Value>
std::optional<Value> option(const json& request, const char* key) {
  return request.contains(key) ? std::optional(request[key].get<Value>()) : std::nullopt;
}

json describe(const MediaInfo& info) {
  return {{"kind", info.kind == MediaKind::kImage ? "image" : "video"},
          {"size", {info.size.width, info.size.height}},
          {"times", info.frame_times},
          {"duration", info.duration},
          {"rate", info.frame_rate()},
          {"warnings", text_of(info.warnings, canonical_spelling)}};
}

/// Decodes "frames", or all of them. After a correction it starts again with all that are left.
json decode_video(const MediaSource& media, const MediaInfo& info, const json& request,
                  const Emit& emit) {
  std::vector<int> all(info.frame_count());
  std::iota(all.begin(), all.end(), 0);
  const int threads = request.value("threads", 1);
  const DecodeOutcome outcome =
      media.decode(info, request.value("frames", all), {.threads = threads}, emit);
  json reply = describe(info);
  reply["decode_warnings"] = text_of(outcome.warnings, canonical_spelling);
  reply["frames_decoded"] = outcome.frames_decoded;
  if (outcome.corrected) {
    expect(request.contains("do"), "one correction to be enough");
    reply["corrected"] = decode_video(media, *outcome.corrected, {{"threads", threads}}, emit);
  }
  return reply;
}

/// Decodes each of "choices" by itself, and gives hashes in the place of pictures.
json hash_choices(const MediaSource& media, const MediaInfo& info, const CountedSource& source,
                  const json& request) {
  json replies = json::array();
  for (const json& choice : request.at("choices")) {
    std::vector<std::size_t> hashes;
    std::size_t heap_bytes = 0;  // The most that is allocated while a frame is being passed.
    const DecodeOutcome outcome =
        media.decode(info, choice.at("frames").get<std::vector<int>>(),
                     {.threads = choice.at("threads")}, [&](const Image& image) {
                       const struct mallinfo2 heap = mallinfo2();
                       heap_bytes = std::max(heap_bytes, heap.uordblks + heap.hblkhd);
                       hashes.push_back(std::hash<std::string_view>()(
                           {reinterpret_cast<const char*>(image.rgb.data()), image.rgb.size()}));
                     });
    replies.push_back({{"hashes", hashes},
                       {"heap_bytes", heap_bytes},
                       {"warnings", text_of(outcome.warnings, canonical_spelling)},
                       {"frames_decoded", outcome.frames_decoded},
                       {"bytes_read", source.take_count()}});
  }
  return replies;
}

Image resize_image(const ByteSource& source, const json& request) {
  const std::map<std::string, Filter> filters{{"bilinear", Filter::kBilinear},
                                              {"bicubic", Filter::kBicubic},
                                              {"lanczos", Filter::kLanczos}};
  std::vector<Size> sizes;
  for (const json& size : request.at("sizes")) sizes.push_back({size.at(0), size.at(1)});
  return resize_through(decode_image(source), sizes, filters.at(request.at("filter")));
}

json perform(const std::shared_ptr<const CountedSource>& source, const json& request,
             const Emit& emit) {
  const std::string action = request.at("do");
  const auto media =
      media_of_file(source, action == "image" ? Animation::kFirstPicture : Animation::kAsVideo);
  const MediaInfo info = media->probe({}, option<int>(request, "track"));
  const std::size_t bytes_probed = source->take_count();
  json reply = action == "video" ? decode_video(*media, info, request, emit) : describe(info);
  if (action == "image") media->decode(info, {}, {}, emit);
  if (action == "resize") emit(resize_image(*source, request));
  if (action == "hash") reply["choices"] = hash_choices(*media, info, *source, request);
  reply["bytes_probed"] = bytes_probed;
  return reply;
}

/// Reads the file as the command does, and says on standard error what it waits for.
json decode_pipe(const json& request, const Emit& emit) {
  const PipeOptions options{
      .end = option<double>(request, "end"),
      .track = option<int>(request, "track"),
      .on_wait = [](const Diagnostic& note) { std::cerr << note.text() << '\n'; }};
  const auto media = open_media(request.at("file").get<std::string>(), options);
  const MediaInfo info = media->probe({.end = options.end}, options.track);
  json reply = decode_video(*media, info, request, emit);
  reply["whole_duration"] = info.whole_duration();
  return reply;
}

json answer(const json& request, const std::string& pixels_path) {
  std::ofstream pixels(pixels_path, std::ios::binary);
  json sizes = json::array();
  std::shared_ptr<const CountedSource> source;
  const auto emit = [&](const Image& image) {
    pixels.write(reinterpret_cast<const char*>(image.rgb.data()), std::ssize(image.rgb));
    sizes.push_back({image.size.width, image.size.height});
  };
  try {
    if (request.at("do") != "pipe") {
      source = std::make_shared<CountedSource>(open_source(request.at("file").get<std::string>()));
    }
    json reply = source ? perform(source, request, emit) : decode_pipe(request, emit);
    reply["picture_sizes"] = sizes;
    return reply;
  } catch (const Error& error) {
    return {{"error", error.what()}, {"bytes_read", source ? source->take_count() : 0}};
  }
}

}  // namespace
}  // namespace stillframe

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: media_driver REQUEST PIXELS");
  std::cout << stillframe::answer(nlohmann::json::parse(argv[1]), argv[2]) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
