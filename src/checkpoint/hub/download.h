#pragma once

#include <filesystem>
#include <string>

#include "checkpoint/hub/cache.h"
#include "checkpoint/hub/client.h"
#include "stillframe/progress.h"

namespace stillframe {

/// One file to download from the hub into the cache.
struct Download {
  const std::string& model;
  const std::string& commit;
  const std::string& file;
  const RemoteFile& remote;
  const ProgressCallback& on_progress;
};

/// Returns the file's path in its snapshot, where it appears only once complete and verified.
/// Resumes our own unfinished download, and waits if another process is downloading the same blob.
std::filesystem::path download_to_cache(const Download& download, HubClient& client,
                                        const HubCache& cache);

}  // namespace stillframe
