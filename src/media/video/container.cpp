#include "media/video/container.h"

#include "base/error.h"
#include "media/image_file.h"
#include "media/limits.h"

namespace stillframe {
namespace {

// These are allow lists, because FFmpeg has over 300 demuxers. Some open files or URLs that the
// input names, and one renders any text file as a video.
constexpr const char* kVideoFormats =
    "asf,avi,dhav,dv,flv,gxf,ifv,ivf,live_flv,matroska,mov,mpeg,mpegts,mpjpeg,mxf,nsv,nut,nuv,ogg,"
    "rm,swf,wtv,yuv4mpegpipe,apng,gif";
constexpr const char* kRawStreams =
    "av1,cavsvideo,dirac,dnxhd,h261,h263,h264,hevc,m4v,mjpeg,mpegvideo,obu,vc1,vvc";
constexpr const char* kAudioFormats = "aac,ac3,aiff,amr,ape,au,caf,dts,eac3,flac,mp3,w64,wav,wv";
constexpr const char* kPlaylists = "concat,dash,hls,imf,sdp";

}  // namespace

bool is_raw_stream(const AVInputFormat& container) { return is_one_of(container, kRawStreams); }

bool is_still_image(const AVInputFormat& container) { return is_one_of(container, "bmp_pipe"); }

bool is_flv(const AVInputFormat& container) { return is_one_of(container, "flv,live_flv"); }

const AVInputFormat& find_container(AVIOContext& io, const SourceCursor& cursor) {
  const std::string name = cursor.source().name();
  // FFmpeg is given no file name, so the content alone decides the format.
  const AVInputFormat* container = nullptr;
  const int score = av_probe_input_buffer2(&io, &container, "", nullptr, 0, 0);
  cursor.rethrow_failure();
  // A single JPEG is decoded as an image and never gets here, so this must be motion JPEG.
  if ((score <= AVPROBE_SCORE_RETRY || is_one_of(*container, "jpeg_pipe")) &&
      find_image_format(cursor.source()) == ImageFormat::kJpeg) {
    return *av_find_input_format("mjpeg");
  }
  // A low score is only a guess. A PDF that contains a photo gets one as motion JPEG, for example.
  if (score <= AVPROBE_SCORE_RETRY) fail("{}: is not an image or a video", name);

  if (is_still_image(*container)) {
    check_byte_limit(name, cursor.source().size(), kMaxImageBytes, "an image");
    return *container;
  }
  check_video_container(name, *container);
  return *container;
}

void check_video_container(std::string_view name, const AVInputFormat& container) {
  if (is_one_of(container, kVideoFormats) || is_raw_stream(container)) return;
  if (is_one_of(container, kAudioFormats)) fail("{}: holds sound but no video", name);
  if (is_one_of(container, kPlaylists)) {
    fail("{}: is a playlist, which refers to other files; give the video itself", name);
  }
  // FFmpeg names its still image demuxers "svg_pipe", "psd_pipe" and so on.
  const std::string_view reader = container.name;
  if (reader.ends_with("_pipe")) {
    fail("{}: {} images are not supported; convert it to PNG or JPEG", name,
         reader.substr(0, reader.rfind('_')));
  }
  fail("{}: is not an image or a video in a supported format (it looks like {})", name,
       container.long_name != nullptr ? container.long_name : reader);
}

}  // namespace stillframe
