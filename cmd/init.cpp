#include "lib/app/init/init.hpp"

#include <fmt/core.h>

#include "cmd/command.hpp"
#include "lib/base/errors.hpp"

namespace tailrace::cmd {
namespace {

Exit write_config(const std::string& river, const Common& common, const std::stop_token& stop) {
  const std::string file = common.config_path();
  init::require_free(file);
  if (river.empty() && common.source.empty()) {
    throw SetupError{"there is nothing to write a config from",
                     "give --source mysql://user:password@host/database and --sink URL, or --from-river FILE"};
  }
  const UrlOverrides urls{common.source, common.sink};
  const init::Draft draft = river.empty() ? init::from_database(urls, stop) : init::from_river(river, urls, stop);
  draft.save(file);
  for (const std::string& note : draft.notes()) fmt::print("- {}\n", note);
  fmt::print("Wrote {}{}. Read it, then run `tailrace check{}`.\n", file,
             draft.holds_password() ? ", for its owner's eyes only, as it holds a password" : "",
             common.config_file.empty() ? "" : " -c " + file);
  return Exit::done;
}

}  // namespace

Command first_config() {
  const auto river = std::make_shared<std::string>();
  return {"init",
          "Write a first config, from a live database or from go-mysql-elasticsearch's river.toml",
          {"tailrace init --source mysql://tailrace:PASSWORD@db/shop --sink http://localhost:9200",
           "tailrace init --from-river etc/river.toml -c tailrace.toml"},
          {{"--from-river", river.get(), "Convert this config of go-mysql-elasticsearch", "FILE"}},
          [river](const Common& common, const std::stop_token& stop) { return write_config(*river, common, stop); },
          false};
}

}  // namespace tailrace::cmd
