// Runs the media library for the Python tests beside it.
//
//     media_driver REQUEST PIXELS
//
// REQUEST is a JSON object with "do", "file" and that action's options. Every resulting picture is
// appended to the file PIXELS as raw RGB. The reply is JSON on standard output; a refusal is
// {"error": message}.

#include <fstream>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/error.h"
#include "media/image_file.h"
#include "media/probe.h"
#include "media/resize.h"
#include "media/video.h"

namespace stillframe {
namespace {

using nlohmann::json;
using Emit = std::function<void(const Image&)>;

json describe(const MediaInfo& info) {
  return {{"kind", info.kind == MediaKind::kImage ? "image" : "video"},
          {"size", {info.size.width, info.size.height}},
          {"times", info.frame_times},
          {"duration", info.duration},
          {"rate", info.frame_rate()},
          {"warnings", info.warnings}};
}

/// Decodes "frames", or all of them. After a correction it starts again with all that are left.
json decode_video(const Source& source, const MediaInfo& info, const json& request,
                  const Emit& emit) {
  std::vector<int> all(info.frame_count());
  std::iota(all.begin(), all.end(), 0);
  const int threads = request.value("threads", 1);
  const DecodeOutcome outcome =
      decode_frames(source, info, request.value("frames", all), {.threads = threads}, emit);
  json reply = describe(info);
  reply["decode_warnings"] = outcome.warnings;
  reply["frames_decoded"] = outcome.frames_decoded;
  if (outcome.corrected) {
    expect(request.contains("do"), "one correction to be enough");
    reply["corrected"] = decode_video(source, *outcome.corrected, {{"threads", threads}}, emit);
  }
  return reply;
}

Image resize_image(const Source& source, const json& request) {
  const std::map<std::string, Filter> filters{{"bilinear", Filter::kBilinear},
                                              {"bicubic", Filter::kBicubic},
                                              {"lanczos", Filter::kLanczos}};
  std::vector<Size> sizes;
  for (const json& size : request.at("sizes")) sizes.push_back({size.at(0), size.at(1)});
  return resize_through(decode_image(source), sizes, filters.at(request.at("filter")));
}

json perform(const json& request, const Emit& emit) {
  const auto source = open_source(request.at("file").get<std::string>());
  const MediaInfo info = probe(*source);
  const std::string action = request.at("do");
  if (action == "video") return decode_video(*source, info, request, emit);
  if (action == "image") emit(decode_image(*source));
  if (action == "resize") emit(resize_image(*source, request));
  return describe(info);
}

json answer(const json& request, const std::string& pixels_path) {
  std::ofstream pixels(pixels_path, std::ios::binary);
  json sizes = json::array();
  try {
    json reply = perform(request, [&](const Image& image) {
      pixels.write(reinterpret_cast<const char*>(image.rgb.data()), std::ssize(image.rgb));
      sizes.push_back({image.size.width, image.size.height});
    });
    reply["picture_sizes"] = sizes;
    return reply;
  } catch (const Error& error) {
    return {{"error", error.what()}};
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
