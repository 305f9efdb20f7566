#include "net/address_rules.h"

#include "support/errors.h"

namespace stillframe::net {
namespace {

bool allows(const std::vector<std::string>& list, std::string_view host, const char* address) {
  return AddressRules(list).allow(host, parse_address(address).value());
}

TEST(AddressRules, ByDefaultOnlyPublicAddressesAreAllowed) {
  for (const char* address : {"0.0.0.0",
                              "10.1.2.3",
                              "100.64.0.1",
                              "100.127.255.255",
                              "127.0.0.1",
                              "127.255.0.9",
                              "169.254.1.1",
                              "172.16.0.0",
                              "172.31.255.255",
                              "192.168.0.1",
                              "198.19.0.1",
                              "224.0.0.1",
                              "255.255.255.255",
                              "::",
                              "::1",
                              "fe80::1",
                              "fc00::1",
                              "fd12::1",
                              "ff02::1",
                              "::ffff:127.0.0.1",
                              "::ffff:10.0.0.1",
                              "::10.0.0.1",
                              "64:ff9b::10.0.0.1",
                              "2002:a00:1::",
                              "2001::1"}) {
    EXPECT_FALSE(allows({}, "any.example", address)) << address;
  }
  for (const char* address :
       {"9.255.255.255", "11.0.0.0", "100.63.255.255", "100.128.0.0", "172.15.255.255",
        "172.32.0.0", "223.255.255.255", "2a00::1", "::ffff:11.0.0.0", "64:ff9b::11.0.0.0"}) {
    EXPECT_TRUE(allows({}, "any.example", address)) << address;
  }
}

TEST(AddressRules, AListAllowsItsHostsAndRangesAndNothingElse) {
  const std::vector<std::string> list{"Media.Example", "10.2.0.0/15", "fd00::/8", "192.168.1.7"};
  EXPECT_TRUE(allows(list, "media.example.", "172.16.0.1"));
  EXPECT_TRUE(allows(list, "other.example", "10.3.255.255"));
  EXPECT_TRUE(allows(list, "other.example", "fdff::1"));
  EXPECT_TRUE(allows(list, "192.168.1.7", "::ffff:192.168.1.7"));
  for (const char* address : {"10.4.0.0", "10.1.255.255", "192.168.1.8", "fc00::1", "11.0.0.0"}) {
    EXPECT_FALSE(allows(list, "other.example", address)) << address;
  }
  for (const char* host : {"sub.media.example", "media.example.other.example", "xmedia.example"}) {
    EXPECT_FALSE(allows(list, host, "11.0.0.0")) << host;
  }
}

TEST(AddressRules, AnEntryThatCouldNeverMatchIsRefused) {
  for (const char* entry : {"", "10.0.0.0/33", "10.0.0.0/", "*.example", "https://a.example",
                            "a.example:80", "a.example,b.example"}) {
    EXPECT_THAT([&] { allows({entry}, "a", "::1"); }, fails_with("allowed_media_domains")) << entry;
  }
}

}  // namespace
}  // namespace stillframe::net
