#include "lib/source/mysql/errors.hpp"

#include <algorithm>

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

}  // namespace tailrace::mysql
