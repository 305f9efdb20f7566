#include "media/video/packet_reader.h"

#include "base/error.h"

namespace stillframe {

PacketReader::PacketReader(const ByteSource& source, const VideoIndex& index)
    : source_(source), index_(index), demuxer_(std::make_unique<Demuxer>(source, index.track)) {}

AVPacket* PacketReader::read(int number) {
  expect(number >= next_, "packets in ascending order");
  AVPacket* packet = can_jump_ ? jump_towards(number) : nullptr;
  for (; next_ <= number; ++next_) {
    packet = demuxer_->next();
    if (packet == nullptr) return nullptr;
  }
  return packet;
}

/// Gives the keyframe that it landed on, if it jumped. After a miss the file is opened again and
/// only read through, which is slower and cannot go wrong.
AVPacket* PacketReader::jump_towards(int number) {
  int target = number;
  while (target > next_ &&
         !(index_.packets[target].keyframe && index_.packets[target].mark.position >= 0)) {
    --target;
  }
  if (target == next_) return nullptr;
  AVPacket* packet = demuxer_->jump_to(index_.packets[target].mark);
  next_ = target + 1;
  if (packet == nullptr) {
    demuxer_ = std::make_unique<Demuxer>(source_, index_.track);
    next_ = 0;
    can_jump_ = false;
  }
  return packet;
}

}  // namespace stillframe
