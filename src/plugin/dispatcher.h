#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/error.h"
#include "plugin/arguments.h"
#include "plugin/device.h"
#include "plugin/operations.h"

namespace stillframe::plugin {

using Warn = std::function<void(std::string)>;

/// Decides what becomes of each call. It asks the plugin whether it supports the arguments, and
/// then calls it, refuses the model, or tells the caller to do the work on the host. In a dry run
/// it asks, refuses and warns in the same way, but calls nothing that computes or allocates.
class Dispatcher {
 public:
  Dispatcher(std::shared_ptr<const Device> device, Warn warn, bool is_dry_run)
      : device_(std::move(device)), warn_(std::move(warn)), is_dry_run_(is_dry_run) {}

  Dispatcher for_dry_run() const { return {device_, warn_, true}; }
  bool is_dry_run() const { return is_dry_run_; }
  const Device& device() const { return *device_; }

  /// Refuses the model unless the plugin has the operation and supports these arguments.
  template <class Arguments>
  void require(std::string_view name, int operation, bool is_in_table,
               const Arguments& arguments) const {
    if (const auto problem = obstacle(name, operation, is_in_table, arguments)) refuse(*problem);
  }

  [[noreturn]] void refuse(std::string_view problem) const {
    fail({.subject = device_->name(),
          .cause = fmt::format("the plugin {}, which the model needs", problem),
          .remedies = {{"get a newer plugin"}, {"use", "device", "cpu"}}});
  }

  /// Runs an operation that only the plugin can do, since it owns the weights or the cache.
  template <class Arguments>
  void run(const Operation<Arguments>& operation, const Arguments& arguments) const {
    require(operation.name, operation.number, has(operation.function), arguments);
    call(operation.name, operation.function, &arguments);
  }

  /// Runs an operation that every plugin should have. If this one cannot run it, warns once and
  /// returns false, and the caller does the work on the host.
  template <class Arguments>
  bool run_or_warn(const Operation<Arguments>& operation, const Arguments& arguments) {
    const auto problem =
        obstacle(operation.name, operation.number, has(operation.function), arguments);
    if (!problem) {
      call(operation.name, operation.function, &arguments);
    } else if (warn_ && warned_of_.insert(operation.number).second) {
      warn_(fmt::format("{}: the plugin {}, so that runs on the host, which is slow",
                        device_->name(), *problem));
    }
    return !problem || is_dry_run_;
  }

  /// As `run_or_warn`, but silent, for an operation that a plugin is free to leave out.
  template <class Arguments>
  bool run_if_offered(const Operation<Arguments>& operation, const Arguments& arguments) const {
    if (!offers(operation, arguments)) return false;
    call(operation.name, operation.function, &arguments);
    return true;
  }

  template <class Arguments>
  bool offers(const Operation<Arguments>& operation, const Arguments& arguments) const {
    return has(operation.function) && device_->supports(operation.number, arguments);
  }

  template <class Function>
  bool has(Function StillframePlatform::* function) const {
    return device_->table().*function != nullptr;
  }

  /// As `Device::call`, except in a dry run.
  template <class Function, class... Arguments>
  void call(std::string_view name, Function StillframePlatform::* function,
            Arguments... arguments) const {
    if (!is_dry_run_) device_->call(name, function, arguments...);
  }

  /// As `Device::make`. A dry run gets a placeholder, which the plugin must not dereference.
  template <class Object, class Make, class Argument>
  std::shared_ptr<Object> make(std::string_view name, Make StillframePlatform::* function,
                               void (*StillframePlatform::*release)(StillframeDevice*, Object*),
                               Argument argument) const {
    if (!is_dry_run_) return device_->make(name, function, release, argument);
    const auto byte = std::make_shared<std::byte>();
    return {byte, reinterpret_cast<Object*>(byte.get())};
  }

 private:
  /// "lacks rotate" or "does not support rotate for heads of 72", or nothing if it can be run.
  template <class Arguments>
  std::optional<std::string> obstacle(std::string_view name, int operation, bool is_in_table,
                                      const Arguments& arguments) const {
    if (!is_in_table) return fmt::format("lacks {}", name);
    if (device_->supports(operation, arguments)) return std::nullopt;
    return fmt::format("does not support {} {}", name, describe(arguments));
  }

  std::shared_ptr<const Device> device_;
  Warn warn_;
  bool is_dry_run_;
  std::set<int> warned_of_;
};

}  // namespace stillframe::plugin
