#pragma once

#include <string>
#include <string_view>

#include "media/video/ffmpeg.h"

namespace stillframe {

/// A linear libavfilter graph. `filters` has the syntax of ffmpeg's -vf.
class FilterGraph {
 public:
  /// The input frames must have the size and format of `like`. `name` is the video's name in
  /// errors.
  FilterGraph(std::string name, std::string_view filters, const AVFrame& like);

  /// Adds an input frame. Null marks the end of the input.
  void push(const AVFrame* frame);
  /// Returns the next output frame. Fails if too few frames have been pushed.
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
