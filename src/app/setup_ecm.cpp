// Sets ECM up: reads the number, fills in what the order leaves open, and chooses between limbs and transforms.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>
#include <stdexcept>

#include "app/setup.hpp"
#include "ecm/curves.hpp"
#include "engine/bits.hpp"
#include "engine/cpu_engine.hpp"
#include "engine/host_threads.hpp"
#include "engine/mersenne.hpp"
#include "math/ecm.hpp"
#include "math/ecm_ledger.hpp"
#include "math/expression.hpp"
#include "math/factors.hpp"
#include "math/fermat_factors.hpp"
#include "math/known_factors.hpp"
#include "math/prime_cofactor.hpp"
#include "storage/gmp_ecm_file.hpp"

namespace lehmer {
namespace {

constexpr std::uint64_t kLargestB1 = 4'000'000'000;
constexpr std::uint64_t kLargestB2 = 100'000'000'000'000;
constexpr std::uint64_t kMostCurves = 10'000'000;
constexpr std::uint64_t kUsualB2OverB1 = 100;
constexpr std::uint64_t kLeastSigma = 2;
constexpr std::size_t kLongestName = 40;
/// For each core. Enough that the cores seldom wait for the last of them.
constexpr std::uint64_t kBatchOnCpu = 16;
/// A cofactor is tested for primality at each start if that takes less than a minute or so.
constexpr Exponent kLongestTestedOnCpu = 150'000;
constexpr Exponent kLongestTestedOnCard = 1'500'000;

template <class... Parts>
void require(bool condition, fmt::format_string<Parts...> complaint, Parts&&... parts) {
  if (!condition) throw std::invalid_argument(fmt::format(complaint, std::forward<Parts>(parts)...));
}

bool fits_limbs(const ecm::Task& task) {
  return bit_length(task.n) <= kWidestNumberBits ||
         (task.p != 0 && task.p <= kWidestMersenne && 2 * bit_length(task.n) > task.p + 1);
}

/// Sets the task's number to 2^order.p + 1, less its known factors.
void set_plus_one_number(const EcmOrder& order, ecm::Task& task) {
  const std::string number = fmt::format("2^{}+1", order.p);
  require(order.p >= 1 && order.p <= kMostExpressionBits, "{} is outside ECM's range of 2 to {} bits", number,
          kMostExpressionBits);
  task.plus_one_exponent = order.p;
  task.known_factors = add_fermat_factors(order.p, order.known_factors);
  task.n = (mpz_class(1) << order.p) + 1;
  for (const mpz_class& factor : task.known_factors) {
    require(is_proper_divisor(factor, task.n), "{:.80} is not a proper factor of {} less the factors before it",
            factor.get_str(), number);
    task.n /= factor;
  }
  // Past the width of the limb kernels, the arithmetic is modulo 2^(2p) - 1, which n divides.
  task.p = bit_length(task.n) > kWidestNumberBits ? 2 * order.p : 0;
  const bool is_cofactor = !task.known_factors.empty();
  task.text = is_cofactor ? fmt::format("({})/{}", number, product_of(task.known_factors).get_str()) : number;
  task.name = is_cofactor ? number + "'s cofactor" : number;
}

/// With the number and its bounds.
ecm::Task task_of(const EcmOrder& order) {
  ecm::Task task{.n = 0, .p = order.p, .known_factors = order.known_factors, .b1 = order.b1};
  task.b2 = std::max(order.b2.value_or(kUsualB2OverB1 * order.b1), order.b1);
  if (order.plus_one) {
    set_plus_one_number(order, task);
    return task;
  }
  if (order.number.empty() && order.p != 0) {
    require(order.p <= kMostExpressionBits, "M{} is too large for ECM, which takes up to {} bits", order.p,
            kMostExpressionBits);
    require_known_factors(order.p, order.known_factors);
    task.n = mersenne(order.p) / product_of(order.known_factors);
  } else {
    task.n = evaluate(order.number);
    if (task.n > 1 && mpz_odd_p(task.n.get_mpz_t())) task.p = mersenne_exponent_of(task.n).value_or(0);
  }
  require(task.n > 1, "the number is less than 2, and has no factors to find");

  // 21 divides 2^6 - 1, and nobody would name it so.
  if (!order.number.empty() && !is_probable_prime(task.p)) {
    std::ranges::copy_if(order.number, std::back_inserter(task.text), [](char letter) { return letter > ' '; });
    task.name = task.text.size() <= kLongestName ? task.text : fmt::format("a number of {} bits", bit_length(task.n));
  } else {
    const mpz_class known = mersenne(task.p) / task.n;
    task.text = known == 1 ? fmt::format("2^{}-1", task.p) : fmt::format("(2^{}-1)/{}", task.p, known.get_str());
    task.name = fmt::format("M{}{}", task.p, known == 1 ? "" : "'s cofactor");
  }
  return task;
}

void require_curves(const EcmOrder& order) {
  require(order.b1 >= 2 && order.b1 <= kLargestB1, "B1 must be from 2 to {}", kLargestB1);
  const std::uint64_t b2 = order.b2.value_or(0);
  require(b2 == 0 || (b2 >= order.b1 && b2 <= kLargestB2), "B2 must be 0, or from B1 to {}", kLargestB2);
  const std::uint64_t curves = order.curves.value_or(1);
  require(curves >= 1 && curves <= kMostCurves, "the number of curves must be from 1 to {}", kMostCurves);
  if (!order.sigma) return;
  require(order.p == 0, "a sigma in a work line means a curve of Suyama's, which this program does not run");
  require(*order.sigma >= kLeastSigma && *order.sigma <= ecm::kSigmas - curves,
          "every curve's sigma must be from {} to {}", kLeastSigma, ecm::kSigmas - 1);
}

/// Its primality is left until there is an engine.
bool is_long_cofactor(const ecm::Task& task) {
  return bit_length(task.n) > kWidestNumberBits && bit_length(task.n) < task.p;
}

void require_composite_cofactor(const ecm::Task& task, Engine& engine, const RunContext& context) {
  if (task.p > (engine.length() == 0 ? kLongestTestedOnCpu : kLongestTestedOnCard)) {
    return context.observer.note(fmt::format("{} is taken to be composite; 'lehmer prp' would tell.", task.name));
  }
  context.observer.note(fmt::format("Testing whether {} is prime.", task.name));
  const bool prime = is_probable_prime_cofactor(engine, task.n, sign_of_life(context));
  require(!prime, "{} is probably prime, and has no factors to find", task.name);
}

/// About as many as find, two times in three, a factor of the size that B1 suits.
std::uint64_t usual_curves(std::uint64_t b1) { return static_cast<std::uint64_t>(2 * std::sqrt(b1)); }

/// A rough guess, by which long work is kept off the CPU.
Seconds time_on_cpu(const ecm::Task& task) {
  const double limbs = static_cast<double>(bit_length(task.n)) / 27 + 12;
  const double stage_one = 6e-9 * limbs * limbs * static_cast<double>(ecm::stage_one_iterations(task.b1));
  const double stage_two = task.has_stage_two() ? 4e-7 * limbs * std::pow(task.b2, 0.55) : 0;
  const auto curves = static_cast<double>(task.curves);
  return Seconds((stage_one + stage_two) * curves / std::min(static_cast<double>(host_cores()), curves));
}

decltype(ecm::Task::save) saver(const EcmOrder& order, const ecm::Task& task, const Workshop& workshop) {
  if (order.save_file.empty() || !workshop.keeps_files()) return {};
  return std::bind_front(&GmpEcmFile::append,
                         std::make_shared<GmpEcmFile>(order.save_file, task.n, task.text, task.b1));
}

/// Sets the batch, and the number of curves if they are `as_many_as_fit`.
std::unique_ptr<ecm::Method> limb_method(ecm::Task& task, bool as_many_as_fit, const Workshop& workshop) {
  const std::optional<gpu::Card> card = workshop.card(time_on_cpu(task));
  if (!card) {
    task.batch = kBatchOnCpu * host_cores();
    return ecm::limb_method(task, "cpu", [n = task.n] { return make_cpu_curve_engine(n); });
  }
  const std::vector<gpu::CurvePlan> plans = gpu::curve_plans(*card, task.n, as_many_as_fit ? kMostCurves : task.curves);
  require(!plans.empty(), "{} is too wide for this card's shared memory", task.name);
  const gpu::CurvePlan& plan = plans.front();
  task.batch = plan.batch;
  if (as_many_as_fit) task.curves = plan.batch;
  return ecm::limb_method(task, "limb",
                          [card = *card, n = task.n, plan] { return gpu::make_curve_engine(card, n, plan); });
}

}  // namespace

void require_valid(const EcmOrder& order) {
  require_curves(order);
  const ecm::Task task = task_of(order);
  require(task.n == 2 || mpz_odd_p(task.n.get_mpz_t()), "{} is even: divide it by 2 until it is odd", task.name);
  require(task.p != 0 || fits_limbs(task), "{} is too large: past {} bits, ECM takes only divisors of 2^p-1", task.name,
          kWidestNumberBits);
  if (is_long_cofactor(task)) return;
  const std::optional<bool> known = bit_length(task.n) == task.p ? is_known_prime(task.p) : std::nullopt;
  require(!(known ? *known : is_probable_prime(task.n)), "{} is {}prime, and has no factors to find", task.name,
          known || bit_length(task.n) <= 64 ? "" : "probably ");
}

Setup set_up(const EcmOrder& order, const Workshop& workshop) {
  ecm::Task task = task_of(order);
  task.save_name = order.save_file.filename();
  task.curves = order.curves.value_or(order.sigma ? 1 : usual_curves(task.b1));

  Setup setup;
  std::unique_ptr<ecm::Method> method;
  if (fits_limbs(task)) {
    if (is_long_cofactor(task)) require_composite_cofactor(task, *make_cpu_engine(task.p), workshop.context);
    task.save = saver(order, task, workshop);
    method = limb_method(task, !order.curves && !order.sigma && !task.has_stage_two(), workshop);
  } else {
    constexpr std::uint64_t kSquaringsPerStep = 12;
    const std::uint64_t squarings = kSquaringsPerStep * ecm::stage_one_iterations(task.b1) * task.curves;
    EngineSource& engines = setup.keep(workshop.engines(task.p, squarings));
    if (is_long_cofactor(task)) require_composite_cofactor(task, *engines.make(), workshop.context);
    task.save = saver(order, task, workshop);
    method = ecm::transform_method(task, engines, workshop.command.stage_two_bytes.value_or(UINT64_MAX));
  }
  std::random_device entropy;
  task.first_sigma = static_cast<std::uint32_t>(
      order.sigma.value_or(std::uniform_int_distribution(kLeastSigma, ecm::kSigmas - task.curves)(entropy)));

  setup.job = ecm::make_job(std::move(task), std::move(method), sign_of_life(workshop.context));
  return setup;
}

}  // namespace lehmer
