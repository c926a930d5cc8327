// Reads and writes `<gpu> fft.txt`. The file only ever steers a choice among safe transforms, so damage costs speed at
// worst, and the reader drops what it cannot use without complaint.
#include "app/tuning_file.hpp"

#include <fmt/chrono.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <sstream>
#include <system_error>
#include <tuple>

#include "job/notation.hpp"
#include "storage/file.hpp"
#include "storage/file_attributes.hpp"
#include "work/user_text.hpp"

namespace lehmer {
namespace {

namespace fs = std::filesystem;
using gpu::Method;
using Microseconds = std::chrono::duration<double, std::micro>;

constexpr std::string_view kOurHeading = "engine     words  variant                          us/iter  lehmer";
constexpr std::string_view kSettled = "settled";
constexpr std::int64_t kMostWords = std::int64_t{1} << 30;
/// Every variant of every length takes a tenth of this.
constexpr std::uintmax_t kMostBytes = std::uintmax_t{4} << 20;
/// The times that the file's three decimals can hold, and that a card can take.
constexpr Microseconds kShortestTime{0.001};
constexpr Microseconds kLongestTime{1e9};

std::optional<Method> method_named(const std::string& name) {
  for (const Method method : {Method::kFused, Method::kCufft}) {
    if (name == method_name(method)) return method;
  }
  return std::nullopt;
}

/// "K exponent milliseconds". As in CUDALucas, the first number alone makes a row.
void parse_listed(std::istringstream line, Tuning& tuning) {
  std::int64_t k = 0;
  if (!(line >> k) || k <= 0 || k > kMostWords / kWordsPerK) return;
  ListedLength row{static_cast<std::uint32_t>(k) * kWordsPerK};
  if (!(line >> row.largest_exponent >> row.milliseconds)) row = {row.length};
  tuning.listed.push_back(row);
}

/// "engine words variant microseconds version", or "engine words settled - version".
void parse_ours(std::istringstream line, Tuning& tuning) {
  std::string engine;
  std::int64_t words = 0;
  std::string variant;
  std::string time;
  std::string version;
  if (!(line >> engine >> words >> variant >> time >> version) || version != LEHMER_VERSION) return;
  const std::optional<Method> method = method_named(engine);
  if (!method || words <= 0 || words > kMostWords) return;
  const auto length = static_cast<std::uint32_t>(words);
  if (variant == kSettled) {
    tuning.settled.emplace(*method, length);
    return;
  }
  std::istringstream number(time);
  double microseconds = 0;
  if (!(number >> microseconds) || !number.eof()) return;
  if (const Microseconds each{microseconds}; each >= kShortestTime && each <= kLongestTime) {
    tuning.record({{*method, length, variant}, each});
  }
}

std::string our_row(Method method, std::uint32_t length, std::string_view variant, std::string_view time) {
  return fmt::format("{:<6} {:>9}  {:<28} {:>11}  {}\n", method_name(method), length, variant, time, LEHMER_VERSION);
}

/// Where a transform's timing is, or belongs.
auto place_of(auto& timings, const Transform& transform) {
  const auto key = [](const Transform& t) { return std::tie(t.method, t.length, t.variant); };
  return std::ranges::lower_bound(timings, key(transform), {}, [&](const Timing& t) { return key(t.transform); });
}

}  // namespace

std::string_view method_name(Method method) { return method == Method::kFused ? "fused" : "cufft"; }

void Tuning::record(const Timing& timing) {
  const auto place = place_of(timings, timing.transform);
  if (place != timings.end() && place->transform == timing.transform) {
    *place = timing;
  } else {
    timings.insert(place, timing);
  }
}

std::optional<Seconds> Tuning::time_of(const Transform& transform) const {
  const auto place = place_of(timings, transform);
  if (place == timings.end() || place->transform != transform) return std::nullopt;
  return place->per_iteration;
}

Tuning parse_tuning(std::string_view text) {
  Tuning tuning;
  for (const TextLine& line : lines_of(text)) {
    parse_listed(std::istringstream(std::string(line.text)), tuning);
    parse_ours(std::istringstream(std::string(line.text)), tuning);
  }
  std::ranges::stable_sort(tuning.listed, {}, &ListedLength::length);
  const auto same = [](const ListedLength& a, const ListedLength& b) { return a.length == b.length; };
  tuning.listed.erase(std::unique(tuning.listed.begin(), tuning.listed.end(), same), tuning.listed.end());
  return tuning;
}

std::string tuning_text(const Tuning& tuning, const gpu::Card& card) {
  std::string text = fmt::format(
      "Device              {}\nCompatibility       {}.{}\nclockRate (MHz)     {}\nmemClockRate (MHz)  {}\n\n",
      card.name, card.compute_capability / 10, card.compute_capability % 10, card.clock_mhz, card.memory_clock_mhz);
  if (!tuning.listed.empty()) {
    text += "  fft    max exp  ms/iter\n";
    for (const ListedLength& row : tuning.listed) {
      text += fmt::format("{:5} {:10} {:8.4f}\n", row.length / kWordsPerK, row.largest_exponent, row.milliseconds);
    }
    text += '\n';
  }
  text += std::string(kOurHeading) + '\n';
  for (const auto& [transform, time] : tuning.timings) {
    text += our_row(transform.method, transform.length, transform.variant,
                    fmt::format("{:.3f}", Microseconds(time).count()));
  }
  for (const auto& [method, length] : tuning.settled) text += our_row(method, length, kSettled, "-");
  return text;
}

TuningFile::TuningFile(const fs::path& folder, gpu::Card card) : card_(std::move(card)) {
  std::string name = card_.name;
  std::ranges::replace(name, '/', '_');
  path_ = folder / (name + " fft.txt");
}

std::string TuningFile::contents() const {
  // Only a regular file has a size. Opening a pipe would wait for ever.
  std::error_code error;
  if (fs::file_size(path_, error) > kMostBytes || error) return {};
  try {
    return read_file(path_);
  } catch (const std::system_error&) {
    return {};
  }
}

Tuning TuningFile::read() const { return parse_tuning(contents()); }

fs::path TuningFile::name_for_old_file() const {
  const std::string stamp = fmt::format("{:%d%H%M%S}.txt", fmt::localtime(std::time(nullptr)));
  return unused_name(fs::path(path_).replace_extension() += stamp);
}

fs::path TuningFile::write_draft(std::string_view text) const {
  if (path_.has_parent_path()) make_folder(path_.parent_path());
  fs::path draft = fs::path(path_) += fmt::format(".{}.new", ::getpid());
  write_file(draft, text);
  copy_file_attributes(path_, draft);
  return draft;
}

void TuningFile::require_writable() const { fs::remove(write_draft({})); }

void TuningFile::add(const Tuning& news) const {
  const std::string old_text = contents();
  Tuning tuning = parse_tuning(old_text);
  const bool loses_list = !news.listed.empty() && !tuning.listed.empty();
  const bool foreign = !old_text.contains(kOurHeading);
  if (!news.listed.empty()) tuning.listed = news.listed;
  for (const Timing& timing : news.timings) tuning.record(timing);
  tuning.settled.insert(news.settled.begin(), news.settled.end());

  // Two workers that write at once each leave a whole file, and the loser's timings are made again when needed.
  const fs::path draft = write_draft(tuning_text(tuning, card_));
  try {
    if ((loses_list || foreign) && fs::is_regular_file(path_)) rename_file(path_, name_for_old_file());
    rename_file(draft, path_);
  } catch (const std::system_error&) {
    ::unlink(draft.c_str());
    throw;
  }
}

}  // namespace lehmer
