#include "media/video/deinterlace.h"

#include "media/video/filter_graph.h"

namespace stillframe {

// Each frame gets a new filter graph, so that its result cannot depend on which other frames were
// sampled.
Av<AVFrame> deinterlace(const std::string& name, const AVFrame* before, const AVFrame& frame,
                        const AVFrame* after) {
  constexpr int kShortestSide = 8;  // The filter needs a few lines in each plane.
  if (frame.width < kShortestSide || frame.height < kShortestSide) {
    return own(av_frame_clone(&frame));
  }
  const auto fits = [&](const AVFrame* other) {
    return other != nullptr && other->width == frame.width && other->height == frame.height &&
           other->format == frame.format;
  };
  FilterGraph graph(name, "bwdif=mode=send_frame", frame);
  if (fits(before)) graph.push(before);
  graph.push(&frame);
  if (fits(after)) graph.push(after);
  graph.push(nullptr);
  if (fits(before)) graph.pull();
  Av<AVFrame> result = graph.pull();
  result->sample_aspect_ratio = frame.sample_aspect_ratio;
  return result;
}

}  // namespace stillframe
