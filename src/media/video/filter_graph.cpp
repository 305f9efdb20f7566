#include "media/video/filter_graph.h"

#include <utility>

#include "base/error.h"

namespace stillframe {

FilterGraph::FilterGraph(std::string name, std::string_view filters, const AVFrame& like)
    : name_(std::move(name)), filters_(filters), graph_(own(avfilter_graph_alloc())) {
  graph_->nb_threads = 1;
  const std::string chain =
      fmt::format("buffer@in=video_size={}x{}:pix_fmt={}:time_base=1/1,{},buffersink@out",
                  like.width, like.height, like.format, filters);
  check(avfilter_graph_parse_ptr(graph_.get(), chain.c_str(), nullptr, nullptr, nullptr));
  check(avfilter_graph_config(graph_.get(), nullptr));
  source_ = avfilter_graph_get_filter(graph_.get(), "buffer@in");
  sink_ = avfilter_graph_get_filter(graph_.get(), "buffersink@out");
  expect(source_ != nullptr && sink_ != nullptr, "the two ends of the chain");
}

void FilterGraph::push(const AVFrame* frame) { check(av_buffersrc_write_frame(source_, frame)); }

Av<AVFrame> FilterGraph::pull() {
  Av<AVFrame> frame = own(av_frame_alloc());
  check(av_buffersink_get_frame(sink_, frame.get()));
  return frame;
}

void FilterGraph::check(int status) const {
  if (status >= 0) return;
  fail("{}: FFmpeg cannot run its frames through {} ({})", name_,
       filters_.substr(0, filters_.find('=')), describe_av_error(status));
}

}  // namespace stillframe
