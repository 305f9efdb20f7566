#pragma once

#include <memory>

#include "media/video/demuxer.h"
#include "media/video/index.h"

namespace stillframe {

/// The packets of an indexed video by number, going only forward.
class PacketReader {
 public:
  /// Both must outlive this.
  PacketReader(const ByteSource& source, const VideoIndex& index);

  const Demuxer& demuxer() const { return *demuxer_; }

  /// Valid until the next call. Null if the file has become shorter than its index.
  AVPacket* read(int number);

 private:
  AVPacket* jump_towards(int number);

  const ByteSource& source_;
  const VideoIndex& index_;
  std::unique_ptr<Demuxer> demuxer_;
  int next_ = 0;
  bool can_jump_ = true;
};

}  // namespace stillframe
