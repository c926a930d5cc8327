// The two kernels around cuFFT. A residue rests as its weighted words, in natural order.
#pragma once

#include "common/pointwise.hpp"
#include "common/shared_kernels.hpp"

namespace lehmer::gpu::cufft {

/// A thread has the frequency k and its mirror -k, a pair at the point y = w^k.
struct Multiply : Elementwise {
  struct Params {
    Complex* spectrum;
    std::uint32_t points;
    double scale;
    Pointwise pointwise;
    const Complex* coarse;  ///< -y / 4, for each block's first thread.
    const Complex* fine;    ///< w^thread - 1.
  };

  LEHMER_DEVICE static void run(const Params& params, Shared& /*shared*/) {
    const std::uint32_t k = item();
    if (2 * k > params.points) return;
    const std::uint32_t minus_k = k == 0 ? 0 : params.points - k;
    const Complex first = params.coarse[simt::block()];
    const Complex coupling = multiply_add(first, params.fine[simt::thread()], {first.re - 0.25, first.im});
    Complex value = params.spectrum[k];
    Complex mirror = conj(params.spectrum[minus_k]);
    const Pointwise& pointwise = params.pointwise;
    if (pointwise.keep != nullptr) {
      pointwise.keep[k] = value;
      pointwise.keep[minus_k] = conj(mirror);
    }
    if (pointwise.factor == nullptr) {
      square_pair(value, mirror, coupling);
    } else {
      multiply_pair(value, mirror, pointwise.factor_at(k), conj(pointwise.factor_at(minus_k)), coupling);
    }
    params.spectrum[k] = params.scale * value;
    params.spectrum[minus_k] = params.scale * conj(mirror);
  }
};

/// Each thread rounds a quad as if no carry came in, then absorbs the carry of the thread before. A block's first
/// thread repeats the quad before the block for its carry alone, so blocks do not depend on each other.
struct Carry {
  static constexpr int kThreads = 256;
  static constexpr int kBlocksPerMultiprocessor = 1;
  static constexpr int kQuadsPerBlock = kThreads - 1;

  struct Params {
    CarryTask task;
    const Complex* from;
    Complex* to;
    int quads;
    std::uint64_t mean_size;
    const OwnWeight* own_weights;               ///< Of word 4 (thread - 1).
    const SharedWeights<1, 4>* shared_weights;  ///< Of each block's first four words.
  };
  struct Shared {
    std::int64_t carries[kThreads];
  };
};

/// Checksum is ThreadChecksum or NoChecksum.
template <class Checksum>
struct CarryKernel : Carry {
  LEHMER_DEVICE static void run(const Params& params, Shared& shared) {
    const CarryTask& task = params.task;
    const int thread = simt::thread();
    const int block = simt::blocks() - 1 - simt::block();  // From what cuFFT left in the cache, to what it reads first.
    const int quad = block * kQuadsPerBlock + thread - 1;
    const bool writes = thread > 0 && quad < params.quads;
    const OwnWeight own = params.own_weights[thread];
    const SharedWeights<1, 4> weights = params.shared_weights[block];
    const WordSizes sizes(params.mean_size, own.fraction + weights.fractions[0]);
    simt::await_earlier_kernels();
    const Step step = task.read_step();

    Quad words{};
    if (!task.from_words) {
      Rounder rounder;
      Checksum checksum(task.checksum_weights);
      if (quad < params.quads) {
        const Complex* from = params.from + std::ptrdiff_t{2} * (quad < 0 ? params.quads - 1 : quad);
        const Complex values[2] = {from[0], from[1]};
        shared.carries[thread] = round_and_carry(words.word, values, step.multiplier, 0, sizes, own.inverse,
                                                 weights.inverse[0], rounder, checksum);
      }
      rounder.report(task.peak);
      simt::sync(0, kThreads);
      if (writes) {
        // Only thread 1 receives a carry from another block's words.
        const bool is_faulty = Checksum::kEnabled && task.fault.is_for(block, thread - 1, 1);
        if (is_faulty) words.word[3] ^= task.fault.word_mask;
        absorb(words.word, shared.carries[thread - 1] ^ (is_faulty ? task.fault.carry_mask : 0), sizes, checksum);
        checksum.reduce();
      } else {
        checksum.clear();
      }
      checksum.report(task.checksum_slot);
    }
    if (!writes) return;
    if (task.from_words) words = task.words[quad];
    LEHMER_UNROLL
    for (int i = 0; i < 4; ++i) {
      if (step.place == static_cast<std::uint32_t>(4 * quad + i)) words.word[i] -= step.subtrahend;
    }
    if (Checksum::kEnabled && step.place / 4 == static_cast<std::uint32_t>(quad)) task.report_step(step);
    if (task.keep_words) task.words[quad] = words;
    Complex values[2];
    weigh(values, words.word, own.forward, weights.forward[0]);
    Complex* to = params.to + std::ptrdiff_t{2} * quad;
    to[0] = values[0];
    to[1] = values[1];
  }
};

Kernel<Multiply::Params> multiply_kernel();
Kernel<Carry::Params> carry_kernel();
Kernel<Carry::Params> get_checksum_carry_kernel();

}  // namespace lehmer::gpu::cufft
