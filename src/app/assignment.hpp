// A work line may take several jobs: P-1 before a test, or a job for each bit level. The line itself says which is
// next, and each job's delivery amends it, so nothing else need be remembered.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "app/command.hpp"
#include "job/order.hpp"
#include "work/work_file.hpp"

namespace lehmer {

struct Assignment {
  Order order;
  bool submit = false;
  std::optional<WorkKey> line{};
  /// For a job that is not its line's last: what amend_work_line() gets.
  std::string amendment{};
  bool factor_ends_line = true;
  bool skips_pm1 = false;  ///< The line asks for a P-1 before this test, and no bounds would save time.
};

[[nodiscard]] Assignment next_job(const WorkLine& line, const Command& command);

/// The value for amend_work_line() that marks the P-1 before a line's test as done.
[[nodiscard]] std::string get_pm1_amendment(const WorkLine& line);

/// A certification is short, and someone else's result waits for it.
[[nodiscard]] inline bool is_urgent(const Order& order) { return std::holds_alternative<CertOrder>(order); }
/// Where AutoPrimeNet puts the value that it starts from.
[[nodiscard]] inline std::string start_file_of(const CertOrder& order) {
  return "M" + std::to_string(order.p) + ".cert";
}
/// Every urgent line has this in it.
inline constexpr std::string_view kUrgentKeyword = "CERT";

}  // namespace lehmer
