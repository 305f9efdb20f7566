#include "media/byte_source.h"

#include <utility>

#include "base/cancellation.h"
#include "base/error.h"

namespace stillframe {
namespace {

class BytesSource final : public ByteSource {
 public:
  BytesSource(std::string name, std::string bytes)
      : name_(std::move(name)), bytes_(std::move(bytes)) {}

  std::string name() const override { return name_; }
  std::int64_t size() const override { return std::ssize(bytes_); }
  std::size_t read(std::int64_t offset, std::span<std::byte> out) const override {
    if (offset >= size()) return 0;
    return bytes_.copy(reinterpret_cast<char*>(out.data()), out.size(), offset);
  }

 private:
  std::string name_;
  std::string bytes_;
};

class StoppableSource final : public ByteSource {
 public:
  StoppableSource(std::shared_ptr<const ByteSource> source, std::stop_token stop)
      : source_(std::move(source)), stop_(std::move(stop)) {}

  std::string name() const override { return source_->name(); }
  std::int64_t size() const override { return source_->size(); }
  std::size_t read(std::int64_t offset, std::span<std::byte> out) const override {
    throw_if_stopped(stop_);
    return source_->read(offset, out);
  }
  std::optional<ContentId> content_id() const override { return source_->content_id(); }

 private:
  std::shared_ptr<const ByteSource> source_;
  std::stop_token stop_;
};

}  // namespace

std::shared_ptr<const ByteSource> source_of_bytes(std::string name, std::string bytes) {
  if (bytes.empty()) fail("{}: is empty", name);
  return std::make_shared<BytesSource>(std::move(name), std::move(bytes));
}

std::shared_ptr<const ByteSource> stoppable(std::shared_ptr<const ByteSource> source,
                                            std::stop_token stop) {
  return std::make_shared<StoppableSource>(std::move(source), std::move(stop));
}

}  // namespace stillframe
