#include "plugin/device.h"

#include <algorithm>
#include <stdexcept>

#include "base/error.h"

namespace stillframe::plugin {

std::optional<std::string> find_absence(const Plugin& plugin) {
  if (!plugin.platform) {
    Diagnostic refusal{.subject = plugin.file, .cause = "the plugin has no platform"};
    if (plugin.pruner) refusal.remedies = {{"it has a pruner, for", "pruner_plugin"}};
    fail(std::move(refusal));
  }
  const StillframePlatform& table = *plugin.platform;
  const auto require = [&](const auto function, std::string_view name) {
    if (function) return;
    fail("{}: the plugin lacks {}, which every platform needs", plugin.file.string(), name);
  };
  require(table.find_device, "find_device");
  require(table.open, "open");
  require(table.close, "close");
  require(table.supports, "supports");
  require(table.allocate, "allocate");
  require(table.release, "release");
  require(table.upload, "upload");
  require(table.download, "download");

  const StillframeError absence = table.find_device();
  return absence ? std::optional<std::string>(absence) : std::nullopt;
}

Device::Device(const Plugin& plugin, const StillframeOpenOptions& options)
    : name_(plugin.name), table_(plugin.platform.value()) {
  info_.size = sizeof info_;
  if (const StillframeError error = table_.open(&options, &handle_, &info_)) {
    fail("{}: the device failed to start: {}", plugin.file.string(), error);
  }
}

bool Device::supports(std::int32_t operation, std::span<const std::byte> arguments) const {
  const std::size_t known = table_.supports(handle_, operation, arguments.data());
  const auto unknown = arguments.subspan(std::min(known, arguments.size()));
  return std::ranges::all_of(unknown, [](std::byte value) { return value == std::byte{0}; });
}

void Device::check(std::string_view what, StillframeError error) const {
  // Not an `Error`, which would blame the request.
  if (error) throw std::runtime_error(fmt::format("{}: {} failed: {}", name_, what, error));
}

}  // namespace stillframe::plugin
