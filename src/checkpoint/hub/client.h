#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>

#include "checkpoint/hub/http.h"
#include "checkpoint/hub/settings.h"

namespace stillframe {

struct RemoteFile {
  std::string etag;  ///< Names the content, and is safe as a file name.
  std::int64_t size;
};

/// How sure a server's "no such file" is.
enum class Absence {
  kCertain,    ///< The hub says so in its error code.
  kNotServed,  ///< A bare 404, from a mirror that may lack a file that the hub has.
};

/// How the hub stands towards a model.
enum class HubState {
  kAnswering,
  kBusy,        ///< It was reached, and failed in a way that soon passes: a 503, or silence.
  kOutOfReach,  ///< There is no connection to it, or it does not serve the model to this user.
};

struct Probe {
  HubState state;
  std::optional<std::string> commit{};  ///< If the hub is answering.
};

/// The hub's protocol, for one model. Whatever goes wrong is an `Error` that says what to do.
class HubClient {
 public:
  HubClient(std::string model, HubSettings settings);

  /// The commit that a branch, tag or commit stands for now.
  std::string resolve(const std::string& revision);
  /// As `resolve`, with one short try and no error, for when the cache can stand in.
  Probe probe(const std::string& revision);

  std::variant<RemoteFile, Absence> look_up(const std::string& commit, const std::string& file);

  /// Sends bytes `first` to `size` of a file to `sink`, and resumes when the connection breaks.
  /// The position returns to 0 whenever the server ignores a range.
  void download(const std::string& commit, const std::string& file, std::int64_t first,
                std::int64_t size, const BodySink& sink);

 private:
  std::string url(const std::string& revision, const std::string& file) const;
  /// Makes a request with the token, and again without it if the hub rejects the token.
  HttpReply send(const std::function<HttpReply(HttpClient&)>& request);
  HttpReply head(const std::string& url, const char* wanted, std::chrono::seconds timeout);
  HttpReply head_with_retries(const std::string& url, const char* wanted);
  /// Throws the error that a failed request for `subject` amounts to.
  [[noreturn]] void explain(const HttpReply& reply, std::string_view subject) const;
  [[noreturn]] void explain_unresolved(const HttpReply& reply, const std::string& revision) const;
  std::string_view token_advice() const;

  std::string model_;
  HubSettings settings_;
  HttpClient with_token_;
  HttpClient anonymous_;
  bool uses_token_;
};

}  // namespace stillframe
