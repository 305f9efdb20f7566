#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace stillframe::service {

/// IPv6, or IPv4 in its mapped form.
using IpAddress = std::array<std::uint8_t, 16>;

std::optional<IpAddress> parse_address(const std::string& text);

struct IpRange {
  IpAddress first;
  int bits;  ///< That all of its addresses share.

  bool contains(const IpAddress& address) const;
};

/// Where media may be fetched from. It is asked about the very address that a connection is about
/// to go to, so neither a name's resolution nor a redirect can lead past it.
class AddressRules {
 public:
  /// Each entry is a host name, an address or a range such as 10.0.0.0/8. With none, any public
  /// address is allowed; with some, only those, public or not.
  explicit AddressRules(std::span<const std::string> allowed = {});

  bool are_default() const { return hosts_.empty() && ranges_.empty(); }
  bool allow(std::string_view host, const IpAddress& address) const;

 private:
  std::vector<std::string> hosts_;
  std::vector<IpRange> ranges_;
};

}  // namespace stillframe::service
