#pragma once

#include "test/simulation/process.hpp"

namespace tailrace::simulation {

// Faults that are built in on purpose, to show that the simulation can fail.
enum class Sabotage {
  none,
  checkpoint_ignores_sink,
  checkpoint_ignores_reader,
  reader_ignores_window,
  no_read_barrier,
  sink_ignores_versions,
};

template <typename T>
T take_any(std::vector<T>& items, Dice& dice) {
  std::swap(items[dice.below(items.size())], items.back());
  T item = std::move(items.back());
  items.pop_back();
  return item;
}

// A source, a sink, a leader, a standby and the network between them, on one thread. The seed decides all.
class World {
 public:
  World(uint64_t seed, Sabotage built_in) : dice{seed}, sabotage{built_in} {}

  // A storm of changes and faults, then a calm in which all must be delivered. Throws Violation.
  void run();

  // Either may get lost, and `serve` may be called long after `on_answer` was told that there is no answer.
  void request(std::function<Answer()> serve, std::function<void(Answer)> on_answer);
  Answer post_bulk(std::string_view body, Sink::Age age);
  // It succeeds only as the next revision.
  Answer put_state(const StateRecord& record);
  void during_query();

  Dice dice;
  const Sabotage sabotage;
  const bool is_routed = dice.chance(60);
  const std::array<size_t, 5> thread_speeds{dice.one_of({3, 8}), dice.one_of({1, 3}), dice.one_of({1, 4}),
                                            dice.one_of({2, 6}), dice.one_of({1, 3})};
  Clock::time_point now;
  Source source{dice};
  StateRecord state;
  size_t turns = 0;  // How many processes have owned the state.

 private:
  struct Machine {
    std::shared_ptr<Process> process;
    Clock::time_point frozen_until;
  };

  void step();
  void step_a_process();
  void pass_time();
  void make_trouble();
  void crash(Machine& machine);

  bool is_all_saved() const;
  void check() const;
  void check_document(size_t id, const DeadLetters& letters) const;

  Sink sink_{dice, sabotage != Sabotage::sink_ignores_versions};
  std::array<Machine, 2> machines_;
  size_t last_name_ = 0;
  std::vector<std::function<void()>> flying_;
  std::vector<std::function<void()>> late_;

  // All three are zero in the calm.
  size_t fault_percent_ = dice.one_of({0, 5, 20});
  size_t commit_rate_ = dice.one_of({4, 10});
  size_t trouble_rate_ = dice.one_of({0, 1, 3});
};

}  // namespace tailrace::simulation
