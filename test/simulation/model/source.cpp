#include "test/simulation/model/source.hpp"

#include <fmt/format.h>

#include "lib/base/log.hpp"
#include "protocol/sql/create_table.hpp"

namespace tailrace::simulation {
namespace {

size_t id_in(const Values& row) { return std::stoul(row.front()); }

// The sink refuses the first, the second is no JSON, and the third is too large for a request.
std::string flawed_note(Dice& dice) {
  return dice.one_of<std::string>({R"("poison")", "{", '"' + std::string(1500, 'x') + '"'});
}

bool touches_item(const std::vector<Change>& changes, size_t id) {
  return std::ranges::any_of(changes, [&](const Change& change) {
    return (!change.before.empty() && id_in(change.before) == id) ||
           (!change.after.empty() && id_in(change.after) == id);
  });
}

}  // namespace

const std::shared_ptr<const Table>& definition_of(size_t table) {
  const auto define = [](const char* text) { return std::make_shared<const Table>(sql::parse_create_table(text, {})); };
  static const std::array kDefinitions{
      define("CREATE TABLE shop.items (id INT PRIMARY KEY, shelf INT NOT NULL, live INT, revision INT, note TEXT, "
             "KEY (shelf)) CHARSET utf8mb4"),
      define("CREATE TABLE shop.shelves (id INT PRIMARY KEY, label INT)")};
  return kDefinitions.at(table);
}

Source::Source(Dice& dice, size_t flaw_percent) : dice_{dice}, flaw_percent_{flaw_percent} {
  Snapshot rows;
  for (const size_t table : {kItems, kShelves}) {
    for (size_t id = 0; id < kIds[table]; ++id)
      rows[table].push_back(dice_.chance(70) ? make_row(table, id, {}) : Values{});
  }
  visible_ = committed_ = std::make_shared<const Snapshot>(std::move(rows));
}

Values Source::make_row(size_t table, size_t id, const Values& before) {
  const auto revision = std::to_string(++revision_);
  if (table == kShelves) return {std::to_string(id), revision};
  const bool stays = !before.empty() && dice_.chance(60);
  return {std::to_string(id), stays ? before[kShelfColumn] : std::to_string(dice_.below(kIds[kShelves])),
          dice_.chance(85) ? "1" : "0", revision, dice_.chance(flaw_percent_) ? flawed_note(dice_) : kSoundNote};
}

// They leave alone the items that a prepared transaction has locked.
std::vector<Change> Source::make_changes(bool only_items) {
  std::vector<Change> changes;
  Snapshot rows = *committed_;
  for (int left = dice_.one_of({1, 1, 2, 4}); left > 0; --left) {
    const size_t table = only_items || dice_.chance(70) ? kItems : kShelves;
    const size_t id = dice_.below(kIds[table]);
    const size_t other = dice_.below(kIds[table]);
    if (table == kItems && (touches_item(prepared_, id) || touches_item(prepared_, other))) continue;
    Change change{table, std::exchange(rows[table][id], {})};
    if (change.before.empty() || dice_.chance(75)) {
      const size_t new_id = rows[table][other].empty() ? other : id;
      rows[table][new_id] = change.after = make_row(table, new_id, change.before);
    }
    changes.push_back(std::move(change));
  }
  return changes;
}

void Source::append(LogEntry entry, const std::vector<Change>& taking_effect) {
  Snapshot rows = *committed_;
  for (const Change& change : taking_effect) {
    for (const Values* image : {&change.before, &change.after}) {
      if (image->empty()) continue;
      rows[change.table][id_in(*image)] = image == &change.after ? *image : Values{};
      changed_until_[{change.table, id_in(*image)}] = log_.size() + 1;
    }
    log::debug("source: entry {} of kind {} changes {} from ({:.12}) to ({:.12})", log_.size() + 1,
               static_cast<int>(entry.kind), definition_of(change.table)->name.table, fmt::join(change.before, " "),
               fmt::join(change.after, " "));
  }
  committed_ = std::make_shared<const Snapshot>(std::move(rows));
  log_.push_back(std::move(entry));
  logged_.notify_all();
}

void Source::commit() {
  using enum LogEntry::Kind;
  const std::scoped_lock lock{mutex_};
  const auto kind = dice_.chance(partial_percent_) ? dice_.one_of({thin, thin, unordered, rolled_back}) : whole;
  const auto changes = make_changes(false);
  append({kind, changes}, kind == rolled_back ? std::vector<Change>{} : changes);
}

void Source::advance_xa() {
  using enum LogEntry::Kind;
  const std::scoped_lock lock{mutex_};
  if (prepared_.empty()) {
    prepared_ = make_changes(true);
    return append({xa_prepare, prepared_}, {});
  }
  const auto changes = std::exchange(prepared_, {});
  dice_.chance(70) ? append({xa_commit}, changes) : append({xa_rollback}, {});
}

void Source::truncate() {
  const std::scoped_lock lock{mutex_};
  if (!prepared_.empty()) return;
  std::vector<Change> deletes;
  for (const Values& row : (*committed_)[kItems]) {
    if (!row.empty()) deletes.push_back({kItems, row});
  }
  append({LogEntry::Kind::truncate}, deletes);
}

void Source::flood() {
  const std::scoped_lock lock{mutex_};
  append({LogEntry::Kind::flood}, {});
}

void Source::reveal() {
  const std::scoped_lock lock{mutex_};
  visible_ = committed_;
}

void Source::set_obstacle(Obstacle obstacle) {
  const std::scoped_lock lock{mutex_};
  obstacle_ = obstacle;
}

size_t Source::end() const {
  const std::scoped_lock lock{mutex_};
  return log_.size();
}

std::optional<LogEntry> Source::entry_after(size_t position, const std::stop_token& stop) const {
  std::unique_lock lock{mutex_};
  if (!logged_.wait_for(lock, stop, 5s, [&] { return position < log_.size(); })) return std::nullopt;
  return log_[position];
}

bool Source::changed_since(size_t table, size_t id, size_t position) const {
  const std::scoped_lock lock{mutex_};
  const auto found = changed_until_.find({table, id});
  return found != changed_until_.end() && found->second > position;
}

std::shared_ptr<const Snapshot> Source::committed() const {
  const std::scoped_lock lock{mutex_};
  return committed_;
}

std::shared_ptr<const Snapshot> Source::visible() const {
  const std::scoped_lock lock{mutex_};
  return visible_;
}

Source::Obstacle Source::obstacle() const {
  const std::scoped_lock lock{mutex_};
  return obstacle_;
}

}  // namespace tailrace::simulation
