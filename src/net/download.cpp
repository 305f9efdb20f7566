#include "net/download.h"

#include <algorithm>
#include <exception>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/os/process.h"
#include "base/stopwatch.h"
#include "checkpoint/hub/curl.h"
#include "checkpoint/hub/settings.h"
#include "net/url.h"

namespace stillframe::net {
namespace {

/// One HTTP request, on a connection of its own. An exception cannot pass through libcurl's C code,
/// so a callback stores it, and `redirection` throws it.
class Transfer {
 public:
  /// With `decodes`, any Content-Encoding such as gzip is undone.
  Transfer(const std::string& url, const DownloadOptions& options, const Stopwatch& since_start,
           bool decodes)
      : options_(options) {
    const std::optional<std::string> host = host_of(url);
    if (!host) fail("its URL is not valid");
    host_ = *host;
    std::string escaped;
    for (const char letter : url) escaped += letter == ' ' ? "%20" : std::string(1, letter);

    set(CURLOPT_URL, escaped.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_USERAGENT, "stillframe/" STILLFRAME_VERSION);
    if (options.timeout) {
      const auto left =
          std::chrono::ceil<std::chrono::milliseconds>(*options.timeout - since_start.elapsed());
      set(CURLOPT_TIMEOUT_MS, std::max<long>(left.count(), 1));
    } else {
      set(CURLOPT_LOW_SPEED_LIMIT, 1L);
      set(CURLOPT_LOW_SPEED_TIME, 60L);
    }
    set(CURLOPT_FAILONERROR, 1L);
    if (!options.range.empty()) set(CURLOPT_RANGE, options.range.c_str());
    if (options.allows_digest) set(CURLOPT_HTTPAUTH, CURLAUTH_BASIC | CURLAUTH_DIGEST);
    // This asks for no compression, but also turns on libcurl's decoding. Object stores need that:
    // they send a compressed object as it is, whatever was asked for.
    if (decodes) set(CURLOPT_ACCEPT_ENCODING, "identity");
    if (options.rules) {
      set(CURLOPT_PROXY, "");
      set(CURLOPT_OPENSOCKETFUNCTION, &open_socket);
      set(CURLOPT_OPENSOCKETDATA, this);
    }
    set(CURLOPT_WRITEFUNCTION, &receive);
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_XFERINFOFUNCTION, &should_stop);
    set(CURLOPT_XFERINFODATA, this);
    set(CURLOPT_NOPROGRESS, 0L);
    const auto [bundle, folder] = authorities_from_environment();
    if (!bundle.empty()) set(CURLOPT_CAINFO, bundle.c_str());
    if (!folder.empty()) set(CURLOPT_CAPATH, folder.c_str());
  }

  void perform() { code_ = curl_easy_perform(curl_.get()); }

  /// Performs it as a POST, and returns the HTTP status.
  int post(const std::string& json) {
    headers_ = own_curl(curl_slist_append(nullptr, "Content-Type: application/json"));
    set(CURLOPT_HTTPHEADER, headers_.get());
    set(CURLOPT_POSTFIELDS, json.c_str());
    perform();
    throw_if_stopped(options_.stop);
    const long status = info<long>(CURLINFO_RESPONSE_CODE);
    if (status < 200) fail("{}", curl_easy_strerror(code_));
    return static_cast<int>(status);
  }

  /// Returns the target of a redirect, if there is one. Throws if the transfer failed.
  std::optional<std::string> redirection() const {
    throw_if_stopped(options_.stop);
    if (failure_) std::rethrow_exception(failure_);
    if (code_ != CURLE_OK && was_refused_ && !has_connected_) refuse_host(host_);
    if (code_ == CURLE_OPERATION_TIMEDOUT && options_.timeout) {
      fail({.cause = fmt::format("{} took more than {} s", host_, options_.timeout->count()),
            .remedies = {{"raise", "download_timeout"}}});
    }
    if (const char* target = info<const char*>(CURLINFO_REDIRECT_URL)) return target;
    const long status = info<long>(CURLINFO_RESPONSE_CODE);
    if (status >= 300) fail("{} answered with HTTP {}", host_, status);
    if (code_ != CURLE_OK)
      fail("the download from {} failed: {}", host_, curl_easy_strerror(code_));
    return std::nullopt;
  }

  bool has_unknown_encoding() const { return code_ == CURLE_BAD_CONTENT_ENCODING; }

 private:
  template <class T>
  void set(CURLoption option, T value) {
    expect(curl_easy_setopt(curl_.get(), option, value) == CURLE_OK, "an option that libcurl has");
  }

  template <class T>
  T info(CURLINFO which) const {
    T value{};
    curl_easy_getinfo(curl_.get(), which, &value);
    return value;
  }

  static curl_socket_t open_socket(void* self, curlsocktype /*purpose*/, curl_sockaddr* peer) {
    auto& transfer = *static_cast<Transfer*>(self);
    const bool is_allowed = transfer.options_.rules->allow(transfer.host_, address_of(peer->addr));
    (is_allowed ? transfer.has_connected_ : transfer.was_refused_) = true;
    return is_allowed ? open_private_socket(peer->family, peer->socktype, peer->protocol)
                      : CURL_SOCKET_BAD;
  }

  static std::size_t receive(char* data, std::size_t /*one*/, std::size_t size, void* self) {
    auto& transfer = *static_cast<Transfer*>(self);
    if (transfer.info<long>(CURLINFO_RESPONSE_CODE) / 100 != 2) return size;
    try {
      const auto stated = transfer.info<curl_off_t>(CURLINFO_CONTENT_LENGTH_DOWNLOAD_T);
      const std::int64_t offset = std::exchange(transfer.received_, transfer.received_ + size);
      transfer.options_.receive(offset, {data, size},
                                std::max<std::int64_t>(stated, transfer.received_));
    } catch (...) {
      transfer.failure_ = std::current_exception();
      return CURL_WRITEFUNC_ERROR;
    }
    return size;
  }

  static int should_stop(void* self, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    return static_cast<Transfer*>(self)->options_.stop.stop_requested() ? 1 : 0;
  }

  const DownloadOptions& options_;
  Curl<curl_slist> headers_;
  Curl<CURL> curl_ = own_curl(curl_easy_init());
  CURLcode code_ = CURLE_OK;
  std::string host_;
  std::int64_t received_ = 0;
  bool was_refused_ = false;
  bool has_connected_ = false;
  std::exception_ptr failure_;
};

}  // namespace

std::string download(std::string url, const DownloadOptions& options) {
  constexpr int kMostRedirects = 5;
  const Stopwatch stopwatch;
  for (int redirects = 0; redirects <= kMostRedirects; ++redirects) {
    std::optional<Transfer> transfer;
    transfer.emplace(url, options, stopwatch, /*decodes=*/true).perform();
    // Like a browser, we ignore a Content-Encoding that is no compression, such as S3's
    // "aws-chunked".
    if (transfer->has_unknown_encoding()) {
      transfer.emplace(url, options, stopwatch, /*decodes=*/false).perform();
    }
    std::optional<std::string> target = transfer->redirection();
    if (!target) return url;
    url = *std::move(target);
  }
  fail("its URL redirects more than {} times", kMostRedirects);
}

int post_json(const std::string& url, const std::string& body, std::chrono::seconds timeout,
              std::stop_token stop) {
  const DownloadOptions options{.rules = nullptr,
                                .timeout = timeout,
                                .stop = std::move(stop),
                                .receive = [](std::int64_t, std::string_view, std::int64_t) {}};
  return Transfer(url, options, Stopwatch(), /*decodes=*/false).post(body);
}

}  // namespace stillframe::net
