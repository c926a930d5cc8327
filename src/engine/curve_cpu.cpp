// The kernels' ladder on the host: a thread takes a curve, and plays each member of its team in turn.
#include <algorithm>
#include <array>
#include <cstring>

#include "engine/curve_engine.hpp"
#include "engine/curve_layout.hpp"
#include "engine/curve_limb_engine.hpp"
#include "engine/host_threads.hpp"

namespace lehmer {
namespace {

using curve::Climber;
using curve::Desk;
using curve::kSlots;
using curve::Member;
using curve::Shape;
using curve::Tile;

/// Small enough that every Mersenne number from 144 bits on has a shape of its own.
constexpr int kLimbs = 8;

struct HostTeam {
  std::vector<Member<kLimbs>> members;

  template <class Work>
  void phase(Work work) {
    for (Member<kLimbs>& member : members) work(member);
  }
};

Shape cheapest_shape(const mpz_class& n) {
  const std::vector<Shape> shapes = curve::shapes_for(n, std::array{kLimbs});
  if (shapes.empty()) throw std::invalid_argument("the number is too wide for the limb arithmetic");
  return std::ranges::min(shapes, {}, [](const Shape& shape) { return shape.tiles * member_cost(shape); });
}

class CpuCurveEngine final : public curve::LimbEngine {
 public:
  explicit CpuCurveEngine(const mpz_class& n) : LimbEngine({n, cheapest_shape(n)}, 1) {
    upload_table(get_layout().table());
  }

  void sync() override {}

 private:
  void upload_table(std::span<const std::int32_t> words) override {
    table_.resize(words.size() / Tile<kLimbs>::kWords);
    std::memcpy(table_.data(), words.data(), words.size_bytes());
  }
  void upload_batch(std::span<const std::int32_t> words) override { words_.assign(words.begin(), words.end()); }
  void download_batch(std::span<std::int32_t> words) override { std::ranges::copy(words_, words.begin()); }

  void launch_steps(const curve::LadderSteps& steps, std::uint32_t first_sigma, std::size_t curve_count) override {
    const auto run =
        get_layout().shape().mersenne ? &CpuCurveEngine::run_curves<true> : &CpuCurveEngine::run_curves<false>;
    share_out(curve_count, 1, [&](std::size_t first, std::size_t end) {
      (this->*run)(steps, first_sigma, std::span(words_).last(curve_count), first, end);
    });
  }

  template <bool Mersenne>
  void run_curves(const curve::LadderSteps& steps, std::uint32_t first_sigma, std::span<std::int32_t> checksums,
                  std::size_t first, std::size_t end) {
    const Shape& shape = get_layout().shape();
    const std::size_t curve_words = get_layout().curve_words();
    HostTeam team;
    for (int k = 0; k < shape.tiles; ++k) team.members.emplace_back(shape, k);
    std::vector<Tile<kLimbs>> tiles(kSlots * team.members.size());
    std::vector<std::int64_t> carries(team.members.size());
    const Desk<kLimbs> desk{tiles.data(), carries.data(), 1, shape.tiles};
    for (std::size_t curve = first; curve < end; ++curve) {
      const std::span state = std::span(words_).subspan(curve * curve_words, curve_words);
      std::memcpy(tiles.data(), state.data(), state.size_bytes());
      Climber<kLimbs, Mersenne, HostTeam> climber(team, desk, shape, table_.data(),
                                                  first_sigma + static_cast<std::uint32_t>(curve));
      checksums[curve] = static_cast<std::int32_t>(
          curve::add_digest(static_cast<std::uint32_t>(checksums[curve]), climber.run_steps(steps)));
      std::memcpy(state.data(), tiles.data(), state.size_bytes());
    }
  }

  std::vector<Tile<kLimbs>> table_;
  std::vector<std::int32_t> words_;
};

}  // namespace

std::unique_ptr<CurveEngine> make_cpu_curve_engine(const mpz_class& n) { return std::make_unique<CpuCurveEngine>(n); }

}  // namespace lehmer
