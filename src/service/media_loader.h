#pragma once

#include <filesystem>
#include <functional>
#include <stop_token>
#include <vector>

#include "base/memory_budget.h"
#include "engine/prompt/media_input.h"
#include "net/address_rules.h"
#include "openai/requests.h"
#include "options/settings.h"

namespace stillframe::service {

/// Opens a data: URL, or a file: URL within the allowed folder, whose path is then added to
/// `opened`.
std::shared_ptr<const ByteSource> open_local_url(
    const std::string& name, const std::string& url, const options::MediaAccess& access,
    std::vector<std::filesystem::path>* opened = nullptr);

/// Grows a request's lease on the memory for uploads to `bytes`. Refuses the request if that is
/// over `most_bytes`, or if other requests hold the memory now.
void grow_upload(MemoryBudget::Lease& lease, std::int64_t bytes, std::int64_t most_bytes);

/// Turns the URLs of one request into media sources.
class MediaLoader {
 public:
  /// Downloads make `lease` grow, up to `most_bytes`. Warnings are added to `api`.
  MediaLoader(const options::MediaAccess& access, const net::AddressRules& addresses,
              openai::ApiRequest& api, MemoryBudget::Lease& lease, std::int64_t most_bytes,
              std::stop_token stop)
      : access_(access),
        addresses_(addresses),
        api_(api),
        lease_(lease),
        most_bytes_(most_bytes),
        stop_(std::move(stop)) {}

  /// Whether loading it waits for the network.
  static bool is_remote(const MediaLink& link);

  /// Sets the source of a part's link, and frees its URLs, which may hold whole files.
  void load(const Media& part, MediaLink& link);

  /// The files that `file:` URLs have led to so far.
  const std::vector<std::filesystem::path>& local_files() const { return local_files_; }

 private:
  /// Opens the frame with this index, under this name.
  using OpenFrame = std::function<std::shared_ptr<const ByteSource>(int, const std::string&)>;

  std::shared_ptr<const MediaSource> open(const Media& part, const MediaLink& link);
  std::shared_ptr<const ByteSource> from_url(const std::string& name, const std::string& url);
  std::shared_ptr<const MediaSource> from_joined_frames(const Media& part, std::string_view list);
  std::shared_ptr<const MediaSource> from_frames(const Media& part, int total,
                                                 const OpenFrame& open_frame);
  std::shared_ptr<const ByteSource> from_network(const std::string& name, const std::string& url);

  const options::MediaAccess& access_;
  const net::AddressRules& addresses_;
  openai::ApiRequest& api_;
  MemoryBudget::Lease& lease_;
  std::int64_t most_bytes_;
  std::stop_token stop_;
  std::vector<std::filesystem::path> local_files_;
};

}  // namespace stillframe::service
