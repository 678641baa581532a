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

// All actions pass through here on their way to the sink. It settles the race between a read of a table and the stream,
// and keeps back what is meant for a parked target. Thread-safe.
class Output {
 public:
  // Notes the ids that are written to one target while it is open. A reader opens one before it reads, and what it read
  // for those ids is dropped. The other write may be newer than the read. If it is older, a newer one is still to come.
  class Window {
   public:
    Window(Output& output, const Target& target);
    Window(const Window&) = delete;
    ~Window();

    // From now on other ids are of no interest, so the window can stay open for long.
    void narrow(IdSet ids);
    bool saw(std::string_view id) const;
    // Too much was written to keep track of, and the read has to be repeated.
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
  // Leaves out the ids that the window saw. False, with nothing submitted, if it overflowed.
  bool submit(const Actions& actions, const Window& window);

 private:
  void note_and_submit(const Actions& actions, const Window* writers_own);

  Sink& sink_;
  Backlogs& backlogs_;
  std::mutex mutex_;
  std::list<Window*> windows_;
};

}  // namespace tailrace
