// Leaves a folder as P-1 does after three quarters of stage 1, but with a random residue. The same job there then goes
// on as it would from a real one, and finds nothing.
//
//   made_up_pm1 FOLDER P B1 B2
#include <fmt/core.h>

#include "app/chosen_engines.hpp"
#include "main.hpp"
#include "math/pm1.hpp"
#include "math/pm1_state.hpp"
#include "storage/checkpoint_store.hpp"
#include "storage/file.hpp"

namespace lehmer::bench {
namespace {

void make_up(const std::filesystem::path& folder, Exponent p, pm1::Bounds bounds) {
  const Pm1Order order{p, bounds.b1, bounds.b2};
  ChosenEngines unused({}, p, {}, nullptr);
  Checkpoint checkpoint{job_name(order), Pm1(order, bounds, {}, unused).first_state(), {}, {}};
  checkpoint.state.iteration = number_of(checkpoint.state, pm1::kStageOneEnd) / 4 * 3;
  gmp_randclass random(gmp_randinit_default);
  checkpoint.state.values[pm1::kPower] = random.get_z_bits(p - 1);
  make_folder(folder);
  CheckpointStore(folder, checkpoint.job, nullptr, [] { return true; }).save(checkpoint);
}

}  // namespace

bool perform(const std::vector<std::string>& arguments) {
  if (arguments.size() != 4) throw std::invalid_argument("usage: made_up_pm1 FOLDER P B1 B2");
  make_up(arguments[0], std::stoul(arguments[1]), {std::stoull(arguments[2]), std::stoull(arguments[3])});
  return true;
}

}  // namespace lehmer::bench
