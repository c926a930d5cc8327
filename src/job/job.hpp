// What a job is: a long computation that one runner can step, save, roll back and finish without knowing which.
//
// A job counts its work in iterations, which only go up, through one phase or several. Its whole state at one iteration
// is a Snapshot of plain integers, so a state saved on one engine and length resumes on any other. Like an engine, a
// job queues its work: neither the iterations nor a snapshot may be trusted until the sync() after them has come back
// healthy.
//
// A state is judged twice. check() is cheap, and every state passes it before it is used or saved. An audit takes CPU
// seconds, so the runner has one done while the work goes on: now and then, after each phase, and at the end. If it
// fails, the job goes back to the last audited state.
#pragma once

#include <gmpxx.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "engine/engine.hpp"
#include "engine/fault.hpp"

namespace lehmer {

using Seconds = std::chrono::duration<double>;

/// None is negative.
using Values = std::map<std::string, mpz_class>;

struct Snapshot {
  std::uint64_t iteration = 0;  ///< How many are done.
  Values values;

  bool operator==(const Snapshot&) const = default;
};

/// A stretch of iterations that cost about the same.
struct Phase {
  std::uint64_t first = 0;
  std::uint64_t last = 0;
  std::string name{};  ///< Such as "stage 2". Empty for a job's main one.
  /// What the user is told as it begins or is resumed, if anything.
  std::string announcement{};
  /// An iteration before the last at which the job must be read and restored, as it is after each phase.
  std::optional<std::uint64_t> pause{};

  /// For work with no residue to show, the speed is shown as credit / seconds for one iteration, and then the unit.
  double credit = 0;
  std::string credit_unit{};  ///< Such as "curves/s".
};

/// What a job computes on.
struct EngineInfo {
  std::string name;
  std::uint32_t length = 0;  ///< In words; 0 for an engine without a transform.

  bool operator==(const EngineInfo&) const = default;
};

/// A costly look at a state on the CPU: a check that vouches for the work that led to it, or a search for its outcome.
struct Audit {
  std::string name;  ///< Such as "Jacobi check".
  /// Throws Fault. It refers to no job or engine, since it may be abandoned and outlive them. Any values that it
  /// returns, such as a factor, are added to that state and all later ones; if that finishes it, the job ends there. It
  /// may be empty, for a job that needs no audits.
  std::function<Values(const Snapshot&)> run;
  Seconds cost{};          ///< A guess at its CPU time.
  bool conclusive = true;  ///< False if errors have a fair chance of passing.
};

enum class LengthChange : std::uint8_t { kLonger, kShorter };

/// What a finished job has found.
struct Result {
  using Object = std::map<std::string, std::variant<std::uint64_t, std::string>>;
  using Value = std::variant<std::uint64_t, bool, std::string, std::vector<std::string>, Object>;

  /// The job's own PrimeNet fields, in order. Where and when it ran is added for it.
  std::vector<std::pair<std::string, Value>> fields;
  /// The same for people, in one sentence.
  std::string summary;
  /// A prime: the checkpoints are evidence, to be kept.
  bool discovery = false;
  /// What the user should do next, if anything.
  std::string advice{};
  /// It cancels what is left of the job's work line.
  bool factor_found = false;
  /// The name of a document in the job's blob store that goes to the folder of proofs, if any.
  std::string proof{};
};

/// Supplies a job's engines, so that the job need not know of cards and lengths.
class EngineSource : public Opaque {
 public:
  /// A new engine of the current length.
  [[nodiscard]] virtual std::unique_ptr<Engine> make() = 0;
  /// Moves on to a longer length. False, with nothing changed, if there is none.
  virtual bool lengthen() = 0;
  /// Moves to a shorter length that can hold the exponent. False, with nothing changed, if there is none.
  virtual bool shorten() { return false; }
};

class Job : public Opaque {
 public:
  // What the job is. These and the next group may be called from any thread, at any time.

  /// 0 for a number that is no Mersenne number.
  [[nodiscard]] virtual Exponent exponent() const = 0;
  /// How messages name the number.
  [[nodiscard]] virtual std::string subject() const { return "M" + std::to_string(exponent()); }
  [[nodiscard]] virtual Audit audit() const { return {}; }
  /// Whether the job's checks vouch for every iteration, which they cannot do for work that another program did.
  [[nodiscard]] virtual bool is_strongly_checked() const { return false; }
  /// Whether a snapshot costs the card so much that none should be taken only to show life.
  [[nodiscard]] virtual bool has_costly_snapshots() const { return false; }
  /// The disk is full: deletes some of what the job has stored and can do without. False if there is no more of that.
  [[nodiscard]] virtual bool free_some_disk() const { return false; }

  // What a snapshot means.

  /// The state before the first iteration.
  [[nodiscard]] virtual Snapshot first_state() const = 0;
  /// Throws Fault if no correct run can be in this state. The rest of the group takes only states that pass.
  virtual void check(const Snapshot& state) const = 0;
  /// That of the next iteration. A finished state has one that ends at its own iteration.
  [[nodiscard]] virtual Phase phase(const Snapshot& state) const = 0;
  [[nodiscard]] bool is_finished(const Snapshot& state) const { return phase(state).last == state.iteration; }
  /// Throws std::invalid_argument if the user asked for something that a saved state contradicts.
  virtual void require_compatible(const Snapshot& /*state*/) const {}
  /// Such as "LL test of M127, shift 5".
  [[nodiscard]] virtual std::string describe(const Snapshot& state) const = 0;
  /// A sentence on which errors the checks would catch.
  [[nodiscard]] virtual std::string describe_checks(const Snapshot& state) const = 0;
  /// The 64 bits by which people compare runs.
  [[nodiscard]] virtual std::uint64_t res64(const Snapshot& /*state*/) const { return 0; }
  /// By how many bits the engine's value is rotated in this state.
  [[nodiscard]] virtual Exponent shift(const Snapshot& /*state*/) const { return 0; }
  /// The meaning of a finished state, once that is audited. It may be asked again after a crash.
  [[nodiscard]] virtual Result conclude(const Snapshot& state, const FaultCounts& faults) const = 0;

  // The computation. One thread drives it, and starts with restore(). Any of it may throw Fault.

  /// Goes to a state, and makes the engines if there are none.
  virtual void restore(const Snapshot& state) = 0;
  /// Queues `count` more iterations, never past a pause or the end of a phase.
  virtual void advance(std::uint64_t count) = 0;
  /// Corrupts the next operation that has the fault's site, as a faulty GPU might.
  virtual void inject_fault(FaultInjection injection) = 0;
  /// Queues a copy of the state. The host's share of the work falls to the thread that calls get(), which throws Fault
  /// if the job computes its state twice and the two differ. That call comes after a healthy sync(), or not at all.
  [[nodiscard]] virtual std::future<Snapshot> snapshot() = 0;
  /// Sleeps until the queue is empty.
  [[nodiscard]] virtual Health sync() = 0;
  /// After sync(): whether the job has found something since its last snapshot, so that it should be saved at once.
  /// That state may begin another phase, or be finished.
  [[nodiscard]] virtual bool has_news() const { return false; }
  /// Gives up the state for another length, so restore() must follow. False, with nothing changed, if there is none.
  virtual bool change_length(LengthChange /*change*/) { return false; }
  /// Gives up the state and the engines, which frees the card.
  virtual void release() = 0;
  /// Of the latest restore().
  [[nodiscard]] virtual EngineInfo engine() const = 0;
};

/// Adds PrimeNet's `error-code` and, unless it would be empty, `errors`, which starts as `errors` is given.
void add_error_fields(Result& result, const FaultCounts& faults, Result::Object errors = {});

/// Throws Fault if the state has no such value.
[[nodiscard]] const mpz_class& value_of(const Snapshot& state, std::string_view name);
/// The same, and also unless it is at most `most`.
[[nodiscard]] std::uint64_t number_of(const Snapshot& state, std::string_view name, std::uint64_t most = UINT64_MAX);
/// The same, and also unless it is reduced modulo 2^p - 1. It makes no number of that size.
[[nodiscard]] const mpz_class& residue_of(const Snapshot& state, std::string_view name, Exponent p);

}  // namespace lehmer
