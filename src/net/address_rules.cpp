#include "net/address_rules.h"

#include <arpa/inet.h>
#include <netdb.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstring>
#include <memory>

#include "base/error.h"

namespace stillframe::net {
namespace {

constexpr int kIpv4Offset = 12;
constexpr IpAddress kMappedIpv4{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF};

std::optional<IpRange> parse_range(const std::string& text) {
  const std::size_t slash = std::min(text.find('/'), text.size());
  const std::optional<IpAddress> first = parse_address(text.substr(0, slash));
  if (!first) return std::nullopt;
  const int width = text.find(':') == std::string::npos ? 32 : 128;
  int bits = width;
  if (slash < text.size()) {
    const auto [end, error] = std::from_chars(&text[slash + 1], text.data() + text.size(), bits);
    if (error != std::errc() || *end != '\0' || bits < 0 || bits > width) return std::nullopt;
  }
  return IpRange{*first, 128 - width + bits};
}

bool is_in(const IpAddress& address, std::initializer_list<const char*> ranges) {
  return std::ranges::any_of(
      ranges, [&](const char* range) { return parse_range(range)->contains(address); });
}

/// The excluded ranges come from IANA's registries of special-purpose addresses.
bool is_public(IpAddress address) {
  // A NAT64 gateway passes these on to the IPv4 address at their end.
  if (is_in(address, {"64:ff9b::/96"}))
    std::copy_n(kMappedIpv4.begin(), kIpv4Offset, address.begin());
  return is_in(address, {"0.0.0.0/0", "2000::/3"}) &&
         !is_in(address,
                {"0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16",
                 "172.16.0.0/12", "192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24",
                 "192.168.0.0/16", "198.18.0.0/15", "198.51.100.0/24", "203.0.113.0/24",
                 "224.0.0.0/3", "2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20"});
}

std::string canonical_host(std::string_view host) {
  if (host.ends_with('.')) host.remove_suffix(1);
  std::string lower(host);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(letter & 0xFF));
  return lower;
}

}  // namespace

std::optional<IpAddress> parse_address(const std::string& text) {
  IpAddress address = kMappedIpv4;
  const bool is_valid = inet_pton(AF_INET, text.c_str(), &address[kIpv4Offset]) == 1 ||
                        inet_pton(AF_INET6, text.c_str(), address.data()) == 1;
  return is_valid ? std::optional(address) : std::nullopt;
}

IpAddress address_of(const sockaddr& peer) {
  IpAddress address = kMappedIpv4;
  const auto* const bytes = reinterpret_cast<const char*>(&peer);
  if (peer.sa_family == AF_INET6) {
    std::memcpy(address.data(), bytes + offsetof(sockaddr_in6, sin6_addr), sizeof(in6_addr));
  } else {
    std::memcpy(&address[kIpv4Offset], bytes + offsetof(sockaddr_in, sin_addr), sizeof(in_addr));
  }
  return address;
}

bool IpRange::contains(const IpAddress& address) const {
  for (int bit = 0; bit < bits; ++bit) {
    if (((first[bit / 8] ^ address[bit / 8]) & (0x80 >> bit % 8)) != 0) return false;
  }
  return true;
}

AddressRules::AddressRules(std::span<const std::string> allowed) {
  for (const std::string& entry : allowed) {
    if (const std::optional<IpRange> range = parse_range(entry)) {
      ranges_.push_back(*range);
    } else if (!entry.empty() && entry.find_first_of("/:*, ") == std::string::npos) {
      hosts_.push_back(canonical_host(entry));
    } else {
      fail_option("allowed_media_domains", "must hold host names, addresses or ranges, not '{}'",
                  entry);
    }
  }
}

bool AddressRules::allow(std::string_view host, const IpAddress& address) const {
  if (hosts_.empty() && ranges_.empty()) return is_public(address);
  return std::ranges::count(hosts_, canonical_host(host)) > 0 ||
         std::ranges::any_of(ranges_,
                             [&](const IpRange& range) { return range.contains(address); });
}

void refuse_host(const std::string& host) {
  fail({.cause = host + " is not an address that this server fetches from",
        .remedies = {{"add it to", "allowed_media_domains"}}});
}

std::string allowed_address_of(const std::string& host, const AddressRules& rules) {
  addrinfo* found = nullptr;
  if (const int status = getaddrinfo(host.c_str(), nullptr, nullptr, &found); status != 0) {
    fail("its host cannot be found: {}", gai_strerror(status));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
  std::string allowed;
  for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
    if (!rules.allow(host, address_of(*entry->ai_addr))) continue;
    std::array<char, NI_MAXHOST> text{};
    getnameinfo(entry->ai_addr, entry->ai_addrlen, text.data(), text.size(), nullptr, 0,
                NI_NUMERICHOST);
    // Only one address gets a try, and a camera is likelier to listen on IPv4.
    if (entry->ai_family == AF_INET) return text.data();
    allowed = fmt::format("[{}]", text.data());
  }
  if (allowed.empty()) refuse_host(host);
  return allowed;
}

}  // namespace stillframe::net
