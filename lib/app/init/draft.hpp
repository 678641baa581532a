#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "lib/config/load.hpp"
#include "lib/config/url.hpp"

namespace tailrace::init {

// These give TOML that a config reads back as the same text.
std::string toml_text(std::string_view text);
std::string toml_key(std::string_view name);
std::string toml_list(const std::vector<std::string>& texts);

// A config as it is being written, with what its user should be told.
class Draft {
 public:
  void line(std::string_view toml) { text_.append(toml).push_back('\n'); }
  void set(std::string_view key, std::string_view text) { line(std::string{key} + " = " + toml_text(text)); }
  // A line that takes effect once its # is removed.
  void propose(std::string_view toml) { line("#" + std::string{toml}); }
  void comment(std::string_view text);
  // A comment that is printed too.
  void note(const std::string& text);

  // Opens [source] or [sink].
  void server(std::string_view section, const config::Url& url);
  void sink_from_option(const std::string& url);

  // Never overwrites, and leaves no file that does not load. Only its owner can read a file with a password.
  void save(const std::filesystem::path& file) const;

  const std::vector<std::string>& notes() const { return notes_; }
  bool holds_password() const { return holds_password_; }

 private:
  std::string text_;
  std::vector<std::string> notes_;
  bool holds_password_ = false;
};

// Throws SetupError if something has that name already.
void require_free(const std::filesystem::path& file);

// Every rule gets this, so that a later slip in it cannot delete most of its index.
inline const std::string kDeleteGuard = "max_delete_percent = 50";

}  // namespace tailrace::init
