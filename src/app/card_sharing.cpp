// A process that has entered a card holds a read lock on one byte of /dev, chosen by the card's UUID. Everyone may
// open that folder, the lock hinders nobody, and it goes with its process, so nothing is ever left to clear away.
#include "app/card_sharing.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <utility>

#include "job/checksum.hpp"
#include "neighbours/neighbours.hpp"

namespace lehmer {
namespace {

/// A desktop takes less than this.
constexpr double kHarmlessShare = 0.15;

/// Gives the type that the call leaves, or F_UNLCK where the system has no such locks.
int lock(int command, short type, off_t first, off_t bytes) {  // NOLINT(google-runtime-int): flock has a short.
  // A child must not speak for its parent.
  static int folder = -1;
  static pid_t opener = 0;
  if (std::exchange(opener, getpid()) != getpid()) folder = ::open("/dev", O_RDONLY | O_CLOEXEC);
  struct flock range{};
  range.l_type = type;
  range.l_start = first;
  range.l_len = bytes;
  return ::fcntl(folder, command, &range) == 0 ? range.l_type : F_UNLCK;
}

off_t byte_of(const std::string& uuid) { return static_cast<off_t>(checksum(uuid)); }

}  // namespace

void enter_card(const std::string& uuid) { lock(F_OFD_SETLK, F_RDLCK, byte_of(uuid), 1); }

void leave_cards() { lock(F_OFD_SETLK, F_UNLCK, 0, 0); }

bool is_entered_by_another(const std::string& uuid) { return lock(F_OFD_GETLK, F_WRLCK, byte_of(uuid), 1) != F_UNLCK; }

bool is_shared(const gpu::Card& card) {
  return is_entered_by_another(card.uuid) || gpu::share_of_neighbours(card) > kHarmlessShare;
}

}  // namespace lehmer
