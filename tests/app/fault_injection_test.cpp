// Whole commands with default settings, each with one fault at a random site and iteration.
#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>
#include <random>

#include "app/command.hpp"
#include "storage/temp_folder.hpp"
#include "support/catch.hpp"
#include "work/recorder.hpp"

namespace lehmer::test {
namespace {

using Json = nlohmann::json;

struct Workload {
  OneJob job;
  std::uint64_t first_iteration;  ///< Faults are injected from here on, up to last_iteration.
  std::uint64_t last_iteration;
  int trials_per_site;
  const char* factor = nullptr;  ///< That stage 2 must find.
};

struct CommandRunner : Recorder {
  explicit CommandRunner(EngineKind kind) { command.engine = {.kind = kind, .folder = directory.path()}; }

  Json run_job(const OneJob& job) {
    command.action = job;
    notes.clear();
    run_command(command, context(), backend);
    return Json::parse(results.back());
  }

  TempFolder directory;
  Command command;
  GpuDoor backend;
};

/// Without the fields that may differ between two correct runs.
Json extract_outcome(Json result) {
  for (const char* field : {"error-code", "errors", "timestamp", "checksum", "shift-count", "fft-length",
                            "max-roundoff", "us-per-iteration"}) {
    result.erase(field);
  }
  return result;
}

bool has_errors(const Json& result) { return result.contains("errors") && result["errors"] != Json{{"gerbicz", 0}}; }
bool has_error_code(const Json& result) { return result.value("error-code", "00000000") != "00000000"; }

void check_workloads(EngineKind kind, const std::vector<Workload>& workloads) {
  std::mt19937_64 random(seed());
  CommandRunner runner(kind);
  int injected_count = 0;
  std::map<FaultSite, int> detected_counts;
  for (const Workload& workload : workloads) {
    runner.policy.inject_fault.reset();
    const Json clean = runner.run_job(workload.job);
    REQUIRE_FALSE(has_errors(clean));
    REQUIRE_FALSE(has_error_code(clean));
    if (workload.factor != nullptr) REQUIRE(clean.at("factors") == Json{workload.factor});

    for (std::size_t trial = 0; trial < workload.trials_per_site * kFaultSiteNames.size(); ++trial) {
      const auto site = runner.policy.fault_site = static_cast<FaultSite>(trial % kFaultSiteNames.size());
      runner.policy.inject_fault =
          std::uniform_int_distribution(workload.first_iteration, workload.last_iteration)(random);
      const Json result = runner.run_job(workload.job);
      CAPTURE(get_site_name(site), *runner.policy.inject_fault, runner.notes);
      CHECK(extract_outcome(result) == extract_outcome(clean));
      injected_count += runner.notes.contains("Injected a fault") ? 1 : 0;
      detected_counts[site] += has_errors(result) || has_error_code(result) ? 1 : 0;
    }
  }

  CHECK(injected_count >= 1000);
  std::cout << injected_count << " faults were injected. Detected, by site:";
  for (const auto& [site, count] : detected_counts) {
    std::cout << ' ' << get_site_name(site) << ' ' << count;
    if (site != FaultSite::kTable || kind != EngineKind::kCpu) CHECK(count > 0);
  }
  std::cout << '\n';
}

Workload make_ecm_workload(const char* number, std::uint64_t sigma, const char* factor, int trials_per_site) {
  return {
      {EcmOrder{.number = number, .b1 = 50, .b2 = 3000, .curves = 1, .sigma = sigma}}, 1, 110, trials_per_site, factor};
}

TEST_CASE("on the CPU engine no injected fault changes a result") {
  check_workloads(EngineKind::kCpu, {{{LucasOrder{521}}, 0, 519, 30},
                                     {{LucasOrder{523}}, 0, 521, 30},
                                     {{PrpOrder{523}}, 0, 540, 20},
                                     {{Pm1Order{2017, 50, 3000}}, 0, 400, 20, "9338711"},
                                     make_ecm_workload("M50093", 3, "3606697", 1)});
}

void require_gpu() {
  try {
    static_cast<void>(gpu::cards());
  } catch (const DeviceError& error) {
    skip_all(error.what());
  }
}

void check_gpu_engine(EngineKind kind) {
  require_gpu();
  check_workloads(kind, {{{LucasOrder{86243}, 400}, 0, 400, 40},
                         {{LucasOrder{1257787}, 400}, 0, 400, 10},
                         {{PrpOrder{86243}, 400}, 0, 400, 10},
                         {{PrpOrder{68041}}, 68041, 68060, 1},
                         {{Pm1Order{68041, 50, 3000}}, 0, 400, 25, "32523599"},
                         make_ecm_workload("M68041", 14, "32523599", 10)});
}

TEST_CASE("on the fused engine no injected fault changes a result", "[.][gpu]") {
  check_gpu_engine(EngineKind::kFused);
}
TEST_CASE("on the cufft engine no injected fault changes a result", "[.][gpu]") {
  check_gpu_engine(EngineKind::kCufft);
}

TEST_CASE("without the round-off check, the checksum moves a test off an overfull length", "[.][gpu]") {
  require_gpu();
  const bool is_fused = GENERATE(true, false);
  constexpr std::uint32_t kLength = 1 << 20;
  Exponent p = gpu::largest_safe_exponent(is_fused ? gpu::Method::kFused : gpu::Method::kCufft, kLength) +
               kLength;  // Four times the round-off.
  while (mpz_probab_prime_p(mpz_class(p).get_mpz_t(), 25) == 0) --p;
  const OneJob job{LucasOrder{p}, 2000};

  CommandRunner runner(is_fused ? EngineKind::kFused : EngineKind::kCufft);
  const Json expected = runner.run_job(job);
  runner.command.engine.length = kLength;
  runner.backend.make_engine = gpu::make_overfull_engine;
  runner.policy.roundoff_limit = 1;
  const Json result = runner.run_job(job);
  CAPTURE(runner.notes);
  CHECK(result.at("res64") == expected.at("res64"));
  CHECK(result.at("fft-length") > kLength);
  CHECK(result.at("error-code") == "00200000");
}

}  // namespace
}  // namespace lehmer::test
