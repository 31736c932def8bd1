// Receives the profiles that a unit's processes send for one request, as one.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>

#include "control/unit.hpp"
#include "recorder/reception.hpp"
#include "recorder/replica.hpp"

namespace vmprof {

class Gathering {
 public:
  explicit Gathering(bool labels_processes) : labels_processes_(labels_processes) {}

  // Has the process send to this one. It is asked again for a while if it is busy. Returns why it
  // will not, or nothing.
  std::optional<std::string> invite(const ControlSocket& socket, ControlRequest request);
  [[nodiscard]] bool has_invited(const ControlSocket& socket) const {
    return invited_.contains(socket.name);
  }
  // Takes what comes within that time, or sooner. False if nothing did.
  bool receive(int patience_ms);
  // Whether all that were invited have sent their end, or are gone.
  [[nodiscard]] bool is_complete() const { return expected_.empty() && senders_.empty(); }
  void note(const std::string& text) { notes_.insert(text); }

  // It says what is missing from it. Throws an Error if nothing came.
  std::shared_ptr<Profile> take();

 private:
  struct Sender {
    pid_t pid;
    Replica replica;
  };

  void handle(const Reception::Event& event);
  void take_chunk(Sender& sender, const Message& message);

  const bool labels_processes_;
  Reception reception_{LinkAddress::random()};
  std::set<std::string> invited_;
  std::multiset<pid_t> expected_;
  std::map<PeerId, Sender> senders_;
  std::optional<Combination> combination_;
  std::set<std::string> notes_;
};

}  // namespace vmprof
