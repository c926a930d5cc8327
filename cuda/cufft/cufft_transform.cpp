#include "cufft/cufft_transform.hpp"

#include "common/exact.hpp"
#include "common/transform_engine.hpp"
#include "cufft/fft.hpp"
#include "cufft/kernels.hpp"

namespace lehmer::gpu::cufft {
namespace {

constexpr std::int64_t kWordsPerBlock = std::int64_t{4} * Carry::kQuadsPerBlock;
constexpr int kLaunchesOfCufft = 6;  ///< Roughly, for both directions: it varies with the length.

class CufftTransform final : public Transform {
 public:
  CufftTransform(Queue& queue, DeviceFaults& faults, WordCut cut)
      : queue_(queue),
        faults_(faults),
        cut_(cut),
        blocks_((cut.length + kWordsPerBlock - 1) / kWordsPerBlock),
        spectrum_(points()),
        fft_(queue, points()),
        weights_(cut, points(), 1),
        coarse_(queue.upload<Complex>(
            roots(blocks_for(points() / 2 + 1, Multiply::kThreads), Multiply::kThreads, -0.25, 0))),
        fine_(queue.upload<Complex>(roots(Multiply::kThreads, 1, 1, 1))),
        own_weights_(queue.upload<OwnWeight>(own_weights())),
        shared_weights_(queue.upload<std::byte>(shared_weights())) {}

  [[nodiscard]] Layout layout() const override {
    return {"cufft", WordOrder::natural(cut_.length), points(), points()};
  }

  void convolve(Complex* x, const Pointwise& pointwise) override {
    queue_.count_launches(kLaunchesOfCufft);
    if (pointwise.keep_only) return fft_.forward(x, pointwise.keep);
    fft_.forward(x, spectrum_.data());
    faults_.corrupt_values(FaultSite::kSpectrumValue, spectrum_.data(), spectrum_.size());
    faults_.corrupt_values(FaultSite::kTable, coarse_.data(), coarse_.size());
    queue_.launch(multiply_, coarse_.size(),
                  {spectrum_.data(), points(), weights_.scale(), pointwise, coarse_.data(), fine_.data()});
    fft_.inverse(spectrum_.data(), spectrum_.data());
  }

  [[nodiscard]] Product get_product(Complex* /*x*/) const override { return {spectrum_.data(), 1}; }

  void carry(Complex* x, const CarryTask& task) override {
    if (!task.convolved && !task.from_words) queue_.copy(spectrum_.data(), x, spectrum_.bytes());
    queue_.launch(task.checksum_slot != nullptr ? checksum_carry_ : carry_, static_cast<std::size_t>(blocks_),
                  {task, spectrum_.data(), x, static_cast<int>(cut_.length / 4), weights_.mean_size(),
                   own_weights_.data(), reinterpret_cast<const SharedWeights<1, 4>*>(shared_weights_.data())});
  }

 private:
  [[nodiscard]] std::uint32_t points() const { return cut_.length / 2; }

  /// scale * w^k - less, for k = 0, stride, 2 stride, ...
  [[nodiscard]] std::vector<Complex> roots(std::size_t count, std::int64_t stride, double scale, double less) const {
    std::vector<Complex> table;
    for (std::int64_t k = 0; table.size() < count; k += stride)
      table.push_back(root_of_unity(k, points(), scale, less));
    return table;
  }

  [[nodiscard]] std::vector<OwnWeight> own_weights() const {
    std::vector<OwnWeight> table(Carry::kThreads);
    for (int thread = 0; thread < Carry::kThreads; ++thread) table[thread] = weights_.own(4 * (thread - 1));
    return table;
  }

  [[nodiscard]] std::vector<std::byte> shared_weights() const {
    std::vector<std::byte> table;
    for (std::int64_t block = 0; block < blocks_; ++block)
      weights_.append_shared(table, block * kWordsPerBlock, 0, 1, 4);
    return table;
  }

  Queue& queue_;
  DeviceFaults& faults_;
  WordCut cut_;
  std::int64_t blocks_;
  Buffer<Complex> spectrum_;  ///< Then the product, which the carry takes from here.
  Fft fft_;
  Weights weights_;
  Buffer<Complex> coarse_;
  Buffer<Complex> fine_;
  Buffer<OwnWeight> own_weights_;
  Buffer<std::byte> shared_weights_;
  Kernel<Multiply::Params> multiply_ = multiply_kernel();
  Kernel<Carry::Params> carry_ = carry_kernel();
  Kernel<Carry::Params> checksum_carry_ = get_checksum_carry_kernel();
};

}  // namespace

std::unique_ptr<Engine> make_engine(const Card& card, Exponent p, std::uint32_t length) {
  const WordCut cut{p, length};
  return make_transform_engine(card, cut, [&](Queue& queue, DeviceFaults& faults) {
    return std::make_unique<CufftTransform>(queue, faults, cut);
  });
}

}  // namespace lehmer::gpu::cufft
