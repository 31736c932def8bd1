// Listens at an address, and turns what the processes that know its key send into events.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "vmprof/wire/link_terms.hpp"
#include "vmprof/wire/local_socket.hpp"

namespace vmprof {

enum class PeerId : std::uint64_t {};

class Reception {
 public:
  struct Event {
    PeerId peer;
    pid_t pid;
    std::optional<Message> message;  // without the key; none once the peer is gone
    bool has_overflowed = false;
  };

  // Throws if it cannot listen.
  explicit Reception(LinkAddress address);

  [[nodiscard]] const LinkAddress& address() const { return address_; }
  [[nodiscard]] int listener() const { return listener_.get(); }

  // Waits until there is an event, one of `others` is readable, or the time is up. Each peer's
  // events are in order, and those of earlier peers come first.
  std::vector<Event> wait(std::span<const int> others, int patience_ms);

  // For short replies, which cannot block.
  void reply(PeerId peer, char kind, std::string_view text = {});
  // The peer has no further events. Its socket may be closed, if it is gone.
  FileDescriptor take(PeerId peer);
  // Whoever comes from now on is refused by the kernel.
  void close();

 private:
  struct Peer {
    FileDescriptor socket;
    pid_t pid;
    bool has_key = false;
    MessageReader reader{};
  };

  void accept_newcomers();
  // False if the peer is to be forgotten.
  bool read_from(PeerId id, Peer& peer, std::vector<Event>& events);

  LinkAddress address_;
  FileDescriptor listener_;
  std::map<PeerId, Peer> peers_;
  std::uint64_t peers_ever_ = 0;
};

// What a join says.
struct Joining {
  Role role;
  std::string name;

  // Nothing if it is another version's.
  static std::optional<Joining> from(std::string_view text);
};

}  // namespace vmprof
