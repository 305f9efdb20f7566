#pragma once

#include <cstdint>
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
  kNotServed,  ///< A bare 403 or 404, from a mirror that may lack a file that the hub has.
};

enum class Patience {
  kBrief,  ///< One short try, when the cache can stand in for the answer.
  kFull,
};

/// The hub's protocol, for one model. Whatever goes wrong is an `Error` that says what to do.
class HubClient {
 public:
  HubClient(std::string model, HubSettings settings);

  /// The commit that a branch, tag or commit stands for now.
  std::string resolve(const std::string& revision, Patience patience);

  std::variant<RemoteFile, Absence> look_up(const std::string& commit, const std::string& file);

  /// Sends bytes `first` to `size` of a file to `sink`, and resumes when the connection breaks.
  /// The position returns to 0 whenever the server ignores a range.
  void download(const std::string& commit, const std::string& file, std::int64_t first,
                std::int64_t size, const BodySink& sink);

 private:
  std::string url(const std::string& revision, const std::string& file) const;
  HttpReply head(const std::string& revision, const std::string& file, const char* wanted,
                 Patience patience);
  /// Throws the error that a failed request for `subject` amounts to.
  [[noreturn]] void explain(const HttpReply& reply, std::string_view subject) const;
  [[noreturn]] void explain_unresolved(const HttpReply& reply, const std::string& revision) const;
  std::string_view token_advice() const;

  std::string model_;
  HubSettings settings_;
  HttpClient http_;
};

}  // namespace stillframe
