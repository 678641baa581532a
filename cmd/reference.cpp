#include "cmd/reference.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace tailrace::cmd {
namespace {

using Parameter = Topic::Parameter;

// Gives each topic with the words that lead to it, such as " dead-letters list".
void walk(const Topic& topic, const std::string& path,
          const std::function<void(const Topic&, const std::string&)>& visit) {
  visit(topic, path);
  for (const Topic& command : topic.commands) walk(command, path + " " + command.name, visit);
}

std::string replaced(std::string_view text, const std::map<char, std::string_view>& escapes) {
  std::string out;
  for (const char& c : text) out += escapes.contains(c) ? escapes.at(c) : std::string_view{&c, 1};
  return out;
}

std::string roff(std::string_view text) {
  return "\\&" + replaced(text, {{'\\', "\\e"}, {'-', "\\-"}, {'`', "\\(ga"}, {'\'', "\\(aq"}, {'\n', "\n\\&"}});
}

// Quotes text in a way that bash, zsh and fish all read alike.
std::string shell_word(std::string_view text) {
  return "'" + replaced(text, {{'\'', "'\\''"}, {'\\', "'\\\\'"}}) + "'";
}

std::string man_parameters(const Topic& topic, bool common) {
  std::string out;
  for (const Parameter& parameter : topic.parameters) {
    if (parameter.is_common != common) continue;
    out += fmt::format(".TP\n\\fB{}\\fR{}\\fI{}\\fR\n{}\n", roff(fmt::to_string(fmt::join(parameter.flags, ", "))),
                       parameter.flags.empty() ? "" : " ", roff(parameter.placeholder), roff(parameter.help));
  }
  return out;
}

std::string man_page(const Topic& program) {
  std::string commands;
  walk(program, "", [&](const Topic& topic, const std::string& path) {
    if (!topic.commands.empty()) return;
    commands += fmt::format(".SS {}\n{}.\n{}.PP\n.EX\n{}\n.EE\n", roff(path.substr(1)), roff(topic.summary),
                            man_parameters(topic, false), roff(topic.footer));
  });
  return fmt::format(R"(.TH TAILRACE 1 "" "tailrace {}"
.SH NAME
tailrace \- keep search indices equal to database tables
.SH SYNOPSIS
\fBtailrace\fR \fICOMMAND\fR [\fIOPTIONS\fR]
.SH DESCRIPTION
{}
.PP
{}
.SH COMMANDS
{}.SH COMMON OPTIONS
{}.SH SEE ALSO
The manual in \fIshare/doc/tailrace\fR, under the prefix that tailrace is installed in.
)",
                     TAILRACE_VERSION, roff(program.summary), roff(program.footer), commands,
                     man_parameters(program.commands.front(), true));
}

// A shell's `case` patterns for the paths of all commands, and for the flags that take a value.
struct Patterns {
  explicit Patterns(const Topic& program) {
    walk(program, "", [&](const Topic& topic, const std::string& path) {
      if (!path.empty()) paths.push_back(shell_word(path));
      for (const Parameter& parameter : topic.parameters) {
        for (const std::string& flag : parameter.flags) {
          if (!parameter.placeholder.empty() && std::ranges::count(valued, flag) == 0) valued.push_back(flag);
        }
      }
    });
  }

  std::vector<std::string> paths;
  std::vector<std::string> valued;
};

// Makes a `case` branch for each topic. The branch sets `offers` to `offer(word, help)` for each command and flag.
std::string branches(const Topic& program, const std::function<std::string(std::string, std::string)>& offer) {
  std::string out;
  walk(program, "", [&](const Topic& topic, const std::string& path) {
    std::vector<std::string> offers;
    offers.reserve(topic.commands.size());
    for (const Topic& command : topic.commands) offers.push_back(offer(command.name, command.summary));
    for (const Parameter& parameter : topic.parameters) {
      if (!parameter.flags.empty()) offers.push_back(offer(parameter.flags.back(), parameter.help));
    }
    out += fmt::format("    {}) offers=({}) ;;\n", shell_word(path), fmt::join(offers, " "));
  });
  return out;
}

std::string bash_completion(const Topic& program) {
  const Patterns patterns{program};
  return fmt::format(R"sh(_tailrace() {{
  local word command='' offers=()
  COMPREPLY=()
  case ${{COMP_WORDS[COMP_CWORD - 1]}} in {}) return ;; esac
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    case "$command $word" in {}) command+=" $word" ;; esac
  done
  case $command in
{}  esac
  mapfile -t COMPREPLY < <(compgen -W "${{offers[*]}}" -- "${{COMP_WORDS[COMP_CWORD]}}")
}}
complete -o default -F _tailrace tailrace
)sh",
                     fmt::join(patterns.valued, "|"), fmt::join(patterns.paths, "|"),
                     branches(program, [](const std::string& word, const std::string&) { return word; }));
}

std::string zsh_completion(const Topic& program) {
  const Patterns patterns{program};
  const auto offer = [](const std::string& word, const std::string& help) { return shell_word(word + ":" + help); };
  return fmt::format(R"sh(#compdef tailrace
local word command=''
local -a offers
case $words[CURRENT-1] in {}) _files; return ;; esac
for word in $words[2,CURRENT-1]; do
  case "$command $word" in {}) command+=" $word" ;; esac
done
case $command in
{}esac
_describe tailrace offers
)sh",
                     fmt::join(patterns.valued, "|"), fmt::join(patterns.paths, "|"), branches(program, offer));
}

std::string fish_completion(const Topic& program) {
  std::string out = fmt::format(R"(function __tailrace_at
  set -l command ''
  for word in (commandline -opc)
    contains -- "$command $word" {}; and set command "$command $word"
  end
  test "$command" = "$argv"
end
complete -c tailrace -f
)",
                                fmt::join(Patterns{program}.paths, " "));
  walk(program, "", [&](const Topic& topic, const std::string& path) {
    const auto opening = fmt::format("complete -c tailrace -n \"__tailrace_at {}\"", shell_word(path));
    for (const Topic& command : topic.commands) {
      out += fmt::format("{} -a {} -d {}\n", opening, command.name, shell_word(command.summary));
    }
    for (const Parameter& parameter : topic.parameters) {
      if (parameter.flags.empty()) continue;
      out += opening;
      for (const std::string& flag : parameter.flags) {
        out += flag.starts_with("--") ? " -l " + flag.substr(2) : " -s " + flag.substr(1);
      }
      out += fmt::format("{} -d {}\n", parameter.placeholder.empty() ? "" : " -rF", shell_word(parameter.help));
    }
  });
  return out;
}

}  // namespace

const std::map<std::string, std::function<std::string(const Topic&)>>& reference_writers() {
  static const std::map<std::string, std::function<std::string(const Topic&)>> kWriters{
      {"man", man_page}, {"bash", bash_completion}, {"zsh", zsh_completion}, {"fish", fish_completion}};
  return kWriters;
}

}  // namespace tailrace::cmd
