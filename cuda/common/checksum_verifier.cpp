#include "common/checksum_verifier.hpp"

#include <utility>

namespace lehmer::gpu {
namespace {

/// When the log is full the host waits for the queue, which leaves the GPU idle while the log is verified.
constexpr std::size_t kLogCapacity = std::size_t{1} << 15;

}  // namespace

ChecksumVerifier::ChecksumVerifier(Queue& queue, WordCut cut)
    : queue_(queue),
      cut_(cut),
      weights_(ChecksumWeights::create(cut)),
      modulus_((std::uint64_t{1} << weights_.bits) - 1),
      carry_factor_(modulus_.subtract(1, modulus_.compute_power_of_two(weights_.carry_exponent))),
      slots_(queue.zeros<ChecksumSlot>(kSlotCount)),
      sums_(kLogCapacity) {}

std::uint64_t ChecksumVerifier::weigh_word(std::uint32_t word, std::uint32_t value) const {
  return modulus_.reduce_word(std::uint64_t{value} << weights_.compute_exponent(cut_.compute_phase(word)));
}

ChecksumSlot* ChecksumVerifier::log_operation(CheckedOperation operation) {
  if (used_slot_count_ == kSlotCount) begin_batch();
  operations_.push_back(std::move(operation));
  return get_slot(used_slot_count_++);
}

void ChecksumVerifier::log_copy(Checksum to, Checksum from) {
  copies_.push_back({operations_.size(), std::move(to), std::move(from)});
}

void ChecksumVerifier::begin_batch() {
  collect_slots();
  if (operations_.size() + kSlotCount > kLogCapacity) verify_log();
}

bool ChecksumVerifier::verify_all() {
  collect_slots();
  verify_log();
  return !std::exchange(has_mismatch_, false);
}

/// Queues the transfer of the used slots to sums_, which clears them.
void ChecksumVerifier::collect_slots() {
  const std::size_t count = std::exchange(used_slot_count_, 0);
  if (count == 0) return;
  queue_.launch(collect_, blocks_for(count, CollectChecksums::kThreads),
                {slots_.data(), static_cast<std::uint32_t>(count), sums_.data() + (operations_.size() - count)});
}

void ChecksumVerifier::verify_log() {
  queue_.wait();
  auto copy = copies_.begin();
  for (std::size_t index = 0;; ++index) {
    for (; copy != copies_.end() && copy->operation_count == index; ++copy) {
      *copy->to = copy->from ? *copy->from : std::nullopt;
    }
    if (index == operations_.size()) break;
    if (!verify_operation(operations_[index], std::exchange(sums_.data()[index], {}))) has_mismatch_ = true;
  }
  operations_.clear();
  copies_.clear();
}

/// Also sets the checksum of the result to the reported one, so that a fault is counted once.
bool ChecksumVerifier::verify_operation(const CheckedOperation& operation, ChecksumSums sums) const {
  using Kind = CheckedOperation::Kind;
  const bool is_transfer = operation.kind == Kind::kImport || operation.kind == Kind::kExport;
  const std::uint64_t tag = is_transfer ? 0 : modulus_.reduce_word(operation.step.get_tag());
  const std::uint64_t words = modulus_.subtract(modulus_.reduce_word(sums.words), tag);
  const std::uint64_t carries = modulus_.reduce_word(sums.carries);
  const auto get_operand = [](const Checksum& operand) { return operand ? *operand : 0; };
  const std::optional<std::uint64_t> x = *operation.x;
  const std::optional<std::uint64_t> plus = get_operand(operation.plus);
  const std::optional<std::uint64_t> minus = get_operand(operation.minus);
  *operation.x = operation.kind == Kind::kProduct ? modulus_.subtract(words, operation.constant) : words;

  if (operation.kind == Kind::kImport) return carries == operation.constant;
  if (!x || !plus || !minus) return true;
  if (operation.kind == Kind::kExport) return words == *x;
  const std::uint64_t difference = modulus_.subtract(*plus, *minus);
  const std::uint64_t uncarried = operation.kind == Kind::kSum
                                      ? modulus_.add(*x, difference)
                                      : modulus_.multiply(*x * operation.step.multiplier, difference);
  return words == modulus_.add(uncarried, modulus_.multiply(carry_factor_, carries));
}

}  // namespace lehmer::gpu
