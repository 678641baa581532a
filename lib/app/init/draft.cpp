#include "lib/app/init/draft.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "lib/base/file.hpp"
#include "lib/base/text.hpp"
#include "lib/config/odbc_source.hpp"
#include "lib/config/section.hpp"

namespace tailrace::init {
namespace {

constexpr size_t kCommentWidth = 100;

bool is_control(unsigned char byte) { return byte < ' ' || byte == 0x7f; }

std::string basic_string(std::string_view text, bool expands) {
  std::string out = "\"";
  for (; !text.empty(); text.remove_prefix(1)) {
    if (expands && text.starts_with("${")) out += '$';
    if (text[0] == '"' || text[0] == '\\') out += '\\';
    out += is_control(text[0]) ? fmt::format("\\u{:04x}", int{text[0]}) : std::string{text[0]};
  }
  return out + '"';
}

}  // namespace

std::string toml_text(std::string_view text) { return basic_string(text, true); }

std::string toml_key(std::string_view name) {
  const auto is_bare = [](unsigned char byte) { return std::isalnum(byte) != 0 || byte == '_'; };
  return !name.empty() && std::ranges::all_of(name, is_bare) ? std::string{name} : basic_string(name, false);
}

std::string toml_list(const std::vector<std::string>& texts) {
  std::vector<std::string> items(texts.size());
  std::ranges::transform(texts, items.begin(), toml_text);
  return fmt::format("[{}]", fmt::join(items, ", "));
}

void Draft::comment(std::string_view text) {
  std::istringstream words{printable(text)};
  std::string row = "#";
  for (std::string word; words >> word; row += " " + word) {
    if (row.size() > 1 && row.size() + word.size() >= kCommentWidth) line(std::exchange(row, "#"));
  }
  line(row);
}

void Draft::note(const std::string& text) {
  comment(text);
  notes_.push_back(printable(text));
}

void Draft::server(std::string_view section, const config::Url& url) {
  line(fmt::format("\n[{}]", section));
  set("url", url.location);
  if (config::is_odbc_url(url.location)) holds_password_ |= !config::secrets_in(url.location).empty();
  if (!url.user.empty()) set("user", url.user);
  if (url.password.empty()) return;
  comment("Or \"${NAME}\" to read the environment, or password_file in its place.");
  set("password", url.password);
  holds_password_ = true;
}

void Draft::sink_from_option(const std::string& url) {
  const auto file = config_from_urls("", url).sink.file;
  server("sink", file.empty() ? config::parse_url(url) : config::Url{.location = "file:" + file.string()});
}

void Draft::save(const std::filesystem::path& file) const {
  namespace fs = std::filesystem;
  require_free(file);
  std::optional<File> out;
  const auto discard = [&] {
    if (std::error_code ignored; out) fs::remove(file, ignored);
  };
  try {
    out.emplace(file, O_WRONLY | O_CREAT | O_EXCL, holds_password_ ? 0600 : 0644);
    out->write(text_);
    out->sync();
    config::about("what would be written does not load:", [&] { return load_config(file); });
  } catch (const std::system_error& error) {
    discard();
    throw SetupError{error.what(), "give -c a file in a folder that this user may write"};
  } catch (const SetupError&) {
    discard();
    throw;
  }
}

void require_free(const std::filesystem::path& file) {
  if (std::error_code ignored; !exists(symlink_status(file, ignored))) return;
  throw SetupError{file.string() + " exists, and `init` never overwrites", "move it away, or name another with -c"};
}

}  // namespace tailrace::init
