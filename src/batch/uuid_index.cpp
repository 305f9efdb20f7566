#include "batch/uuid_index.h"

#include <algorithm>

#include "base/error.h"
#include "checkpoint/json.h"

namespace stillframe::batch {
namespace {

Digest scoped_uuid(std::string_view uuid, std::string_view cache_salt) {
  return Hasher().add_text(uuid).add_text(cache_salt).finish();
}

Config body_of(std::string_view line) {
  const Config fields(parse_json_object(line, "the line"), "");
  return fields.section("body");
}

}  // namespace

UuidIndex::UuidIndex(const InputFile& input) : input_(input) {
  for (const InputLine& line : input.lines()) {
    if (!line.mentions_uuid) continue;
    try {
      const Config body = body_of(input.read(line));
      const auto salt = body.get<std::string>("cache_salt", "");
      for (const std::string& uuid : openai::uuids_sent(body)) {
        senders_[scoped_uuid(uuid, salt)].push_back(&line);
      }
    } catch (const Error&) {
      continue;  // It is refused in its turn.
    }
  }
}

openai::MediaPart UuidIndex::find(const InputLine& line, const openai::MediaPart& bare,
                                  std::string_view cache_salt) const {
  const auto found = senders_.find(scoped_uuid(*bare.uuid, cache_salt));
  if (found == senders_.end() || found->second.front()->number >= line.number) {
    fail("{}: no earlier line sends media with its uuid and cache_salt", bare.name);
  }
  const InputLine& sender =
      **std::prev(std::ranges::lower_bound(found->second, line.number, {}, &InputLine::number));

  const std::scoped_lock lock(parsing_);
  std::optional<openai::MediaPart> sent;
  try {
    for (openai::ChatMessage& message : openai::read_messages(body_of(input_.read(sender)))) {
      for (auto& part : message.content) {
        auto* const media = std::get_if<openai::MediaPart>(&part);
        if (media && media->uuid == bare.uuid && !media->urls.empty()) sent = std::move(*media);
      }
    }
  } catch (const Error& error) {
    fail("{}: its uuid is that of line {}, where {}", bare.name, sender.number, error.what());
  }
  if (!sent) fail("{}: line {} has no media with its uuid", bare.name, sender.number);
  return *std::move(sent);
}

}  // namespace stillframe::batch
