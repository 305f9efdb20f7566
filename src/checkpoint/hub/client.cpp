#include "checkpoint/hub/client.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <optional>

#include "base/error.h"
#include "base/numbers.h"
#include "checkpoint/config.h"
#include "checkpoint/hub/backoff.h"
#include "checkpoint/names.h"

namespace stillframe {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::seconds kBriefTimeout = 2s;

// A revision is resolved by a HEAD request for a file, since more mirrors serve files than the JSON
// API. The reply names the commit even if the file is absent.
constexpr const char* kAnyFile = "config.json";
constexpr const char* kCommitHeader = "x-repo-commit";

std::optional<Absence> absence_in(const HttpReply& reply) {
  if (reply.status != 404) return std::nullopt;
  const std::string code = reply.header("x-error-code");
  if (code == "EntryNotFound") return Absence::kCertain;
  if (code.empty()) return Absence::kNotServed;
  return std::nullopt;
}

bool knows_revision(const HttpReply& reply) {
  return reply.ok() || absence_in(reply) == Absence::kCertain;
}

std::string outcome_of(const HttpReply& reply) {
  if (!reply.failure.empty()) return reply.failure;
  std::string outcome = fmt::format("HTTP {}", reply.status);
  if (const std::string reason = reply.header("x-error-message"); !reason.empty()) {
    outcome += fmt::format(", {:?}", reason);
  }
  if (reply.retry_after > 0s) {
    outcome += fmt::format("; try again in {} s", reply.retry_after.count());
  }
  return outcome;
}

/// An LFS file redirects to a CDN, and the redirect gives its ETag and size in X-Linked-* headers.
std::string file_header(const HttpReply& reply, const std::string& linked,
                        const std::string& plain) {
  return reply.header(reply.headers.contains(linked) ? linked : plain);
}

std::string parse_etag(std::string etag) {
  if (etag.starts_with("W/")) etag.erase(0, 2);
  std::erase(etag, '"');
  return etag;
}

std::optional<std::int64_t> parse_size(const std::string& text) {
  std::int64_t size = -1;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, size).ptr != end || size < 0) return std::nullopt;
  return size;
}

}  // namespace

HubClient::HubClient(std::string model, HubSettings settings)
    : model_(std::move(model)),
      settings_(std::move(settings)),
      with_token_(settings_.token, settings_.authorities),
      anonymous_("", settings_.authorities),
      uses_token_(!settings_.token.empty()) {}

std::string HubClient::resolve(const std::string& revision) {
  const HttpReply reply = head_with_retries(url(revision, kAnyFile), kCommitHeader);
  if (!knows_revision(reply)) explain_unresolved(reply, revision);
  std::string commit = reply.header(kCommitHeader);
  if (!is_commit(commit)) {
    fail("{}: {} does not answer like a model hub: its X-Repo-Commit is {:?}", model_,
         settings_.endpoint, commit);
  }
  return commit;
}

Probe HubClient::probe(const std::string& revision) {
  if (settings_.offline_variable) return {HubState::kOutOfReach};
  const HttpReply reply = head(url(revision, kAnyFile), kCommitHeader,
                               std::min(kBriefTimeout, settings_.lookup_timeout));
  std::string commit = reply.header(kCommitHeader);
  if (knows_revision(reply) && is_commit(commit)) return {HubState::kAnswering, std::move(commit)};
  return {reply.was_sent && reply.worth_retrying ? HubState::kBusy : HubState::kOutOfReach};
}

std::variant<RemoteFile, Absence> HubClient::look_up(const std::string& commit,
                                                     const std::string& file) {
  const HttpReply reply = head_with_retries(url(commit, file), "x-linked-size");
  if (const auto absence = absence_in(reply)) return *absence;
  if (!reply.ok()) explain(reply, file);
  const std::string etag = parse_etag(file_header(reply, "x-linked-etag", "etag"));
  const auto size = parse_size(file_header(reply, "x-linked-size", "content-length"));
  if (!is_plain_name(etag) || !size) {
    fail("{}: {} gives no usable {} for {}", model_, settings_.endpoint, size ? "ETag" : "size",
         file);
  }
  return RemoteFile{etag, *size};
}

void HubClient::download(const std::string& commit, const std::string& file, std::int64_t first,
                         std::int64_t size, const BodySink& sink) {
  std::int64_t next = first;
  const BodySink counting_sink = [&](std::int64_t position, std::string_view bytes) {
    sink(position, bytes);
    next = position + std::ssize(bytes);
  };
  std::int64_t furthest = first;
  Backoff backoff;
  while (next < size) {
    // Each attempt starts from the hub's URL, because the CDN address that it redirects to expires.
    HttpReply reply = send([&](HttpClient& http) {
      return http.get(url(commit, file), next, settings_.stall_timeout, counting_sink);
    });
    if (next >= size) break;
    if (reply.ok()) {
      reply.failure = fmt::format("it ended after {} of {} bytes", next, size);
      reply.worth_retrying = true;
    }
    // Progress resets the backoff, so a long download survives any number of broken connections.
    if (next > furthest) backoff = {};
    furthest = std::max(furthest, next);
    if (!backoff.wait_after(reply)) explain(reply, file);
  }
}

std::string HubClient::download_start(const std::string& commit, const std::string& file,
                                      std::int64_t bytes) {
  struct Enough : std::exception {};
  std::string start;
  try {
    download(commit, file, 0, bytes, [&](std::int64_t position, std::string_view piece) {
      start.replace(position, std::string::npos, piece);
      if (std::ssize(start) > bytes) throw Enough();
    });
  } catch (const Enough&) {
    start.resize(bytes);
  }
  return start;
}

std::vector<std::string> HubClient::list(const std::string& commit) {
  const std::string address =
      fmt::format("{}/api/models/{}/revision/{}", settings_.endpoint, model_, commit);
  std::string body;
  const BodySink sink = [&](std::int64_t position, std::string_view piece) {
    if (position > 64 * kMebibyte) fail("{}: its list of files is too long", model_);
    body.replace(position, std::string::npos, piece);
  };
  for (Backoff backoff;;) {
    const HttpReply reply =
        send([&](HttpClient& http) { return http.get(address, 0, settings_.stall_timeout, sink); });
    if (reply.ok()) break;
    if (!backoff.wait_after(reply)) explain(reply, "the list of files");
  }
  std::vector<std::string> files;
  for (const Config& entry : Config::parse(body, address).sections("siblings")) {
    auto file = entry.get<std::string>("rfilename");
    if (is_inner_path(file)) files.push_back(std::move(file));
  }
  return files;
}

std::string HubClient::url(const std::string& revision, const std::string& file) const {
  std::string url =
      fmt::format("{}/{}/resolve/{}", settings_.endpoint, model_, url_escape(revision));
  for (const auto& segment : std::filesystem::path(file)) url += '/' + url_escape(segment);
  return url;
}

HttpReply HubClient::send(const std::function<HttpReply(HttpClient&)>& request) {
  expect(!settings_.offline_variable, "no request while offline");
  if (!uses_token_) return request(anonymous_);
  HttpReply reply = request(with_token_);
  if (reply.status != 401) return reply;
  // The token has expired or been revoked, but a public model needs none.
  HttpReply without_token = request(anonymous_);
  if (without_token.status == 401 || without_token.status == 403) return reply;
  uses_token_ = without_token.worth_retrying;
  return without_token;
}

HttpReply HubClient::head(const std::string& url, const char* wanted,
                          std::chrono::seconds timeout) {
  return send([&](HttpClient& http) { return http.head(url, wanted, timeout); });
}

HttpReply HubClient::head_with_retries(const std::string& url, const char* wanted) {
  for (Backoff backoff;;) {
    HttpReply reply = head(url, wanted, settings_.lookup_timeout);
    if (!backoff.wait_after(reply)) return reply;
  }
}

void HubClient::explain(const HttpReply& reply, std::string_view subject) const {
  const std::string& hub = settings_.endpoint;
  if (reply.header("x-error-code") == "GatedRepo") {
    fail("{}: is gated; ask for access at {}/{}, and {}", model_, hub, model_, token_advice());
  }
  fail("{}: {} is not in the cache, and fetching it from {} failed: {}", model_, subject, hub,
       outcome_of(reply));
}

void HubClient::explain_unresolved(const HttpReply& reply, const std::string& revision) const {
  const std::string& hub = settings_.endpoint;
  const std::string code = reply.header("x-error-code");
  if (code == "RevisionNotFound") fail("{}: has no revision {:?} at {}", model_, revision, hub);
  // Without a token, the hub answers 401 both for a private model and for one that does not exist.
  if (code == "RepoNotFound" || (code.empty() && reply.status == 401)) {
    fail("{}: no such folder, and no such model at {} ({}); if it is private, {}", model_, hub,
         outcome_of(reply), token_advice());
  }
  if (absence_in(reply) || (code.empty() && reply.status == 403)) {
    fail("{}: no such folder, and {} does not serve this model at revision {:?} ({})", model_, hub,
         revision, outcome_of(reply));
  }
  explain(reply, "the model");
}

std::string_view HubClient::token_advice() const {
  if (settings_.withholds_token) return "unset HF_HUB_DISABLE_IMPLICIT_TOKEN to send your token";
  return settings_.token.empty() ? "set HF_TOKEN to an access token"
                                 : "check that HF_TOKEN, or your saved login, has access";
}

}  // namespace stillframe
