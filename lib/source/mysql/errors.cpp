#include "lib/source/mysql/errors.hpp"

#include <algorithm>
#include <utility>

namespace tailrace::mysql {

bool is_transient(uint16_t error_code) {
  constexpr uint16_t kCodes[]{
      1037, 1041, 1135,                                      // Out of memory or threads.
      1040, 1129, 1203, 1226,                                // Too many connections, or too many that failed.
      1043, 1152, 1154, 1156, 1158, 1159, 1160, 1161, 1184,  // The network failed.
      1047,                                                  // A Galera node is not ready.
      1053, 3032,                                            // Shutting down, or offline.
      1205, 1213, 1412,                                      // Lost to a lock, a deadlock or DDL.
      1317, 1927, 3169, 4031,                                // Killed, or idle for too long.
      2002, 2003, 2006, 2013, 9001, 9002,                    // A proxy has lost its server.
  };
  return std::ranges::count(kCodes, error_code) > 0;
}

bool is_caused_by_values(uint16_t error_code) {
  constexpr std::pair<uint16_t, uint16_t> kRanges[]{
      {1139, 1139}, {3684, 3700},                              // A regular expression.
      {1172, 1172}, {1242, 1242},                              // More than one row.
      {1210, 1210}, {1411, 1411}, {1441, 1441}, {3020, 3020},  // A function's argument.
      {1264, 1265}, {1292, 1292}, {1365, 1367}, {1406, 1406},
      {1525, 1525}, {1690, 1690},                // A value is out of range or wrong.
      {1300, 1300}, {3854, 3854},                // A character set.
      {1321, 1321}, {1339, 1339}, {1642, 1644},  // A stored function gave up.
      {3140, 3158}, {3665, 3669}, {3966, 3967},  // JSON.
      {1416, 1416}, {3033, 3040}, {3516, 3516}, {3548, 3548},
      {3616, 3618}, {3730, 3732},  // Geometry.
      {3636, 3636},                // A recursion is too deep.
  };
  return std::ranges::any_of(kRanges,
                             [&](auto range) { return range.first <= error_code && error_code <= range.second; });
}

}  // namespace tailrace::mysql
