// A folder in which one Lucas-Lehmer test is run again and again, each time as by a new process.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/mersenne.hpp"
#include "job/notation.hpp"
#include "math/flaky_engine.hpp"
#include "math/lucas_lehmer.hpp"
#include "storage/cudalucas_format.hpp"
#include "storage/file.hpp"
#include "storage/temp_folder.hpp"
#include "work/job_run.hpp"
#include "work/recorder.hpp"

namespace lehmer::test {

struct Bench : Recorder {
  explicit Bench(Exponent exponent) : p(exponent) {
    policy.audit_share = 0;
    home.folder = folder.path();
    home.name = "ll-" + std::to_string(p);
    home.result_line = [](const Result& result, const EngineInfo& /*engine*/) {
      return std::get<std::string>(result.fields.at(3).second) + " " +
             std::get<std::string>(result.fields.at(5).second);
    };
    home.deliver = [this](const std::vector<std::string>& lines) {
      delivered.insert(delivered.end(), lines.begin(), lines.end());
      return true;
    };
  }

  /// The run of a new process, with a new job.
  JobRun& start() {
    current.reset();
    job.emplace(p, options, engines);
    home.peer = cudalucas_format(*job);
    stop = false;
    engines.steps = 0;
    notes.clear();
    return current.emplace(*job, home, context());
  }

  Stage run() { return start().complete(); }

  /// Stops after so many iterations.
  Stage run_for(std::uint64_t iterations) {
    policy.step_time = Seconds::zero();
    each_step = [=, this] { stop = engines.steps >= iterations; };
    const Stage stage = run();
    each_step = [] {};
    policy.step_time = RunPolicy().step_time;
    return stage;
  }

  /// The result's line: its res64 and its error code.
  [[nodiscard]] std::vector<std::string> right_result(const std::string& error_code = "00000000") const {
    return {res64_text(res64(lucas_residue(p, p - 2))) + " " + error_code};
  }

  /// Adds to the residue until its Jacobi symbol is wrong for good. The shift must be 0.
  void spoil_for_jacobi(const Moment& now) const {
    const mpz_class n = mersenne(p);
    const auto symbol = [&](const mpz_class& x) { return mpz_jacobi(x.get_mpz_t(), n.get_mpz_t()); };
    mpz_class s = now.engine.read(now.x).get();
    while (symbol(s - 2) != 1 || symbol(s + 2) != 1) ++s;
    now.engine.load(now.x, s);
  }

  [[nodiscard]] std::filesystem::path file(const std::string& before, const std::string& after = "") const {
    return folder / (before + std::to_string(p) + after);
  }

  Exponent p;
  TempFolder folder;
  FlakyEngines engines{p};
  LucasOptions options;
  JobHome home;
  std::vector<std::string> delivered;
  std::optional<LucasLehmer> job;
  std::optional<JobRun> current;
};

}  // namespace lehmer::test
