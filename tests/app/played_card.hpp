// A made-up card on a made-up clock. Its engines compute nothing, and take exactly the time that the test gives them.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "app/engine_choice.hpp"
#include "app/tuning_file.hpp"
#include "engine/bits.hpp"
#include "storage/temp_folder.hpp"

namespace lehmer::test {

inline Transform fused(std::uint32_t k, std::string variant = {}) {
  return {gpu::Method::kFused, k * 1024, std::move(variant)};
}
inline Transform cufft(std::uint32_t k, std::string variant = {}) {
  return {gpu::Method::kCufft, k * 1024, std::move(variant)};
}

struct PlayedCard {
  /// A word holds from 6 to 18 bits, so this fits 4096K and nothing shorter that is offered.
  static constexpr Exponent kWavefront = 75000007;

  PlayedCard() {
    card.name = "Played card";
    request.folder = folder.path();
    door.cards = [this] { return std::vector{card}; };
    door.is_shared = [this](const gpu::Card&) { return shared; };
    door.now = [this] { return clock; };
    door.largest_safe_exponent = [](gpu::Method, std::uint32_t length) { return 18 * length; };
    door.lengths = [this](const gpu::Card&, gpu::Method method) {
      std::vector<std::uint32_t> lengths = method == gpu::Method::kFused ? fused_k : cufft_k;
      for (std::uint32_t& length : lengths) length *= 1024;
      return lengths;
    };
    door.safe_lengths = [this](const gpu::Card&, gpu::Method method, Exponent p) {
      std::vector<std::uint32_t> lengths = door.lengths(card, method);
      std::erase_if(lengths, [&](std::uint32_t length) { return p < 6 * length || p > 18 * length; });
      return lengths;
    };
    door.variants = [this](const gpu::Card&, gpu::Method method, std::uint32_t) {
      return method == gpu::Method::kFused ? variants : std::vector<std::string>{"z2z"};
    };
    door.make_engine = [this](const gpu::Card&, gpu::Method method, Exponent p, std::uint32_t length,
                              const std::string& variant) {
      made.push_back({method, length, variant});
      clock += set_up;
      on_make(made.back());
      return std::make_unique<Idle>(*this, made.back(), p);
    };
  }

  /// Proportional to the length, later variants a little slower and cuFFT three times, unless `factors` has a say.
  [[nodiscard]] Seconds time_of(const Transform& transform) const {
    double factor = transform.method == gpu::Method::kFused ? 1 + 0.001 * (transform.variant.at(0) - 'a') : 3;
    for (const auto& [special, times] : factors) factor *= special == transform ? times : 1;
    return word_time * transform.length * factor;
  }

  [[nodiscard]] EngineChoice choose(Exponent p = kWavefront) const { return choose_engine(request, p, p, door); }
  [[nodiscard]] TuningFile file() const { return {folder.path(), card}; }

  std::vector<std::uint32_t> fused_k{16, 18, 3584, 4096, 4352, 4608, 5120, 5632, 8192};
  std::vector<std::uint32_t> cufft_k{1, 2, 16, 3584, 4096, 4480, 4608, 5120, 5632, 6656, 9216};
  std::vector<std::string> variants{"a", "b", "c", "d"};
  Seconds word_time{14e-12};
  Seconds set_up{0.02};
  bool shared = false;
  std::vector<std::pair<Transform, double>> factors;
  std::function<void(const Transform&)> on_make = [](const Transform&) {};
  std::function<Health(const Transform&)> health = [](const Transform&) { return Health{0.2}; };

  TempFolder folder;
  gpu::Card card;
  GpuDoor door;
  EngineRequest request;
  Seconds clock{};
  std::vector<Transform> made;

 private:
  /// Like a real engine, it is faster until its residue is dense, and its first long chain records a graph.
  class Idle final : public Engine {
   public:
    Idle(PlayedCard& card, Transform transform, Exponent p) : card_(card), transform_(std::move(transform)), p_(p) {}

    void load(Residue& /*x*/, const mpz_class& value) override { bits_ = bit_length(value); }
    void square(Residue& /*x*/, std::uint64_t count) override {
      card_.clock += count * card_.time_of(transform_) * (bits_ < p_ ? 0.5 : 1);
      if (count >= 128 && !std::exchange(has_graph_, true)) card_.clock += Seconds{0.005};
      bits_ = std::min<std::uint64_t>(bits_ << std::min<std::uint64_t>(count, 31), p_);
    }
    [[nodiscard]] Health sync() override { return card_.health(transform_); }

    [[nodiscard]] Exponent exponent() const override { return p_; }
    [[nodiscard]] std::string_view name() const override { return method_name(transform_.method); }
    [[nodiscard]] std::uint32_t length() const override { return transform_.length; }
    [[nodiscard]] std::unique_ptr<Residue> new_residue() override { return std::make_unique<Residue>(); }
    [[nodiscard]] std::unique_ptr<Spectrum> new_spectrum() override { return {}; }
    // NOLINTBEGIN(readability-named-parameter): timing calls none of these.
    [[nodiscard]] std::future<mpz_class> read(const Residue&) override { return {}; }
    void square_lucas(Residue&, std::uint64_t, Exponent) override {}
    void square_lucas_with_product(Residue&, Residue&, std::uint64_t, Exponent) override {}
    void square_and_triple(Residue&, const std::vector<bool>&) override {}
    void prepare(Spectrum&, const Residue&) override {}
    void multiply(Residue&, const Spectrum&) override {}
    void multiply_by_difference(Residue&, const Spectrum&, const Spectrum&) override {}
    void copy(Residue&, const Residue&) override {}
    void add(Residue&, const Residue&) override {}
    void subtract(Residue&, const Residue&) override {}
    void inject_fault(FaultInjection) override {}
    // NOLINTEND(readability-named-parameter)

   private:
    PlayedCard& card_;
    Transform transform_;
    Exponent p_;
    std::uint64_t bits_ = 0;
    bool has_graph_ = false;
  };
};

}  // namespace lehmer::test
