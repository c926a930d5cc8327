// ECM for large Mersenne numbers, one curve at a time.
//
// Stage 2 multiplies together x(mDQ) - x(jQ) over the pairs of a StageTwoPlan. That is one product for a pair only if
// the points have the same Z, and an inverse modulo such a number would keep the card waiting for seconds. So each is
// multiplied by the Z of all the others instead: first the baby steps among themselves, then with each block of giant
// steps.
#include <algorithm>
#include <deque>
#include <optional>
#include <utility>

#include "math/ecm_curve.hpp"
#include "math/ecm_method.hpp"
#include "math/ecm_points.hpp"
#include "math/engine_job.hpp"
#include "math/stage_two_plan.hpp"

namespace lehmer::ecm {
namespace {

/// A step of the ladder costs as much as covering the primes among about so many numbers.
constexpr std::uint64_t kNumbersPerIteration = 300;
constexpr StageTwoCosts kCosts{.giant_step = 20, .odd_number = 10};
/// More would gain little, and make the first step of the stage long.
constexpr std::uint64_t kMostBabies = 480;
constexpr std::size_t kMostGiants = 128;
/// The room of so many spectra is left for points and the like.
constexpr std::uint64_t kSpareSpectra = 24;

using Spectra = std::vector<std::unique_ptr<Spectrum>>;

/// Steps through an arithmetic progression of points, once the curve holds their difference.
class Walk {
 public:
  Walk(Engine& engine, EngineCurve& curve, std::pair<Point, Point> first_two)
      : engine_(engine),
        curve_(curve),
        here_(std::move(first_two.first)),
        next_(std::move(first_two.second)),
        spare_(curve.new_point()) {}

  [[nodiscard]] const Point& here() const { return here_; }

  void step() {
    engine_.copy(*spare_.x, *next_.x);
    engine_.copy(*spare_.z, *next_.z);
    curve_.add_held(spare_, &here_);
    std::swap(here_, next_);
    std::swap(next_, spare_);
  }

 private:
  Engine& engine_;
  EngineCurve& curve_;
  Point here_;
  Point next_;
  Point spare_;
};

class StageTwo {
 public:
  StageTwo(Engine& engine, EngineCurve& curve, const Point& q, const StageTwoRange& range, std::uint64_t most_bytes,
           std::function<bool()> may_wait)
      : engine_(engine),
        curve_(curve),
        may_wait_(std::move(may_wait)),
        plan_(range, shape_for(engine, range, most_bytes)) {
    engine.load(*denominator_, 1);
    auto [twice, thrice] = curve.multiples(q, 2);
    curve.hold(twice);
    Walk odd(engine, curve, {curve.copy(q), std::move(thrice)});
    std::uint32_t j = 1;
    take_to_one_denominator(babies_, plan_.babies().size(), [&](std::size_t index) -> const Point& {
      for (; j < plan_.babies()[index]; j += 2) odd.step();
      return odd.here();
    });

    Point stride = curve.multiples(q, plan_.d()).first;
    giant_walk_ = std::make_unique<Walk>(engine, curve, curve.multiples(stride, plan_.next_m()));
    curve.hold(stride);
  }

  /// Keeps `covered` true of the product.
  void cover(std::uint64_t end, Residue& product, std::uint64_t& covered) {
    while (covered < end) {
      if (block_.empty()) take_giant_steps();
      const Step& step = block_.front();
      for (const std::uint32_t baby : step.babies) {
        engine_.multiply_by_difference(product, *giants_[step.giant], *babies_[baby]);
      }
      covered = step.covered;
      block_.pop_front();
    }
  }

 private:
  struct Step {
    std::size_t giant;
    std::vector<std::uint32_t> babies;
    std::uint64_t covered;
  };

  static StageTwoShape shape_for(const Engine& engine, const StageTwoRange& range, std::uint64_t most_bytes) {
    Room room = engine.room();
    room.free_bytes = std::min(room.free_bytes, most_bytes);
    // Each baby step may bring a giant step and a Z with it.
    const std::uint64_t most = (std::max(room.spectra(), kSpareSpectra) - kSpareSpectra) / 3;
    return choose_shape(range, std::clamp<std::uint64_t>(most, 1, kMostBabies), kCosts);
  }

  /// Sets xs to the points' x times a new denominator. That is the old one times `gain_`, the product of their Z.
  template <class Points>
  void take_to_one_denominator(Spectra& xs, std::size_t count, Points point_at) {
    for (Spectra* spectra : {&xs, &zs_}) {
      while (spectra->size() < count) spectra->push_back(engine_.new_spectrum());
    }
    for (std::size_t i = 0; i < count; ++i) {
      const Point& point = point_at(i);
      engine_.prepare(*xs[i], *point.x);
      engine_.prepare(*zs_[i], *point.z);
      scale(*xs[i], *denominator_);
      engine_.multiply(*denominator_, *zs_[i]);
    }
    engine_.load(*gain_, 1);
    for (std::size_t i = count; i-- > 0;) {
      scale(*xs[i], *gain_);
      engine_.multiply(*gain_, *zs_[i]);
    }
  }

  /// The thousands of products between two giant steps are all made in loops that come here.
  void scale(Spectrum& x, const Residue& factor) {
    if (!may_wait_()) throw GivenUp();
    engine_.copy(*spare_, factor);
    engine_.multiply(*spare_, x);
    engine_.prepare(x, *spare_);
  }

  void take_giant_steps() {
    while (block_.size() < std::min(plan_.babies().size(), kMostGiants) && !plan_.done()) {
      std::vector<std::uint32_t> babies = plan_.next().babies;
      block_.push_back({block_.size(), std::move(babies), plan_.covered()});
    }
    if (block_.empty()) return block_.push_back({0, {}, plan_.covered()});
    take_to_one_denominator(giants_, block_.size(), [&](std::size_t index) -> const Point& {
      if (index > 0) giant_walk_->step();
      return giant_walk_->here();
    });
    giant_walk_->step();
    for (const auto& baby : babies_) scale(*baby, *gain_);
  }

  Engine& engine_;
  EngineCurve& curve_;
  std::function<bool()> may_wait_;
  StageTwoPlan plan_;
  std::unique_ptr<Residue> denominator_ = engine_.new_residue();
  std::unique_ptr<Residue> gain_ = engine_.new_residue();
  std::unique_ptr<Residue> spare_ = engine_.new_residue();
  Spectra babies_;
  Spectra giants_;
  Spectra zs_;
  std::unique_ptr<Walk> giant_walk_;
  std::deque<Step> block_;
};

class TransformMethod final : public Method {
 public:
  TransformMethod(Task task, EngineSource& engines, std::uint64_t most_bytes)
      : task_(std::move(task)), engine_(engines), most_bytes_(most_bytes) {}

  [[nodiscard]] HostShare host_share() const override { return HostShare::kDivisors; }

  [[nodiscard]] std::uint64_t stage_two_iterations() const override {
    return (task_.b2 - task_.b1 + kNumbersPerIteration - 1) / kNumbersPerIteration;
  }

  void check(const Snapshot& state, const Batch& batch, const Position& position) const override {
    const CurvePoint low = point_in(state, "low");
    if (position.stage_two_done == 0) {
      return require_rung(mersenne(task_.p), batch.first_sigma, {low, point_in(state, "high")});
    }
    static_cast<void>(residue_of(state, "product", task_.p));
    static_cast<void>(number_of(state, "covered", task_.b2));
  }

  [[nodiscard]] HostWork host_work(const Snapshot& state, const Batch& batch) const override {
    return [task = task_, sigma = batch.first_sigma, point = point_in(state, "ending"),
            product = residue_of(state, "ending-product", task_.p)](
               std::size_t /*curve*/, const std::atomic<bool>& /*abandoned*/) -> std::vector<Find> {
      if (task.save) task.save(sigma, std::vector{ending_of(task.n, point).x});
      const mpz_class divisor = gcd(reduce(point.z * product, task.p), task.n);
      const mpz_class early = gcd(point.z, divisor);
      std::vector<Find> finds;
      if (early != 1) finds.push_back({sigma, 1, early});
      if (divisor != early) finds.push_back({sigma, 2, divisor / early});
      return finds;
    };
  }

  void restore(const Snapshot& state, const Batch& batch, const Position& position) override {
    work_.reset();
    Engine& engine = engine_.get();
    work_ = std::make_unique<Work>(engine, batch.first_sigma);
    const bool begun = position.stage_one_done > 0;
    const bool in_stage_two = position.stage_two_done > 0;
    work_->restored_low = begun ? point_in(state, "low") : first_rung().low;
    work_->low = work_->curve.load(work_->restored_low);
    work_->high = work_->curve.load(begun && !in_stage_two ? point_in(state, "high") : first_rung().high);
    engine.load(*work_->product, in_stage_two ? value_of(state, "product") : 1);
    work_->covered = in_stage_two ? number_of(state, "covered") : 0;
  }

  void climb(const std::vector<bool>& bits) override {
    for (const bool bit : bits) work_->curve.climb(work_->low, work_->high, bit, nullptr);
  }

  bool continue_stage_two(std::uint64_t done, const std::function<bool()>& may_wait) override try {
    Work& work = *work_;
    const StageTwoRange range{task_.b1, task_.b2, work.covered};
    if (work.covered == task_.b2) return true;
    if (!work.stage_two) work.stage_two.emplace(engine_.get(), work.curve, work.low, range, most_bytes_, may_wait);
    // The plan's homes fill only the top of the range.
    const std::uint64_t start = StageTwoRange{task_.b1, task_.b2}.start();
    const mpz_class end = start + mpz_class(task_.b2 - start) * done / stage_two_iterations();
    work.stage_two->cover(end.get_ui(), *work.product, work.covered);
    return true;
  } catch (const GivenUp&) {
    work_->stage_two.reset();
    return false;
  }

  void inject_fault(FaultInjection injection) override { engine_.get().inject_fault(std::move(injection)); }

  [[nodiscard]] std::future<Harvest> snapshot(const Position& position) override {
    Engine& engine = engine_.get();
    const bool in_stage_two = position.stage_two_done > 0;
    std::map<std::string, std::future<mpz_class>> reads;
    Snapshot known;
    if (in_stage_two) {
      reads["product"] = engine.read(*work_->product);
      known.values = {{"low-x", work_->restored_low.x}, {"low-z", work_->restored_low.z}, {"covered", work_->covered}};
    } else {
      reads["low-x"] = engine.read(*work_->low.x);
      reads["low-z"] = engine.read(*work_->low.z);
      reads["high-x"] = engine.read(*work_->high.x);
      reads["high-z"] = engine.read(*work_->high.z);
    }
    auto harvest = [this, position, in_stage_two, batch = Batch{work_->sigma, 1}, state = std::move(known),
                    reads = std::move(reads)]() mutable -> Harvest {
      Values& values = state.values;
      for (auto& [name, value] : reads) values[name] = value.get();
      if (!position.round_ended) return {std::move(values)};
      check(state, batch, position);
      return {{{"ending-x", values["low-x"]},
               {"ending-z", values["low-z"]},
               {"ending-product", in_stage_two ? values["product"] : 1}}};
    };
    return std::async(std::launch::deferred, std::move(harvest));
  }

  [[nodiscard]] Health sync() override { return work_ ? engine_.get().sync() : Health{}; }

  bool change_length(LengthChange change) override {
    if (!engine_.choose_length(change)) return false;
    release();
    return true;
  }

  void release() override {
    work_.reset();
    engine_.release();
  }

  [[nodiscard]] EngineInfo engine() const override {
    return engine_.info().name.empty() ? EngineInfo{"cpu"} : engine_.info();
  }

 private:
  struct Work {
    Work(Engine& engine, std::uint32_t its_sigma)
        : sigma(its_sigma), curve(engine, sigma), product(engine.new_residue()) {}

    std::uint32_t sigma;
    EngineCurve curve;
    CurvePoint restored_low;  ///< In stage 2, the checked end of stage 1. The card's copy is never read back.
    Point low;
    Point high;
    std::unique_ptr<Residue> product;
    std::uint64_t covered = 0;
    std::optional<StageTwo> stage_two;
  };

  [[nodiscard]] CurvePoint point_in(const Snapshot& state, const std::string& name) const {
    return {residue_of(state, name + "-x", task_.p), residue_of(state, name + "-z", task_.p)};
  }

  Task task_;
  HeldEngine engine_;
  std::uint64_t most_bytes_;
  std::unique_ptr<Work> work_;
};

}  // namespace

std::unique_ptr<Method> transform_method(Task task, EngineSource& engines, std::uint64_t most_bytes) {
  return std::make_unique<TransformMethod>(std::move(task), engines, most_bytes);
}

}  // namespace lehmer::ecm
