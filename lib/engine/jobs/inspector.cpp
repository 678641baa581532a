#include "lib/engine/jobs/inspector.hpp"

#include <fmt/core.h>

namespace tailrace {

bool Inspector::has_caught_up() {
  if (!is_caught_up_) is_caught_up_ = context_.catch_up.begin(target_, context_.stop);
  if (!is_caught_up_()) return false;
  is_caught_up_ = nullptr;
  return true;
}

TableReader::Page Inspector::compare(const TableName& table, const Cursor& cursor, size_t most_rows,
                                     const IdFilter& is_meant) {
  auto read = std::make_unique<FreshRead>(context_.writer, target_);
  auto page = context_.reader.read(context_.reader.plans(target_, table), KeyRange{cursor}, most_rows);
  auto documents = std::exchange(page.documents, {});
  const auto count = std::ranges::count_if(documents, &Document::wanted);
  if (is_meant) std::erase_if(documents, [&](const Document& document) { return !is_meant(document.ref.id); });

  uint64_t partly_compared = 0;
  Actions doubtful;
  for (const Document& document : documents) {
    if (comparer_.can_compare(document)) continue;
    report_.ids_only = true;
    if (policy_.rewrites_doubtful) document.put(doubtful);
  }
  auto mismatches = comparer_.mismatches(std::move(documents), [&](const Document& document) {
    ++partly_compared;
    if (policy_.rewrites_doubtful) document.put(doubtful);
  });
  context_.writer.submit(doubtful, *read);
  for (auto& [document, sample] : mismatches) suspects_.push_back(std::move(document));
  if (!hold(std::move(read))) return {.next = cursor};
  table_ = table;
  range_ = {cursor, page.is_last ? std::nullopt : std::optional{page.next}};
  report_.checked += static_cast<uint64_t>(count);
  report_.partly_compared += partly_compared;
  return page;
}

std::optional<Sweep::Page> Inspector::sweep(Sweep& sweep) {
  auto read = std::make_unique<FreshRead>(context_.writer, target_);
  read->window.watch_only();
  auto page = sweep.next();
  strays_ = {page.strays.begin(), page.strays.end()};
  return hold(std::move(read)) ? std::optional{std::move(page)} : std::nullopt;
}

// Keeps the read's window open if it found suspects or strays. Returns false if the window overflowed, in which case
// the read has to be repeated.
bool Inspector::hold(std::unique_ptr<FreshRead> read) {
  IdSet ids;
  for (const Document& document : suspects_) ids.insert(document.ref.id);
  for (const DocumentRef& ref : strays_) ids.insert(ref.id);
  if (ids.empty()) return true;
  read->window.narrow(std::move(ids));
  read->window.watch_only();
  if (read->window.overflowed()) {
    suspects_.clear();
    strays_.clear();
    return false;
  }
  read_ = std::move(read);
  return true;
}

Inspector::Findings Inspector::confirm() {
  auto mismatches = comparer_.mismatches(suspects_);
  const auto stored = context_.indices.get(target_, strays_, IndexClient::Content::none);
  std::erase_if(mismatches, [&](const auto& mismatch) { return read_->window.saw_any_write(mismatch.first.ref); });
  look_for_collisions(mismatches);

  Findings findings;
  std::set<DocumentRef> to_write;
  for (auto& [document, sample] : mismatches) {
    to_write.insert(document.ref);
    findings.wrong.push_back(std::move(sample));
  }
  for (size_t at = 0; at < strays_.size(); ++at) {
    const DocumentRef& ref = strays_[at];
    if (!stored[at].found || stored[at].routing != ref.routing || read_->window.saw_any_write(ref)) continue;
    findings.extras.insert(ref);
    findings.wrong.push_back({ref.id, "extra", {}, ref.member});
  }
  if (!findings.wrong.empty()) context_.targets[target_].forget_writes();
  if (policy_.repairs && !to_write.empty()) rewrite(to_write);
  return findings;
}

void Inspector::dismiss_suspects() {
  suspects_.clear();
  strays_.clear();
  read_.reset();
}

// The rows are read again, because a reconcile may have passed them while the index caught up.
void Inspector::rewrite(const std::set<DocumentRef>& refs) try {
  for (KeyRange left = range_;;) {
    context_.sink.wait_for_room(context_.stop);
    const FreshRead read{context_.writer, target_};
    const auto page = context_.reader.read(context_.reader.plans(target_, table_), left);
    Actions actions;
    for (const Document& document : page.documents) {
      if (refs.contains(document.ref)) document.put(actions);
    }
    if (!context_.writer.submit(actions, read)) continue;
    if (page.is_last) return;
    left.after = page.next;
  }
} catch (const Unreadable& fault) {
  context_.registry.set_problem(target_, table_, fault.what());
  report_.problems.insert(fault.what());
}

// Two tables that give one id overwrite each other's documents, which no repair can settle.
void Inspector::look_for_collisions(const std::vector<Comparer::Mismatch>& mismatches) {
  constexpr size_t kMostIdsTried = 5;
  const auto tables = context_.registry.tables_of(target_);
  std::set<std::string> ids;
  for (const auto& [document, sample] : mismatches) {
    if (sample.kind == "different" && ids.size() < kMostIdsTried) ids.insert(sample.id);
  }
  if (tables.size() < 2 || ids.empty() || !report_.problems.empty()) return;
  std::map<DocumentRef, TableName> makers;
  find_by_id(
      context_.reader, target_, tables, ids, TableReader::Detail::addresses, Absence::believed,
      [&](const std::vector<Document>& documents) {
        for (const Document& document : documents) {
          const TableName& table = document.plan->table().name;
          const TableName& first = makers.try_emplace({document.ref.id, "", document.ref.member}, table).first->second;
          if (first == table || !report_.problems.empty()) continue;
          report_.problems.insert(fmt::format(
              "the ids of {} and {} collide, as in {}; give their rules an id_prefix, such as \"{{table}}-\"",
              first.text(), table.text(), document.ref.id));
        }
      });
}

}  // namespace tailrace
