// Where a job, its engines, its folder and the runner meet.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "app/assignment.hpp"
#include "app/bulletin.hpp"
#include "app/command.hpp"
#include "app/setup.hpp"
#include "work/delivery.hpp"
#include "work/job_run.hpp"
#include "work/lease.hpp"
#include "work/result_json.hpp"

namespace lehmer {

/// A job on its way to a result in the folder.
class Task : private Observer {
 public:
  /// Only a job that touches no file has no lease. Throws as set_up does.
  Task(Assignment assignment, std::unique_ptr<Lease> lease, Command command, const RunContext& context,
       const GpuDoor& door);

  [[nodiscard]] JobRun& run() { return run_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  /// Why a work line's result could not be written at the latest try, if it could not.
  [[nodiscard]] const std::string& failure() const { return courier_.failure(); }
  /// Once it is done: whether its line has another job.
  [[nodiscard]] bool leaves_more() const { return leaves_more_; }

 private:
  [[nodiscard]] JobHome home();
  [[nodiscard]] std::string parcel(const Result& found, const EngineInfo& engine);
  [[nodiscard]] bool has_work_line(const WorkKey& key) const;

  // The run tells of a result with what it keeps of it, which is the whole parcel.
  void result(const std::string& packed) override;
  void note(const std::string& text) override { observer_.note(text); }
  void warn(const std::string& text) override { observer_.warn(text); }
  void step(const Progress& progress) override;
  void report(const Progress& progress, std::uint64_t res64) override { observer_.report(progress, res64); }

  Command command_;
  Observer& observer_;
  Assignment assignment_;
  std::string name_ = job_name(assignment_.order);
  WorkFile work_file_;
  std::unique_ptr<Lease> lease_;
  Courier courier_;
  std::optional<Bulletin> bulletin_;
  bool leaves_more_ = false;
  Setup setup_;
  JobRun run_;
};

/// What the user is told while it is in doubt whether the owner of a job's lease lives.
[[nodiscard]] std::string waiting_text(const std::string& job, const Sighting& rival);

}  // namespace lehmer
