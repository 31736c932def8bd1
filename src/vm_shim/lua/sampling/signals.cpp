#include "vm_shim/lua/sampling/signals.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "vm_shim/lua/states/world.hpp"

namespace vmprof::lua {
namespace {

// The kernel looks at CPU timers only on its own tick, so this means "the next one".
constexpr long tick_delay_ns = 100'000;
// Longer than any kernel's tick.
constexpr std::int64_t overdue_ns = 12'000'000;
constexpr int real_time_signals_tried = 8;
// Ticks are of no use in a long stretch, but must be ready for what follows it.
constexpr unsigned signals_per_tick = 16;

std::atomic<int> chosen_signal{0};

// A blocked real-time signal outlives exec and would kill the next program, unless it seems to come
// from a timer. So requests are sent as a timer's, and known by this value.
void* const request_mark = &chosen_signal;

bool send_request(pid_t process, pid_t thread, int signal) {
  if (signal == SIGURG) return tgkill(process, thread, signal) == 0;
  siginfo_t info{};
  info.si_code = SI_TIMER;
  info.si_value.sival_ptr = request_mark;
  return syscall(SYS_rt_tgsigqueueinfo, process, thread, signal, &info) == 0;
}

void receive(int signal, siginfo_t* info, void* context) {
  if (info->si_code == SI_TIMER && info->si_value.sival_ptr == request_mark) {
    info->si_code = SI_TKILL;
  }
  on_signal(signal, info, context);
}

struct sigaction action_of(int signal) {
  struct sigaction action{};
  sigaction(signal, nullptr, &action);
  return action;
}

bool is_ours(int signal) { return signal != 0 && action_of(signal).sa_sigaction == receive; }

bool take(int signal) {
  if (action_of(signal).sa_handler != SIG_DFL) return is_ours(signal);
  struct sigaction action{};
  action.sa_sigaction = receive;
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  // A host's handler that ran inside this one could jump out of it, with a sample claimed.
  sigfillset(&action.sa_mask);
  return sigaction(signal, &action, nullptr) == 0;
}

// SIGURG comes first: it is ignored by default, so it is harmless if the host resets its handlers.
int take_any(const sigset_t& blocked) {
  for (int i = 0; i <= real_time_signals_tried; ++i) {
    const int signal = i == 0 ? SIGURG : SIGRTMAX - 2 - i;
    if (sigismember(&blocked, signal) == 0 && take(signal)) return signal;
  }
  return 0;
}

// The host may take the signal over at any time.
int usable_signal() {
  const int signal = chosen_signal;
  if (signal == 0 || is_ours(signal)) return signal;
  sigset_t none;
  sigemptyset(&none);
  return chosen_signal = take_any(none);
}

void measure_tick_period(Thread& thread) {
  const std::int64_t cpu_ns = read_clock_ns(thread.cpu_clock);
  const std::int64_t before_ns = std::exchange(thread.tick_set_cpu_ns, cpu_ns);
  if (before_ns == 0) return;
  const std::int64_t mean_ns = thread.tick_period_ns;
  const std::int64_t period_ns = std::clamp<std::int64_t>(cpu_ns - before_ns, 0, 3 * mean_ns);
  thread.tick_period_ns.store(mean_ns + (period_ns - mean_ns) / 16, std::memory_order_relaxed);
}

bool set_tick(Thread& thread, int signal) {
  if (thread.tick_signal != signal) stop_ticking(thread);
  if (!thread.tick_timer) {
    sigevent event{};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = signal;
    event._sigev_un._tid = thread.tid;
    timer_t timer{};
    if (timer_create(thread.cpu_clock, &event, &timer) != 0) return false;
    thread.tick_timer = timer;
    thread.tick_signal = signal;
  }
  const itimerspec once{{0, 0}, {0, tick_delay_ns}};
  thread.tick_set_ns = now_ns();
  return timer_settime(*thread.tick_timer, 0, &once, nullptr) == 0;
}

bool is_counting_down(const Thread& thread) {
  itimerspec left{};
  return thread.tick_timer && timer_gettime(*thread.tick_timer, &left) == 0 &&
         left.it_value.tv_nsec != 0;
}

}  // namespace

void choose_signal() {
  if (is_ours(chosen_signal)) return;
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  chosen_signal = take_any(blocked);
}

void check_signal_mask(Thread& thread, bool is_new) {
  const bool is_in_doubt = is_new || thread.blocks_signal.load(std::memory_order_relaxed) ||
                           thread.is_tick_overdue.load(std::memory_order_relaxed);
  if (!is_in_doubt) return;
  thread.is_tick_overdue = false;
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  thread.blocks_signal = sigismember(&blocked, chosen_signal) == 1;
}

bool keep_ticking(Thread& thread, std::int64_t now) {
  const std::int64_t tick_set_ns = thread.tick_set_ns;
  const bool is_tick_due = tick_set_ns != 0 && thread.tick_signal == chosen_signal;
  if (is_tick_due && now - tick_set_ns < overdue_ns) return true;
  if (is_tick_due) {
    thread.is_tick_overdue = true;
  } else if (thread.signals_in_a_row > signals_per_tick &&
             thread.signals_in_a_row % signals_per_tick != 0) {
    thread.tick_set_cpu_ns = 0;
    return true;
  } else {
    measure_tick_period(thread);
  }
  const int signal = usable_signal();
  if (signal != 0 && !thread.blocks_signal) {
    // On a busy machine ticks are late. Setting the timer each round would put it off for ever.
    if (is_tick_due && signal == thread.tick_signal && is_counting_down(thread)) return false;
    // An overdue tick may mean that the signal is blocked, or that a host's handler has had it.
    if (set_tick(thread, signal)) {
      if (is_tick_due) thread.tick_set_ns = tick_set_ns;
      return !is_tick_due;
    }
  }
  stop_ticking(thread);
  vmprof_warn(World::get().profiler(),
              "a thread cannot be signalled: its functions are timed exactly, but its lines only "
              "roughly, and time under its debug hooks and in finalizers is lost");
  return false;
}

void stop_ticking(Thread& thread) {
  if (thread.tick_timer) timer_delete(*thread.tick_timer);
  thread.tick_timer.reset();
  thread.tick_set_ns = 0;
}

bool signal_unless_event(Thread& thread, std::uint64_t events) {
  const int signal = usable_signal();
  const pid_t process = getpid();
  thread.signal = Thread::Signal::announced;
  const bool is_sent =
      signal != 0 && thread.events == events && send_request(process, thread.tid, signal);
  thread.signal = is_sent ? Thread::Signal::sent : Thread::Signal::none;
  return is_sent;
}

}  // namespace vmprof::lua
