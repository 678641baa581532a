#pragma once

#include <memory>
#include <string>

#include "test/harness/search.hpp"
#include "test/harness/source.hpp"

namespace tailrace::test {

// The parts of a config file. Each has a default that works.
struct Settings {
  std::string top;         // Keys that stand before any section.
  std::string rules;       // Default: one for the table `t`.
  std::string source_url;  // Default: the sandbox's database.
  std::string source;      // Further lines under [source].
  std::string sink_url;
  std::string sink;
  std::string state = "path = 'state'";
  std::string rest;  // Further sections, such as [http].
};

// One test's own database, user, indices, folder and config. All of them go with it.
class Sandbox {
 public:
  explicit Sandbox(std::shared_ptr<Source> server = shared_source());
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  ~Sandbox();

  // The source. After a failover, point `source` at the new server.

  std::shared_ptr<Source> source;
  const std::string database;

  Mysql& mysql() const { return dynamic_cast<Mysql&>(*source); }
  Table sql(const std::string& statements) const { return source->sql(statements, database); }
  Process sql_in_background(const std::string& statements) const;
  // With a port, the URL leads there instead: to a proxy, say.
  std::string source_url(uint16_t port = 0) const;
  fs::path dump(const std::string& name = "dump.sql", const Arguments& flags = {}) const;
  int64_t rows_read() const { return mysql().rows_read(database); }

  // The sink.

  const Search search;

  std::string index(const std::string& name = "t") const;

  // tailrace. It runs in `folder`, and its config is tailrace.toml there.

  const TempFolder folder;

  // A rule from `table` into index(table), with further lines.
  std::string rule(const std::string& table = "t", const std::string& lines = {}) const;
  void configure(const Settings& settings = {}, const std::string& file = "tailrace.toml") const;
  // Runs the statements, writes the config, and makes a first sync that has to succeed.
  void begin(const std::string& statements, const Settings& settings = {}) const;

  Process start(const Arguments& arguments = {"sync"}, Launch launch = {}) const;
  // Throws if the output shows the password.
  Outcome run(const Arguments& arguments, Launch launch = {}) const;
  Outcome catch_up(const Arguments& more = {}) const { return run(Arguments{"sync", "--until", "end"} + more); }

  // Comparisons.

  // The oracle's documents for a table.
  Documents expected(const std::string& table = "t", const std::string& where = "TRUE") const;
  // Whether index(name) holds exactly these documents.
  Verdict holds(const Documents& want, const std::string& name = "t") const;
  Verdict in_sync(const std::string& table = "t") const { return holds(expected(table), table); }
  // The same beside a running service: waits for it, and shows its log on failure.
  Verdict comes_to_hold(Process& service, const Documents& want, const std::string& name = "t") const;
  Verdict converges(Process& service, const std::string& table = "t") const;

  std::string checkpoint() const { return read_file(folder / "state/checkpoint.json"); }
};

// Whether JSON text is valid under schemas/<name>.schema.json.
Verdict conforms(const std::string& json, const std::string& name);

}  // namespace tailrace::test
