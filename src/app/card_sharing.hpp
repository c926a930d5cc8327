// Whether a card is ours alone. Times that are taken on a shared one say nothing of which transform is fastest.
//
// Our own processes tell each other, whatever their folders and users, so they are noticed even between two kernels.
// Any other program is noticed by the turns that it takes on the card.
#pragma once

#include <string>

#include "gpu.hpp"

namespace lehmer {

/// Tells the machine's other processes that this one works on the card, until it ends or leaves.
void enter_card(const std::string& uuid);
void leave_cards();

/// Whether another process has entered the card.
[[nodiscard]] bool is_entered_by_another(const std::string& uuid);

/// That, or a stranger's work. Takes about 10 ms of the card. Throws DeviceError.
[[nodiscard]] bool is_shared(const gpu::Card& card);

}  // namespace lehmer
