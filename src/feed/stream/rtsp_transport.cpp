#include "base/error.h"
#include "feed/stream/transport.h"
#include "net/url.h"

namespace stillframe::feed {
namespace {

/// Replaces the URL's host with one of its addresses that the rules allow. FFmpeg's own parser
/// splits it, so that the host which is checked is the one that FFmpeg would have used.
std::string with_allowed_address(const std::string& url, const net::AddressRules& rules) {
  const int size = static_cast<int>(url.size()) + 1;
  std::string user(size, '\0');
  std::string host(size, '\0');
  std::string path(size, '\0');
  int port = -1;
  av_url_split(nullptr, 0, user.data(), size, host.data(), size, &port, path.data(), size,
               url.c_str());
  for (std::string* part : {&user, &host, &path}) part->erase(part->find('\0'));
  return fmt::format("{}://{}{}{}{}{}", net::scheme_of(url), user, user.empty() ? "" : "@",
                     net::allowed_address_of(host, rules), port < 0 ? "" : fmt::format(":{}", port),
                     path);
}

/// The media comes over the control connection (interleaved TCP), which loses no packets and passes
/// firewalls. So that connection is the only one.
class RtspTransport final : public Transport {
 public:
  RtspTransport(std::string name, const Address& address, std::stop_token stop)
      : Transport(std::move(name), std::move(stop),
                  {.is_live = true, .longest_silence = kLongestSilence}) {
    std::string url = net::scheme_of(address.url) + address.url.substr(address.url.find(':'));
    // It would end the request's first line, and let the URL's author write the next.
    if (url.find_first_of("\r\n") != std::string::npos) fail("{}: has a line break in it", name_);
    if (address.rules != nullptr) {
      try {
        url = with_allowed_address(url, *address.rules);
      } catch (const Error& error) {
        fail_as_unavailable(name_, error);
      }
      guarded_format_ = format_.get();
    }
    const int status = open(url, av_find_input_format("rtsp"),
                            {{"protocol_whitelist", "tcp"},
                             {"rtsp_transport", "tcp"},
                             {"allowed_media_types", "video"},
                             {"user_agent", "stillframe/" STILLFRAME_VERSION}});
    guarded_format_ = nullptr;
    if (status == AVERROR(EINVAL) && address.rules != nullptr) {
      fail({.kind = ErrorKind::kUnavailable,
            .subject = name_,
            .cause = "it is not a valid stream, or it redirects, which a server does not follow"});
    }
    if (status < 0) fail_with(status);
  }

  ~RtspTransport() override { format_.reset(); }

 private:
  // FFmpeg follows an RTSP redirect to any host, and has no option against that. But it first waits
  // only once it has the socket for our URL, so from then on we allow it no protocol.
  void before_waiting() override {
    if (guarded_format_ != nullptr) guarded_format_->protocol_whitelist[0] = '\0';
  }

  AVFormatContext* guarded_format_ = nullptr;
};

}  // namespace

std::unique_ptr<Transport> rtsp_transport(std::string name, const Address& address,
                                          std::stop_token stop) {
  return std::make_unique<RtspTransport>(std::move(name), address, std::move(stop));
}

}  // namespace stillframe::feed
