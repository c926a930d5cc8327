// The plan depends on the memory, which may differ at each resumption. So iterations only measure progress: those that
// are left are shared out over the work that is left, baby steps included, and the state says what has been covered.
#include "math/pm1_stage_two.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <utility>
#include <vector>

#include "engine/checksum_modulus.hpp"
#include "math/pm1_state.hpp"
#include "math/powers.hpp"

namespace lehmer::pm1 {
namespace {

/// More would gain next to nothing, and one step of their plan would take the host seconds.
constexpr std::uint64_t kMostBabies = 20'000;

/// Gives up the call in hand if it keeps a stop waiting. The powers of one jump are hundreds of products.
class Lookout {
 public:
  explicit Lookout(const StageTwoOptions& options) : may_wait_(options.may_wait), patience_(options.patience) {}

  /// Does the work unless some has been given up, and tells whether it is done.
  bool attempt(const auto& work) {
    if (given_up_) return false;
    deadline_ = Clock::now() + patience_;
    try {
      work();
    } catch (const GivenUp&) {
      given_up_ = true;
    }
    return !given_up_;
  }

  /// Before each product. It throws GivenUp only once there has been an attempt.
  void look() const {
    if (!may_wait_() && deadline_ && Clock::now() >= *deadline_) throw GivenUp();
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::function<bool()> may_wait_;
  Seconds patience_;
  std::optional<std::chrono::time_point<Clock, Seconds>> deadline_;
  bool given_up_ = false;
};

/// Gives x^(n^2) for n, n + s, n + 2s and so on, and checks itself.
class SquareWalk {
 public:
  SquareWalk(Engine& engine, const mpz_class& x, const Lookout& lookout) : engine_(engine), lookout_(lookout) {
    engine_.load(*scratch_, x);
    engine_.prepare(*base_, *scratch_);
    engine_.copy(*power_, *scratch_);
    doubt_load(*power_, x);
    aim(2);
  }

  [[nodiscard]] std::uint64_t n() const { return n_; }

  void jump(std::uint64_t n, std::uint64_t stride) {
    doubt_power();
    n_ = n;
    raise(*power_, mpz_class(n) * n);
    aim(stride);
  }

  /// Leaves x^(n^2) in `kept`, if there is one, and moves on.
  void step(Spectrum* kept) {
    lookout_.look();
    engine_.prepare_and_multiply(*first_difference_, *difference_, *second_difference_);
    if (kept != nullptr) {
      engine_.prepare_and_multiply(*kept, *power_, *first_difference_);
    } else {
      engine_.multiply(*power_, *first_difference_);
    }
    n_ += stride_;
  }

  /// Makes the next verdict depend on y being this value, which is loaded once more for that.
  void doubt_load(const Residue& y, const mpz_class& value) {
    engine_.load(*scratch_, value);
    doubt(y);
  }

  /// 0, unless something has gone wrong since the walk was made.
  [[nodiscard]] std::future<mpz_class> verdict() {
    doubt_power();
    return engine_.read(*discrepancy_);
  }

 private:
  void aim(std::uint64_t stride) {
    stride_ = stride;
    raise(*difference_, 2 * mpz_class(stride) * stride);
    engine_.prepare(*second_difference_, *difference_);
    raise(*difference_, mpz_class(2 * n_ + stride) * stride);
  }

  /// y = x^exponent.
  void raise(Residue& y, const mpz_class& exponent) {
    engine_.load(y, 1);
    for (std::uint64_t below = bit_length(exponent); below-- > 0;) {
      lookout_.look();
      finish_power(engine_, y, *base_, exponent >> below, 1);
    }
  }

  void doubt_power() {
    raise(*scratch_, mpz_class(n_) * n_);
    doubt(*power_);
  }

  /// y should equal the scratch. Doubling keeps two errors from cancelling.
  void doubt(const Residue& y) {
    engine_.subtract(*scratch_, y);
    engine_.add(*discrepancy_, *discrepancy_);
    engine_.add(*discrepancy_, *scratch_);
  }

  Engine& engine_;
  const Lookout& lookout_;
  std::uint64_t n_ = 1;
  std::uint64_t stride_ = 0;
  std::unique_ptr<Spectrum> base_ = engine_.new_spectrum();
  std::unique_ptr<Residue> power_ = engine_.new_residue();
  std::unique_ptr<Residue> difference_ = engine_.new_residue();           ///< x^((n + s)^2 - n^2).
  std::unique_ptr<Spectrum> first_difference_ = engine_.new_spectrum();   ///< The same, during a step.
  std::unique_ptr<Spectrum> second_difference_ = engine_.new_spectrum();  ///< x^(2 s^2).
  std::unique_ptr<Residue> scratch_ = engine_.new_residue();
  std::unique_ptr<Residue> discrepancy_ = engine_.new_residue();
};

/// Rounded up.
std::uint64_t mebibytes(std::uint64_t bytes) { return (bytes + (1 << 20) - 1) >> 20; }

class StageTwo final : public Computation {
 public:
  StageTwo(Engine& engine, const Snapshot& state, const StageTwoOptions& options, Room room)
      : engine_(engine),
        lookout_(options),
        checked_(std::make_shared<Snapshot>(state)),
        power_checksum_(kHostChecksum.reduce(state.values.at(kPower))),
        first_iteration_(state.iteration),
        iteration_(state.iteration),
        last_iteration_(state.values.at(kStageTwoEnd).get_ui()),
        range_(range_of(state)),
        walk_(engine, state.values.at(kPower), lookout_),
        shape_(take_memory(std::max<std::uint64_t>(1, options.most_babies(room)))),
        plan_(range_, shape_),
        first_m_(plan_.next_m()) {
    engine_.load(*product_, state.values.at(kProduct));
    walk_.doubt_load(*product_, state.values.at(kProduct));
    options.note(fmt::format("Stage 2 steps by D = {} and keeps {} powers, in {} MiB.", shape_.d, shape_.babies,
                             mebibytes((shape_.babies + kWorkingValues) * room.spectrum_bytes)));
  }

  void advance(std::uint64_t count) override {
    iteration_ += count;
    lookout_.attempt([&] { keep_pace(); });
  }

  std::future<Snapshot> snapshot() override {
    std::future<mpz_class> product = engine_.read(*product_);
    std::future<mpz_class> verdict;
    if (!lookout_.attempt([&] { verdict = walk_.verdict(); })) {
      return std::async(std::launch::deferred, [state = checked_] { return *state; });
    }
    return std::async(
        std::launch::deferred, [state = checked_, power_checksum = power_checksum_, iteration = iteration_,
                                covered = covered_, product = std::move(product), verdict = std::move(verdict),
                                product_again = engine_.read(*product_)]() mutable {
          if (verdict.get() != 0) throw Fault(FaultKind::kStrongCheck, "a power of stage 2 is wrong");
          mpz_class value = product.get();
          if (value != product_again.get()) {
            throw Fault(FaultKind::kStrongCheck, "two readings of the product of stage 2 differ");
          }
          require_checksum("the residue of stage 1", kHostChecksum.reduce(state->values.at(kPower)), power_checksum);
          state->iteration = iteration;
          state->values[kCovered] = covered;
          state->values[kProduct] = std::move(value);
          return *state;
        });
  }

 private:
  /// Does the share of the work that the iterations so far stand for.
  void keep_pace() {
    const double progress =
        static_cast<double>(iteration_ - first_iteration_) / static_cast<double>(last_iteration_ - first_iteration_);
    const double baby_share = shape_.baby_cost / shape_.cost;
    const bool last = iteration_ == last_iteration_;
    while (kept_ < babies_.size() && (last || baby_share * kept_ < progress * babies_.size())) keep_baby();
    if (kept_ < babies_.size()) return;

    const double giants = static_cast<double>(range_.b2 - range_.start()) / shape_.d;
    while (covered_ < range_.b2 && (last || (1 - baby_share) * giants_done() < (progress - baby_share) * giants)) {
      if (paired_ == step_.babies.size()) {
        take_giant_step();
      } else {
        lookout_.look();
        engine_.multiply_by_difference(*product_, *giant_, *babies_[step_.babies[paired_++]]);
      }
      if (paired_ == step_.babies.size()) covered_ = plan_.covered();
    }
  }

  /// Allocates the baby steps of the best shape that the card really has room for.
  StageTwoShape take_memory(std::uint64_t most_babies) {
    for (;;) {
      const StageTwoShape shape = choose_shape(range_, most_babies, kStageTwoCosts);
      try {
        while (babies_.size() < shape.babies) babies_.push_back(engine_.new_spectrum());
        babies_.resize(shape.babies);
        return shape;
      } catch (const OutOfMemory&) {
        if (babies_.empty()) throw;
        most_babies = babies_.size() - babies_.size() / 8;  // The driver needs some too.
      }
    }
  }

  void keep_baby() {
    const std::uint64_t j = plan_.babies()[kept_];
    if (static_cast<double>(j - walk_.n()) / 2 * kStageTwoCosts.odd_number > *kStageTwoCosts.jump) walk_.jump(j, 2);
    while (walk_.n() < j) walk_.step(nullptr);
    walk_.step(babies_[kept_++].get());
  }

  void take_giant_step() {
    step_ = plan_.next();
    paired_ = 0;
    if (step_.m == first_m_) walk_.jump(step_.m * shape_.d, shape_.d);
    walk_.step(giant_.get());
  }

  /// With the share of the one in hand, whose hundreds of products would keep a slow engine from a stop for too long.
  [[nodiscard]] double giants_done() const {
    const auto products = static_cast<double>(step_.babies.size());
    return static_cast<double>(plan_.next_m() - first_m_) - (products - paired_) / (products + 1);
  }

  Engine& engine_;
  Lookout lookout_;
  std::shared_ptr<Snapshot> checked_;  ///< The latest that has passed. Only the snapshots' futures touch it, in turn.
  std::uint64_t power_checksum_;       ///< Of the residue of stage 1, which stays in host memory for the whole stage.
  std::uint64_t first_iteration_;
  std::uint64_t iteration_;
  std::uint64_t last_iteration_;
  StageTwoRange range_;
  SquareWalk walk_;
  std::unique_ptr<Residue> product_ = engine_.new_residue();
  std::unique_ptr<Spectrum> giant_ = engine_.new_spectrum();
  std::vector<std::unique_ptr<Spectrum>> babies_;
  std::size_t kept_ = 0;
  StageTwoShape shape_;
  StageTwoPlan plan_;
  std::uint64_t first_m_;
  GiantStep step_;
  std::size_t paired_ = 0;                   ///< The products of that step that are done.
  std::uint64_t covered_ = plan_.covered();  ///< By the whole steps.
};

}  // namespace

std::uint64_t StageTwoOptions::most_babies(Room room) const {
  room.free_bytes = std::min(room.free_bytes, most_bytes.value_or(room.free_bytes));
  return std::min(kMostBabies, room.spectra() - std::min(room.spectra(), kWorkingValues));
}

void StageTwoOptions::require_room(Room room, Exponent p) const {
  const std::uint64_t least = (kWorkingValues + 1) * room.spectrum_bytes;
  if (most_bytes.value_or(least) >= least) return;
  throw std::invalid_argument(
      fmt::format("stage 2 of M{} needs a Stage2MemoryMiB of at least {}", p, mebibytes(least)));
}

StageTwoRange range_of(const Snapshot& state) {
  return {number_of(state, kB1), number_of(state, kB2), number_of(state, kCovered)};
}

std::unique_ptr<Computation> take_up_stage_two(Engine& engine, const Snapshot& state, const StageTwoOptions& options) {
  const Room room = engine.room();
  options.require_room(room, engine.exponent());
  return std::make_unique<StageTwo>(engine, state, options, room);
}

}  // namespace lehmer::pm1
