// The data of most workloads.
#pragma once

#include "test/harness/sandbox.hpp"

namespace tailrace::bench {

inline constexpr std::string_view kEnglish =
    "wheel sluice weir grain flour stone river meadow lantern timber barrel market copper winter harvest bridge";

// Creates the table `t`. An order is about 450 bytes. Its text comes from the thousand rows of `phrase`.
void create_orders(const test::Sandbox& box, std::string_view vocabulary = kEnglish);
std::string insert_orders(int count, int per_transaction = 1000, std::string_view table = "t");
// Gives each of the orders a customer and three items. A customer has ten orders at any scale.
void add_customers_and_items(const test::Sandbox& box, int orders);

}  // namespace tailrace::bench
