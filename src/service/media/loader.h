#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <stop_token>
#include <vector>

#include "base/error.h"
#include "base/memory_budget.h"
#include "base/numbers.h"
#include "media/media_source.h"
#include "openai/requests.h"
#include "service/media/address_rules.h"

namespace stillframe::service {

/// What a request's URLs may reach.
struct MediaAccess {
  std::optional<std::filesystem::path> local_folder{};  ///< Canonical.
  AddressRules addresses{};
  std::int64_t largest_download = 256 * kMebibyte;
  std::chrono::seconds download_timeout{60};
};

/// Turns the URLs of one request into footage.
class MediaLoader {
 public:
  /// Downloads make `lease` grow, to `most_bytes` at most. Adds its warnings to `options`.
  MediaLoader(const MediaAccess& access, openai::ParsedMediaOptions& options,
              MemoryBudget::Lease& lease, std::int64_t most_bytes, std::stop_token stop)
      : access_(access),
        options_(options),
        lease_(lease),
        most_bytes_(most_bytes),
        stop_(std::move(stop)) {}

  /// Whether loading it waits for the network.
  static bool is_remote(const openai::MediaPart& part);

  /// The part has a URL.
  std::shared_ptr<const MediaSource> load(const openai::MediaPart& part);

  /// Counts `bytes` more as held by the request, or refuses it.
  void hold(std::int64_t bytes) { hold_in_all(lease_.bytes() + bytes); }

  /// Those that `file:` URLs have named so far.
  const std::vector<std::filesystem::path>& local_files() const { return local_files_; }

 private:
  /// Opens the frame with this index, under this name.
  using OpenFrame = std::function<std::shared_ptr<const ByteSource>(int, const std::string&)>;

  void check_fits(std::int64_t bytes) const;
  void hold_in_all(std::int64_t bytes);
  std::shared_ptr<const ByteSource> from_url(const std::string& name, const std::string& url);
  std::shared_ptr<const ByteSource> from_base64(const std::string& name,
                                                std::string_view digits) const;
  std::shared_ptr<const MediaSource> from_joined_frames(const openai::MediaPart& part,
                                                        std::string_view list);
  std::shared_ptr<const MediaSource> from_frames(const openai::MediaPart& part, int total,
                                                 const OpenFrame& open_frame);
  std::shared_ptr<const ByteSource> from_file(const std::string& name, const std::string& url);
  std::shared_ptr<const ByteSource> from_network(const std::string& name, const std::string& url);

  const MediaAccess& access_;
  openai::ParsedMediaOptions& options_;
  MemoryBudget::Lease& lease_;
  std::int64_t most_bytes_;
  std::stop_token stop_;
  std::vector<std::filesystem::path> local_files_;
};

}  // namespace stillframe::service
