#include "program.hpp"

#include <fmt/core.h>

#include <array>
#include <future>

namespace lehmer::test {
namespace {

char letter(Register x) { return "xyz"[x]; }
char letter(Transform s) { return "ST"[s]; }

}  // namespace

struct Program::OnEngine {
  std::unique_ptr<Engine> engine;
  std::array<std::unique_ptr<Residue>, kRegisters> residues;
  std::array<std::unique_ptr<Spectrum>, kTransforms> spectra;
  std::vector<std::future<mpz_class>>& reads;

  Residue& operator[](Register x) const { return *residues.at(x); }
  Spectrum& operator[](Transform s) const { return *spectra.at(s); }

  void sync() const {
    const Health health = engine->sync();
    CAPTURE(engine->name(), engine->length(), health.invalid, health.max_roundoff);
    CHECK(is_healthy(health));
  }
};

struct Program::OnIntegers {
  const Ring& ring;
  std::array<mpz_class, kRegisters> residues{};
  std::array<mpz_class, kTransforms> spectra{};
  std::vector<mpz_class> reads{};

  mpz_class& operator[](Register x) { return residues.at(x); }
  mpz_class& operator[](Transform s) { return spectra.at(s); }

  void lucas_step(mpz_class& x, std::uint64_t& shift) const {
    shift = 2 * shift % ring.p;
    x = ring.mod(ring.product(x, x) - power_of_two(shift + 1));
  }
};

Program& Program::load(Register x, const mpz_class& value) {
  return append({fmt::format("load({}, {})", letter(x), Catch::StringMaker<mpz_class>::convert(value)),
                 [=](OnEngine& on) { on.engine->load(on[x], value); },
                 [x, reduced = ring.mod(value)](OnIntegers& on) { on[x] = reduced; }});
}

Program& Program::read(Register x) {
  reads_.push_back(steps_.size());
  return append({fmt::format("read({})", letter(x)), [=](OnEngine& on) { on.reads.push_back(on.engine->read(on[x])); },
                 [=](OnIntegers& on) { on.reads.push_back(on[x]); }});
}

Program& Program::square(Register x, std::uint64_t count) {
  return append({fmt::format("square({}, {})", letter(x), count),
                 [=](OnEngine& on) { on.engine->square(on[x], count); },
                 [=](OnIntegers& on) {
                   for (std::uint64_t i = 0; i < count; ++i) on[x] = on.ring.product(on[x], on[x]);
                 }});
}

Program& Program::square_lucas(Register x, std::uint64_t count, Exponent shift) {
  return append({fmt::format("square_lucas({}, {}, {})", letter(x), count, shift),
                 [=](OnEngine& on) { on.engine->square_lucas(on[x], count, shift); },
                 [=](OnIntegers& on) {
                   for (std::uint64_t i = 0, now = shift; i < count; ++i) on.lucas_step(on[x], now);
                 }});
}

Program& Program::square_lucas_with_product(Register s, Register u, std::uint64_t count, Exponent shift) {
  return append({fmt::format("square_lucas_with_product({}, {}, {}, {})", letter(s), letter(u), count, shift),
                 [=](OnEngine& on) { on.engine->square_lucas_with_product(on[s], on[u], count, shift); },
                 [=](OnIntegers& on) {
                   for (std::uint64_t i = 0, now = shift; i < count; ++i) {
                     on[u] = on.ring.product(on[u], on[s]);
                     on.lucas_step(on[s], now);
                   }
                 }});
}

Program& Program::square_and_triple(Register x, const std::vector<bool>& bits) {
  return append({fmt::format("square_and_triple({}, {} bits)", letter(x), bits.size()),
                 [=](OnEngine& on) { on.engine->square_and_triple(on[x], bits); },
                 [=](OnIntegers& on) {
                   for (const bool bit : bits) on[x] = on.ring.mod(on.ring.product(on[x], on[x]) * (bit ? 3 : 1));
                 }});
}

Program& Program::prepare(Transform s, Register y) {
  return append({fmt::format("prepare({}, {})", letter(s), letter(y)),
                 [=](OnEngine& on) { on.engine->prepare(on[s], on[y]); }, [=](OnIntegers& on) { on[s] = on[y]; }});
}

Program& Program::multiply(Register x, Transform s) {
  return append({fmt::format("multiply({}, {})", letter(x), letter(s)),
                 [=](OnEngine& on) { on.engine->multiply(on[x], on[s]); },
                 [=](OnIntegers& on) { on[x] = on.ring.product(on[x], on[s]); }});
}

Program& Program::prepare_and_multiply(Transform kept, Register x, Transform s) {
  return append({fmt::format("prepare_and_multiply({}, {}, {})", letter(kept), letter(x), letter(s)),
                 [=](OnEngine& on) { on.engine->prepare_and_multiply(on[kept], on[x], on[s]); },
                 [=](OnIntegers& on) {
                   on[kept] = on[x];
                   on[x] = on.ring.product(on[x], on[s]);
                 }});
}

Program& Program::multiply_by_difference(Register x, Transform s, Transform t) {
  return append({fmt::format("multiply_by_difference({}, {}, {})", letter(x), letter(s), letter(t)),
                 [=](OnEngine& on) { on.engine->multiply_by_difference(on[x], on[s], on[t]); },
                 [=](OnIntegers& on) { on[x] = on.ring.product(on[x], on.ring.mod(on[s] - on[t])); }});
}

Program& Program::copy(Register x, Register y) {
  return append({fmt::format("copy({}, {})", letter(x), letter(y)),
                 [=](OnEngine& on) { on.engine->copy(on[x], on[y]); }, [=](OnIntegers& on) { on[x] = on[y]; }});
}

Program& Program::add(Register x, Register y) {
  return append({fmt::format("add({}, {})", letter(x), letter(y)), [=](OnEngine& on) { on.engine->add(on[x], on[y]); },
                 [=](OnIntegers& on) { on[x] = on.ring.mod(on[x] + on[y]); }});
}

Program& Program::subtract(Register x, Register y) {
  return append({fmt::format("subtract({}, {})", letter(x), letter(y)),
                 [=](OnEngine& on) { on.engine->subtract(on[x], on[y]); },
                 [=](OnIntegers& on) { on[x] = on.ring.mod(on[x] - on[y]); }});
}

Program& Program::sync() {
  return append({"sync()", [](OnEngine& on) { on.sync(); }, [](OnIntegers& /*on*/) {}});
}

void Program::check() const {
  OnIntegers on{ring};
  for (const Step& step : steps_) step.equation(on);
  compare_with(on.reads);
}

void Program::check_long() const {
  if (subject_.is_large()) {
    compare_with(run_on(subject_.second_opinion()));
  } else {
    check();
  }
}

Program& Program::append(Step step) {
  steps_.push_back(std::move(step));
  return *this;
}

std::vector<mpz_class> Program::run_on(const Subject& subject) const {
  std::vector<std::future<mpz_class>> reads;
  {
    OnEngine on{subject.make(), {}, {}, reads};
    for (auto& residue : on.residues) residue = on.engine->new_residue();
    for (auto& spectrum : on.spectra) spectrum = on.engine->new_spectrum();
    for (const Step& step : steps_) step.call(on);
    on.sync();
  }
  std::vector<mpz_class> values;
  values.reserve(reads.size());
  for (auto& future : reads) values.push_back(future.get());
  return values;
}

void Program::compare_with(const std::vector<mpz_class>& expected) const {
  REQUIRE(!reads_.empty());
  const std::vector<mpz_class> actual = run_on(subject_);
  for (std::size_t i = 0; i < reads_.size(); ++i) {
    constexpr std::size_t kStepsShown = 8;
    std::string trail = fmt::format("up to step {}:", reads_[i]);
    for (std::size_t k = std::max(reads_[i], kStepsShown) - kStepsShown; k <= reads_[i]; ++k) {
      trail += "\n  " + steps_[k].text;
    }
    INFO(trail);
    REQUIRE(actual[i] == expected[i]);
  }
}

}  // namespace lehmer::test
