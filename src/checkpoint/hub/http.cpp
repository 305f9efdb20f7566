#include "checkpoint/hub/http.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <exception>
#include <new>

#include "base/error.h"
#include "checkpoint/hub/curl.h"

namespace stillframe {
namespace {

constexpr int kPartialContent = 206;
constexpr int kLastReply = -1;

bool is_transient(CURLcode code) {
  constexpr std::array kBrokenConnection = {
      CURLE_OPERATION_TIMEDOUT, CURLE_PARTIAL_FILE, CURLE_GOT_NOTHING,  CURLE_SEND_ERROR,
      CURLE_RECV_ERROR,         CURLE_HTTP2,        CURLE_HTTP2_STREAM, CURLE_SSL_CONNECT_ERROR};
  return std::ranges::count(kBrokenConnection, code) > 0;
}

bool is_busy(int status) { return status == 408 || status == 429 || status >= 500; }

int last_status(CURL* curl) {
  long status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  return static_cast<int>(status);
}

std::map<std::string, std::string> last_headers(CURL* curl) {
  std::map<std::string, std::string> headers;
  curl_header* header = nullptr;
  while ((header = curl_easy_nextheader(curl, CURLH_HEADER, kLastReply, header)) != nullptr) {
    std::string name = header->name;
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
    headers.emplace(std::move(name), header->value);
  }
  return headers;
}

bool request_was_sent(CURL* curl) {
  long bytes = 0;
  long tunnel_status = 0;  // The byte count includes a CONNECT to a proxy, which may have failed.
  curl_easy_getinfo(curl, CURLINFO_REQUEST_SIZE, &bytes);
  curl_easy_getinfo(curl, CURLINFO_HTTP_CONNECTCODE, &tunnel_status);
  return bytes > 0 && tunnel_status < 300;
}

/// The wait that the server asks for, in Retry-After or in the hub's RateLimit header. There,
/// `"resolvers";r=0;t=55` means that no requests are left for 55 seconds.
std::chrono::seconds requested_pause(CURL* curl, const HttpReply& reply) {
  curl_off_t seconds = 0;
  curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &seconds);
  constexpr std::string_view kExhausted = ";r=0;t=";
  std::string limit = reply.header("ratelimit");
  std::erase(limit, ' ');
  if (const auto found = limit.find(kExhausted); found != std::string::npos) {
    std::from_chars(&limit[found + kExhausted.size()], limit.data() + limit.size(), seconds);
  }
  return std::chrono::seconds(std::max<curl_off_t>(seconds, 0));
}

/// A header callback that aborts the transfer at the first redirect that has the wanted header.
struct RedirectWatcher {
  CURL* curl;
  const char* wanted;
  bool stopped = false;

  static std::size_t on_header(char* data, std::size_t, std::size_t size, void* self) {
    auto& watcher = *static_cast<RedirectWatcher*>(self);
    const std::string_view line(data, size);
    const bool ends_headers = line == "\r\n" || line == "\n";
    curl_header* found = nullptr;
    watcher.stopped = ends_headers && last_status(watcher.curl) / 100 == 3 &&
                      curl_easy_header(watcher.curl, watcher.wanted, 0, CURLH_HEADER, kLastReply,
                                       &found) == CURLHE_OK;
    return watcher.stopped ? CURL_WRITEFUNC_ERROR : size;
  }
};

/// A write callback that feeds the sink. An exception must not unwind through libcurl's C code, so
/// it is stored here and rethrown afterwards.
struct BodyReceiver {
  CURL* curl;
  const BodySink& sink;
  std::int64_t first;
  std::int64_t received = 0;
  std::exception_ptr exception{};

  static std::size_t on_body(char* data, std::size_t, std::size_t size, void* self) {
    auto& receiver = *static_cast<BodyReceiver*>(self);
    const int status = last_status(receiver.curl);
    if (status / 100 != 2) return size;
    try {
      const std::int64_t start = status == kPartialContent ? receiver.first : 0;
      receiver.sink(start + receiver.received, {data, size});
    } catch (...) {
      receiver.exception = std::current_exception();
      return CURL_WRITEFUNC_ERROR;
    }
    receiver.received += static_cast<std::int64_t>(size);
    return size;
  }
};

}  // namespace

class HttpClient::Session {
 public:
  Session(const std::string& bearer_token, CertificateAuthorities authorities)
      : authorities_(std::move(authorities)) {
    if (bearer_token.empty()) return;
    const std::string line = "Authorization: Bearer " + bearer_token;
    if (curl_slist_append(headers_.get(), line.c_str()) == nullptr) throw std::bad_alloc{};
  }

  CURL* handle() const { return curl_.get(); }

  template <class Value>
  void set(CURLoption option, Value value) {
    expect(curl_easy_setopt(handle(), option, value) == CURLE_OK, "an option that libcurl takes");
  }

  /// Resets the options for a new request. The connection stays open.
  void prepare(const std::string& url) {
    curl_easy_reset(handle());
    set(CURLOPT_URL, url.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_USERAGENT, "stillframe/" STILLFRAME_VERSION);
    // libcurl drops an Authorization header when a redirect changes the scheme, host or port.
    set(CURLOPT_HTTPHEADER, headers_.get());
    set(CURLOPT_FOLLOWLOCATION, 1L);
    set(CURLOPT_MAXREDIRS, 10L);
    set(CURLOPT_NOSIGNAL, 1L);
    // Without this, a request that times out still waits for a DNS lookup that hangs.
    set(CURLOPT_QUICK_EXIT, 1L);
    set(CURLOPT_ERRORBUFFER, failure_.data());
    if (!authorities_.bundle.empty()) set(CURLOPT_CAINFO, authorities_.bundle.c_str());
    if (!authorities_.folder.empty()) set(CURLOPT_CAPATH, authorities_.folder.c_str());
  }

  HttpReply reply(CURLcode code) const {
    HttpReply reply{.status = last_status(handle()), .headers = last_headers(handle())};
    if (code != CURLE_OK) {
      reply.failure = failure_.front() != '\0' ? failure_.data() : curl_easy_strerror(code);
    }
    reply.worth_retrying = is_transient(code) || is_busy(reply.status);
    reply.was_sent = request_was_sent(handle());
    if (reply.worth_retrying) reply.retry_after = requested_pause(handle(), reply);
    return reply;
  }

 private:
  CertificateAuthorities authorities_;
  // Sizes and ranges must count the file's own bytes, not those of a compressed form.
  Curl<curl_slist> headers_ = own_curl(curl_slist_append(nullptr, "Accept-Encoding: identity"));
  std::array<char, CURL_ERROR_SIZE> failure_{};
  // Declared last, because it points into the other members.
  Curl<CURL> curl_ = own_curl(curl_easy_init());
};

std::string HttpReply::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

HttpClient::HttpClient(const std::string& bearer_token, CertificateAuthorities authorities)
    : session_(std::make_unique<Session>(bearer_token, std::move(authorities))) {}

HttpClient::~HttpClient() = default;

HttpReply HttpClient::head(const std::string& url, const char* wanted,
                           std::chrono::seconds timeout) {
  RedirectWatcher watcher{session_->handle(), wanted};
  session_->prepare(url);
  session_->set(CURLOPT_NOBODY, 1L);
  session_->set(CURLOPT_TIMEOUT, static_cast<long>(timeout.count()));
  session_->set(CURLOPT_HEADERFUNCTION, RedirectWatcher::on_header);
  session_->set(CURLOPT_HEADERDATA, &watcher);
  const CURLcode code = curl_easy_perform(session_->handle());
  return session_->reply(watcher.stopped ? CURLE_OK : code);
}

HttpReply HttpClient::get(const std::string& url, std::int64_t first,
                          std::chrono::seconds stall_timeout, const BodySink& sink) {
  BodyReceiver receiver{session_->handle(), sink, first};
  session_->prepare(url);
  // CURLOPT_RESUME_FROM would turn a server that ignores the range into an error.
  if (first > 0) session_->set(CURLOPT_RANGE, fmt::format("{}-", first).c_str());
  session_->set(CURLOPT_CONNECTTIMEOUT, static_cast<long>(stall_timeout.count()));
  session_->set(CURLOPT_LOW_SPEED_TIME, static_cast<long>(stall_timeout.count()));
  session_->set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  session_->set(CURLOPT_WRITEFUNCTION, BodyReceiver::on_body);
  session_->set(CURLOPT_WRITEDATA, &receiver);
  const CURLcode code = curl_easy_perform(session_->handle());
  if (receiver.exception) std::rethrow_exception(receiver.exception);
  return session_->reply(code);
}

std::string url_escape(const std::string& text) {
  return own_curl(curl_easy_escape(nullptr, text.c_str(), static_cast<int>(text.size()))).get();
}

}  // namespace stillframe
