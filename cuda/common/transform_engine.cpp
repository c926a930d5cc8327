// Long chains of squarings run in batches. A batch's launches are recorded once for each residue and replayed, and
// what differs from one iteration to the next is read from a script on the card. The host thus makes two calls a batch,
// and sleeps whenever it is far enough ahead.
//
// Each operation is logged with the ChecksumVerifier, and sync() verifies the log.
#include "common/transform_engine.hpp"

#include <algorithm>
#include <bit>
#include <optional>
#include <span>
#include <utility>

#include "common/word_port.hpp"

namespace lehmer::gpu {
namespace {

using Kind = CheckedOperation::Kind;

struct DeviceValue {
  Buffer<Complex> values;
  Checksum checksum = make_zero_checksum();
};

/// The launches of a batch of iterations on one residue, and what else they were recorded with.
struct Batch {
  Recording graph;
  const Complex* product;
  bool is_verified;
};

struct CardResidue final : Residue, DeviceValue {
  explicit CardResidue(Buffer<Complex> memory) : DeviceValue{std::move(memory)} {}

  std::optional<Batch> batch;
};

struct CardSpectrum final : Spectrum, DeviceValue {
  explicit CardSpectrum(Buffer<Complex> memory) : DeviceValue{std::move(memory)} {}
};

const DeviceValue& get_value(const Opaque& x) { return dynamic_cast<const DeviceValue&>(x); }
Complex* values_of(const Opaque& x) { return get_value(x).values.data(); }
const Checksum& get_checksum(const Opaque& x) { return get_value(x).checksum; }

/// One iteration: what the device reads, and what its subtraction takes from the checksum.
struct Iteration {
  Step step{};
  std::uint64_t subtracted_checksum = 0;
};

/// The driver hands out large blocks in whole pages, and needs some memory of its own to launch and record.
constexpr std::size_t kPageBytes = 2 << 20;
constexpr std::size_t kLeftForDriver = 128 << 20;

/// A few milliseconds on a fast card. One that drives a display is given less at a time.
std::uint64_t batch_size(const Card& card, std::uint32_t length) {
  const std::uint32_t words = card.drives_display ? 1U << 24 : 1U << 29;
  return std::clamp<std::uint64_t>(std::bit_floor(words / length), 1, WriteScript::kSteps);
}

class TransformEngine final : public Engine {
 public:
  TransformEngine(const Card& card, WordCut cut, const TransformMaker& make_transform)
      : card_(card.index),
        cut_(cut),
        batch_size_(batch_size(card, cut.length)),
        transform_(make_transform(queue_, faults_)),
        layout_(transform_->layout()),
        verifier_(queue_, cut),
        port_(card.index, queue_, verifier_, faults_, cut, layout_.order) {}

  [[nodiscard]] Exponent exponent() const override { return cut_.p; }
  [[nodiscard]] std::string_view name() const override { return layout_.name; }
  [[nodiscard]] std::uint32_t length() const override { return cut_.length; }

  std::unique_ptr<Residue> new_residue() override {
    return std::make_unique<CardResidue>(queue().zeros<Complex>(layout_.residue_values));
  }
  std::unique_ptr<Spectrum> new_spectrum() override {
    return std::make_unique<CardSpectrum>(queue().zeros<Complex>(layout_.spectrum_values));
  }
  [[nodiscard]] Room room() const override {
    use_card(card_);
    const std::size_t free = free_bytes_on_card();
    const std::size_t bytes = std::max(layout_.spectrum_values, layout_.residue_values) * sizeof(Complex);
    return {.free_bytes = free - std::min(free, kLeftForDriver),
            .spectrum_bytes = bytes < kPageBytes ? std::bit_ceil(bytes) : blocks_for(bytes, kPageBytes) * kPageBytes};
  }

  void load(Residue& x, const mpz_class& value) override {
    use_card(card_);
    port_.put(value, get_checksum(x));
    carry(values_of(x), {.from_words = true});
  }

  std::future<mpz_class> read(const Residue& x) override {
    use_card(card_);
    inject_word_error(FaultSite::kInputWord, {values_of(x), 1});
    carry(values_of(x), {.keep_words = true, .checksum_slot = verifier_.log_operation({Kind::kSum, get_checksum(x)})});
    return port_.get(get_checksum(x));
  }

  void square(Residue& x, std::uint64_t count) override { square_plain(x, count, true); }
  void square_unverified(Residue& x, std::uint64_t count) override { square_plain(x, count, false); }
  void square_and_triple(Residue& x, const std::vector<bool>& bits) override { square_by_bits(x, bits, true); }
  void square_and_triple_unverified(Residue& x, const std::vector<bool>& bits) override {
    square_by_bits(x, bits, false);
  }

  void square_lucas(Residue& x, std::uint64_t count, Exponent shift) override {
    iterate(x, nullptr, count, true, [&] { return lucas_step(shift); });
  }

  void square_lucas_with_product(Residue& s, Residue& u, std::uint64_t count, Exponent shift) override {
    if (!kept_) kept_ = new_spectrum();
    iterate(s, &u, count, true, [&] { return lucas_step(shift); });
  }

  void prepare(Spectrum& s, const Residue& y) override {
    use_card(card_);
    verifier_.log_copy(get_checksum(s), get_checksum(y));
    transform_->convolve(values_of(y), {.keep = values_of(s), .keep_only = true});
  }

  void multiply(Residue& x, const Spectrum& s) override {
    use_card(card_);
    product(values_of(x), {.factor = values_of(s)}, log_product(x, s));
  }

  void prepare_and_multiply(Spectrum& kept, Residue& x, const Spectrum& s) override {
    use_card(card_);
    verifier_.log_copy(get_checksum(kept), get_checksum(x));
    product(values_of(x), {.keep = values_of(kept), .factor = values_of(s)}, log_product(x, s));
  }

  void multiply_by_difference(Residue& x, const Spectrum& s, const Spectrum& t) override {
    use_card(card_);
    product(values_of(x), {.factor = values_of(s), .subtrahend = values_of(t)},
            verifier_.log_operation({Kind::kProduct, get_checksum(x), get_checksum(s), get_checksum(t)}));
  }

  void copy(Residue& x, const Residue& y) override {
    if (&x == &y) return;
    verifier_.log_copy(get_checksum(x), get_checksum(y));
    queue().copy(values_of(x), values_of(y), layout_.residue_values * sizeof(Complex));
  }
  void add(Residue& x, const Residue& y) override {
    add_scaled(values_of(x), values_of(y), 1);
    carry(values_of(x), {.checksum_slot = verifier_.log_operation({Kind::kSum, get_checksum(x), get_checksum(y)})});
  }
  void subtract(Residue& x, const Residue& y) override {
    add_scaled(values_of(x), values_of(y), -1);
    carry(values_of(x), {.checksum_slot = verifier_.log_operation({Kind::kSum, get_checksum(x), {}, get_checksum(y)})});
  }

  void inject_fault(FaultInjection injection) override { faults_.arm(std::move(injection)); }

  Health sync() override {
    queue().copy(peak_on_host_.data(), peak_.data(), peak_.bytes());
    queue_.clear(peak_.data(), peak_.bytes());
    const bool checksum_mismatch = !verifier_.verify_all();
    const std::uint32_t peak = *peak_on_host_.data();
    if (peak == Rounder::kInvalid)
      return {.max_roundoff = 0.5, .invalid = true, .checksum_mismatch = checksum_mismatch};
    return {.max_roundoff = std::bit_cast<double>(std::uint64_t{peak} << 32), .checksum_mismatch = checksum_mismatch};
  }

 private:
  Queue& queue() {
    use_card(card_);
    return queue_;
  }

  void carry(Complex* x, CarryTask task) {
    task.words = port_.words();
    task.peak = peak_.data();
    task.checksum_weights = verifier_.get_weights();
    transform_->carry(x, task);
  }

  ChecksumSlot* log_product(const Residue& x, const Spectrum& factor) {
    return verifier_.log_operation({Kind::kProduct, get_checksum(x), get_checksum(factor)});
  }

  /// With a null `slot`, the product has no checksum.
  void product(Complex* x, const Pointwise& pointwise, ChecksumSlot* slot, Step* step = nullptr) {
    if (faults_.is_armed()) return multiply_with_fault(x, pointwise, slot, step);
    transform_->convolve(x, pointwise);
    carry(x, {.step = step, .convolved = true, .checksum_slot = slot});
  }

  /// product(), with the fault that the engine is armed with, if this operation has its site.
  void multiply_with_fault(Complex* x, const Pointwise& pointwise, ChecksumSlot* slot, Step* step) {
    inject_word_error(FaultSite::kInputWord, {x, 1});
    if (pointwise.factor != nullptr) {
      faults_.corrupt_values(FaultSite::kCachedSpectrum, pointwise.factor, layout_.spectrum_values);
    }
    if (const auto random = faults_.take_fault(FaultSite::kParameters)) {
      if (step == nullptr) queue_.launch(kernels_.write_script, 1, {step = script_.data(), {}});
      faults_.corrupt_step(step, *random);
    }
    // The fault affects the convolution, the carry pass, or both.
    const auto skip = faults_.take_fault(FaultSite::kSkippedLaunch);
    const auto repeat = faults_.take_fault(FaultSite::kRepeatedLaunch);
    const bool skips_convolution = skip && *skip % 3 != 0;
    const bool skips_carry = skip && *skip % 3 != 1;
    for (int round = 0; round < (repeat ? 2 : 1); ++round) {
      if (!skips_convolution && (round == 0 || *repeat % 2 == 0)) transform_->convolve(x, pointwise);
      inject_word_error(FaultSite::kRoundedWord, transform_->get_product(x));
      if (skips_carry) continue;
      carry(x, {.step = step, .convolved = true, .checksum_slot = slot, .fault = faults_.take_carry_fault()});
    }
  }

  /// If the engine is armed for `site`, adds a power of two to one word of a value, which is linear in its words.
  void inject_word_error(FaultSite site, Transform::Product target) {
    const auto random = faults_.take_fault(site);
    if (!random) return;
    auto* const words = reinterpret_cast<std::int32_t*>(port_.words());
    queue_.clear(words, std::size_t{cut_.length} * sizeof(std::int32_t));
    faults_.flip_bits(words + *random / kMinBitsPerWord % cut_.length, 1U << *random % kMinBitsPerWord);
    const std::unique_ptr<Residue> error = new_residue();
    carry(values_of(*error), {.from_words = true});
    add_scaled(target.values, values_of(*error), target.scale);
  }

  /// x += scale * y, without carry propagation.
  void add_scaled(Complex* x, const Complex* y, double scale) {
    queue().launch(kernels_.accumulate, blocks_for(layout_.residue_values, Accumulate::kThreads),
                   {x, y, scale, layout_.residue_values});
  }

  void square_plain(Residue& x, std::uint64_t count, bool is_verified) {
    iterate(x, nullptr, count, is_verified, [] { return Iteration{}; });
  }

  void square_by_bits(Residue& x, const std::vector<bool>& bits, bool is_verified) {
    iterate(x, nullptr, bits.size(), is_verified,
            [bit = bits.begin()]() mutable { return Iteration{{.multiplier = *bit++ ? 3U : 1U}}; });
  }

  /// Doubles the shift, and gives the iteration that subtracts 2 at that shift.
  Iteration lucas_step(Exponent& shift) const {
    shift = static_cast<Exponent>(2 * std::uint64_t{shift} % cut_.p);
    const std::uint32_t bit = (shift + 1) % cut_.p;
    const std::uint32_t word = cut_.word_of(bit);
    const std::int32_t subtrahend = 1 << (bit - cut_.first_bit(word));
    return {{.place = layout_.order.place(word), .subtrahend = subtrahend}, verifier_.weigh_word(word, subtrahend)};
  }

  /// Logs an iteration on s, after u = u * s if there is a u.
  void log_iteration(const Residue& s, const Residue* u, const Iteration& iteration) {
    if (u != nullptr) verifier_.log_operation({Kind::kProduct, get_checksum(*u), get_checksum(s)});
    const Checksum& checksum = get_checksum(s);
    verifier_.log_operation({Kind::kProduct, checksum, checksum, {}, iteration.step, iteration.subtracted_checksum});
  }

  /// Queues the script's first `count` iterations, which report to the slots in the order of log_iteration().
  void launch_iterations(Complex* s, Complex* u, std::uint64_t count, bool is_verified) {
    for (std::uint64_t i = 0; i < count; ++i) {
      if (u == nullptr) {
        product(s, {}, is_verified ? verifier_.get_slot(i) : nullptr, script_.data() + i);
      } else {
        product(s, {.keep = values_of(*kept_)}, verifier_.get_slot(2 * i + 1), script_.data() + i);
        product(u, {.factor = values_of(*kept_)}, verifier_.get_slot(2 * i));
      }
    }
  }

  template <class NextIteration>
  void iterate(Residue& residue, const Residue* u, std::uint64_t count, bool is_verified,
               NextIteration next_iteration) {
    use_card(card_);
    auto& s = dynamic_cast<CardResidue&>(residue);
    Complex* const product = u == nullptr ? nullptr : values_of(*u);
    while (count > 0) {
      const std::uint64_t steps = std::min(count, batch_size_);
      count -= steps;
      // Only the kernels with a checksum can inject a fault. Their sums are then reported, and ignored.
      const bool reports_sums = is_verified || faults_.is_armed();
      if (reports_sums) verifier_.begin_batch();
      WriteScript::Params script{script_.data(), {}};
      for (Step& step : std::span(script.steps, steps)) {
        const Iteration iteration = next_iteration();
        step = iteration.step;
        if (reports_sums && !is_verified) verifier_.log_copy(s.checksum, nullptr);
        if (reports_sums) log_iteration(s, u, iteration);
      }
      if (!is_verified) verifier_.log_copy(s.checksum, nullptr);

      queue_.launch(kernels_.write_script, 1, script);
      const auto launch = [&] { launch_iterations(s.values.data(), product, steps, reports_sums); };
      if (steps < batch_size_ || faults_.is_armed()) {
        launch();
        continue;
      }
      if (!s.batch || s.batch->product != product || s.batch->is_verified != is_verified) {
        s.batch = {queue_.record(launch), product, is_verified};
      }
      queue_.replay(s.batch->graph);
    }
  }

  int card_;
  WordCut cut_;
  std::uint64_t batch_size_;
  Queue queue_;
  DeviceFaults faults_{queue_};
  std::unique_ptr<Transform> transform_;
  Transform::Layout layout_;
  ChecksumVerifier verifier_;
  WordPort port_;
  SharedKernels kernels_ = shared_kernels();
  Buffer<Step> script_{WriteScript::kSteps};
  Buffer<std::uint32_t> peak_ = queue_.zeros<std::uint32_t>(1);
  PinnedBuffer<std::uint32_t> peak_on_host_{1};
  std::unique_ptr<Spectrum> kept_;
};

}  // namespace

std::unique_ptr<Engine> make_transform_engine(const Card& card, WordCut cut, const TransformMaker& make_transform) {
  use_card(card.index);
  return std::make_unique<TransformEngine>(card, cut, make_transform);
}

}  // namespace lehmer::gpu
