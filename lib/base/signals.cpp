#include "lib/base/signals.hpp"

#include <boost/asio/signal_set.hpp>
#include <csignal>

#include "lib/base/async.hpp"
#include "lib/base/log.hpp"

namespace tailrace {
namespace {

std::atomic<bool> keeps_hangups = false;
std::atomic<bool> has_hangup = false;

Async<> handle_signals(std::unique_ptr<asio::signal_set> signals, std::stop_source stop, bool ignores_hangups) {
  while (true) {
    const int number = co_await signals->async_wait(asio::use_awaitable);
    if (number != SIGHUP) {
      if (!stop.request_stop()) std::_Exit(128 + number);
    } else if (keeps_hangups) {
      has_hangup = true;
    } else if (!ignores_hangups) {
      log::warning("SIGHUP ends this command; only a service reloads");
      stop.request_stop();
    }
  }
}

// Asio's handler may run on any thread, where it would otherwise make a read or a write fail with EINTR.
void restart_calls_after(int number) {
  struct sigaction action {};
  sigaction(number, nullptr, &action);
  action.sa_flags |= SA_RESTART;
  sigaction(number, &action, nullptr);
}

}  // namespace

std::stop_token stop_on_signal() {
  auto signals = std::make_unique<asio::signal_set>(EventLoop::instance().context());
  sigset_t handled;
  sigemptyset(&handled);
  struct sigaction on_hangup {};
  sigaction(SIGHUP, nullptr, &on_hangup);
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) {
    signals->add(number);
    restart_calls_after(number);
    sigaddset(&handled, number);
  }
  pthread_sigmask(SIG_UNBLOCK, &handled, nullptr);  // The parent process may have left them blocked.
  const std::stop_source stop;
  spawn_detached(handle_signals(std::move(signals), stop, on_hangup.sa_handler == SIG_IGN));
  return stop.get_token();
}

void keep_hangups() { keeps_hangups = true; }
bool take_hangup() { return has_hangup.exchange(false); }

}  // namespace tailrace
