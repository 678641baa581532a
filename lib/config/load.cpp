#include "lib/config/load.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>

#include "lib/base/log.hpp"
#include "lib/config/odbc_source.hpp"
#include "lib/config/read_audit.hpp"
#include "lib/config/read_rules.hpp"
#include "lib/config/section.hpp"
#include "lib/config/sinks.hpp"
#include "lib/config/url.hpp"
#include "lib/config/values.hpp"

namespace tailrace::config {
namespace {

namespace fs = std::filesystem;

// A section's `url`, or the option that takes its place.
struct UrlSetting {
  UrlSetting(const Section& section, const std::string& option, const std::string& option_value)
      : overridden{!option_value.empty()},
        texts{overridden ? std::vector{option_value} : section.texts("url")},
        subject{overridden ? option : section.subject("url")},
        folder{overridden ? fs::current_path() : section.folder()} {}

  Url parse(const std::string& text) const {
    return about(subject, [&] { return parse_url(text); });
  }
  [[noreturn]] void fail(const std::string& cause, const std::string& remedy) const {
    throw SetupError{subject + " " + cause, remedy};
  }

  bool overridden;
  std::vector<std::string> texts;
  std::string subject;
  fs::path folder;
};

// Fills in the credentials that the URL lacks. Only a URL from the command line may contradict the keys.
void read_credentials(const Section& section, const UrlSetting& url, std::string& user, std::string& password) {
  section.at_most_one_of({"password", "password_file", "password_command"});
  const auto fill = [&](Section::Key key, std::string& value, auto read) {
    if (!section.has(key)) return;
    if (value.empty()) {
      value = read();
    } else if (!url.overridden && value != read()) {
      section.fail(key, "contradicts the one in the URL", "keep one of the two");
    }
  };
  fill("user", user, [&] { return section.text("user", ""); });
  fill("password", password, [&] { return section.text("password", ""); });
  fill("password_file", password, [&] { return std::string{trimmed(section.file_content("password_file"), "\r\n")}; });
}

SecretCommand read_password_command(const Section& section, const UrlSetting& url, const std::string& password) {
  constexpr Section::Key kKey = "password_command";
  if (!section.has(kKey) || (url.overridden && !password.empty())) return {};
  if (!password.empty()) section.fail(kKey, "contradicts the password in the URL", "keep one of the two");
  SecretCommand command{section.texts(kKey), section.folder(), section.subject(kKey)};
  if (!command.is_set()) section.fail(kKey, "is empty", "give a program and its arguments");
  return command;
}

fs::path readable_file(const Section& section, Section::Key key) {
  if (!section.has(key)) return {};
  auto path = section.path(key);
  if (!std::ifstream{path} || is_directory(path))
    section.fail(key, "cannot be read from " + path.string(), "check the path");
  return path;
}

void read_source_url(const UrlSetting& setting, SourceConfig& source) {
  if (setting.texts.empty()) return;
  if (setting.texts.size() > 1) setting.fail("is a list", "give one server, and run a process for each source");
  if (is_odbc_url(setting.texts.front())) {
    source = about(setting.subject, [&] { return parse_odbc_url(setting.texts.front()); });
    return;
  }
  const auto url = setting.parse(setting.texts.front());
  if (url.scheme == "postgresql" || url.scheme == "postgres") {
    source = {.vendor = SourceConfig::Vendor::postgresql, .mode = SourceConfig::Mode::notify, .port = 5432};
  } else if (url.scheme != "mysql" && url.scheme != "mariadb") {
    setting.fail("has an unknown scheme", "start it with mysql://, postgresql:// or odbc:");
  }
  source.host = url.address.host;
  source.port = url.address.port.value_or(source.port);
  source.user = url.user;
  source.password = url.password;
  source.database = url.path;
}

void read_source_tls(const Section& section, SourceConfig& source) {
  using enum TlsMode;
  section.needs("cert_file", "key_file");
  section.needs("key_file", "cert_file");
  source.tls = section.choice("tls", section.has("ca_file") ? verify_ca : preferred,
                              {{"disabled", disabled},
                               {"preferred", preferred},
                               {"required", required},
                               {"verify_ca", verify_ca},
                               {"verify_identity", verify_identity}});
  source.ca_file = readable_file(section, "ca_file");
  source.cert_file = readable_file(section, "cert_file");
  source.key_file = readable_file(section, "key_file");
  if (section.has("ca_file") && source.tls != verify_ca && source.tls != verify_identity) {
    log::warning("{} is not used, since only verify_ca and verify_identity check the server",
                 section.subject("ca_file"));
  }
}

// The replica has the source's settings, but for those that its URL gives.
SourceConfig read_replica(const Section& section, const SourceConfig& source) {
  constexpr Section::Key kKey = "read_url";
  if (source.host.empty()) section.fail(kKey, "needs url", "set url to the primary");
  if (source.mode == SourceConfig::Mode::poll)
    section.fail(kKey, "does not go with polling, which needs only one server",
                 "remove it, and put the replica in url");
  const bool is_postgresql = source.vendor == SourceConfig::Vendor::postgresql;
  const Url url = section.parsed(kKey, parse_url);
  if (is_postgresql ? url.scheme != "postgresql" && url.scheme != "postgres"
                    : url.scheme != "mysql" && url.scheme != "mariadb")
    section.fail(kKey, "names another kind of server than url does",
                 is_postgresql ? "start it with postgresql://" : "start it with mysql://");
  if (!url.path.empty() && url.path != source.database)
    section.fail(kKey, "names another database than url does", "give the same one, or none");
  SourceConfig replica = source;
  replica.host = url.address.host;
  replica.port = url.address.port.value_or(is_postgresql ? 5432 : 3306);
  if (!url.user.empty()) replica.user = url.user;
  if (!url.password.empty()) {
    replica.password = url.password;
    replica.password_command = {};
  }
  return replica;
}

SourceConfig read_source(const Section& section, const std::string& option) {
  using enum SourceConfig::Mode;
  SourceConfig source;
  const UrlSetting url{section, "--source", option};
  read_source_url(url, source);
  read_credentials(section, url, source.user, source.password);
  source.password_command = read_password_command(section, url, source.password);
  read_odbc_keys(section, url.overridden, source);
  read_source_tls(section, source);
  source.mode = source.vendor == SourceConfig::Vendor::odbc ? section.choice("mode", poll, {{"poll", poll}})
                : source.vendor == SourceConfig::Vendor::mysql
                    ? section.choice("mode", binlog, {{"binlog", binlog}, {"poll", poll}})
                    : section.choice("mode", notify, {{"notify", notify}, {"logical", logical}, {"poll", poll}});
  source.slot = section.text("slot", "");
  if (source.slot.size() > 63 ||
      source.slot.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos)
    section.fail("slot", "is no name for a slot", "use up to 63 lower-case letters, digits and underscores");
  source.report_only = section.choice("reconcile", false, {{"auto", false}, {"report", true}});
  if (section.has("timezone")) source.timezone = section.parsed("timezone", parse_timezone);
  if (section.has("server_id")) source.server_id = section.integer("server_id", 0, 1, UINT32_MAX);
  source.max_rows_per_second = section.integer("max_rows_per_second", 0, 0, 1'000'000'000);
  source.readers = section.integer("readers", source.readers, 1, 32);
  if (section.has("read_url")) source.replica = std::make_shared<SourceConfig>(read_replica(section, source));
  return source;
}

fs::path sink_file(const UrlSetting& setting) {
  if (setting.texts.size() > 1) setting.fail("has a file in a list", "give one file, or only nodes");
  std::string_view path = setting.texts.front();
  path.remove_prefix(std::string_view{path.starts_with("file://") ? "file://" : "file:"}.size());
  if (path.empty()) setting.fail("names no file", "write file:PATH");
  return setting.folder / path;
}

void read_sink_url(const UrlSetting& setting, SinkConfig& sink) {
  for (const auto& text : setting.texts) {
    if (text.starts_with("file:")) {
      sink.file = sink_file(setting);
      return;
    }
    const auto url = setting.parse(text);
    if (url.scheme != "http" && url.scheme != "https") {
      setting.fail("has an unknown scheme", "start it with http://, https:// or file:");
    }
    sink.nodes.push_back(url.location);
    if (url.user.empty() && url.password.empty()) continue;
    if (!sink.user.empty() && (sink.user != url.user || sink.password != url.password)) {
      setting.fail("has different credentials for its nodes", "give them once");
    }
    sink.user = url.user;
    sink.password = url.password;
  }
}

void read_sink_login(const Section& section, const UrlSetting& url, SinkConfig& sink) {
  read_credentials(section, url, sink.user, sink.password);
  sink.password_command = read_password_command(section, url, sink.password);
  section.needs("aws_service", "aws_region");
  sink.api_key = trimmed(section.text("api_key", ""));
  sink.aws_region = lower_case(section.text("aws_region", ""));
  sink.aws_service = lower_case(section.text("aws_service", sink.aws_service));
  if (sink.aws_region.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos)
    section.fail("aws_region", "is not the code of a region", "write it as in eu-west-1");
  if (std::ranges::any_of(sink.api_key, [](char c) { return c <= ' ' || c > '~'; })) {
    section.fail("api_key", "has a space or a character that no key has", "give the key's \"encoded\" form alone");
  }
  if (!sink.api_key.empty() && !(sink.user.empty() && sink.aws_region.empty())) {
    section.fail("api_key", sink.user.empty() ? "contradicts aws_region" : "contradicts the user",
                 "keep one way to log in");
  }
  if (sink.user.empty() && !sink.password.empty()) url.fail("has no user to go with the password", "set sink.user");
  if (sink.password_command.is_set() && sink.user.empty())
    section.fail("password_command", "has no user to go with it", "set sink.user");
}

void read_sink_trust(const Section& section, const UrlSetting& url, SinkConfig& sink) {
  section.at_most_one_of({"ca_file", "ca_fingerprint"});
  sink.ca_file = readable_file(section, "ca_file");
  if (!section.has("ca_fingerprint")) return;
  sink.ca_fingerprint = section.parsed("ca_fingerprint", parse_fingerprint);
  const auto is_plain = [](const std::string& node) { return node.starts_with("http:"); };
  if (!url.overridden && std::ranges::any_of(sink.nodes, is_plain))
    section.fail("ca_fingerprint", "is of no use with http://", "start the URL with https://");
}

SinkConfig read_sink(const Section& section, const std::string& option) {
  SinkConfig sink;
  const UrlSetting url{section, "--sink", option};
  section.at_most_one_of({"url", "cloud_id"});
  read_sink_url(url, sink);
  if (section.has("cloud_id") && !url.overridden) sink.nodes = {section.parsed("cloud_id", url_of_cloud_id)};
  read_sink_login(section, url, sink);
  read_sink_trust(section, url, sink);
  sink.gzip = section.flag("gzip", sink.gzip);
  sink.concurrency = section.integer("concurrency", sink.concurrency, 1, 64);
  sink.max_batch_bytes = section.size("max_batch_bytes", sink.max_batch_bytes, 1, 1 << 30);
  sink.timeout = section.duration("timeout", sink.timeout);
  sink.stop_on_reject = section.choice("on_reject", false, {{"dead_letter", false}, {"stop", true}});
  sink.max_dead_letters = section.integer("max_dead_letters", sink.max_dead_letters, 0, 1'000'000);
  return sink;
}

void read_sinks(const Section& file, const std::string& option, Config& config) {
  const Section named = file.table("sinks");
  if (named.keys().empty() || file.has("sink"))
    config.sinks.push_back(read_sink(file.table("sink", kSinkKeys), option));
  if (config.sinks.empty() && !option.empty())
    throw SetupError{"--sink takes the place of the URL under [sink], and the config has only [sinks]", "leave it out"};
  for (const std::string& key : named.keys()) {
    SinkConfig sink = read_sink(named.table(key, kSinkKeys), "");
    sink.name = about(named.subject(key), [&] { return checked_sink_name(key); });
    if (sink.nodes.empty() && sink.file.empty()) named.fail(key, "has no url", "add one");
    if (std::ranges::count(config.sinks, sink.name, &SinkConfig::name) > 0)
      named.fail(key, "has the name of another sink", "rename it; the one under [sink] is named default");
    config.sinks.push_back(std::move(sink));
  }
  config.sink = config.sinks.front();
  if (config.sinks.size() > 1 && config.sink.nodes.empty() && config.sink.file.empty())
    file.fail("sink", "has no url", "add one, or remove [sink]");
}

StateConfig read_state(const Section& section, const Config& config) {
  section.at_most_one_of({"path", "index"});
  StateConfig state;
  state.path = section.has("path") ? section.path("path") : section.folder() / state.path;
  if (!section.has("index")) return state;
  state.index = section.parsed("index", checked_index_name);
  for (const SinkConfig& sink : config.sinks) {
    if (!sink.file.empty()) section.fail("index", "needs a cluster, and the sink is a file", "use path");
  }
  if (std::ranges::count(config.rules, state.index, &Rule::index) > 0) {
    section.fail("index", "is also a rule's index", "give the state an index of its own");
  }
  return state;
}

HttpConfig read_http(const Section& section) {
  const auto [host, port] = section.parsed("listen", parse_address);
  if (!port) section.fail("listen", "has no port", "write it as \"127.0.0.1:9465\"");
  return {host, *port};
}

Config read_config(const Section& file, const UrlOverrides& urls) {
  Config config;
  config.source = read_source(file.table("source", kSourceKeys), urls.source);
  read_sinks(file, urls.sink, config);
  config.rules = read_rules(file, config.source);
  require_distinct_sinks(config);
  config.state = read_state(file.table("state", kStateKeys), config);
  if (file.has("http")) config.http = read_http(file.table("http", kHttpKeys));
  config.audit = read_audit(file, config);
  config.give_up_after = file.duration("give_up_after", config.give_up_after, true);
  return config;
}

}  // namespace
}  // namespace tailrace::config

namespace tailrace {

Config load_config(const std::filesystem::path& file, const UrlOverrides& urls) {
  if (std::error_code error; !exists(file, error) && !error) {
    throw SetupError{file.string() + " does not exist",
                     "write it with `tailrace init`, name another with -c, or give --source and --sink"};
  }
  const auto text = config::about("the config", [&] { return config::read_text_file(file); });
  auto loaded = config::read_config({text, file}, urls);
  loaded.file = absolute(file);
  return loaded;
}

Config load_state_only(const std::filesystem::path& file, const UrlOverrides& urls) {
  // It keeps the tables, and the dotted keys before the first table, whose names start so.
  const auto read_tables = [&](const std::string& start) {
    std::istringstream lines{config::read_text_file(file)};
    std::string kept;
    std::string header;
    for (std::string line; std::getline(lines, line);) {
      const auto text = config::trimmed(line);
      if (text.starts_with('[')) header = config::trimmed(text, "[ ");
      if (header.empty() ? text.starts_with(start) : header.starts_with(start)) kept += line + "\n";
    }
    return config::Section{kept, file};
  };
  Config config;
  config.state = config::read_state(read_tables("state").table("state"), config);
  try {
    config::read_sinks(read_tables("sink"), urls.sink, config);
  } catch (const SetupError&) {
    if (!config.state.index.empty()) throw;
    config = {.state = config.state};
  }
  return config;
}

Config config_from_urls(const std::string& source, const std::string& sink) {
  return config::read_config({"", "tailrace.toml"}, {source, sink});
}

}  // namespace tailrace
