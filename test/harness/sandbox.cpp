#include "test/harness/sandbox.hpp"

#include <fmt/core.h>

#include <cctype>
#include <cstdio>
#include <random>

namespace tailrace::test {

Sandbox::Sandbox(std::shared_ptr<Source> server)
    : source(std::move(server)), database(fmt::format("test{:08x}", std::random_device{}())) {
  source->create(database);
}

Sandbox::~Sandbox() {
  try {
    search.remove(database + '*');
    source->drop(database);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s was not cleaned up: %s\n", database.c_str(), error.what());
  }
}

Process Sandbox::sql_in_background(const std::string& statements) const {
  return Process(source->client(database), {.input = statements});
}

std::string Sandbox::source_url(uint16_t port) const {
  return fmt::format("{0}://{1}:{2}@127.0.0.1:{3}/{1}", source->scheme(), database, kPassword,
                     port == 0 ? source->port() : port);
}

fs::path Sandbox::dump(const std::string& name, const Arguments& flags) const {
  mysql().dump(database, folder / name, flags);
  return folder / name;
}

std::string Sandbox::index(const std::string& name) const {
  auto index = database + '_';
  for (const unsigned char c : name) index += std::isalnum(c) != 0 ? static_cast<char>(std::tolower(c)) : '_';
  return index;
}

std::string Sandbox::rule(const std::string& table, const std::string& lines) const {
  return fmt::format("[[rule]]\ntable = '{}'\nindex = '{}'\n{}\n", table, index(table), lines);
}

void Sandbox::configure(const Settings& settings, const std::string& file) const {
  const auto either = [](const std::string& given, const std::string& usual) { return given.empty() ? usual : given; };
  write_file(folder / file, fmt::format("{}\n[source]\nurl = '{}'\n{}\n[sink]\nurl = '{}'\n{}\n[state]\n{}\n{}\n{}",
                                        settings.top, either(settings.source_url, source_url()), settings.source,
                                        either(settings.sink_url, search.url()), settings.sink, settings.state,
                                        settings.rest, either(settings.rules, rule())));
}

void Sandbox::begin(const std::string& statements, const Settings& settings) const {
  sql(statements);
  configure(settings);
  if (const auto verdict = catch_up().ok(); !verdict) throw std::runtime_error(verdict.detail);
}

Process Sandbox::start(const Arguments& arguments, Launch launch) const {
  launch.folder = folder.path();
  return Process(Arguments{environment("TAILRACE_BINARY", TAILRACE_BINARY)} + arguments, launch);
}

Outcome Sandbox::run(const Arguments& arguments, Launch launch) const {
  auto outcome = start(arguments, std::move(launch)).wait();
  if (outcome.mentions(kPassword)) throw std::runtime_error("the password was printed:\n" + outcome.out + outcome.err);
  return outcome;
}

Documents Sandbox::expected(const std::string& table, const std::string& where) const {
  return source->documents(database, table, where);
}

Verdict Sandbox::holds(const Documents& want, const std::string& name) const {
  return same_documents(want, search.documents(index(name)));
}

Verdict Sandbox::comes_to_hold(Process& service, const Documents& want, const std::string& name) const {
  Verdict verdict;
  const bool ended = eventually([&] { return !service.running() || (verdict = holds(want, name)); });
  if (!service.running()) return {false, "the service ended by itself:\n" + service.log()};
  return {ended, verdict.detail + "\nThe service's log:\n" + service.log()};
}

Verdict Sandbox::converges(Process& service, const std::string& table) const {
  return comes_to_hold(service, expected(table), table);
}

Verdict conforms(const std::string& json, const std::string& name) {
  const auto schema = fmt::format("{}/schemas/{}.schema.json", TAILRACE_SOURCE_DIR, name);
  return run({kPython, "-m", "jsonschema", schema}, {.input = json}).ok();
}

}  // namespace tailrace::test
