// The host's work on a batch of curves, on all cores, beside the card's.
//
// A curve may take minutes, and libecm looks up only now and then. So the threads own all that they use, and are left
// to end by themselves when the crew is dropped.
#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "engine/host_threads.hpp"
#include "math/ecm_method.hpp"

namespace lehmer::ecm {

class Crew {
 public:
  /// The curves up to `done`, and what those since the last report have found.
  struct Report {
    std::size_t done = 0;
    std::vector<Find> finds;
  };

  /// Starts on the curves from `first` up to `end`.
  Crew(HostWork work, std::size_t first, std::size_t end) : board_(std::make_shared<Board>()), done_(first) {
    board_->work = std::move(work);
    board_->next = first;
    for (std::size_t thread = 0; thread < std::min(host_cores(), end - first); ++thread) {
      std::thread([board = board_, end] { board->serve(end); }).detach();
    }
  }
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew() { board_->abandoned = true; }

  /// Waits at most so long for the curves up to `wanted`. Curves are reported in order, and a report ends at a find, so
  /// that the outcome does not depend on the threads. Passes on what the work has thrown.
  Report report(std::size_t wanted, Seconds patience) {
    Report report;
    std::unique_lock lock(board_->mutex);
    board_->changed.wait_for(lock, patience, [&] {
      while (report.finds.empty() && board_->outcomes.contains(done_)) {
        report.finds = std::move(board_->outcomes.extract(done_++).mapped());
      }
      return done_ >= wanted || !report.finds.empty() || board_->failure;
    });
    if (board_->failure && report.finds.empty()) std::rethrow_exception(board_->failure);
    report.done = done_;
    return report;
  }

 private:
  struct Board {
    HostWork work;
    std::atomic<std::size_t> next;
    std::atomic<bool> abandoned;

    std::mutex mutex;
    std::condition_variable changed;
    std::map<std::size_t, std::vector<Find>> outcomes;
    std::exception_ptr failure;

    void serve(std::size_t end) {
      // The thread that drives the card, and the user's own programs, come first.
      setpriority(PRIO_PROCESS, static_cast<id_t>(gettid()), PRIO_MAX - 1);
      try {
        for (std::size_t curve = next++; curve < end && !abandoned; curve = next++) {
          std::vector<Find> finds = work(curve, abandoned);
          const std::scoped_lock lock(mutex);
          outcomes[curve] = std::move(finds);
          changed.notify_one();
        }
      } catch (const std::exception&) {
        const std::scoped_lock lock(mutex);
        failure = std::current_exception();
        changed.notify_one();
      }
    }
  };

  std::shared_ptr<Board> board_;
  std::size_t done_;
};

}  // namespace lehmer::ecm
