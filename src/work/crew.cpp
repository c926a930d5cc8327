// The parent only forks, naps and reaps.
#include "work/crew.hpp"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <thread>
#include <vector>

#include "work/supervisor.hpp"

namespace lehmer {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kWorkerPollInterval{50};

struct Seat {
  int number = 0;
  pid_t process = 0;  ///< 0 once it has ended.
  int status = 0;
  Clock::time_point ended{};
};

void reap(Seat& seat, const MemberLost& lost) {
  int status = 0;
  if (waitpid(seat.process, &status, WNOHANG) == 0) return;
  seat = {seat.number, 0, WIFEXITED(status) ? WEXITSTATUS(status) : kFailed, Clock::now()};
  if (seat.status == kFinished) return;
  lost(seat.number, WIFEXITED(status) ? fmt::format("has ended with status {}", seat.status)
                                      : fmt::format("has died of signal {}", WTERMSIG(status)));
}

}  // namespace

int run_crew(int seats, const Member& member, const MemberLost& lost, std::optional<Seconds> retry_time) {
  const std::atomic<bool>& stop = catch_stop_signals();
  const auto start = [&](int number) { return Seat{number, start_child([&] { return member(number); })}; };
  std::vector<Seat> crew;
  crew.reserve(static_cast<std::size_t>(seats));
  for (int number = 0; number < seats; ++number) crew.push_back(start(number));

  while (std::ranges::any_of(crew, &Seat::process)) {
    std::this_thread::sleep_for(kWorkerPollInterval);
    for (Seat& seat : crew) {
      if (seat.process != 0) {
        // Again and again, since a member that is just starting may miss it.
        if (stop) kill(seat.process, SIGTERM);
        reap(seat, lost);
      } else if (retry_time && seat.status == kFailed && !stop && Clock::now() - seat.ended >= *retry_time) {
        seat = start(seat.number);
      }
    }
  }
  if (std::ranges::count(crew, kFailed, &Seat::status) > 0) return kFailed;
  return std::ranges::count(crew, kBadInput, &Seat::status) == seats ? kBadInput : kFinished;
}

}  // namespace lehmer
