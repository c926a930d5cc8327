// Keeps one vigil on the card.
#include "neighbours/neighbours.hpp"

#include "neighbours/vigil.hpp"

namespace lehmer::gpu {

double share_of_neighbours(const Card& card) {
  use_card(card.index);
  const Kernel<Vigil::Params> kernel = vigil_kernel();
  admit(kernel);
  const Buffer<double> share(1);
  double found = 0;
  Queue queue;
  queue.launch(kernel, 1, {share.data()});
  queue.copy(&found, share.data(), share.bytes());
  queue.wait();
  return found;
}

}  // namespace lehmer::gpu
