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

// A config that is being written, with the notes to show to its user.
class Draft {
 public:
  void line(std::string_view toml) { text_.append(toml).push_back('\n'); }
  void set(std::string_view key, std::string_view text) { line(std::string{key} + " = " + toml_text(text)); }
  // A line that takes effect once its # is removed.
  void propose(std::string_view toml) { line("#" + std::string{toml}); }
  void comment(std::string_view text);
  // Adds a comment, which is also printed for the user.
  void note(const std::string& text);

  // Opens [source] or [sink].
  void server(std::string_view section, const config::Url& url);
  void sink_from_option(const std::string& url);

  // It never overwrites a file, and removes its own if that does not load. A file with a password gets mode 0600.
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

// Every rule gets this, so that a later mistake in the rule cannot delete most of its index.
inline const std::string kDeleteGuard = "max_delete_percent = 50";

}  // namespace tailrace::init
