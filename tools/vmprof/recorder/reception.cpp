#include "recorder/reception.hpp"

#include <poll.h>

#include <algorithm>
#include <utility>

#include "vmprof/profile/error.hpp"

namespace vmprof {
namespace {

// A whole profile at its limits makes a chunk of about half this.
constexpr std::size_t most_message_bytes = std::size_t{256} << 20;
constexpr std::size_t most_first_bytes = 1024;
// Anyone can connect. One more displaces the oldest that has not shown the key.
constexpr std::ptrdiff_t most_strangers = 256;
// So that one busy peer cannot starve the others.
constexpr int most_messages_at_once = 64;

}  // namespace

Reception::Reception(LinkAddress address)
    : address_(std::move(address)), listener_(listen_at(address_.socket_name())) {}

void Reception::accept_newcomers() {
  const auto is_stranger = [](const auto& entry) { return !entry.second.has_key; };
  for (int accepted = 0; accepted < most_strangers / 4; ++accepted) {
    FileDescriptor socket = accept_from(listener_.get());
    if (!socket.is_open()) return;
    if (std::ranges::count_if(peers_, is_stranger) >= most_strangers)
      peers_.erase(std::ranges::find_if(peers_, is_stranger));
    const pid_t pid = peer_of(socket.get()).pid;
    peers_.emplace(PeerId{++peers_ever_}, Peer{std::move(socket), pid});
  }
}

bool Reception::read_from(PeerId id, Peer& peer, std::vector<Event>& events) {
  for (int count = 0; count < most_messages_at_once; ++count) {
    std::optional<Message> message =
        peer.reader.read(peer.socket.get(), peer.has_key ? most_message_bytes : most_first_bytes);
    if (!message) break;
    if (!peer.has_key || message->kind == vmprof_wire_join) {
      if (!message->text.starts_with(address_.key())) {
        if (peer.has_key) events.push_back({id, peer.pid, std::nullopt});
        return false;
      }
      message->text.erase(0, address_.key().size());
      peer.has_key = true;
    }
    const bool is_large = message->text.size() > vmprof_wire_piece_size;
    events.push_back({id, peer.pid, std::move(message)});
    if (is_large) break;
  }
  if (!peer.reader.has_ended()) return true;
  if (peer.has_key) events.push_back({id, peer.pid, std::nullopt, peer.reader.has_overflowed()});
  return false;
}

std::vector<Reception::Event> Reception::wait(std::span<const int> others, int patience_ms) {
  std::vector<pollfd> awaited;
  awaited.reserve(peers_.size() + others.size() + 1);
  for (const auto& [id, peer] : peers_) awaited.push_back({peer.socket.get(), POLLIN, 0});
  for (const int other : others) awaited.push_back({other, POLLIN, 0});
  awaited.push_back({listener_.get(), POLLIN, 0});
  poll(awaited.data(), awaited.size(), patience_ms);

  std::vector<Event> events;
  auto polled = awaited.begin();
  for (auto peer = peers_.begin(); peer != peers_.end(); ++polled) {
    const bool stays = polled->revents == 0 || read_from(peer->first, peer->second, events);
    peer = stays ? std::next(peer) : peers_.erase(peer);
  }
  if (awaited.back().revents != 0) accept_newcomers();
  return events;
}

void Reception::reply(PeerId peer, char kind, std::string_view text) {
  if (const auto found = peers_.find(peer); found != peers_.end())
    send_message(found->second.socket.get(), kind, text, 0);
}

FileDescriptor Reception::take(PeerId peer) {
  auto taken = peers_.extract(peer);
  return taken ? std::move(taken.mapped().socket) : FileDescriptor();
}

void Reception::close() {
  const FileDescriptor closed = std::move(listener_);
  peers_.clear();
}

std::optional<Joining> Joining::from(std::string_view text) {
  constexpr std::string_view version = VMPROF_WIRE_VERSION;
  if (!text.starts_with(version) || text.size() == version.size()) return std::nullopt;
  return Joining{static_cast<Role>(text[version.size()]),
                 std::string(text.substr(version.size() + 1))};
}

}  // namespace vmprof
