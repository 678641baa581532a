#pragma once

#include <list>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include "lib/engine/delivery/backlogs.hpp"
#include "lib/engine/delivery/members.hpp"

namespace tailrace {

using IdSet = std::unordered_set<std::string>;

// All actions pass through here on their way to the sink. It resolves the race between a table read and the stream,
// sends the actions for a family to its members, and diverts those for a parked target to its backlog. Thread-safe.
class Output {
 public:
  // Records the ids that others write to one target while the window is open. A reader opens one before it reads, and
  // its results for those ids are dropped, because the other write may be newer than the read. If the other write is in
  // fact older, the stream has yet to bring the newer change.
  //
  // Of two table readers, the one that opened its window later wins. It sees all that the other was asked to write.
  class Window {
   public:
    // For a feed that reads tables. Its writes win like those of any feed.
    Window(Output& output, const Target& target) : Window{output, target, Purpose::change, true} {}
    Window(Output& output, const Target& target, Purpose purpose) : Window{output, target, purpose, false} {}
    Window(const Window&) = delete;
    ~Window();

    // From now on it records only these ids, so it can stay open for long without overflowing.
    void narrow(IdSet ids);
    // Promises that nothing more is submitted through it, so no Drain waits for it.
    void watch_only();
    // Whether a write has won against this window's.
    bool saw(const DocumentRef& ref) const;
    // Whether anyone else has written the document.
    bool saw_any_write(const DocumentRef& ref) const;
    // Whether too many ids were written to record them all. If so, the read has to be repeated.
    bool overflowed() const;

   private:
    friend Output;

    struct Write {
      std::string member;
      // The reader has looked for the document in all members that this place covers.
      bool covers_others = false;
      bool wins = true;

      bool operator==(const Write&) const = default;
    };

    Window(Output& output, const Target& target, Purpose purpose, bool is_of_feed);
    bool note(const Address& address, const Window* writer);
    bool has_written(const DocumentRef& ref, bool only_winners) const;

    Output& output_;
    const Target& target_;
    const Purpose purpose_;
    const bool is_of_feed_;
    uint64_t number_ = 0;
    bool may_write_ = true;
    std::optional<IdSet> only_;
    std::unordered_multimap<std::string, Write> written_;  // By id.
    bool overflowed_ = false;
  };

  // done() becomes true once a target has the results of all reads that had begun before its first call, and all
  // actions that were submitted by then. The caller must have no window open that may write.
  class Drain {
   public:
    bool done(Output& output, const std::string& target);

   private:
    std::optional<uint64_t> last_window_;
    std::optional<Ticket> ticket_;
  };

  // Makes a member of a family ready for documents, or else parks or refuses it.
  using Provider = std::function<void(const Target& family, const std::string& member, const std::stop_token&)>;

  Output(Sink& sink, Backlogs& backlogs, Members& members, Provider provide)
      : sink_{sink}, backlogs_{backlogs}, members_{members}, provide_{std::move(provide)} {}

  // These two wait only for new members: call Sink::wait_for_room() first.
  void submit(const Actions& actions, Purpose purpose, const std::stop_token& stop);
  // Leaves out the ids that the window saw. If the window overflowed, it submits nothing and returns false.
  bool submit(const Actions& actions, const Window& window, const std::stop_token& stop);
  // Whether a slow read of the target has recorded so many writes that jobs should add no more for now.
  bool is_crowded(const Target& target);
  // Like Sink::submitted(), but it also covers any call of submit() that has already passed the backlogs.
  Ticket submitted();

 private:
  void provide_members(const Actions& actions, bool from_reader, const std::stop_token& stop);
  void note_and_submit(const Actions& actions, Purpose purpose, const Window* writers_own);

  Sink& sink_;
  Backlogs& backlogs_;
  Members& members_;
  const Provider provide_;
  std::mutex mutex_;
  std::list<Window*> windows_;
  uint64_t windows_opened_ = 0;
};

using Drain = Output::Drain;

}  // namespace tailrace
