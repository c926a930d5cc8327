// What the ECM job is given: the task, and one of two methods for the card's share of it.
//
// Curves are run in batches. A batch's round on the card is stage 1, a bit of the multiplier to an iteration, and for
// some methods stage 2 as well. It may leave work for the host, which is done during the next round.
#pragma once

#include <gmpxx.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/curve_engine.hpp"
#include "job/job.hpp"
#include "job/order.hpp"

namespace lehmer::ecm {

struct Task {
  mpz_class n;              ///< Odd and composite.
  Exponent p = 0;           ///< If not 0, n divides 2^p - 1.
  std::string text{};       ///< For n, in full.
  std::string name{};       ///< For messages.
  Factors known_factors{};  ///< Their product is (2^p - 1) / n. If there are none, it is split for the result.
  std::uint64_t b1 = 0;
  std::uint64_t b2 = 0;  ///< Equal to B1 for no stage 2.
  /// For a new job; a saved one keeps its own.
  std::uint64_t curves = 0;
  std::uint64_t batch = 1;
  std::uint32_t first_sigma = 0;
  /// If set, it is told the x of each curve of a batch after stage 1, or 0 where there is none. Any thread may call it,
  /// also after the job is gone.
  std::function<void(std::uint32_t first_sigma, std::span<const mpz_class> xs)> save{};
  std::string save_name{};  ///< Of the file that they go to. A job keeps to it once a batch has ended.
  /// If not 0, the result names the number as 2^this + 1, and `known_factors` are what divides that down to n.
  Exponent plus_one_exponent = 0;

  [[nodiscard]] bool has_stage_two() const { return b2 > b1; }
};

struct Batch {
  std::uint32_t first_sigma = 0;
  std::size_t count = 0;

  [[nodiscard]] std::uint32_t sigma(std::size_t curve) const { return first_sigma + static_cast<std::uint32_t>(curve); }
};

/// A divisor of n other than 1, but maybe n itself.
struct Find {
  std::uint32_t sigma = 0;
  int stage = 0;
  mpz_class divisor;
};

/// A place in a round.
struct Position {
  std::uint64_t stage_one_done = 0;
  std::uint64_t stage_two_done = 0;
  bool round_ended = false;
};

/// At the end of a round, the values are those that the host's work needs. Before it, they are those to resume from.
struct Harvest {
  Values values;
  std::vector<Find> finds{};
};

/// How the names of the values for the host begin.
inline constexpr std::string_view kLeftToHost = "ending";

/// The host's work on one curve of a batch. It refers to no job or method, and may give up once it is `abandoned`.
using HostWork = std::function<std::vector<Find>(std::size_t curve, const std::atomic<bool>& abandoned)>;

enum class HostShare : std::uint8_t { kNone, kDivisors, kStageTwo };

/// The calls that Job has too mean the same here, and the constant ones may likewise come from any thread.
class Method : public Opaque {
 public:
  [[nodiscard]] virtual HostShare host_share() const = 0;
  /// The iterations of stage 2 in a round. Each costs about as much as one of stage 1.
  [[nodiscard]] virtual std::uint64_t stage_two_iterations() const { return 0; }

  /// For a position inside a round.
  virtual void check(const Snapshot& state, const Batch& batch, const Position& position) const = 0;
  /// For a state that holds what the batch's round has left. Throws Fault if it does not.
  [[nodiscard]] virtual HostWork host_work(const Snapshot& state, const Batch& batch) const = 0;

  /// At the start of a round, the state has nothing to give.
  virtual void restore(const Snapshot& state, const Batch& batch, const Position& position) = 0;
  virtual void climb(const std::vector<bool>& bits) = 0;
  /// Until so many of its iterations are done. It asks `may_wait` often in what takes long, and is false if it gave up.
  virtual bool continue_stage_two(std::uint64_t /*done*/, const std::function<bool()>& /*may_wait*/) { return true; }
  virtual void inject_fault(FaultInjection injection) = 0;
  /// Not at the start of a round.
  [[nodiscard]] virtual std::future<Harvest> snapshot(const Position& position) = 0;
  [[nodiscard]] virtual Health sync() = 0;
  virtual bool change_length(LengthChange /*change*/) { return false; }
  virtual void release() = 0;
  [[nodiscard]] virtual EngineInfo engine() const = 0;
};

/// Stage 1 of many curves at once on a CurveEngine, and stage 2 from libecm on the host.
[[nodiscard]] std::unique_ptr<Method> limb_method(Task task, std::string engine_name,
                                                  std::function<std::unique_ptr<CurveEngine>()> make_engine);

/// Both stages of one curve at a time on a transform engine, modulo 2^p - 1. The source must outlive the method. Stage
/// 2 keeps at most `most_bytes` on the card.
[[nodiscard]] std::unique_ptr<Method> transform_method(Task task, EngineSource& engines, std::uint64_t most_bytes);

}  // namespace lehmer::ecm
