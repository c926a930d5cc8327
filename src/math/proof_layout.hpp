// Which residues a proof needs, and how much disk they take.
//
// A proof of power P halves the test P times. The spans are s(0) = p and s(i+1) = ceil(s(i) / 2), and the residues kept
// are those after each non-empty subset sum of s(1) to s(P) iterations. Those of a lower power are among them.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/engine.hpp"

namespace lehmer {

/// s(level).
[[nodiscard]] std::uint64_t proof_span(Exponent p, int level);

/// The iteration of one of the 2^level residues that make up that level's middle. From its highest bit down, `leaf`
/// says which of s(1) to s(level) are added to s(level + 1).
[[nodiscard]] std::uint64_t proof_point(Exponent p, int level, std::uint64_t leaf);
/// All 2^power - 1 of them, in ascending order.
[[nodiscard]] std::vector<std::uint64_t> proof_points(Exponent p, int power);

/// Above this, the points of a small exponent would coincide or pass p.
[[nodiscard]] int largest_proof_power(Exponent p);
/// The power at which making the proof and certifying it cost least in all.
[[nodiscard]] int usual_proof_power(Exponent p);

/// Of a residue in a proof or a certification.
[[nodiscard]] constexpr std::uint64_t residue_bytes(Exponent p) { return (std::uint64_t{p} + 7) / 8; }
/// The residues, the middles and the proof itself.
[[nodiscard]] std::uint64_t proof_disk_bytes(Exponent p, int power);

}  // namespace lehmer
