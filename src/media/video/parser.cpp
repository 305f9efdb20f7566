#include "media/video/parser.h"

namespace stillframe {

Parser::Parser(AVCodecID codec)
    : codec_(own(avcodec_alloc_context3(nullptr))), parser_(own(av_parser_init(codec))) {
  codec_->codec_id = codec;
}

Parser::Parser(const AVCodecParameters& parameters) : Parser(parameters.codec_id) {
  check_allocation(avcodec_parameters_to_context(codec_.get(), &parameters));
  parser_->flags |= PARSER_FLAG_COMPLETE_FRAMES;
}

std::span<const std::uint8_t> Parser::parse(std::span<const std::uint8_t>& bytes) {
  std::uint8_t* frame = nullptr;
  int size = 0;
  const int taken = av_parser_parse2(parser_.get(), codec_.get(), &frame, &size, bytes.data(),
                                     static_cast<int>(bytes.size()), AV_NOPTS_VALUE, AV_NOPTS_VALUE,
                                     /*pos=*/-1);
  bytes = bytes.subspan(taken);
  return {frame, static_cast<std::size_t>(size)};
}

AVPictureStructure Parser::structure_of(const AVPacket& packet) {
  std::span<const std::uint8_t> bytes(packet.data, packet.size);
  parse(bytes);
  return parser_->picture_structure;
}

bool Parser::is_interlaced(const AVPacket& packet) {
  const AVPictureStructure structure = structure_of(packet);
  return structure == AV_PICTURE_STRUCTURE_TOP_FIELD ||
         structure == AV_PICTURE_STRUCTURE_BOTTOM_FIELD ||
         parser_->field_order > AV_FIELD_PROGRESSIVE;
}

}  // namespace stillframe
