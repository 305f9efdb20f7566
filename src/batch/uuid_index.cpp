#include "batch/uuid_index.h"

#include <algorithm>

#include "base/error.h"
#include "checkpoint/json.h"
#include "engine/media_names.h"
#include "engine/prompt/media_input.h"
#include "openai/messages.h"

namespace stillframe::batch {
namespace {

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
      continue;  // The line will be refused when it is run.
    }
  }
}

Media UuidIndex::find(const InputLine& line, const Media& bare, std::string_view cache_salt) const {
  const std::string& uuid = *link_of(bare)->uuid;
  const auto found = senders_.find(scoped_uuid(uuid, cache_salt));
  if (found == senders_.end() || found->second.front()->number >= line.number) {
    fail("{}: no earlier line sends media with its uuid and cache_salt", bare.name);
  }
  const InputLine& sender =
      **std::prev(std::ranges::lower_bound(found->second, line.number, {}, &InputLine::number));

  const std::scoped_lock lock(parsing_);
  std::optional<Media> sent;
  try {
    Request earlier{.messages = openai::read_messages(body_of(input_.read(sender)))};
    for (const Media* part : media_parts(earlier)) {
      const MediaLink& link = *link_of(*part);
      if (link.uuid == uuid && !link.is_only_uuid()) sent = *part;
    }
  } catch (const Error& error) {
    fail("{}: its uuid is that of line {}, where {}", bare.name, sender.number, error.what());
  }
  if (!sent) fail("{}: line {} has no media with its uuid", bare.name, sender.number);
  return *std::move(sent);
}

}  // namespace stillframe::batch
