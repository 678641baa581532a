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
  class Window {
   public:
    Window(Output& output, const Target& target);
    Window(const Window&) = delete;
    ~Window();

    // From now on it records only these ids, so it can stay open for long without overflowing.
    void narrow(IdSet ids);
    bool saw(const DocumentRef& ref) const;
    // Whether too many ids were written to record them all. If so, the read has to be repeated.
    bool overflowed() const;

   private:
    friend Output;

    struct Write {
      std::string member;
      // The reader has looked for the document in all members that this place covers.
      bool covers_others = false;

      bool operator==(const Write&) const = default;
    };

    void note(const Address& address, bool from_reader);
    bool has_written(const DocumentRef& ref) const;

    Output& output_;
    const Target& target_;
    std::optional<IdSet> only_;
    std::unordered_multimap<std::string, Write> written_;  // By id.
    bool overflowed_ = false;
  };

  // Makes a member of a family ready for documents, or else parks or refuses it.
  using Provider = std::function<void(const Target& family, const std::string& member, const std::stop_token&)>;

  Output(Sink& sink, Backlogs& backlogs, Members& members, Provider provide)
      : sink_{sink}, backlogs_{backlogs}, members_{members}, provide_{std::move(provide)} {}

  // These two wait only for new members: call Sink::wait_for_room() first.
  void submit(const Actions& actions, const std::stop_token& stop);
  // Leaves out the ids that the window saw. If the window overflowed, it submits nothing and returns false.
  bool submit(const Actions& actions, const Window& window, const std::stop_token& stop);
  // Like Sink::submitted(), but it also covers any call of submit() that has already passed the backlogs.
  Ticket submitted();

 private:
  void provide_members(const Actions& actions, bool from_reader, const std::stop_token& stop);
  void note_and_submit(const Actions& actions, const Window* writers_own);

  Sink& sink_;
  Backlogs& backlogs_;
  Members& members_;
  const Provider provide_;
  std::mutex mutex_;
  std::list<Window*> windows_;
};

}  // namespace tailrace
