// A job on one engine, whose phases are each a computation of its own.
#pragma once

#include <cstdint>
#include <exception>
#include <future>
#include <memory>

#include "engine/engine.hpp"
#include "job/job.hpp"

namespace lehmer {

/// An engine that is made on first use, and anew for each length.
class HeldEngine {
 public:
  explicit HeldEngine(EngineSource& source) : source_(source) {}

  Engine& get();
  /// Of the latest one made.
  [[nodiscard]] const EngineInfo& info() const { return info_; }
  /// If true, release() must follow: the card may not hold both the old engine and the new.
  [[nodiscard]] bool choose_length(LengthChange change) {
    return change == LengthChange::kLonger ? source_.lengthen() : source_.shorten();
  }
  /// Its residues must have gone.
  void release() { engine_.reset(); }

 private:
  EngineSource& source_;
  std::unique_ptr<Engine> engine_;
  EngineInfo info_;
};

/// Ends a long piece of work that a stop cannot wait for. It never leaves the job.
struct GivenUp : std::exception {};

/// The work from one restore() up to a pause or the end of a phase. The calls are those of Job.
class Computation : public Opaque {
 public:
  virtual void advance(std::uint64_t count) = 0;
  [[nodiscard]] virtual std::future<Snapshot> snapshot() = 0;
  [[nodiscard]] virtual bool has_news() const { return false; }
};

class EngineJob : public Job {
 public:
  [[nodiscard]] Exponent exponent() const override { return p_; }

  void restore(const Snapshot& state) final;
  void advance(std::uint64_t count) final { computation_->advance(count); }
  void inject_fault(FaultInjection injection) final { engine_.get().inject_fault(std::move(injection)); }
  [[nodiscard]] std::future<Snapshot> snapshot() final { return computation_->snapshot(); }
  [[nodiscard]] Health sync() final { return engine_.get().sync(); }
  [[nodiscard]] bool has_news() const final { return computation_->has_news(); }
  bool change_length(LengthChange change) final;
  void release() final;
  [[nodiscard]] EngineInfo engine() const final { return engine_.info(); }

 protected:
  /// The source must outlive the job.
  EngineJob(Exponent p, EngineSource& engines) : p_(p), engine_(engines) {}

 private:
  /// The earlier computation has gone, and its memory is free. The state may be a finished one.
  [[nodiscard]] virtual std::unique_ptr<Computation> take_up(Engine& engine, const Snapshot& state) = 0;

  Exponent p_;
  HeldEngine engine_;
  std::unique_ptr<Computation> computation_;
};

}  // namespace lehmer
