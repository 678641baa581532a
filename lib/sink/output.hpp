#pragma once

#include <list>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <unordered_set>

#include "lib/model/actions.hpp"
#include "lib/model/dead_letters.hpp"

namespace tailrace {

using IdSet = std::unordered_set<std::string>;

// Where actions go. Thread-safe. It also settles the race between a read of a table and the stream: see Window.
class Output {
 public:
  // Notes the ids that are written to one target while it is open. A reader opens one before it reads. An id that
  // was written meanwhile may be newer than what the reader got, and if it is older, more writes will follow.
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

  virtual ~Output() = default;

  // Neither of these waits: call wait_for_room() first.
  void submit(const Actions& actions);
  // Leaves out the ids that the window saw. False, with nothing submitted, if it overflowed.
  bool submit(const Actions& actions, const Window& window);

  virtual void wait_for_room(const std::stop_token& stop) = 0;
  // Jobs leave most of the room free, so that a live change does not queue behind a backfill.
  virtual bool has_room_for_jobs() = 0;
  virtual Ticket submitted() = 0;
  virtual Ticket delivered() = 0;
  virtual DeadLetters dead_letters() { return {}; }
  // Forgets those of a target, or just one of them.
  virtual void drop_dead_letters(const std::string& /*target*/, const std::optional<std::string>& /*id*/) {}
  // Makes what is delivered outlast a crash of this machine.
  virtual void sync() {}

 protected:
  virtual void accept(const Actions& actions) = 0;

 private:
  void note_and_accept(const Actions& actions, const Window* writers_own);

  std::mutex mutex_;
  std::list<Window*> windows_;
};

}  // namespace tailrace
