#pragma once

#include <map>
#include <mutex>
#include <set>

#include "lib/config/rule.hpp"
#include "lib/model/actions.hpp"

namespace tailrace {

// Knows the members of each family, and gives each action for a family to its member. It does no I/O. Thread-safe.
class Members {
 public:
  using Uuids = std::map<std::string, std::string>;  // By member.

  struct Placement {
    Actions placed;
    Actions unready;  // Their members exist or may be made, but take no documents yet.
  };

  // What the sink has.

  // `existing` is nothing for a sink that keeps no indices. Any member may exist where its bulk lines go.
  void set_existing(const Target& family, std::vector<const Rule*> rules, const std::optional<Uuids>& existing);
  // `index` is the name to write to.
  void set_ready(const Target& family, const std::string& member, const std::string& index, const std::string& uuid,
                 bool is_alias);
  void set_failed(const Target& family, const std::string& member);
  // The member's documents become dead letters, until the next set_existing().
  void refuse(const Target& family, const std::string& member, std::string why);
  // The members have to be made ready again, because the rules need more of them.
  void set_all_unready(const Target& family);
  void forget(const Target& family);

  // Whether the member is not ready, and the family has it or has room for it.
  bool is_wanted(const Target& family, const std::string& member) const;
  // The members that these actions want, each with its family.
  std::set<std::pair<const Target*, std::string>> needed_by(const Actions& actions) const;
  Placement place(const Actions& actions) const;

 private:
  struct Member {
    const Target* target = nullptr;
    std::string uuid;
    std::string refusal;
    bool exists = false;
    bool is_ready = false;
  };

  struct FamilyState {
    std::vector<const Rule*> rules;
    std::map<std::string, Member, std::less<>> members;
    size_t max_indices = 0;
    bool is_complete = true;

    const Member* find(std::string_view member) const;
    bool has_room() const;
    bool has_no_index_for(const Action& action) const;
  };

  Target& target_of(const Target& family, const std::string& index);

  mutable std::mutex mutex_;
  std::map<const Target*, FamilyState> families_;
  std::map<std::pair<const Target*, std::string>, Target> targets_;  // The sink may still hold actions for any of them.
};

}  // namespace tailrace
