// One line of text: the job, the last class that is done, the factors, the time, and a CRC.
#include "storage/mfaktc_format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "job/checksum.hpp"

namespace lehmer {
namespace {

/// mfaktc has no room for more.
constexpr std::size_t kMostFactors = 20;
constexpr std::size_t kLongestFile = 1024;
constexpr std::uint64_t kMostMilliseconds = std::uint64_t{1} << 50;

std::string with_crc(const std::string& text) { return fmt::format("{} {:08X}", text, checksum(text)); }

Factors parse_factors(const std::string& list) {
  Factors factors;
  std::istringstream items(list == "0" ? "" : list);
  for (std::string item; std::getline(items, item, ',');) {
    if (item.starts_with('-') || factors.emplace_back().set_str(item, 10) != 0) {
      throw DamagedCheckpoint("a factor in it is no number");
    }
  }
  return factors;
}

class MfaktcFormat final : public PeerFormat {
 public:
  explicit MfaktcFormat(const TrialFactoring& job) : job_(job), order_(job.order()) {}

  [[nodiscard]] std::string program() const override { return "mfaktc"; }

  [[nodiscard]] std::vector<std::string> file_names() const override { return {mfaktc_file_name(order_)}; }

  [[nodiscard]] std::string copy_name(const Snapshot& state) const override {
    return fmt::format("{}.{}", file_names().front(), state.iteration);
  }

  [[nodiscard]] std::optional<std::string> encode(const Checkpoint& checkpoint) const override {
    const std::size_t done = job_.classes_done(checkpoint.state);
    if (done == 0) return std::nullopt;
    const std::uint32_t last_class = job_.classes()[done - 1];
    // mfaktc would find those of a class that is only begun again, and list them twice.
    Factors factors = TrialFactoring::factors_of(checkpoint.state);
    std::erase_if(factors, [&](const mpz_class& q) { return trial::class_of(order_.p, q) > last_class; });
    if (factors.size() > kMostFactors) return std::nullopt;
    const std::string list = factors.empty() ? "0" : fmt::format("{}", fmt::join(in_decimal(factors), ","));
    return with_crc(fmt::format("{}{} {} {} {}", heading(), last_class, factors.size(), list,
                                std::chrono::duration_cast<std::chrono::milliseconds>(checkpoint.run_time).count()));
  }

  [[nodiscard]] Checkpoint decode(std::string_view bytes) const override {
    bytes = bytes.substr(0, bytes.find_last_not_of(" \r\n") + 1);
    const std::string text(bytes.substr(0, bytes.rfind(' ')));
    if (bytes.size() > kLongestFile || with_crc(text) != bytes) throw DamagedCheckpoint("its checksum is wrong");
    if (!text.starts_with(heading())) throw DamagedCheckpoint("it is of another job, or another version of mfaktc");

    std::istringstream fields(text.substr(heading().size()));
    std::uint64_t last_class = 0;
    std::size_t count = 0;
    std::string list;
    std::uint64_t milliseconds = 0;
    fields >> last_class >> count >> list >> milliseconds;
    const Factors factors = parse_factors(list);
    if (!fields || !fields.eof() || last_class >= trial::kClasses || count != factors.size() ||
        milliseconds > kMostMilliseconds) {
      throw DamagedCheckpoint("its fields make no sense");
    }
    // The last class is always done here, so that a result follows a self-test.
    const std::vector<std::uint32_t>& classes = job_.classes();
    const auto done = std::upper_bound(classes.begin(), classes.end() - 1, last_class) - classes.begin();
    Checkpoint checkpoint{job_name(order_), job_.state_after(static_cast<std::size_t>(done), factors), {}, {}};
    checkpoint.run_time = std::chrono::milliseconds(milliseconds);
    return checkpoint;
  }

  /// The job's own check of a state is all that can be done.
  [[nodiscard]] Audit audit() const override { return {"check of its factors", {}}; }

 private:
  [[nodiscard]] std::string heading() const {
    return fmt::format("M{} {} {} {} 0.24: ", order_.p, order_.from_bits, order_.to_bits, trial::kClasses);
  }

  const TrialFactoring& job_;
  TrialOrder order_;
};

}  // namespace

std::string mfaktc_file_name(const TrialOrder& order) {
  return fmt::format("M{}_{}-{}_{}.ckp", order.p, order.from_bits, order.to_bits, trial::kClasses);
}

std::shared_ptr<const PeerFormat> mfaktc_format(const TrialFactoring& job) {
  return std::make_shared<MfaktcFormat>(job);
}

}  // namespace lehmer
