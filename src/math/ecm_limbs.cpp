// ECM for numbers that fit the limb arithmetic. A state holds the rungs of a batch side by side in one integer, and the
// x of the batch before in another.
#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

#include "engine/host_limits.hpp"
#include "engine/host_threads.hpp"
#include "math/ecm_curve.hpp"
#include "math/ecm_method.hpp"
#include "math/ecm_separation.hpp"
#include "math/libecm.hpp"

namespace lehmer::ecm {
namespace {

constexpr const char* kRungs = "rungs";
constexpr const char* kEndings = "endings";
constexpr std::size_t kNumbersOfRung = 4;
/// Fewer curves are not worth a thread.
constexpr std::size_t kGrain = 256;
/// GMP-ECM's own choice, which its library leaves to the caller.
constexpr std::size_t kMostWordsForNtt = 30;
/// If so many curves cannot separate the factors of n, they are small, or n is a perfect power.
constexpr std::size_t kMaxSeparationAttempts = 4;

/// Numbers below n, each in as many words as n has.
class Shelf {
 public:
  Shelf(const mpz_class& n, std::size_t count) : width_(mpz_size(n.get_mpz_t())), words_(count * width_) {}

  /// Throws Fault if it holds more.
  Shelf(const mpz_class& n, std::size_t count, const mpz_class& all) : Shelf(n, count) {
    if (mpz_size(all.get_mpz_t()) > words_.size()) throw Fault(FaultKind::kImpossibleState, "it has too many curves");
    put(0, all);
  }

  void put(std::size_t index, const mpz_class& x) {
    std::copy_n(mpz_limbs_read(x.get_mpz_t()), mpz_size(x.get_mpz_t()), &words_[index * width_]);
  }
  [[nodiscard]] mpz_class at(std::size_t index) const { return joined(index * width_, width_); }
  [[nodiscard]] mpz_class all() const { return joined(0, words_.size()); }

  [[nodiscard]] Rung rung(std::size_t curve) const {
    const std::size_t first = kNumbersOfRung * curve;
    return {{at(first), at(first + 1)}, {at(first + 2), at(first + 3)}};
  }

 private:
  [[nodiscard]] mpz_class joined(std::size_t first, std::size_t count) const {
    mpz_class x;
    mpz_import(x.get_mpz_t(), count, -1, sizeof(mp_limb_t), 0, 0, &words_[first]);
    return x;
  }

  std::size_t width_;
  std::vector<mp_limb_t> words_;
};

void for_each_curve(const Batch& batch, const std::function<void(std::size_t)>& work) {
  share_out(batch.count, kGrain, [&](std::size_t first, std::size_t end) {
    for (std::size_t curve = first; curve < end; ++curve) work(curve);
  });
}

/// Half of the host's memory limit is shared among the cores, but none gets more than is of much use.
double stage_two_bytes() {
  return std::min(static_cast<double>(get_host_memory_limit()) / 2 / static_cast<double>(host_cores()), 2e9);
}

/// What libecm's stage 2 finds: 1 for nothing.
mpz_class stage_two(const Task& task, std::uint32_t sigma, const mpz_class& x, const std::atomic<bool>& abandoned) {
  // libecm refuses a curve whose (A + 2) / 4 is 0, 1 or -1/8 modulo n, as a tiny n may have it.
  const mpz_class unit = mpz_class(1) << 32;
  if (sigma * (unit - sigma) * (unit / 8 + sigma) % task.n == 0) return 1;
  static thread_local const std::atomic<bool>* flag = nullptr;  // The callback takes no argument.
  flag = &abandoned;
  const auto b1 = static_cast<double>(task.b1);
  const std::optional<mpz_class> divisor = run_libecm(task.n, b1, [&](ecm_params params) {
    params->param = ECM_PARAM_BATCH_32BITS_D;
    mpz_set_ui(params->sigma, sigma);
    mpz_set(params->x, x.get_mpz_t());
    params->B1done = b1;
    mpz_set_ui(params->B2, task.b2);
    params->maxmem = stage_two_bytes();
    params->use_ntt = static_cast<int>(mpz_size(task.n.get_mpz_t()) <= kMostWordsForNtt);
    params->nobase2step2 = 1;  // Its code for Fermat numbers keeps global state.
    params->stop_asap = [] { return static_cast<int>(flag->load()); };
  });
  if (!divisor) throw std::runtime_error("libecm has failed in stage 2 of sigma " + std::to_string(sigma));
  return *divisor;
}

/// For a curve that has found n itself in `stage`: two complementary divisors, or nothing if it cannot separate them.
std::vector<Find> split_whole_number(const Task& task, std::uint32_t sigma, int stage,
                                     const std::atomic<bool>& abandoned) {
  const auto find_divisor = [&](const CurvePoint& point) {
    const Ending ending = ending_of(task.n, point);
    return stage == 1 || ending.x == 0 ? ending.divisor : stage_two(task, sigma, ending.x, abandoned);
  };
  const std::optional<mpz_class> divisor = separate_factors(task.n, sigma, task.b1, find_divisor, abandoned);
  if (!divisor) return {};
  const mpz_class cofactor = task.n / *divisor;
  return {{sigma, stage, std::min(*divisor, cofactor)}, {sigma, stage, std::max(*divisor, cofactor)}};
}

/// Replaces the finds of a stage by proper divisors if all of them are n itself.
std::vector<Find> separate_finds(const Task& task, std::vector<Find> finds, const std::atomic<bool>& abandoned) {
  if (!std::ranges::all_of(finds, [&](const Find& find) { return find.divisor == task.n; })) return finds;
  for (const Find& find : std::span(finds).first(std::min(finds.size(), kMaxSeparationAttempts))) {
    if (auto parts = split_whole_number(task, find.sigma, find.stage, abandoned); !parts.empty()) return parts;
  }
  return finds;
}

Harvest keep(const Task& task, const Batch& batch, const Rungs& rungs) {
  Shelf shelf(task.n, kNumbersOfRung * batch.count);
  for_each_curve(batch, [&](std::size_t curve) {
    const auto [low, high] = rungs(curve);
    std::size_t index = kNumbersOfRung * curve;
    for (const mpz_class* number : {&low.x, &low.z, &high.x, &high.z}) shelf.put(index++, *number);
  });
  return {{{kRungs, shelf.all()}}};
}

Harvest end_stage_one(const Task& task, const Batch& batch, const Rungs& rungs) {
  std::vector<mpz_class> xs(batch.count);
  std::vector<mpz_class> divisors(batch.count);
  Shelf shelf(task.n, batch.count);
  for_each_curve(batch, [&](std::size_t curve) {
    const Rung rung = rungs(curve);
    require_rung(task.n, batch.sigma(curve), rung);
    Ending ending = ending_of(task.n, rung.low);
    shelf.put(curve, ending.x);
    xs[curve] = std::move(ending.x);
    divisors[curve] = std::move(ending.divisor);
  });
  if (task.save) task.save(batch.first_sigma, xs);

  Harvest harvest;
  if (task.has_stage_two()) harvest.values[kEndings] = shelf.all();
  for (std::size_t curve = 0; curve < batch.count; ++curve) {
    if (divisors[curve] != 1) harvest.finds.push_back({batch.sigma(curve), 1, std::move(divisors[curve])});
  }
  harvest.finds = separate_finds(task, std::move(harvest.finds), /*abandoned=*/false);
  return harvest;
}

class LimbMethod final : public Method {
 public:
  LimbMethod(Task task, std::string engine_name, std::function<std::unique_ptr<CurveEngine>()> make_engine)
      : task_(std::move(task)), engine_name_(std::move(engine_name)), make_engine_(std::move(make_engine)) {}

  [[nodiscard]] HostShare host_share() const override {
    return task_.has_stage_two() ? HostShare::kStageTwo : HostShare::kNone;
  }

  void check(const Snapshot& state, const Batch& batch, const Position& /*position*/) const override {
    const Shelf shelf = rungs_in(state, batch);
    for_each_curve(batch, [&](std::size_t curve) { require_rung(task_.n, batch.sigma(curve), shelf.rung(curve)); });
  }

  [[nodiscard]] HostWork host_work(const Snapshot& state, const Batch& batch) const override {
    return [task = task_, batch, xs = Shelf(task_.n, batch.count, value_of(state, kEndings))](
               std::size_t curve, const std::atomic<bool>& abandoned) -> std::vector<Find> {
      const mpz_class x = xs.at(curve);
      const mpz_class divisor = x == 0 ? 1 : stage_two(task, batch.sigma(curve), x, abandoned);
      if (divisor == 1) return {};
      return separate_finds(task, {{batch.sigma(curve), 2, divisor}}, abandoned);
    };
  }

  void restore(const Snapshot& state, const Batch& batch, const Position& position) override {
    if (!engine_) engine_ = make_engine_();
    batch_ = batch;
    if (position.stage_one_done == 0) {
      engine_->load(batch.first_sigma, batch.count, [](std::size_t /*curve*/) { return first_rung(); });
    } else {
      const Shelf shelf = rungs_in(state, batch);
      engine_->load(batch.first_sigma, batch.count, [&](std::size_t curve) { return shelf.rung(curve); });
    }
  }

  void climb(const std::vector<bool>& bits) override { engine_->climb(bits); }
  void inject_fault(FaultInjection injection) override { engine_->inject_fault(std::move(injection)); }

  [[nodiscard]] std::future<Harvest> snapshot(const Position& position) override {
    return std::async(std::launch::deferred, position.round_ended ? end_stage_one : keep, task_, batch_,
                      engine_->read());
  }

  [[nodiscard]] Health sync() override {
    if (engine_) engine_->sync();
    return {};
  }

  void release() override { engine_.reset(); }
  [[nodiscard]] EngineInfo engine() const override { return {engine_name_}; }

 private:
  [[nodiscard]] Shelf rungs_in(const Snapshot& state, const Batch& batch) const {
    return {task_.n, kNumbersOfRung * batch.count, value_of(state, kRungs)};
  }

  Task task_;
  std::string engine_name_;
  std::function<std::unique_ptr<CurveEngine>()> make_engine_;
  std::unique_ptr<CurveEngine> engine_;
  Batch batch_;
};

}  // namespace

std::unique_ptr<Method> limb_method(Task task, std::string engine_name,
                                    std::function<std::unique_ptr<CurveEngine>()> make_engine) {
  return std::make_unique<LimbMethod>(std::move(task), std::move(engine_name), std::move(make_engine));
}

}  // namespace lehmer::ecm
