// The way in and out of the card for residues: integers on the host, words on the card.
//
// The kernels sum the words into X and into the integer modulo m, which ties the checksum of a residue to the integer
// that the host holds.
#pragma once

#include <gmpxx.h>

#include <future>
#include <memory>

#include "common/checksum_verifier.hpp"
#include "common/device_faults.hpp"
#include "common/shared_kernels.hpp"

namespace lehmer::gpu {

class WordPort {
 public:
  WordPort(int card, Queue& queue, ChecksumVerifier& verifier, DeviceFaults& faults, WordCut cut, WordOrder order);

  [[nodiscard]] Quad* words() const { return words_.data(); }
  /// Queues words = value, for the residue that has `checksum`.
  void put(const mpz_class& value, const Checksum& checksum);
  /// Queues the packing of the words. The copy to the host runs beside later work.
  std::future<mpz_class> get(const Checksum& checksum);

 private:
  class Parcels;

  [[nodiscard]] std::uint64_t* get_limbs() const;

  int card_;
  Queue& queue_;
  ChecksumVerifier& verifier_;
  DeviceFaults& faults_;
  WordCut cut_;
  WordOrder order_;
  std::uint32_t limb_count_;
  SharedKernels kernels_ = shared_kernels();
  Buffer<Quad> words_;
  Buffer<std::uint64_t> packed_;  ///< A ChecksumSlot, the limbs, then their spills.
  Queue courier_;
  Event filled_;
  Event emptied_;
  std::shared_ptr<Parcels> parcels_;
};

}  // namespace lehmer::gpu
