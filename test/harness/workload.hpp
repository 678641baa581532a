// SQL that fills and changes one simple table, for tests that are about something else.
#pragma once

#include <string>

namespace tailrace::test {

inline const std::string kItems = "CREATE TABLE t (id INT PRIMARY KEY, qty INT, note VARCHAR(200));";

// A derived table whose column `n` runs from 1 to `count`, on every server.
std::string sequence(int count);

// Inserts the ids from `after` + 1 on, in one transaction.
std::string add_items(int count, int after = 0);

// For MySQL: random inserts, updates, deletes, key changes and rollbacks among the ids below `keys`, with a pause
// of 3 ms after each. Some rows are written only once, so that no later change can hide a lost one.
std::string shuffle_items(unsigned seed, int steps, int keys = 200);

}  // namespace tailrace::test
