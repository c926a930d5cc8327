// The checksum is B1 * sigma * (PARAM + 1) * N * X modulo a prime.
#include "storage/gmp_ecm_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <utility>

#include "storage/file.hpp"

namespace lehmer {
namespace {

constexpr std::uint64_t kChecksumPrime = 4294967291;
constexpr int kParametrisation = 3;
constexpr std::string_view kBeforeSigma = "METHOD=ECM; PARAM=3; SIGMA=";
constexpr int kToAppend = O_WRONLY | O_CREAT | O_APPEND;
/// Prime95 skips a line whose N is longer than 254 characters, and reads the value only of a decimal one.
constexpr std::size_t kMostDigits = 254;

std::uint64_t times(std::uint64_t checksum, const mpz_class& x) {
  return checksum % kChecksumPrime * mpz_fdiv_ui(x.get_mpz_t(), kChecksumPrime) % kChecksumPrime;
}

std::string text_for(const mpz_class& n, const std::string& expression) {
  // GMP-ECM does not know Mp, and takes a^b^c from the left.
  const bool means_the_same =
      expression.find_first_of("Mm") == std::string::npos && std::ranges::count(expression, '^') == 1;
  return means_the_same && mpz_sizeinbase(n.get_mpz_t(), 10) > kMostDigits ? expression : n.get_str();
}

bool ends_inside_line(const std::filesystem::path& path) {
  char last = '\n';
  std::ifstream(path, std::ios::binary).seekg(-1, std::ios::end).get(last);
  return last != '\n';
}

}  // namespace

GmpEcmFile::GmpEcmFile(std::filesystem::path path, const mpz_class& n, const std::string& expression, std::uint64_t b1)
    : path_(std::move(path)),
      after_sigma_(fmt::format("; B1={}; N={}; X=0x", b1, text_for(n, expression))),
      shared_checksum_(times(b1 * (kParametrisation + 1), n)) {
  const File writable(path_, kToAppend);
  if (is_regular_file(path_)) note_curves_held();
}

void GmpEcmFile::note_curves_held() {
  std::ifstream file(path_, std::ios::binary);
  for (std::string line; std::getline(file, line);) {
    // The readers skip a line that was cut short inside a field.
    if (!line.starts_with(kBeforeSigma) || line[line.find_last_not_of(" \t\r")] != ';') continue;
    std::uint32_t sigma = 0;
    const char* const end = line.data() + line.size();
    const auto [rest, error] = std::from_chars(&line[kBeforeSigma.size()], end, sigma);
    if (error == std::errc() && std::string_view(rest, end).starts_with(after_sigma_)) held(sigma) = true;
  }
}

void GmpEcmFile::append(std::uint32_t first_sigma, std::span<const mpz_class> xs) {
  const std::scoped_lock lock(mutex_);
  std::string lines;
  for (std::uint32_t curve = 0; curve < xs.size(); ++curve) {
    const std::uint32_t sigma = first_sigma + curve;
    if (xs[curve] == 0 || held(sigma)) continue;
    lines += fmt::format("{}{}{}{}; CHECKSUM={}; PROGRAM=lehmer {};\n", kBeforeSigma, sigma, after_sigma_,
                         xs[curve].get_str(16), times(shared_checksum_ * sigma, xs[curve]), LEHMER_VERSION);
  }
  if (lines.empty()) return;
  File file(path_, kToAppend);
  const bool regular = is_regular_file(path_);
  file.write(regular && ends_inside_line(path_) ? "\n" + lines : lines);
  if (regular) file.sync();
  for (std::uint32_t curve = 0; curve < xs.size(); ++curve) held(first_sigma + curve) = true;
}

}  // namespace lehmer
