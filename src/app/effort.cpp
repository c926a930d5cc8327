// A squaring modulo 2^p - 1 counts p log p, a curve that times its B1, and trial factoring its GHz-days.
#include "app/effort.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <variant>

#include "math/ecm.hpp"
#include "math/pm1_bounds.hpp"
#include "math/trial_factoring.hpp"

namespace lehmer {
namespace {

/// Exponents that agree in so many leading bits are neighbours.
constexpr int kNeighbourBits = 5;

double squaring(Exponent p) { return p < 2 ? 0 : p * std::log2(p); }

double curve(const EcmOrder& order) { return squaring(order.p) * static_cast<double>(order.b1); }

/// 0 in the phases of a proof, whose iterations are no squarings.
double effort_per_iteration(const Order& order, double effort, const Progress& progress) {
  if (const auto* const ecm = std::get_if<EcmOrder>(&order))
    return curve(*ecm) * ecm::curves_per_iteration(progress.phase);
  if (std::holds_alternative<TrialOrder>(order)) return effort / static_cast<double>(progress.last_iteration);
  return progress.phase.name.empty() || std::holds_alternative<Pm1Order>(order) ? squaring(progress.exponent) : 0;
}

}  // namespace

Family family_of(std::string_view job) {
  if (job.starts_with("tf-")) return Family::kTrial;
  return job.starts_with("ecm-") ? Family::kCurves : Family::kSquarings;
}

double Efforts::of(const Order& order) {
  const Exponent p = exponent_of(order);
  if (const auto* const trial = std::get_if<TrialOrder>(&order)) return ghz_days(*trial);
  if (const auto* const ecm = std::get_if<EcmOrder>(&order)) {
    return curve(*ecm) * static_cast<double>(ecm->curves.value_or(0));
  }
  if (const auto* const pm1 = std::get_if<Pm1Order>(&order)) return squaring(p) * squarings_of(*pm1);
  const auto* const cert = std::get_if<CertOrder>(&order);
  return squaring(p) * static_cast<double>(cert != nullptr ? cert->squarings : p);
}

double Efforts::squarings_of(const Pm1Order& order) {
  const Exponent unit = std::max<Exponent>(std::bit_floor(order.p) >> kNeighbourBits, 1);
  const auto [entry, fresh] =
      pm1_squarings_.try_emplace({order.p - order.p % unit, order.b1.value_or(UINT64_MAX),
                                  order.b2.value_or(UINT64_MAX), pm1::factored_bits(order), order.tests_saved});
  if (fresh) entry->second = pm1::cost_of(pm1::choose_bounds(order, pm1::kUsualBabies), pm1::kUsualBabies);
  return entry->second;
}

Outlook outlook_of(const Order& order, double effort, const Progress& progress) {
  Outlook outlook{time_left(progress)};
  const double each = progress.last_iteration == 0 ? 0 : effort_per_iteration(order, effort, progress);
  if (each <= 0) return outlook;
  outlook.pace = progress.per_iteration / each;
  // Only a first phase leaves much to come after it.
  if (progress.phase.first == 0 && !progress.phase.name.empty()) {
    outlook.time_left += outlook.pace * std::max(effort - each * static_cast<double>(progress.last_iteration), 0.0);
  }
  return outlook;
}

}  // namespace lehmer
