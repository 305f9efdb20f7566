#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "checkpoint/hub/http.h"
#include "checkpoint/hub/settings.h"

namespace stillframe {

struct RemoteFile {
  std::string etag;  ///< Identifies the content, and is safe to use as a file name.
  std::int64_t size;
};

/// How far a server's 404 can be trusted.
enum class Absence {
  kCertain,    ///< The reply has the hub's own error code, EntryNotFound.
  kNotServed,  ///< A bare 404, from a mirror that may lack a file that the hub has.
};

/// Whether the hub can serve a model at the moment.
enum class HubState {
  kAnswering,
  kBusy,        ///< The request was sent, and failed transiently: a 503 or a timeout, say.
  kOutOfReach,  ///< There is no connection, or the hub does not serve this model to this user.
};

struct Probe {
  HubState state;
  std::optional<std::string> commit{};  ///< Set if the state is kAnswering.
};

/// The HTTP requests to the Hugging Face hub for one model. Every failure is thrown as an `Error`
/// that tells the user what to do.
class HubClient {
 public:
  HubClient(std::string model, HubSettings settings);

  /// The commit that a branch, tag or commit resolves to now.
  std::string resolve(const std::string& revision);
  /// Like `resolve`, but makes one short attempt and does not throw. For a model that is cached.
  Probe probe(const std::string& revision);

  std::variant<RemoteFile, Absence> look_up(const std::string& commit, const std::string& file);

  /// Streams bytes [first, size) of a file to `sink`, and resumes if the connection breaks. If the
  /// server ignores the Range header, the position given to `sink` starts again from 0.
  void download(const std::string& commit, const std::string& file, std::int64_t first,
                std::int64_t size, const BodySink& sink);
  /// The first `bytes` of a file that has at least so many.
  std::string download_start(const std::string& commit, const std::string& file,
                             std::int64_t bytes);

  /// The names of a commit's files.
  std::vector<std::string> list(const std::string& commit);

 private:
  std::string url(const std::string& revision, const std::string& file) const;
  /// Makes a request with the token, and again without it if the hub rejects the token.
  HttpReply send(const std::function<HttpReply(HttpClient&)>& request);
  HttpReply head(const std::string& url, const char* wanted, std::chrono::seconds timeout);
  HttpReply head_with_retries(const std::string& url, const char* wanted);
  /// Throws the error message for a failed request. `subject` is what was being fetched.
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
