#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

namespace stillframe {

struct HttpReply {
  int status = 0;
  std::map<std::string, std::string> headers{};  ///< By lower-case name.
  std::string failure{};                         ///< libcurl's error, if the transfer failed.
  bool worth_retrying = false;                   ///< The failure or status is transient.
  bool was_sent = false;               ///< A connection was made, and the request went out.
  std::chrono::seconds retry_after{};  ///< How long the server asks us to wait.

  bool ok() const { return failure.empty() && status < 400; }
  /// Empty if absent.
  std::string header(const std::string& name) const;
};

/// The CA certificates for TLS. An empty field means the system's default.
struct CertificateAuthorities {
  std::string bundle;
  std::string folder;
};

/// Receives a chunk of a response body. `position` is the chunk's offset in the file. May throw.
using BodySink = std::function<void(std::int64_t position, std::string_view bytes)>;

/// A blocking libcurl client with keep-alive. It follows redirects, but sends the token only to the
/// scheme, host and port of the original URL.
class HttpClient {
 public:
  /// The token may be empty.
  HttpClient(const std::string& bearer_token, CertificateAuthorities authorities);
  ~HttpClient();

  /// Follows redirects until a reply has the header `wanted`.
  HttpReply head(const std::string& url, const char* wanted, std::chrono::seconds timeout);

  /// Requests the bytes from `first` on; a server that ignores ranges sends them from 0. The body
  /// of an error reply never reaches `sink`.
  HttpReply get(const std::string& url, std::int64_t first, std::chrono::seconds stall_timeout,
                const BodySink& sink);

 private:
  class Session;
  std::unique_ptr<Session> session_;
};

/// Percent-encodes `text` for use as one segment of a URL's path.
std::string url_escape(const std::string& text);

}  // namespace stillframe
