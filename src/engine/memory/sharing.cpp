#include "engine/memory/sharing.h"

#include <algorithm>

namespace stillframe {

void share_out(std::int64_t bytes, std::vector<Claim> claims) {
  int shares = 0;
  for (const auto& [part, own_shares, given] : claims) {
    if (!given) {
      shares += own_shares;
      continue;
    }
    if (*given > bytes) {
      fail({.kind = ErrorKind::kOutOfMemory,
            .option = std::string(part->options.front()),
            .cause = fmt::format("({}) is {} more than the memory limit leaves",
                                 format_bytes(*given), format_bytes(*given - bytes))});
    }
    bytes -= part->bytes = *given;
    part->arithmetic = "as given";
  }
  std::erase_if(claims, [](const Claim& claim) { return claim.given.has_value(); });

  // The smallest claims go first, so that what they leave of their shares goes to the others.
  std::ranges::sort(claims, {},
                    [](const Claim& claim) { return claim.part->bytes / claim.shares; });
  for (const auto& [part, own_shares, given] : claims) {
    if (const std::int64_t fair = bytes / shares * own_shares; part->bytes > fair) {
      part->arithmetic += fmt::format(" = {}, cut to fit the limit", format_bytes(part->bytes));
      part->bytes = fair;
    }
    bytes -= part->bytes;
    shares -= own_shares;
  }
}

}  // namespace stillframe
