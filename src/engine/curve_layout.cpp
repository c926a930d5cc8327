#include "engine/curve_layout.hpp"

#include <algorithm>
#include <bit>

#include "engine/bits.hpp"
#include "engine/host_threads.hpp"

namespace lehmer {

std::optional<Exponent> mersenne_exponent_of(const mpz_class& n) {
  // If f n = 2^p - 1, then f = -1 / n modulo every power of two up to 2^p.
  constexpr std::size_t kMostBitsOfFactor = 1 << 17;
  const mpz_class power = mpz_class(1) << std::min(bit_length(n), kMostBitsOfFactor);
  mpz_class inverse = n & (power - 1);
  if (mpz_invert(inverse.get_mpz_t(), inverse.get_mpz_t(), power.get_mpz_t()) == 0) return std::nullopt;
  const mpz_class next = (power - inverse) * n + 1;
  const std::size_t p = bit_length(next) - 1;
  if (mpz_scan1(next.get_mpz_t(), 0) != p || p > kMaxExponent) return std::nullopt;
  return static_cast<Exponent>(p);
}

namespace curve {
namespace {

constexpr int kNarrowestLimb = 12;
constexpr int kWidestLimb = 29;
/// The bits that a top limb lacks, at least.
constexpr int kTopLimbSpare = 3;
/// Few curves are not worth a thread.
constexpr std::size_t kPackingGrain = 1024;

int divide_up(int a, int b) { return (a + b - 1) / b; }

/// The narrowest limbs with which a tile spans so many bits.
int limb_bits_for(int tile_bits, int limbs) {
  return std::max(divide_up(tile_bits + kTopLimbSpare, limbs), kNarrowestLimb);
}

/// A column sums at most 2L products of tiles, or L doubled ones. Each gives it K terms within 2^(2w - 2), of which two
/// may be twice as large. One term more leaves room for the carry that comes in.
bool columns_fit(const Shape& shape) {
  const std::int64_t terms = 2 * shape.tiles * (shape.limbs + 2) + 1;
  return shape.limb_bits <= kWidestLimb && terms <= std::int64_t{1} << (65 - 2 * shape.limb_bits);
}

Shape mersenne_shape(int p, int limbs) {
  for (int tiles = 1;; ++tiles) {
    const Shape shape{limbs, tiles, limb_bits_for(divide_up(p, tiles), limbs), p, true};
    if (columns_fit(shape)) return shape;
  }
}

Shape general_shape(int bits, int limbs) {
  for (int tiles = 1;; ++tiles) {
    // Products stay within 2 L n if the tiles span 2^35 L n.
    const int span = bits + 35 + std::bit_width(static_cast<unsigned>(tiles - 1));
    const int w = limb_bits_for(divide_up(span, tiles), limbs);
    const Shape shape{limbs, tiles, w, tiles * (limbs * w - kTopLimbSpare), false};
    if (columns_fit(shape)) return shape;
  }
}

/// Up to 32 bits of |x|.
std::int64_t field(const mpz_class& x, int first, int count) {
  const int shift = first % GMP_NUMB_BITS;
  mp_limb_t bits = mpz_getlimbn(x.get_mpz_t(), first / GMP_NUMB_BITS) >> shift;
  if (shift != 0) bits |= mpz_getlimbn(x.get_mpz_t(), first / GMP_NUMB_BITS + 1) << (GMP_NUMB_BITS - shift);
  return low_bits(bits, count);
}

}  // namespace

std::vector<Shape> shapes_for(const mpz_class& n, std::span<const int> tile_sizes) {
  const std::size_t bits = bit_length(n);
  const std::optional<Exponent> p = mersenne_exponent_of(n);
  std::vector<Shape> shapes;
  for (const int limbs : tile_sizes) {
    if (bits <= kWidestNumberBits) shapes.push_back(general_shape(static_cast<int>(bits), limbs));
    if (!p || *p > kWidestMersenne) continue;
    const Shape shape = mersenne_shape(static_cast<int>(*p), limbs);
    const bool reaches_top_limb = shape.bits / shape.tiles > (limbs - 1) * shape.limb_bits;
    if (reaches_top_limb) shapes.push_back(shape);
  }
  return shapes;
}

double member_cost(const Shape& shape) {
  const double limbs = shape.limbs;
  const double product = 0.75 * limbs * limbs + 2 * limbs + 10;
  const double carrying = 8 * limbs + 30;
  if (shape.mersenne) return 6 * shape.tiles * product + 11 * carrying;
  return (14 * shape.tiles + 8) * product + (shape.tiles > 1 ? 24 : 14) * carrying;
}

void Layout::write(const mpz_class& x, std::int32_t* words) const {
  const int w = shape_.limb_bits;
  const int top = shape_.limbs - 1;
  for (int tile = 0; tile < shape_.tiles; ++tile, words += tile_words(shape_.limbs)) {
    std::int64_t carry = 0;
    for (int k = 0; k <= top; ++k) {
      const int first = start(tile) + k * w;
      const std::int64_t value = sgn(x) * field(x, first, k < top ? w : start(tile + 1) - first) + carry;
      carry = k < top ? (value + (1 << (w - 1))) >> w : 0;
      words[k] = static_cast<std::int32_t>(value - (carry << w));
    }
  }
}

mpz_class Layout::read(const std::int32_t* words) const {
  // The limbs are summed into 32-bit digits, and the last carry holds the sign.
  std::vector<std::uint32_t> digits;
  digits.reserve(static_cast<std::size_t>(shape_.bits) / 32 + 1);
  std::int64_t rest = 0;
  for (int tile = 0; tile < shape_.tiles; ++tile, words += tile_words(shape_.limbs)) {
    for (int k = 0, first = start(tile); k < shape_.limbs; ++k, first += shape_.limb_bits) {
      for (; std::ssize(digits) < first / 32; rest >>= 32) digits.push_back(static_cast<std::uint32_t>(rest));
      rest += std::int64_t{words[k]} << first % 32;
    }
  }
  mpz_class x;
  mpz_import(x.get_mpz_t(), digits.size(), -1, sizeof(std::uint32_t), 0, 0, digits.data());
  return x + (mpz_class(rest) << 32 * digits.size());
}

std::vector<std::int32_t> Layout::table() const {
  if (shape_.mersenne) return std::vector<std::int32_t>(number_words());
  const auto rows = static_cast<std::size_t>(shape_.tiles);
  std::vector<std::int32_t> words((rows + 1) * number_words());
  const mpz_class span = mpz_class(1) << static_cast<unsigned>(start(1));
  mpz_class inverse;
  mpz_invert(inverse.get_mpz_t(), n_.get_mpz_t(), span.get_mpz_t());
  write(span - inverse, &words[rows * number_words()]);
  write(n_, &words[(rows - 1) * number_words()]);

  mpz_invert(inverse.get_mpz_t(), span.get_mpz_t(), n_.get_mpz_t());
  mpz_class power = 1;
  for (std::size_t row = rows - 1; row-- > 0;) {
    power = power * inverse % n_;
    write(2 * power > n_ ? mpz_class(power - n_) : power, &words[row * number_words()]);
  }
  return words;
}

std::vector<std::int32_t> Layout::pack(std::size_t count, const Rungs& rungs) const {
  std::vector<std::int32_t> words(count * curve_words());
  share_out(count, kPackingGrain, [&](std::size_t first, std::size_t end) {
    for (std::size_t curve = first; curve < end; ++curve) {
      const auto [low, high] = rungs(curve);
      const mpz_class slots[kStateSlots] = {(low.x + low.z) % n_, low.x - low.z, (high.x + high.z) % n_,
                                            high.x - high.z};
      for (std::size_t slot = 0; slot < kStateSlots; ++slot) {
        write(slots[slot], &words[curve * curve_words() + slot * number_words()]);
      }
    }
  });
  return words;
}

Rungs Layout::unpack(std::vector<std::int32_t> words) const {
  return [layout = *this, all = std::make_shared<std::vector<std::int32_t>>(std::move(words))](std::size_t curve) {
    const auto point = [&](std::size_t slot) {
      const std::int32_t* const first = &all->at(curve * layout.curve_words() + slot * layout.number_words());
      const mpz_class plus = layout.read(first);
      const mpz_class minus = layout.read(first + layout.number_words());
      CurvePoint twice{plus + minus, plus - minus};
      for (mpz_class* value : {&twice.x, &twice.z}) {
        mpz_mod(value->get_mpz_t(), value->get_mpz_t(), layout.n_.get_mpz_t());
      }
      return twice;
    };
    return Rung{point(kPlus), point(kOtherPlus)};
  };
}

}  // namespace curve
}  // namespace lehmer
