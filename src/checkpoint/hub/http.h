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
  std::string failure{};                         ///< Why the exchange broke off, if it did.
  bool worth_retrying = false;  ///< The failure or status is of a kind that soon passes.
  bool was_sent = false;        ///< There was a connection to the server, and the request went out.
  std::chrono::seconds retry_after{};  ///< How long the server asks to be left alone.

  bool ok() const { return failure.empty() && status < 400; }
  /// Empty if absent.
  std::string header(const std::string& name) const;
};

/// Whom to trust. Either may be empty, for the system's own.
struct CertificateAuthorities {
  std::string bundle;
  std::string folder;
};

/// Takes the next piece of a resource, which starts at byte `position` of it. May throw.
using BodySink = std::function<void(std::int64_t position, std::string_view bytes)>;

/// Makes requests one at a time, and keeps connections open between them. Redirects are followed,
/// but the token goes only to the scheme, host and port that a request starts at.
class HttpClient {
 public:
  /// The token may be empty.
  HttpClient(const std::string& bearer_token, CertificateAuthorities authorities);
  ~HttpClient();

  /// Stops at a redirect that already carries the header `wanted`.
  HttpReply head(const std::string& url, const char* wanted, std::chrono::seconds timeout);

  /// Asks for the bytes from `first` on; a server may send them from 0 instead. The body of an
  /// error never reaches `sink`.
  HttpReply get(const std::string& url, std::int64_t first, std::chrono::seconds stall_timeout,
                const BodySink& sink);

 private:
  class Session;
  std::unique_ptr<Session> session_;
};

/// `text` as one segment of a URL's path.
std::string url_escape(const std::string& text);

}  // namespace stillframe
