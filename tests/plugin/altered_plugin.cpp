// The example platform as old, new, broken or careless plugins would be. Which one it is follows
// from the name of the file that it was copied to.

#include <dlfcn.h>
#include <stillframe/plugin.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <string>

namespace {

using Table = StillframePlatform;

Table example;
Table platform;
StillframePruner pruner;
StillframePlugin plugin;

/// Whatever lies beyond the table's end would crash if it were called.
void end_table_at(std::size_t size) {
  std::fill(reinterpret_cast<char*>(&platform) + size, reinterpret_cast<char*>(&platform + 1), 1);
  platform.size = size;
}

/// As if the arguments had ended there when the plugin was built.
template <int Operation, std::size_t Size>
void end_arguments_at() {
  platform.supports = [](StillframeDevice* device, int operation, const void* arguments) {
    return operation == Operation ? Size : example.supports(device, operation, arguments);
  };
}

/// A card with 64 MiB, which hands out no more, and aborts if anything outlives it.
namespace card {

constexpr std::int64_t kTotal = 64 << 20;
std::map<const void*, std::int64_t> objects;
std::int64_t used = 0;
int devices = 0;

template <auto Make, class Argument, class Object>
StillframeError take(std::int64_t bytes, StillframeDevice* device, Argument argument,
                     Object** made) {
  if (used + bytes > kTotal) return "the card is full";
  const StillframeError error = (example.*Make)(device, argument, made);
  if (!error) used += objects[*made] = bytes;
  return error;
}

template <auto Release, class Object>
void give_back(StillframeDevice* device, Object* object) {
  used -= objects.extract(object).mapped();
  (example.*Release)(device, object);
}

void install() {
  platform.open = [](auto* options, auto** device, StillframeDeviceInfo* info) {
    ++devices;
    info->total_bytes = kTotal;
    info->free_bytes = kTotal - used;
    return example.open(options, device, info);
  };
  platform.close = [](StillframeDevice*) {
    if (--devices == 0 && !objects.empty()) std::abort();
  };
  platform.allocate = [](auto* device, std::int64_t count, auto** made) {
    return take<&Table::allocate>(count * std::int64_t{sizeof(float)}, device, count, made);
  };
  platform.allocate_lasting = platform.allocate;
  platform.pack = [](auto* device, auto* arguments, auto** made) {
    return take<&Table::pack>(example.packed_bytes(device, arguments), device, arguments, made);
  };
  platform.make_kv_store = [](auto* device, auto* shape, auto** made) {
    return take<&Table::make_kv_store>(example.kv_bytes(device, shape), device, shape, made);
  };
  platform.release = give_back<&Table::release>;
  platform.release_matrix = give_back<&Table::release_matrix>;
  platform.release_kv_store = give_back<&Table::release_kv_store>;
}

}  // namespace card

void offer_pruner(std::uint64_t traits, decltype(pruner.select) select) {
  pruner = {sizeof pruner, traits, select, nullptr};
  plugin.pruner = &pruner;
}

StillframeError keep_changed(const StillframePruneTask* task, StillframeSelection* selection) {
  for (int token = 0; token < task->tokens; ++token) {
    if (task->changed[token]) selection->kept[selection->kept_count++] = token;
  }
  return nullptr;
}

/// Gives the first two tokens each other's values.
StillframeError swap_two(const StillframePruneTask* /*task*/, StillframeSelection* selection) {
  const float* const values = selection->embeddings;
  const int width = selection->width;
  std::rotate_copy(values, values + width, values + 2 * width, selection->merged);
  for (const int token : {0, 1}) selection->kept[selection->kept_count++] = token;
  return nullptr;
}

void alter_platform(const std::string& name) {
  if (name == "short_table") end_table_at(offsetof(Table, normalize));
  if (name == "no_attention") end_table_at(offsetof(Table, attend));
  if (name == "first_minor") {
    plugin.minor = 0;
    end_table_at(offsetof(Table, state_bytes));
  }
  if (name == "second_minor") {
    plugin.minor = 1;
    end_table_at(offsetof(Table, begin_step));
  }
  if (name == "stump") end_table_at(offsetof(Table, supports));
  if (name == "before_residuals") {
    end_arguments_at<STILLFRAME_LINEAR, offsetof(StillframeLinear, residual)>();
  }
  if (name == "before_norm_biases") {
    end_arguments_at<STILLFRAME_NORMALIZE, offsetof(StillframeNormalize, bias)>();
  }
  if (name == "no_driver") platform.find_device = [] { return "no driver was found"; };
  if (name == "failing_start") platform.open = [](auto...) { return "the firmware is too old"; };
  if (name == "software") {
    platform.open = [](auto* options, auto** device, StillframeDeviceInfo* info) {
      info->is_software = 1;
      return example.open(options, device, info);
    };
  }
  if (name == "careless") platform.supports = [](auto...) { return std::size_t{1024}; };
  if (name == "idle_rotate") platform.rotate = [](auto...) -> StillframeError { return nullptr; };
  if (name == "failing_once") {
    platform.attend = [](auto... arguments) {
      static int calls = 0;
      return ++calls == 1 ? "a bit flipped" : example.attend(arguments...);
    };
  }
  if (name == "card") card::install();
}

void alter_pruner(const std::string& name) {
  constexpr int kAny = STILLFRAME_PRUNES_IMAGES | STILLFRAME_PRUNES_VIDEOS;
  if (name == "moving") {
    offer_pruner(STILLFRAME_PRUNES_VIDEOS | STILLFRAME_NEEDS_CHANGES, keep_changed);
  }
  if (name == "swapping") offer_pruner(kAny | STILLFRAME_MERGES, swap_two);
  if (name == "failing_pruner") offer_pruner(kAny, [](auto...) { return "it is too dark"; });
  if (name == "greedy") {
    offer_pruner(kAny, [](auto* task, auto* selection) -> StillframeError {
      selection->kept_count = task->tokens + 1;
      return nullptr;
    });
  }
}

const StillframePlugin* alter() {
  const auto entry = reinterpret_cast<decltype(&stillframe_plugin)>(
      dlsym(dlopen(EXAMPLE_PLUGIN, RTLD_NOW), "stillframe_plugin"));
  plugin = *entry();
  platform = example = *plugin.platform;
  plugin.platform = &platform;

  Dl_info self{};
  dladdr(&plugin, &self);
  const std::string name = std::filesystem::path(self.dli_fname).stem();
  if (name == "newer_major") ++plugin.major;
  if (name == "newer_minor") ++plugin.minor;
  if (name == "older_major") --plugin.major;
  alter_platform(name);
  alter_pruner(name);
  return name == "empty" ? nullptr : &plugin;
}

}  // namespace

const StillframePlugin* stillframe_plugin() {
  static const StillframePlugin* const altered = alter();
  return altered;
}
