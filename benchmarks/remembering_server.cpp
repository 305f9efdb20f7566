// Answers chat requests from standard input, one to a line, as the server would. Its vision encoder
// remembers what it has computed, so that a benchmark can put the same frames through many
// settings. Each reply is followed by a line with the milliseconds that the vision encoder would
// have taken without that memory.

#include <iostream>
#include <list>

#include "service/respond.h"

namespace stillframe {
namespace {

class RememberingEncoder final : public VisionEncoder {
 public:
  RememberingEncoder(std::unique_ptr<const VisionEncoder> encoder, Platform& platform,
                     Timings::Duration& time)
      : encoder_(std::move(encoder)), platform_(platform), time_(time) {}

  nn::KvLayout kv_layout() const override { return encoder_->kv_layout(); }
  int patch_width() const override { return encoder_->patch_width(); }

  nn::Resumable project(Tensor patches, std::span<const int> by_token) const override {
    const Stopwatch stopwatch;
    Tensor embeddings = encoder_->project(patches, by_token).finish();
    time_ += stopwatch.elapsed();
    co_return embeddings;
  }

  nn::Resumable encode(std::span<const SlicePatches> slices, const nn::KvCache& kv) const override {
    expect(slices.size() == 1, "one slice at a time");
    const SlicePatches& slice = slices.front();
    // Some patches of a slice depend on all that the store has seen since the last whole one.
    if (slice.patches.size() == slice.pages.size() * kPageSize) {
      key_ = {};
      skipped_.clear();
    }
    Hasher hasher;
    hasher.add(key_).add_bytes(std::as_bytes(slice.patches));
    for (const Image& frame : slice.frames) hasher.add_bytes(std::as_bytes(std::span(frame.rgb)));
    key_ = hasher.finish();

    if (const auto found = std::ranges::find(results_, key_, &Result::key);
        found != results_.end()) {
      results_.splice(results_.begin(), results_, found);
      skipped_.push_back({{slice.frames.begin(), slice.frames.end()},
                          {slice.patches.begin(), slice.patches.end()}});
    } else {
      compute(slice, kv);
    }
    time_ += results_.front().time;
    co_return platform_.upload(results_.front().outputs, patch_width());
  }

 private:
  struct Result {
    Digest key;
    std::vector<float> outputs;
    Timings::Duration time;
  };
  struct Skipped {
    std::vector<Image> frames;
    std::vector<int> patches;
  };

  void compute(const SlicePatches& slice, const nn::KvCache& kv) const {
    constexpr std::size_t kMostResults = 128;
    for (const auto& [frames, patches] : std::exchange(skipped_, {})) {
      const SlicePatches earlier{frames, patches, slice.pages};
      encoder_->encode({&earlier, 1}, kv).finish();
    }
    const Stopwatch stopwatch;
    const Tensor outputs = encoder_->encode({&slice, 1}, kv).finish();
    const Timings::Duration time = stopwatch.elapsed();
    results_.push_front({key_, platform_.download(outputs), time});
    if (results_.size() > kMostResults) results_.pop_back();
  }

  std::unique_ptr<const VisionEncoder> encoder_;
  Platform& platform_;
  Timings::Duration& time_;
  mutable Digest key_;
  mutable std::vector<Skipped> skipped_;  // What the store has missed.
  mutable std::list<Result> results_;     // The most recently used first.
};

class RememberingFamily final : public Family {
 public:
  RememberingFamily(std::unique_ptr<const Family> family, Timings::Duration& time)
      : family_(std::move(family)), time_(time) {}

  int context_length() const override { return family_->context_length(); }
  PositionScheme position_scheme() const override { return family_->position_scheme(); }
  bool template_supports_video() const override { return family_->template_supports_video(); }
  std::string_view placeholder(MediaKind kind) const override { return family_->placeholder(kind); }
  ModelCosts costs() const override { return family_->costs(); }
  MediaLayout lay_out(const MediaInfo& media, const MediaOptions& options) const override {
    MediaLayout layout = family_->lay_out(media, options);
    expect(layout.slice.patches() % kPageSize == 0, "slices of whole pages");
    return layout;
  }
  MediaExtent largest(MediaKind kind, const MediaOptions& options,
                      std::optional<Size> source) const override {
    return family_->largest(kind, options, source);
  }

  Network load(const nn::Loader& loader) const override {
    Network network = family_->load(loader);
    network.encoder =
        std::make_unique<RememberingEncoder>(std::move(network.encoder), loader.platform(), time_);
    return network;
  }

 private:
  std::unique_ptr<const Family> family_;
  Timings::Duration& time_;
};

service::Outcome answer(service::Service& service, const std::string& body) {
  service::Call call(service, "0", MemoryBudget::Lease(service.uploads()), {});
  try {
    openai::ApiRequest api = call.parse(openai::Endpoint::kChat, body);
    call.load_media(api);
    return service::respond(call, std::move(api));
  } catch (const std::exception&) {
    return call.failure();
  }
}

void serve_lines() {
  Timings::Duration encoder_time{};
  const auto model = std::make_shared<Model>(ModelOptions{});
  model->family = std::make_unique<RememberingFamily>(std::move(model->family), encoder_time);
  service::Service service(model, {}, plan_memory(*model, {}, Workload()),
                           {.model_names = {"default"}});
  std::ios::sync_with_stdio(false);
  for (std::string line; std::getline(std::cin, line);) {
    std::cout << answer(service, line).body << '\n'
              << std::exchange(encoder_time, {}).count() << '\n'
              << std::flush;
  }
}

}  // namespace
}  // namespace stillframe

int main() try { stillframe::serve_lines(); } catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
