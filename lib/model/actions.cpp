#include "lib/model/actions.hpp"

#include <utility>
#include "protocol/json/write.hpp"

namespace tailrace {
namespace {

std::string opening_for(std::string_view name) {
  Buffer text;
  text.append(R"({"_index":)");
  json::append_string(name, text);
  text.append(R"(,"_id":)");
  return std::string{text.view()};
}

}  // namespace

Target::Target(std::string target_name, const Target* its_family)
    : name{std::move(target_name)},
      family{its_family},
      opening{opening_for(name)},
      hash{std::hash<std::string>{}(name)} {}

void Actions::add_entry(Verb verb, const Address& address) {
  entries_.push_back({address.target, lines_.size(), names_.size(), 0, static_cast<uint32_t>(address.id.size()),
                      static_cast<uint32_t>(address.routing.size()), static_cast<uint16_t>(address.member.size()),
                      verb});
  names_.append(address.id);
  if (!address.routing.empty()) names_.append(address.routing);
  if (address.member.empty()) return;
  names_.append(address.member);
  has_members_ = true;
}

[[gnu::flatten]] void Actions::open(Verb verb, const Address& address, std::string_view pipeline) {
  add_entry(verb, address);
  if (verb == Verb::index) {
    lines_.append(R"({"index":)");
  } else {
    lines_.append(verb == Verb::erase ? R"({"delete":)" : R"({"update":)");
  }
  lines_.append(address.target->opening);
  json::append_string(address.id, lines_);
  if (!address.routing.empty()) {
    lines_.append(R"(,"routing":)");
    json::append_string(address.routing, lines_);
  }
  if (!pipeline.empty()) {
    lines_.append(R"(,"pipeline":)");
    json::append_string(pipeline, lines_);
  }
  lines_.append("}}\n");
  entries_.back().head_size = static_cast<uint32_t>(lines_.size() - entries_.back().line);
}

void Actions::reject(const Address& address, std::string_view reason) {
  add_entry(Verb::reject, address);
  names_.append(reason);
}

void Actions::append(const Action& action, const Target& target) {
  if (action.verb == Verb::reject) return reject(action.address, action.body);
  add_entry(action.verb, action.address);
  if (action.verb == Verb::dismiss) return;
  Entry& entry = entries_.back();
  entry.target = &target;
  const size_t opening = action.head.find('{', 1);
  lines_.append(action.head.substr(0, opening));
  lines_.append(target.opening);
  lines_.append(action.head.substr(opening + action.address.target->opening.size()));
  entry.head_size = static_cast<uint32_t>(lines_.size() - entry.line);
  lines_.append(action.body);
}

Action Actions::operator[](size_t at) const {
  const Entry& entry = entries_[at];
  auto lines = lines_.view(entry.line);
  auto names = names_.view(entry.name);
  if (at + 1 < size()) {
    lines = lines.substr(0, entries_[at + 1].line - entry.line);
    names = names.substr(0, entries_[at + 1].name - entry.name);
  }
  const auto next_name = [&](size_t size) { return std::exchange(names, names.substr(size)).substr(0, size); };
  const Address address{entry.target, next_name(entry.id_size), next_name(entry.routing_size),
                        next_name(entry.member_size)};
  return {entry.verb, address, lines.substr(0, entry.head_size),
          entry.verb == Verb::reject ? names : lines.substr(entry.head_size)};
}

void Actions::truncate(size_t count) {
  if (count >= size()) return;
  lines_.truncate(entries_[count].line);
  names_.truncate(entries_[count].name);
  entries_.resize(count);
}

void Actions::clear() {
  lines_.clear();
  names_.clear();
  entries_.clear();
  has_members_ = false;
}

}  // namespace tailrace
