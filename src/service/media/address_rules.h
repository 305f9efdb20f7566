#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace stillframe::service {

/// An IPv6 address. An IPv4 address is held in its mapped form, ::ffff:a.b.c.d.
using IpAddress = std::array<std::uint8_t, 16>;

std::optional<IpAddress> parse_address(const std::string& text);

struct IpRange {
  IpAddress first;
  int bits;  ///< The length of the CIDR prefix.

  bool contains(const IpAddress& address) const;
};

/// Says where media may be fetched from, which guards against server-side request forgery. It is
/// asked about the address that a socket is about to connect to, so neither DNS nor a redirect can
/// get around it.
class AddressRules {
 public:
  /// Each entry is a host name, an address or a range such as 10.0.0.0/8. An empty list allows
  /// every public address. Otherwise only the entries are allowed, whether public or not.
  explicit AddressRules(std::span<const std::string> allowed = {});

  bool allow(std::string_view host, const IpAddress& address) const;

 private:
  std::vector<std::string> hosts_;
  std::vector<IpRange> ranges_;
};

}  // namespace stillframe::service
