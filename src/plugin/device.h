#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "plugin/plugin.h"

namespace stillframe::plugin {

/// If this machine has no device for the plugin, returns the reason. Refuses a plugin that offers
/// no platform, or lacks a function that every platform has.
std::optional<std::string> find_absence(const Plugin& plugin);

/// A plugin's open device. It wraps the C interface's handles in owners, and its errors in
/// exceptions.
class Device : public std::enable_shared_from_this<Device> {
 public:
  /// `find_absence` must have returned nothing for this plugin.
  Device(const Plugin& plugin, const StillframeOpenOptions& options);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device() { table_.close(handle_); }

  const std::string& name() const { return name_; }
  const StillframePlatform& table() const { return table_; }
  const StillframeDeviceInfo& info() const { return info_; }

  /// Whether the plugin accepts these arguments, and knows every one that is in use.
  template <class Arguments>
  bool supports(std::int32_t operation, const Arguments& arguments) const {
    return supports(operation, std::as_bytes(std::span(&arguments, 1)));
  }

  /// Calls a function of the table that cannot fail.
  template <class Function, class... Arguments>
  auto ask(Function StillframePlatform::* function, Arguments... arguments) const {
    return (table_.*function)(handle_, arguments...);
  }

  /// Calls a function that can fail, and throws if it does. `what` names it in the error.
  template <class Function, class... Arguments>
  void call(std::string_view what, Function StillframePlatform::* function,
            Arguments... arguments) const {
    check(what, ask(function, arguments...));
  }

  /// Makes an object that keeps the device open until it has been released.
  template <class Object, class Make, class Argument>
  std::shared_ptr<Object> make(std::string_view what, Make StillframePlatform::* function,
                               void (*StillframePlatform::*release)(StillframeDevice*, Object*),
                               Argument argument) const {
    Object* object = nullptr;
    call(what, function, argument, &object);
    return {object,
            [device = shared_from_this(), release](Object* made) { device->ask(release, made); }};
  }

 private:
  bool supports(std::int32_t operation, std::span<const std::byte> arguments) const;
  void check(std::string_view what, StillframeError error) const;

  std::string name_;
  StillframePlatform table_;
  StillframeDevice* handle_ = nullptr;
  StillframeDeviceInfo info_{};
};

}  // namespace stillframe::plugin
