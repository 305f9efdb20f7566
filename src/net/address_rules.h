#pragma once

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace stillframe::net {

/// An IPv6 address. An IPv4 address is held in its mapped form, ::ffff:a.b.c.d.
using IpAddress = std::array<std::uint8_t, 16>;

std::optional<IpAddress> parse_address(const std::string& text);
/// `peer` is the start of a `sockaddr_in` or a `sockaddr_in6`.
IpAddress address_of(const sockaddr& peer);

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

/// Says that the rules allow none of a host's addresses.
[[noreturn]] void refuse_host(const std::string& host);

/// For a client that opens its own socket: looks the host up, and returns an allowed address to put
/// in its place in a URL. A second lookup could have another result.
std::string allowed_address_of(const std::string& host, const AddressRules& rules);

}  // namespace stillframe::net
