#include "common/word_port.hpp"

#include <atomic>
#include <cstring>
#include <mutex>
#include <stdexcept>
#include <vector>

#include "engine/bits.hpp"
#include "engine/mersenne.hpp"

namespace lehmer::gpu {
namespace {

static_assert(sizeof(mp_limb_t) == sizeof(std::uint64_t));

constexpr std::size_t kSlotLimbs = sizeof(ChecksumSlot) / sizeof(std::uint64_t);

/// Packed words on their way to the host.
struct Parcel {
  PinnedBuffer<std::uint64_t> packed;
  Event arrived;
};

/// Adds each spill to the limb above it. Throws Fault unless the result matches the sum that the kernel reported.
mpz_class assemble(const std::uint64_t* packed, std::uint32_t count, Exponent p, const ChecksumModulus& modulus,
                   std::uint64_t serial_number) {
  const std::uint64_t* limbs = packed + kSlotLimbs;
  const auto* spills = reinterpret_cast<const std::int32_t*>(limbs + count);
  mpz_class value;
  mp_limb_t* out = mpz_limbs_write(value.get_mpz_t(), count + 1);
  __extension__ __int128 sum = 0;
  for (std::uint32_t i = 0; i < count; ++i) {
    sum += limbs[i];
    out[i] = static_cast<mp_limb_t>(sum);
    sum = (sum >> 64) + spills[i];
  }
  // What lies at bit p and above, which may be negative, is worth as much at bit 0.
  const std::uint32_t top_bits = p - 64 * (count - 1);
  sum = (sum << 64 | out[count - 1]) >> top_bits;
  out[count - 1] &= ~mp_limb_t{0} >> (64 - top_bits);
  mpz_limbs_finish(value.get_mpz_t(), count);
  const mpz_class wrapped = static_cast<std::int64_t>(sum);
  value += wrapped;
  const std::uint64_t reported =
      modulus.reduce_word(reinterpret_cast<const ChecksumSlot*>(packed)->sum_stripes().carries);
  const std::uint64_t removed = modulus.add(modulus.reduce_word(serial_number),
                                            modulus.multiply(modulus.reduce(wrapped), modulus.reduce_mersenne(p)));
  return reduce_verified(std::move(value), p, modulus, modulus.subtract(reported, removed), "the exported residue");
}

}  // namespace

/// Pinned memory is slow to get, and freeing it stalls the card, so parcels are used again. Futures share the pool.
class WordPort::Parcels : public std::enable_shared_from_this<Parcels> {
 public:
  std::shared_ptr<Parcel> take(std::size_t size) {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) idle_.push_back(std::make_unique<Parcel>(Parcel{PinnedBuffer<std::uint64_t>(size), {}}));
    Parcel* parcel = idle_.back().release();
    idle_.pop_back();
    return {parcel, [pool = shared_from_this()](Parcel* used) {
              const std::scoped_lock returning(pool->mutex_);
              pool->idle_.emplace_back(used);
            }};
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<Parcel>> idle_;
};

WordPort::WordPort(int card, Queue& queue, ChecksumVerifier& verifier, DeviceFaults& faults, WordCut cut,
                   WordOrder order)
    : card_(card),
      queue_(queue),
      verifier_(verifier),
      faults_(faults),
      cut_(cut),
      order_(order),
      limb_count_((cut.p + 63) / 64),
      words_(cut.length / 4),
      packed_(kSlotLimbs + limb_count_ + (limb_count_ + 1) / 2),
      parcels_(std::make_shared<Parcels>()) {}

std::uint64_t* WordPort::get_limbs() const { return packed_.data() + kSlotLimbs; }

void WordPort::put(const mpz_class& value, const Checksum& checksum) {
  if (value < 0 || bit_length(value) > cut_.p) {
    throw std::invalid_argument("a residue must lie from 0 to 2^p - 1");
  }
  // Balanced words sum to value - (2^p - 1) if the top bit is set.
  const ChecksumModulus& modulus = verifier_.get_modulus();
  const std::uint64_t wrapped = mpz_tstbit(value.get_mpz_t(), cut_.p - 1) != 0 ? modulus.reduce_mersenne(cut_.p) : 0;
  ChecksumSlot* const slot = verifier_.log_operation({.kind = CheckedOperation::Kind::kImport,
                                                      .x = checksum,
                                                      .constant = modulus.subtract(modulus.reduce(value), wrapped)});
  queue_.follow(emptied_);
  queue_.clear(packed_.data(), packed_.bytes());
  queue_.wait();  // Asleep: the copy from unpinned memory would spin instead.
  queue_.copy(get_limbs(), mpz_limbs_read(value.get_mpz_t()), mpz_size(value.get_mpz_t()) * sizeof(mp_limb_t));
  faults_.corrupt_bits(FaultSite::kImportedResidue, get_limbs(), cut_.p);
  queue_.launch(kernels_.unpack, blocks_for(cut_.length, Unpack::kThreads),
                {cut_, order_, reinterpret_cast<const std::uint32_t*>(get_limbs()),
                 reinterpret_cast<std::int32_t*>(words_.data()), verifier_.get_weights(), slot});
}

std::future<mpz_class> WordPort::get(const Checksum& checksum) {
  // For all engines, since a new one may get the pinned memory of an old one.
  static std::atomic<std::uint64_t> export_count = 0;
  const std::uint64_t serial_number = ++export_count;
  ChecksumSlot* const slot = verifier_.log_operation({.kind = CheckedOperation::Kind::kExport, .x = checksum});
  queue_.follow(emptied_);
  queue_.clear(packed_.data(), sizeof(ChecksumSlot));
  queue_.launch(kernels_.pack, blocks_for(limb_count_, Pack::kThreads),
                {cut_, order_, reinterpret_cast<const std::int32_t*>(words_.data()), limb_count_, get_limbs(),
                 reinterpret_cast<std::int32_t*>(get_limbs() + limb_count_), verifier_.get_weights(), slot,
                 reinterpret_cast<ChecksumSlot*>(packed_.data()), serial_number});
  faults_.corrupt_bits(FaultSite::kExportedResidue, get_limbs(), cut_.p);
  queue_.mark(filled_);

  std::shared_ptr<Parcel> parcel = parcels_->take(packed_.size());
  courier_.follow(filled_);
  if (!faults_.take_fault(FaultSite::kSkippedLaunch))
    courier_.copy(parcel->packed.data(), packed_.data(), packed_.bytes());
  courier_.mark(emptied_);
  courier_.mark(parcel->arrived);
  return std::async(std::launch::deferred, [card = card_, parcel = std::move(parcel), count = limb_count_, p = cut_.p,
                                            modulus = verifier_.get_modulus(), serial_number] {
    use_card(card);
    parcel->arrived.wait();
    return assemble(parcel->packed.data(), count, p, modulus, serial_number);
  });
}

}  // namespace lehmer::gpu
