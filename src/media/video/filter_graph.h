#pragma once

#include <string>
#include <string_view>

#include "media/video/ffmpeg.h"

namespace stillframe {

/// A chain of FFmpeg's filters.
class FilterGraph {
 public:
  /// Takes frames of the size and format of `like`. `name` is what errors call the video.
  FilterGraph(std::string name, std::string_view filters, const AVFrame& like, int threads = 1);

  /// Null marks the end.
  void push(const AVFrame* frame);
  /// The next frame, which what was pushed must be enough for.
  Av<AVFrame> pull();

 private:
  void check(int status) const;

  std::string name_;
  std::string filters_;
  Av<AVFilterGraph> graph_;
  AVFilterContext* source_ = nullptr;
  AVFilterContext* sink_ = nullptr;
};

}  // namespace stillframe
