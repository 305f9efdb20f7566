#include "checkpoint/folder_repository.h"

#include <array>

#include "base/error.h"
#include "base/file.h"
#include "checkpoint/names.h"

namespace stillframe {
namespace {

namespace fs = std::filesystem;

/// Without Git LFS, `git clone` leaves a small pointer file in place of each large file.
bool is_lfs_pointer(const fs::path& path) {
  constexpr std::string_view kSignature = "version https://git-lfs";
  std::array<char, kSignature.size()> start{};
  const std::size_t count = File(path).read(0, std::as_writable_bytes(std::span(start)));
  return std::string_view(start.data(), count) == kSignature;
}

class FolderRepository final : public Repository {
 public:
  explicit FolderRepository(std::string folder) : folder_(std::move(folder)) {}

  const std::string& name() const override { return folder_; }

  std::optional<fs::path> find(const std::string& file) const override {
    if (!contains(file)) return std::nullopt;
    fs::path path = fs::path(folder_) / file;
    if (is_lfs_pointer(path)) {
      fail("{}: is a Git LFS pointer, not the file itself; run `git lfs pull` in its folder",
           path.string());
    }
    return path;
  }

  bool contains(const std::string& file) const override {
    expect(is_inner_path(file), "a file name inside the model");
    const fs::path path = fs::path(folder_) / file;
    std::error_code error;
    if (fs::exists(path, error)) return true;
    if (error) fail("{}: {}", path.string(), error.message());
    // Copying a snapshot out of the hub cache without its blobs leaves dangling symlinks.
    if (fs::is_symlink(path, error)) fail("{}: is a link to a missing file", path.string());
    return false;
  }

  std::vector<std::string> list() const override { return list_files(folder_); }

 private:
  std::string folder_;
};

}  // namespace

std::vector<std::string> list_files(const fs::path& folder) {
  std::vector<std::string> files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied,
                                              error);
       entry != fs::end(entry); entry.increment(error)) {
    if (entry.depth() > 0) entry.disable_recursion_pending();
    if (entry->is_regular_file(error))
      files.push_back(entry->path().lexically_relative(folder).string());
  }
  return files;
}

std::unique_ptr<Repository> open_folder_repository(std::string folder) {
  return std::make_unique<FolderRepository>(std::move(folder));
}

}  // namespace stillframe
