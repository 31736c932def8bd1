#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <string>
#include <thread>

namespace vmprof {

// A line on stderr, if that is a terminal, that says which file is being read. It appears only
// once the work has proved slow, moves during a long file too, and is wiped at the end.
class Progress {
 public:
  explicit Progress(std::size_t files);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void begin(const std::string& path);

 private:
  void draw_until_done();
  [[nodiscard]] std::string line() const;

  const std::size_t files_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();

  std::mutex mutex_;  // guards the next three
  std::size_t begun_ = 0;
  std::string path_;
  bool is_done_ = false;
  std::condition_variable done_;
  std::thread painter_;
};

}  // namespace vmprof
