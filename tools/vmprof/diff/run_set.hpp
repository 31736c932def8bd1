// One side of a comparison: runs of one program, and what each function cost in each.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "profile_request.hpp"
#include "vmprof/report/measure.hpp"

namespace vmprof {

struct Cost {
  double amount = 0;
  // The squares of its samples' weights, summed, as far as sites reveal them.
  double squares = 0;
  // From 0 if it was spread over the run as all work was, to about 1 if it came in one burst.
  double burstiness = 0;
};

struct SelfAndTotal {
  Cost self;
  Cost total;  // without the collections that it set off
  Cost own;    // the part of the total in which it is the innermost function of the user's own
  bool is_own = false;
};

struct RunCosts {
  std::map<FunctionId, SelfAndTotal> functions;  // by the ids of the merged profile
  double total = 0;
  double sample_weight = 0;  // the variance that sampling adds for each unit of an amount
  bool is_mostly_libraries = false;
};

class RunSet {
 public:
  // A file, or a folder of them. The files of one rotating run make one run.
  RunSet(const std::string& path, const ProfileRequest& request);

  [[nodiscard]] const Profile& merged() const { return merged_; }
  [[nodiscard]] std::size_t size() const { return runs_.size(); }
  // Why the selection left nothing; empty if it left something.
  [[nodiscard]] const std::string& why_empty() const { return why_empty_; }

  [[nodiscard]] bool has_in_every_run(const SampleType& type) const;
  // It can add functions to merged().
  [[nodiscard]] std::vector<RunCosts> costs(const std::string& sample_type);

 private:
  struct Run {
    std::string path;  // empty if it has several files
    std::string name;  // for messages
    Profile profile;
  };

  std::vector<Run> runs_;
  Profile merged_{std::vector<SampleType>()};
  std::string why_empty_;
};

}  // namespace vmprof
