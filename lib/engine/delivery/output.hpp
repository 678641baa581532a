#pragma once

#include <list>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <unordered_set>
#include "lib/engine/delivery/backlogs.hpp"

namespace tailrace {

using IdSet = std::unordered_set<std::string>;

// All actions pass through here on their way to the sink. It resolves the race between a table read and the stream, and
// diverts the actions for a parked target to its backlog. Thread-safe.
class Output {
 public:
  // Records the ids that others write to one target while the window is open. A reader opens one before it reads, and
  // its results for those ids are dropped, because the other write may be newer than the read. If the other write is in
  // fact older, the stream has yet to bring the newer change.
  class Window {
   public:
    Window(Output& output, const Target& target);
    Window(const Window&) = delete;
    ~Window();

    // From now on it records only these ids, so it can stay open for long without overflowing.
    void narrow(IdSet ids);
    bool saw(std::string_view id) const;
    // Whether too many ids were written to record them all. If so, the read has to be repeated.
    bool overflowed() const;

   private:
    friend Output;

    Output& output_;
    const Target& target_;
    std::optional<IdSet> only_;
    IdSet written_;
    bool overflowed_ = false;
  };

  Output(Sink& sink, Backlogs& backlogs) : sink_{sink}, backlogs_{backlogs} {}

  // Neither of these waits: call Sink::wait_for_room() first.
  void submit(const Actions& actions);
  // Leaves out the ids that the window saw. If the window overflowed, it submits nothing and returns false.
  bool submit(const Actions& actions, const Window& window);

 private:
  void note_and_submit(const Actions& actions, const Window* writers_own);

  Sink& sink_;
  Backlogs& backlogs_;
  std::mutex mutex_;
  std::list<Window*> windows_;
};

}  // namespace tailrace
