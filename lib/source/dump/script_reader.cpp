#include "lib/source/dump/script_reader.hpp"

#include "lib/base/log.hpp"
#include "protocol/dump/place.hpp"

namespace tailrace::dump {
namespace {

bool awaits_key(const Rule& rule, const Table& table) {
  if (rule.id.empty()) return table.row_key() == nullptr;
  // A mistake in the rule is reported at once.
  if (!std::ranges::all_of(rule.id, [&](const std::string& name) { return table.find(name).has_value(); }))
    return false;
  const auto is_in_id = [&](const KeyPart& part) {
    return std::ranges::any_of(rule.id,
                               [&](const std::string& name) { return equal_ignoring_case(name, part.column); });
  };
  const auto fits = [&](const Key& key) {
    return table.identifies_rows(key) && std::ranges::all_of(key.parts, is_in_id);
  };
  return std::ranges::none_of(table.keys, fits);
}

// The definition that the rows were written for, with the keys that the table ends up with.
Table with_keys_of(const Table& last, Table table) {
  table.keys = last.keys;
  std::erase_if(table.keys, [&](const Key& key) {
    return std::ranges::any_of(key.parts, [&](const KeyPart& part) { return !table.find(part.column); });
  });
  for (Column& column : table.columns) {
    if (const auto place = last.find(column.name)) column.nullable = last.columns[*place].nullable;
  }
  return table;
}

std::vector<KeyPart> row_key_parts(const Table& table) {
  return table.row_key() != nullptr ? table.row_key()->parts : std::vector<KeyPart>{};
}

}  // namespace

ScriptReader::ScriptReader(const Contents& contents, std::string default_database, Importer& importer,
                           std::function<void(uint64_t)> on_read)
    : contents_{contents},
      default_database_{std::move(default_database)},
      importer_{importer},
      on_read_{std::move(on_read)} {}

std::vector<ScriptReader::Result> ScriptReader::read_all(Input* pipe) {
  std::vector<Result> results;
  results.reserve(contents_.scripts.size());
  for (const Script& script : contents_.scripts) results.push_back(read_script(script, pipe));
  write_deferred();
  return results;
}

ScriptReader::Result ScriptReader::read_script(const Script& script, Input* pipe) {
  std::optional<Input> file;
  const Source source = source_of(pipe != nullptr ? *pipe : file.emplace(script.path));
  named_.emplace(contents_.folder, script.path);
  result_ = {};
  result_.summary = with_file(contents_.is_folder ? script.path.string() : contents_.name, [&] {
    return read(source, *this, script.database.empty() ? default_database_ : script.database,
                contents_.is_folder ? Statements::optional : Statements::required);
  });
  selected_ = nullptr;
  importer_.note_flaws(result_.summary);
  return result_;
}

Source ScriptReader::source_of(Input& input) {
  return [this, &input, reported = uint64_t{0}](std::span<char> room) mutable {
    const uint64_t now = input.bytes_read();
    on_read_(now - std::exchange(reported, now));
    return input.read(room);
  };
}

void ScriptReader::write_deferred() {
  // This is where a table that never got its key is refused, or left out.
  std::erase_if(deferred_, [&](const TableName& name) { return !importer_.load(*importer_.tables().at(name)); });
  if (deferred_.empty()) return;
  writes_deferred_ = true;
  defined_.clear();
  if (!contents_.is_pipe()) {
    for (const Script& script : contents_.scripts) read_script(script, nullptr);
    return;
  }
  if (spool_) {
    spool_->replay([&](const Table& table, Row cells) {
      if (rows_ % 1024 == 0) on_read_(0);
      row(table, cells);
    });
  }
  const auto skips = [](const Rule* rule) { return rule->skip_keyless; };
  for (const TableName& name : deferred_) {
    if (std::ranges::all_of(importer_.needs().rules_for(name), skips))
      log::warning("{} got its key too late for a pipe; `tailrace sync` will backfill it", name.text());
  }
}

bool ScriptReader::wants(const TableName& name) {
  return writes_deferred_ ? deferred_.contains(name) : importer_.wants(name);
}

bool ScriptReader::table(const Table& table) {
  if (!writes_deferred_) note_redefinition(table);
  if (!defined_.contains(table.name)) result_.table = table.name;
  defined_[table.name] = std::make_shared<const Table>(table);
  // Only the definition that rows come under has to fit the rules.
  if (writes_deferred_) return true;
  importer_.define(table);
  const auto awaits = [&](const Rule* rule) { return awaits_key(*rule, table); };
  if (std::ranges::any_of(importer_.needs().rules_for(table.name), awaits)) deferred_.insert(table.name);
  return select(table);
}

void ScriptReader::note_redefinition(const Table& table) {
  const auto before = defined_.find(table.name);
  if (before == defined_.end()) return;
  const Table& old = *before->second;
  if (importer_.rows_of(table.name) > 0 && row_key_parts(old) != row_key_parts(table))
    importer_.doubt(table.name, "the dump changes its key after its rows");
  if (old.columns != table.columns && std::ranges::any_of(table.columns, &Column::generated))
    importer_.doubt(table.name, "the dump alters a table that has generated columns");
}

// Returns whether the table's rows are taken.
bool ScriptReader::select(const Table& table) {
  selected_ = &table;
  rows_of_selected_ = &importer_.script_rows_of(table.name);
  loader_.reset();
  if (writes_deferred_) {
    if (deferred_.contains(table.name))
      loader_ = importer_.load(with_keys_of(*importer_.tables().at(table.name), table));
  } else if (!deferred_.contains(table.name)) {
    loader_ = importer_.load(table);
  } else if (contents_.is_pipe()) {
    // A table that the rules are told to skip must not fill the disk.
    return !std::ranges::all_of(importer_.needs().rules_for(table.name), &Rule::skip_keyless);
  }
  return loader_ != nullptr;
}

void ScriptReader::row(const Table& table, Row row) {
  if (&table != selected_) select(table);

  if (!loader_) {
    if (writes_deferred_ || !contents_.is_pipe()) return;
    if (!spool_) spool_.emplace();
    return spool_->add(table, row);
  }
  ++*rows_of_selected_;
  uint64_t& written = importer_.progress().script_rows;
  if (++rows_ <= written) return;
  importer_.add_in_background(loader_, row);
  written = rows_;
}

void ScriptReader::drop(const TableName& name) {
  defined_.erase(name);
  if (writes_deferred_) return;
  deferred_.erase(name);
  importer_.drop(name);
}

const Table* ScriptReader::earlier(const TableName& name) {
  const auto found = defined_.find(name);
  return found != defined_.end() ? found->second.get() : nullptr;
}

void ScriptReader::open(const std::string& name, const std::function<void(const Source&)>& read) {
  named_->follow(name, [&](const std::filesystem::path& file) {
    // By its name and not its real path, so that a link that is made to lead elsewhere counts as a change.
    importer_.progress().named[name] = stamp_of(file);
    Input input{file};
    read(source_of(input));
  });
}

}  // namespace tailrace::dump
