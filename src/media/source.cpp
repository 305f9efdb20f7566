#include "media/source.h"

#include "base/error.h"
#include "base/file.h"

namespace stillframe {
namespace {

class FileSource final : public Source {
 public:
  explicit FileSource(const std::filesystem::path& path) : file_(path) {}

  std::string name() const override { return file_.path().string(); }
  std::int64_t size() const override { return file_.size(); }
  std::size_t read(std::int64_t offset, std::span<std::byte> out) const override {
    return file_.read(offset, out);
  }

 private:
  File file_;
};

}  // namespace

std::shared_ptr<const Source> open_source(const std::filesystem::path& path) {
  auto source = std::make_shared<const FileSource>(path);
  if (source->size() == 0) fail("{}: is empty", source->name());
  return source;
}

}  // namespace stillframe
