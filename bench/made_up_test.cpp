// Leaves a folder as a PRP test does after its last squaring, but with random residues. `lehmer prp P` there builds and
// verifies a proof as it would after a real test, and the verification then fails.
//
//   made_up_test FOLDER P POWER
#include <fmt/core.h>

#include <future>

#include "main.hpp"
#include "math/proof_layout.hpp"
#include "math/prp_test.hpp"
#include "storage/blob_folder.hpp"
#include "storage/checkpoint_store.hpp"
#include "storage/file.hpp"

namespace lehmer::bench {
namespace {

constexpr std::size_t kWriters = 8;

void make_up(const std::filesystem::path& folder, Exponent p, int power) {
  const std::string job = job_name(PrpOrder{p});
  make_folder(folder);
  BlobFolder blobs(folder, job);
  const std::vector<std::uint64_t> points = proof_points(p, power);
  gmp_randclass random(gmp_randinit_default);
  const mpz_class noise = random.get_z_bits(p - 1);
  std::vector<std::future<void>> writers(kWriters);
  for (std::size_t first = 0; first < kWriters; ++first) {
    writers[first] = std::async(std::launch::async, [&, first] {
      for (std::size_t i = first; i < points.size(); i += kWriters) blobs.put(std::to_string(points[i]), noise + i);
    });
  }
  for (std::future<void>& writer : writers) writer.get();
  Checkpoint checkpoint{job, PrpTest::tested_state(p, noise, power), {}, {}};
  CheckpointStore(folder, job, nullptr, [] { return true; }).save(checkpoint);
}

}  // namespace

bool perform(const std::vector<std::string>& arguments) {
  if (arguments.size() != 3) throw std::invalid_argument("usage: made_up_test FOLDER P POWER");
  make_up(arguments[0], std::stoul(arguments[1]), std::stoi(arguments[2]));
  return true;
}

}  // namespace lehmer::bench
