// A checkpoint is a row of little-endian 64-bit words. Texts are padded to whole words, which keeps every integer
// aligned, and GMP then moves a residue of many megabytes with one plain copy.
#include "storage/checkpoint.hpp"

#include <fmt/core.h>

#include <bit>
#include <cstddef>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "engine/bits.hpp"
#include "job/checksum.hpp"
#include "storage/file.hpp"

namespace lehmer {
namespace {

static_assert(std::endian::native == std::endian::little, "words are copied as they lie in memory");

using Word = std::uint64_t;
constexpr std::size_t kWordBytes = sizeof(Word);
constexpr std::size_t kWordBits = std::numeric_limits<Word>::digits;
constexpr std::string_view kMagic = "LEHMERCP";
/// Lets the fields after a residue be appended without moving it.
constexpr std::size_t kRoomForSmallFields = 4096;
constexpr int kLowWordFirst = -1;
constexpr int kNativeBytes = 0;

std::size_t padding_after(std::size_t bytes) { return (kWordBytes - bytes % kWordBytes) % kWordBytes; }

class Writer {
 public:
  void word(Word value) { std::memcpy(extend(1), &value, kWordBytes); }

  void text(std::string_view value) {
    word(value.size());
    bytes_.append(value).append(padding_after(value.size()), '\0');
  }

  void integer(const mpz_class& value) {
    const std::size_t words = value == 0 ? 0 : (bit_length(value) + kWordBits - 1) / kWordBits;
    word(words);
    const std::size_t needed = bytes_.size() + words * kWordBytes;
    if (needed > bytes_.capacity()) bytes_.reserve(needed + kRoomForSmallFields);
    mpz_export(extend(words), nullptr, kLowWordFirst, kWordBytes, kNativeBytes, 0, value.get_mpz_t());
  }

  std::string seal() && {
    word(checksum(bytes_));
    return std::move(bytes_);
  }

 private:
  char* extend(std::size_t words) {
    const std::size_t start = bytes_.size();
    bytes_.resize(start + words * kWordBytes);
    return &bytes_[start];
  }

  std::string bytes_{kMagic};
};

/// Trusts no count or size, though the checksum has passed.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  Word word() {
    Word value = 0;
    std::memcpy(&value, take(1, kWordBytes).data(), kWordBytes);
    return value;
  }

  std::string text() {
    std::string value(take(word(), 1));
    take(padding_after(value.size()), 1);
    return value;
  }

  mpz_class integer() {
    const Word words = word();
    mpz_class value;
    mpz_import(value.get_mpz_t(), words, kLowWordFirst, kWordBytes, kNativeBytes, 0, take(words, kWordBytes).data());
    return value;
  }

  FaultKind fault_kind() {
    const Word kind = word();
    if (kind > std::numeric_limits<std::underlying_type_t<FaultKind>>::max()) reject();
    return static_cast<FaultKind>(kind);
  }

  void expect_end() const {
    if (!rest_.empty()) reject();
  }

 private:
  [[noreturn]] static void reject() { throw DamagedCheckpoint("its fields are malformed"); }

  std::string_view take(Word count, std::size_t bytes_each) {
    if (count > rest_.size() / bytes_each) reject();
    const std::string_view taken = rest_.substr(0, count * bytes_each);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view rest_;
};

/// What lies between the version and the checksum, once the magic and those two have passed.
Reader unseal(std::string_view bytes) {
  if (bytes.size() < kMagic.size() + 2 * kWordBytes) throw DamagedCheckpoint("it is cut short");
  if (!bytes.starts_with(kMagic)) throw DamagedCheckpoint("it is not a checkpoint");
  const std::string_view covered = bytes.substr(0, bytes.size() - kWordBytes);
  if (Reader(bytes.substr(covered.size())).word() != checksum(covered))
    throw DamagedCheckpoint("its checksum is wrong");
  Reader reader(covered.substr(kMagic.size()));
  if (const Word version = reader.word(); version != kCheckpointVersion) {
    throw UnknownCheckpointVersion(
        fmt::format("it has format version {}, and this program reads version {}", version, kCheckpointVersion));
  }
  return reader;
}

}  // namespace

std::string encode_checkpoint(const Checkpoint& checkpoint) {
  Writer writer;
  writer.word(kCheckpointVersion);
  writer.text(checkpoint.job);
  writer.word(checkpoint.state.iteration);
  writer.text(checkpoint.engine.name);
  writer.word(checkpoint.engine.length);
  writer.word(checkpoint.run_time.count());
  writer.word(checkpoint.peer_files.size());
  for (const Word crc : checkpoint.peer_files) writer.word(crc);
  writer.word(checkpoint.faults.size());
  for (const auto& [kind, count] : checkpoint.faults) {
    writer.word(static_cast<Word>(kind));
    writer.word(count);
  }
  writer.word(checkpoint.results.size());
  for (const std::string& line : checkpoint.results) writer.text(line);
  writer.word(checkpoint.state.values.size());
  for (const auto& [name, value] : checkpoint.state.values) {
    writer.text(name);
    writer.integer(value);
  }
  return std::move(writer).seal();
}

Checkpoint decode_checkpoint(std::string_view bytes) {
  Reader reader = unseal(bytes);
  Checkpoint checkpoint;
  checkpoint.job = reader.text();
  checkpoint.state.iteration = reader.word();
  checkpoint.engine.name = reader.text();
  checkpoint.engine.length = static_cast<std::uint32_t>(reader.word());
  checkpoint.run_time = std::chrono::microseconds(reader.word());
  for (Word left = reader.word(); left > 0; --left) checkpoint.peer_files.push_back(reader.word());
  for (Word left = reader.word(); left > 0; --left) {
    const FaultKind kind = reader.fault_kind();
    checkpoint.faults[kind] = reader.word();
  }
  for (Word left = reader.word(); left > 0; --left) checkpoint.results.push_back(reader.text());
  for (Word left = reader.word(); left > 0; --left) {
    const std::string name = reader.text();
    checkpoint.state.values[name] = reader.integer();
  }
  reader.expect_end();
  return checkpoint;
}

Checkpoint read_checkpoint(const std::filesystem::path& path) {
  // The header alone fails in decode_checkpoint() for the same reason as the whole file.
  constexpr std::size_t kHeaderBytes = kMagic.size() + 2 * kWordBytes;
  const std::string header = read_file_prefix(path, kHeaderBytes);
  return decode_checkpoint(header.starts_with(kMagic) ? read_checkpoint_bytes(path, kMaxFileBytes) : header);
}

std::string read_checkpoint_bytes(const std::filesystem::path& path, std::size_t max_bytes) {
  try {
    return read_file(path, max_bytes);
  } catch (const RejectedFile& error) {
    throw DamagedCheckpoint(error.what());
  }
}

}  // namespace lehmer
