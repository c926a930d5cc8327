// The host side of checksum.hpp: a log of the queued operations, which is verified against the sums that the kernels
// report.
//
// The operands, multipliers and subtrahends come from the host's own state, so a corrupted parameter, or a launch that
// is skipped or repeated, fails like an arithmetic error.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "common/shared_kernels.hpp"
#include "engine/checksum_modulus.hpp"

namespace lehmer::gpu {

/// X of a residue or spectrum, as of the operations verified so far. It is empty after an unverified operation, and the
/// next one then sets it. The log shares it, since a value may be destroyed while its operations are queued.
using Checksum = std::shared_ptr<std::optional<std::uint64_t>>;

[[nodiscard]] inline Checksum make_zero_checksum() { return std::make_shared<std::optional<std::uint64_t>>(0); }

/// An operation that reports sums.
struct CheckedOperation {
  enum class Kind : std::uint8_t {
    kProduct,  ///< x = step.multiplier * x * (plus - minus), and then X loses `constant`.
    kSum,      ///< x = x + plus - minus.
    kImport,   ///< x = the words of an integer that is `constant` modulo m.
    kExport,   ///< The words that are packed for the host are those of x.
  };

  Kind kind;
  Checksum x;
  Checksum plus{};   ///< Null for 0.
  Checksum minus{};  ///< Null for 0.
  Step step{};       ///< Of the carry pass, which an import and an export do not have.
  std::uint64_t constant = 0;
};

class ChecksumVerifier {
 public:
  /// Enough for a batch of iterations with two products each.
  static constexpr std::size_t kSlotCount = 2 * std::size_t{WriteScript::kSteps};

  ChecksumVerifier(Queue& queue, WordCut cut);

  [[nodiscard]] const ChecksumWeights& get_weights() const { return weights_; }
  [[nodiscard]] const ChecksumModulus& get_modulus() const { return modulus_; }
  /// value * w(word) modulo m.
  [[nodiscard]] std::uint64_t weigh_word(std::uint32_t word, std::uint32_t value) const;

  /// Logs an operation, and returns the slot that its kernel must report to. That kernel is queued before the next
  /// call, unless both calls follow one begin_batch().
  ChecksumSlot* log_operation(CheckedOperation operation);
  /// Logs to = from. With a null `from`, `to` is unknown from here on.
  void log_copy(Checksum to, Checksum from);

  /// The next kSlotCount operations get get_slot(0), get_slot(1) and so on, which a graph can record.
  void begin_batch();
  [[nodiscard]] ChecksumSlot* get_slot(std::size_t index) const { return slots_.data() + index; }

  /// Waits for the queue. Returns whether every operation since the previous call had the right checksum.
  [[nodiscard]] bool verify_all();

 private:
  struct Copy {
    std::size_t operation_count;  ///< The operations that precede it.
    Checksum to;
    Checksum from;
  };

  void collect_slots();
  void verify_log();
  [[nodiscard]] bool verify_operation(const CheckedOperation& operation, ChecksumSums sums) const;

  Queue& queue_;
  WordCut cut_;
  ChecksumWeights weights_;
  ChecksumModulus modulus_;
  std::uint64_t carry_factor_;  ///< The coefficient of C.
  Kernel<CollectChecksums::Params> collect_ = shared_kernels().collect_checksums;
  Buffer<ChecksumSlot> slots_;
  std::size_t used_slot_count_ = 0;
  PinnedBuffer<ChecksumSums> sums_;  ///< Indexed like operations_.
  std::vector<CheckedOperation> operations_;
  std::vector<Copy> copies_;
  bool has_mismatch_ = false;
};

}  // namespace lehmer::gpu
