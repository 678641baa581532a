#include "lib/source/dump/import.hpp"

#include "lib/base/digest.hpp"
#include "lib/base/log.hpp"
#include "lib/base/progress.hpp"
#include "lib/source/dump/part_writer.hpp"
#include "lib/source/mysql/position.hpp"
#include "protocol/dump/place.hpp"

namespace tailrace::dump {
namespace {

constexpr auto kPublishEvery = 200ms;

// Each script is a dump of its own, so their position counts only if they agree on it.
DumpPosition position_of(const std::vector<ScriptReader::Result>& scripts) {
  DumpPosition position;
  for (const auto& script : scripts) {
    const DumpPosition& its = script.summary;
    if (!its.position_flaw.empty()) return its;
    if (its.is_set() && position.is_set() && its != position) return {.position_flaw = "its files have several"};
    if (its.is_set()) position = its;
  }
  const auto is_uncovered = [](const auto& script) { return script.summary.has_rows && !script.summary.is_set(); };
  if (position.is_set() && std::ranges::any_of(scripts, is_uncovered))
    return {.position_flaw = "only some of its files have one"};
  return position;
}

// The stored size of what is still to be read, or 0 for a pipe.
uint64_t bytes_to_read(const Contents& contents, const ImportProgress& progress) {
  uint64_t bytes = 0;
  const auto add = [&](const std::filesystem::path& file) {
    std::error_code error;
    if (const auto size = std::filesystem::file_size(file, error); !error) bytes += size;
  };
  for (const Script& script : contents.scripts) add(script.path);
  for (uint64_t number = 0; number < contents.parts.size(); ++number) {
    if (number >= progress.next_part || progress.open_parts.contains(number)) add(contents.parts[number].path);
  }
  return bytes;
}

// One attempt at an import, from the top or from where an earlier one stopped.
class Attempt {
 public:
  Attempt(const Contents& contents, const std::string& database, Importer& importer, const std::stop_token& stop)
      : contents_{contents},
        importer_{importer},
        stop_{stop},
        scripts_{contents, database, importer, [this](uint64_t bytes) { note_read(bytes); }},
        parts_{contents, results_, importer, [this](uint64_t bytes) { note_read(bytes); }} {}

  void run(Input* pipe) {
    total_bytes_ = pipe != nullptr ? pipe->total_bytes().value_or(0) : bytes_to_read(contents_, importer_.progress());
    results_ = scripts_.read_all(pipe);
    parts_.write_all(stop_);
    const bool filtered = std::ranges::any_of(results_, [](const auto& script) { return script.summary.filtered; });
    with_file(contents_.name, [&] {
      importer_.finish(contents_.position.value_or(position_of(results_)), filtered || contents_.filtered);
    });
    log::info("read {} rows from {} in {:.1f} s", rows(), contents_.name, in_seconds(Clock::now() - began_));
  }

 private:
  std::string rows() const { return with_commas(scripts_.rows() + parts_.rows()); }

  void note_read(uint64_t bytes) {
    throw_if_stopped(stop_);
    bytes_ += bytes;
    if (Clock::now() >= next_publish_) {
      importer_.publish_progress();
      next_publish_ = Clock::now() + kPublishEvery;
    }
    if (!display_.is_due()) return;
    // A second reading, and files that a script names, go beyond the total.
    const auto done = static_cast<double>(bytes_);
    const auto total = static_cast<double>(bytes_ > total_bytes_ ? 0 : total_bytes_);
    display_.show(fmt::format("importing {}: {} rows, {}", contents_.name, rows(),
                              describe_progress(done, total, done / in_seconds(Clock::now() - began_), "kB", 1000)),
                  total > 0 ? done / total : -1);
  }

  const Contents& contents_;
  Importer& importer_;
  const std::stop_token stop_;
  std::vector<ScriptReader::Result> results_;
  ScriptReader scripts_;
  PartWriter parts_;
  ProgressDisplay display_;
  const Clock::time_point began_ = Clock::now();
  Clock::time_point next_publish_ = began_;
  uint64_t bytes_ = 0;
  uint64_t total_bytes_ = 0;
};

class Import final : public Feed {
 public:
  Import(const Config& config, const std::string& path, bool force) try
      : database_{config.source.database}, force_{force}, contents_{survey(path)} {
    // A file that cannot be read is refused before the state is touched.
    if (!contents_.is_folder) pipe_ = std::make_unique<Input>(path);
    if (!contents_.is_pipe()) pipe_.reset();
  } catch (const DecodeError& error) {
    throw SetupError{error.what(), "import a whole dump"};
  }

  void run(Receiver& receiver, const std::stop_token& stop) override try {
    if (const auto position = receiver.position().as<mysql::StreamPosition>().log; position && !force_) {
      throw SetupError{fmt::format("the state already has a position, {}, and the dump would take the indices back",
                                   position->text()),
                       "run `tailrace sync` to carry on, or give --force"};
    }
    const std::string stamp = contents_.is_pipe() ? "" : sha256_hex(contents_.stamp + database_);
    const ImportProgress stored = receiver.position().as<ImportPosition>().progress;
    if (!stored.stamp.empty()) {
      if (resume(receiver, stored, stamp, stop)) return;
      log::info("the files, the rules or an index have changed since the last import stopped, so it starts over");
    }
    Importer importer{receiver, contents_.name, {.stamp = stamp}, false};
    Attempt{contents_, database_, importer, stop}.run(pipe_.get());
  } catch (const RowTooLarge& error) {
    throw SetupError{error.what(),
                     "no position was saved; look there for a quote that is never closed; else allow more memory, or "
                     "dump with --ignore-table and let `tailrace sync` backfill that table"};
  } catch (const DecodeError& error) {
    throw SetupError{error.what(), "no position was saved; import a whole dump"};
  }

 private:
  // Returns false if the import has to start over.
  bool resume(Receiver& receiver, const ImportProgress& stored, const std::string& stamp,
              const std::stop_token& stop) try {
    const auto is_unchanged = [&](const auto& file) { return stamp_of(contents_.folder / file.first) == file.second; };
    if (stored.stamp != stamp || !std::ranges::all_of(stored.named, is_unchanged)) return false;
    uint64_t rows = stored.script_rows;
    for (const auto& [part, written] : stored.open_parts) rows += written;
    for (const auto& [table, written] : stored.part_rows) rows += written;
    log::info("the import of {} carries on after {} rows", contents_.name, with_commas(rows));
    Importer importer{receiver, contents_.name, stored, true};
    Attempt{contents_, database_, importer, stop}.run(nullptr);
    return true;
  } catch (const CannotResume&) {
    return false;
  }

  const std::string database_;
  const bool force_;
  const Contents contents_;
  std::unique_ptr<Input> pipe_;
};

}  // namespace

std::unique_ptr<Feed> open_import(const Config& config, const std::string& path, bool force) {
  return std::make_unique<Import>(config, path, force);
}

}  // namespace tailrace::dump
