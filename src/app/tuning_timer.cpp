// A fair time needs a dense residue, since zeros draw less power and so run at a higher clock, and needs the launches
// that a test uses, which for short iterations are replays of a graph.
#include "app/tuning_timer.hpp"

#include <algorithm>
#include <cmath>

#include "work/policy.hpp"
#include "work/supervisor.hpp"

namespace lehmer {
namespace {

/// Long enough to hide the host's wake-up after a sync.
constexpr Seconds kPassTime{0.015};
/// An engine records a graph of this many iterations in its first chain that is so long, and replays it from then on.
constexpr std::uint64_t kGraphIterations = 128;
/// Slower iterations hide their launches, so they need no graph and a shorter chain serves.
constexpr Seconds kSlowIteration{250e-6};
/// Each squaring doubles the bits, so this many turn p / 32 random bits, which are quick to make, into p.
constexpr std::uint64_t kFillingIterations = 6;
constexpr std::uint64_t kMinChainIterations = 4;

mpz_class seed_value(Exponent p) {
  gmp_randclass random(gmp_randinit_lc_2exp_size, 128);
  random.seed(p);
  return random.get_z_bits(p / 32 + 1);
}

}  // namespace

Measurement time_transform(const gpu::Card& card, const Transform& transform, Exponent p, std::uint32_t passes,
                           const GpuDoor& door, const std::function<bool()>& enough) {
  const DeviceWatch set_up_watch;
  const Seconds start = door.now();
  const auto engine = door.make_engine(card, transform.method, p, transform.length, transform.variant);
  const auto x = engine->new_residue();
  const Seconds set_up = door.now() - start;

  bool healthy = true;
  const auto time_chain = [&](std::uint64_t count) {
    const DeviceWatch watch(RunPolicy{}.hang_time);
    const Seconds from = door.now();
    engine->square_unverified(*x, count);  // As in a PRP test, which is most work.
    const Health health = engine->sync();
    healthy = healthy && !health.invalid && health.max_roundoff <= RunPolicy{}.roundoff_limit;
    return std::max((door.now() - from) / count, Seconds{1e-9});
  };

  engine->load(*x, seed_value(p));
  time_chain(kFillingIterations);
  Seconds rough = time_chain(kMinChainIterations);
  std::uint64_t unit = kMinChainIterations;
  if (rough < kSlowIteration) {
    unit = kGraphIterations;
    rough = std::min(rough, time_chain(unit));
  }

  std::optional<Seconds> best;
  for (std::uint32_t pass = 0; pass < passes && healthy && !(best && enough && enough()); ++pass) {
    const auto units = static_cast<std::uint64_t>(std::ceil(kPassTime / best.value_or(rough) / unit));
    const Seconds each = time_chain(units * unit);
    best = std::min(best.value_or(each), each);
  }
  return {healthy ? best : std::nullopt, set_up};
}

}  // namespace lehmer
