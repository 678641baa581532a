// What every workload needs: timing, references, checks of the output, and a line in the table.
#pragma once

#include <functional>
#include <string>

#include "test/harness/sandbox.hpp"

namespace tailrace::bench {

using namespace test;

struct Options {
  double scale = 1;
  int rounds = 3;
};

// One side of a comparison. Only `work` is timed.
struct Contender {
  std::string name;
  std::function<void()> work;
  std::function<void()> prepare = [] {};
};

void print_heading();
void print_line(const std::string& work, const std::string& ours, const std::string& reference,
                const std::string& ratio, const std::string& goal, int64_t peak_kib);

double seconds_of(const std::function<void()>& work);
void require(const Verdict& verdict);

// The database of one workload, or of several that share their data. Its table `t` has the rule, and a key `id` that
// counts from 1.
class Trial {
 public:
  Trial(std::shared_ptr<Source> server, const Options& options) : box(std::move(server)), options_(options) {}

  const Options& options() const { return options_; }
  // A number of rows at the chosen scale, in whole thousands.
  int scaled(int rows) const { return std::max(1, static_cast<int>(rows * options_.scale / 1000)) * 1000; }
  int rows() const { return std::stoi(box.sql("SELECT COUNT(*) FROM t").at(0).at(0)); }

  // Removes the index and the state.
  void start_afresh() const;
  // Removes what a workload has left that would disturb the next one: its config, and the reference's index.
  void tidy() const;
  void make_searchable(const std::string& index) const;

  // Starts a new binlog file, with a checkpoint at its start, and remembers the place.
  void mark(const Settings& settings = {});
  Arguments from_mark() const { return {"sync", "--from", mark_, "--until", "end"}; }

  Contender tailrace(const Arguments& arguments);
  // The same, with no index and no state before each round.
  Contender tailrace_afresh(const Arguments& arguments);
  Contender mysqlbinlog() const;
  // The bulk lines of the last `check_dry_run`, sent as ready-made bodies to an index with the same mapping.
  Contender replay() const;

  // These throw unless the count is right and a sample of the documents equals the oracle's.
  void check_dry_run(const Arguments& arguments, int changes) const { check_dry_run(arguments, changes, sample()); }
  void check_dry_run(const Arguments& arguments, int changes, const Documents& want) const;
  void check_index(const Documents& sample) const;
  Documents sample() const { return box.expected("t", "id % 499 = 1"); }

  // Runs both in turn for some rounds, and prints the best time of each. A goal of zero is none.
  void compare(const std::string& work, int rows, const Contender& ours, const Contender& reference, double goal = 0);

  // Of the runs of tailrace since the last comparison began.
  int64_t peak_kib() const { return peak_kib_; }
  void note_peak(int64_t kib) { peak_kib_ = std::max(peak_kib_, kib); }

  Sandbox box;

 private:
  Options options_;
  std::string mark_;
  int64_t peak_kib_ = 0;
};

}  // namespace tailrace::bench
