// News comes often at first, and a job of a moment posts none.
#include "app/bulletin.hpp"

#include <algorithm>
#include <cmath>
#include <exception>
#include <numbers>
#include <system_error>
#include <utility>

#include "app/effort.hpp"
#include "math/ecm.hpp"
#include "storage/news_file.hpp"

namespace lehmer {
namespace {

using Clock = std::chrono::steady_clock;
using Kind = PeerPosition::Kind;

constexpr Seconds kShortestGap{0.25};
constexpr Seconds kLongestGap{10};

/// Our curves run many at once. AutoPrimeNet knows only one after another, each of two stages of equal time.
PeerPosition position_of(const EcmOrder& order, const Progress& progress) {
  const double each = ecm::curves_per_iteration(progress.phase);
  const auto curves = static_cast<double>(order.curves.value_or(1));
  const double done = ecm::curves_done(order, progress.phase, progress.iteration);
  const double curve = std::min(std::floor(done), curves - 1);
  const double bits = std::min<double>(static_cast<double>(order.b1) * std::numbers::log2e, UINT32_MAX);
  return {Kind::kCurve,
          static_cast<std::uint64_t>((done - curve) * bits),
          static_cast<std::uint64_t>(bits),
          each > 0 ? progress.per_iteration / (2 * bits * each) : Seconds(),
          static_cast<std::uint64_t>(curve),
          0,
          order.curves.value_or(1)};
}

/// Nothing for trial factoring, whose checkpoint tells, and for a proof, which leaves the test at its end.
std::optional<PeerPosition> position_of(const Order& order, const Progress& progress) {
  if (const auto* const ecm = std::get_if<EcmOrder>(&order)) return position_of(*ecm, progress);
  PeerPosition position{std::holds_alternative<LucasOrder>(order) ? Kind::kLucas : Kind::kPrp,
                        progress.iteration,
                        progress.last_iteration,
                        progress.per_iteration,
                        0,
                        progress.length};
  if (std::holds_alternative<Pm1Order>(order)) {
    position.kind = progress.phase.first == 0 ? Kind::kStageOne : Kind::kStageTwo;
  } else if (std::holds_alternative<TrialOrder>(order) || !progress.phase.name.empty()) {
    return std::nullopt;
  }
  return position;
}

PeerMode mode_of(const Command& command) {
  if (!std::holds_alternative<WholeQueue>(command.action)) return PeerMode::kOther;
  return command.peer_mode == PeerMode::kUnknown && command.worker ? PeerMode::kPrpll : command.peer_mode;
}

}  // namespace

Bulletin::Bulletin(Order order, const Command& command, const Lease& lease, std::function<CardName()> card)
    : order_(std::move(order)),
      file_(command.in_folder(status_file_of(job_name(order_)))),
      lease_(lease),
      name_card_(std::move(card)),
      peer_(mode_of(command), command.folder(), exponent_of(order_), command.worker.value_or(0)) {}

Bulletin::~Bulletin() {
  if (writing_.valid()) writing_.wait();
  if (unposted_) write(*unposted_);
}

void Bulletin::take(const Progress& progress) {
  const Clock::time_point now = Clock::now();
  if (!began_) {
    began_ = posted_ = now;
    if (progress.engine != "cpu") status_.card = name_card_();
  }
  unposted_ = progress;
  // After its last step a job may wait long for a check or a lock, with no more news.
  const bool last = progress.iteration == progress.last_iteration && writing_.valid();
  if (last || now - posted_ >= std::clamp(Seconds(now - *began_) / 4, kShortestGap, kLongestGap)) post();
}

void Bulletin::post() {
  if (!unposted_ || (writing_.valid() && writing_.wait_for(Seconds::zero()) != std::future_status::ready)) return;
  posted_ = Clock::now();
  writing_ = std::async(std::launch::async, &Bulletin::write, this, *unposted_);
  unposted_.reset();
}

void Bulletin::close() {
  if (writing_.valid()) writing_.wait();
  unposted_.reset();
  try {
    peer_.remove();
  } catch (const std::system_error&) {
    return;
  }
}

void Bulletin::write(const Progress& progress) noexcept {
  try {
    if (!lease_.is_held()) return;
    if (!effort_) effort_ = Efforts().of(order_);
    const Outlook outlook = outlook_of(order_, *effort_, progress);
    status_.progress = progress;
    status_.time_left = outlook.time_left;
    if (outlook.pace > Seconds::zero()) status_.pace = outlook.pace;
    replace_without_sync(file_, encode_status(status_));
    const std::optional<PeerPosition> position = position_of(order_, progress);
    if (position && position->per_iteration > Seconds::zero()) peer_.write(*position);
  } catch (const std::exception&) {
    return;
  }
}

}  // namespace lehmer
