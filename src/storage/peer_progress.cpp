// The layouts are those that AutoPrimeNet 2.0 parses.
#include "storage/peer_progress.hpp"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <ctime>
#include <utility>

#include "storage/news_file.hpp"

namespace lehmer {
namespace {

namespace fs = std::filesystem;
using Kind = PeerPosition::Kind;
using Clock = std::chrono::steady_clock;

/// A longer file under one of PrMers's names has a residue in it, and is that program's own.
constexpr std::uintmax_t kLongestHeader = 64;
constexpr std::int32_t kPrmersVersion = 1;
/// AutoPrimeNet reads all of gpuowl.log, so that must grow slowly.
constexpr std::chrono::minutes kLongestLogGap{10};

template <class... Numbers>
std::string packed(Numbers... numbers) {
  std::string bytes;
  (bytes.append(std::bit_cast<std::array<char, sizeof numbers>>(numbers).data(), sizeof numbers), ...);
  return bytes;
}

bool is_real_checkpoint(const fs::path& file) {
  return file.extension() == ".ckpt" && fs::exists(file) && fs::file_size(file) > kLongestHeader;
}

/// AutoPrimeNet divides by it. A form that knows no P-1 gets its speed alone, by which the queue is sized.
std::uint64_t iteration_to_tell(const PeerPosition& position) {
  const bool pm1 = position.kind == Kind::kStageOne || position.kind == Kind::kStageTwo;
  return pm1 ? 1 : std::max<std::uint64_t>(position.iteration, 1);
}

/// What gives AutoPrimeNet the present speed, which may not be that of the card that began the job.
double seconds_to_tell(const PeerPosition& position) {
  return position.per_iteration.count() * static_cast<double>(iteration_to_tell(position));
}

}  // namespace

PeerProgress::PeerProgress(PeerMode mode, fs::path folder, Exponent p, int worker)
    : mode_(mode), folder_(std::move(folder)), p_(p), worker_(worker) {}

void PeerProgress::write(const PeerPosition& position) {
  if (mode_ == PeerMode::kPrmers) write_prmers(position);
  if (position.kind == Kind::kCurve) return;
  if (mode_ == PeerMode::kPrpll) write_prpll(position);
  if (mode_ == PeerMode::kGpuowl) append_gpuowl(position);
}

/// AutoPrimeNet looks in any folder whose name ends in the exponent. PRPLL does not look in this one.
fs::path PeerProgress::prpll_folder() const { return folder_ / fmt::format("progress-{}", p_); }

void PeerProgress::write_prpll(const PeerPosition& position) const {
  const bool lucas = position.kind == Kind::kLucas;
  const std::uint64_t k = iteration_to_tell(position);
  make_folder(prpll_folder());
  publish(prpll_folder() / fmt::format("{}-{}.{}", p_, k, lucas ? "ll" : "prp"),
          fmt::format("OWL {} 13 N=1*2^{}-1 k={}{} time={:.6f}\n", lucas ? "LL" : "PRP", p_, k,
                      lucas ? "" : " block=0 res64=0000000000000000 err=0", seconds_to_tell(position)));
  show_life(fmt::format("gpuowl-{}.log", worker_));
}

void PeerProgress::write_prmers(const PeerPosition& position) const {
  const auto k = static_cast<std::uint32_t>(iteration_to_tell(position));
  const double seconds = seconds_to_tell(position);
  if (position.kind == Kind::kCurve) {
    write_prmers_total(position);
    // AutoPrimeNet reads B1, the curve's seed and its family, and uses none of them.
    publish(folder_ / fmt::format("ecm_m_{}_c{}.ckpt", p_, position.curve),
            packed(kPrmersVersion, p_, k, static_cast<std::uint32_t>(position.last_iteration), std::uint64_t{0},
                   seconds, std::uint64_t{0}, std::uint8_t{0}));
  } else {
    publish(folder_ / fmt::format("m_{}.ckpt", p_), packed(kPrmersVersion, p_, k, seconds));
  }
  show_life("prmers.log");
}

/// AutoPrimeNet 2.0.2 takes the exponent in the name of a curve's file for the curve's number. The time left is then
/// negative, and it fetches too much work. It prefers a test's file, so the whole ECM job is also written as a test
/// of p iterations.
void PeerProgress::write_prmers_total(const PeerPosition& position) const {
  const fs::path file = folder_ / fmt::format("m_{}.ckpt", p_);
  if (p_ == 0 || position.last_iteration == 0 || is_real_checkpoint(file)) return;
  const auto curve_iterations = static_cast<double>(position.last_iteration);
  const auto curve_count = static_cast<double>(position.curve_count);
  const double curves_done =
      static_cast<double>(position.curve) + static_cast<double>(position.iteration) / curve_iterations;
  const double total_seconds = 2 * curve_iterations * curve_count * position.per_iteration.count();  // Of both stages.
  const auto iteration = std::max(static_cast<std::uint32_t>(curves_done / curve_count * p_), 1U);
  replace_without_sync(file, packed(kPrmersVersion, p_, iteration, total_seconds * iteration / p_));
}

/// AutoPrimeNet reads from the end, so each entry has all that it needs.
void PeerProgress::append_gpuowl(const PeerPosition& position) {
  const Clock::time_point now = Clock::now();
  if (std::exchange(logged_kind_, position.kind) == position.kind && now < next_entry_) return;
  next_entry_ = now + std::min<Clock::duration>((now - began_) / 4, kLongestLogGap);

  const std::string head = fmt::format("{:%Y-%m-%d %H:%M:%S} lehmer {}", fmt::gmtime(std::time(nullptr)), p_);
  const auto line = [&](const char* tag, std::uint64_t iteration) {
    const double microseconds = std::chrono::duration<double, std::micro>(position.per_iteration).count();
    return fmt::format("{} {} {:04} {:.0f} us/it\n", head, tag, iteration, std::max(microseconds, 1.0));
  };
  std::string entry = position.length == 0 ? "" : fmt::format("{} FFT: {}K\n", head, position.length / 1024.0);
  if (position.kind == Kind::kStageOne) {
    entry += fmt::format("{} P1(0) {} bits\n", head, position.last_iteration) + line("P1", position.iteration);
  } else if (position.kind == Kind::kStageTwo) {
    entry += line("P1", 0) + fmt::format("{} P2 {}/{}:\n", head, position.iteration, position.last_iteration);
  } else {
    entry += line(position.kind == Kind::kLucas ? "LL" : "OK", position.iteration);
  }
  File(folder_ / "gpuowl.log", O_WRONLY | O_CREAT | O_APPEND).write(entry);
}

void PeerProgress::publish(const fs::path& file, const std::string& bytes) const {
  if (is_real_checkpoint(file)) return;
  replace_without_sync(file, bytes);
  remove_all_but(file);
}

void PeerProgress::remove_all_but(const fs::path& kept) const {
  if (mode_ == PeerMode::kPrpll && fs::is_directory(prpll_folder())) {
    for (const fs::path& file : fs::directory_iterator(prpll_folder())) {
      if (file != kept && file.filename().string().starts_with(fmt::format("{}-", p_))) fs::remove(file);
    }
    if (fs::is_empty(prpll_folder())) fs::remove(prpll_folder());
  }
  if (mode_ != PeerMode::kPrmers) return;
  for (const fs::path& file : fs::directory_iterator(folder_)) {
    const std::string name = file.stem();
    const bool ours =
        (kept.empty() && name == fmt::format("m_{}", p_)) || name.starts_with(fmt::format("ecm_m_{}_c", p_));
    if (ours && file != kept && file.extension() == ".ckpt" && !is_real_checkpoint(file)) fs::remove(file);
  }
}

/// If the peer's log is there and does not change, AutoPrimeNet calls a stall, and sends no progress.
void PeerProgress::show_life(const std::string& log) const {
  if (fs::exists(folder_ / log)) fs::last_write_time(folder_ / log, fs::file_time_type::clock::now());
}

}  // namespace lehmer
