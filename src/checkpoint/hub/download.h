#pragma once

#include <filesystem>
#include <string>

#include "checkpoint/hub/cache.h"
#include "checkpoint/hub/client.h"
#include "stillframe/progress.h"

namespace stillframe {

/// One file on its way from the hub into the cache.
struct Download {
  const std::string& model;
  const std::string& commit;
  const std::string& file;
  const RemoteFile& remote;
  const ProgressCallback& on_progress;
};

/// Returns the file's path in its snapshot, where it appears only once it is whole and verified.
/// Carries on from where our last download stopped, and waits for any tool's that is still running.
std::filesystem::path download_to_cache(const Download& download, HubClient& client,
                                        const HubCache& cache);

}  // namespace stillframe
