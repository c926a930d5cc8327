// CUDALucas 2.06's checkpoints, c<p> and the older t<p>, laid out in docs/files.md. AutoPrimeNet reads progress from
// c<p>, and a user may go back to CUDALucas with it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "math/lucas_lehmer.hpp"
#include "storage/peer_format.hpp"

namespace lehmer {

/// The newer first.
[[nodiscard]] std::vector<std::string> cudalucas_file_names(Exponent p);

/// The job must outlive it.
[[nodiscard]] std::shared_ptr<const PeerFormat> cudalucas_format(const LucasLehmer& job);

/// Polynomial 0x04C11DB7, high bit first, from 0 and with no final inversion.
[[nodiscard]] std::uint32_t cudalucas_crc(std::string_view bytes);

/// A transform length, in words, at which CUDALucas can test 2^p - 1.
[[nodiscard]] std::uint32_t cudalucas_length(Exponent p);

}  // namespace lehmer
