#include "vm_shim/launch/watcher_client.h"

#include <errno.h>
#include <poll.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "vm_shim/launch/protocol.h"

enum { patience_ms = 3000 };

static long long now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

static bool connect_to(int fd, const char* name) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  const size_t length = strlen(name);
  if (length + 1 >= sizeof address.sun_path) return false;
  memcpy(address.sun_path + 1, name, length + 1);
  const size_t size = offsetof(struct sockaddr_un, sun_path) + 1 + length;
  return connect(fd, (const struct sockaddr*)&address, (socklen_t)size) == 0;
}

static bool send_request(int fd, const char* key, const char* sentence) {
  char packet[VMPROF_LAUNCH_MAX_PACKET];
  snprintf(packet, sizeof packet, "%s%s", key, sentence);
  return send(fd, packet, strlen(packet), MSG_NOSIGNAL) > 0;
}

// Waits against a deadline, because a host's interval timer would restart a plain timeout for ever.
static bool is_answered(int fd) {
  const long long deadline_ms = now_ms() + patience_ms;
  struct pollfd readable = {.fd = fd, .events = POLLIN};
  for (long long left_ms = patience_ms; left_ms > 0; left_ms = deadline_ms - now_ms()) {
    if (poll(&readable, 1, (int)left_ms) >= 0 || errno != EINTR) break;
  }
  char answer = 0;
  return recv(fd, &answer, 1, 0) == 1;
}

bool vmprof_ask_watcher(const char* name, const char* key, const char* sentence) {
  const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (fd < 0) return false;
  const bool answered = connect_to(fd, name) && send_request(fd, key, sentence) && is_answered(fd);
  close(fd);
  return answered;
}
