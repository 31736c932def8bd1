// A VM whose collector poisons every dead cell, reuses its address at once, and may move the rest.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "vmprof/vmprof.h"

namespace vmprof::test {

// A function, a task or a heap frame.
struct Cell {
  std::string name;  // empty once poisoned
  Cell* function = nullptr;
  Cell* caller = nullptr;
  Cell* survivor = nullptr;  // the collector's own: its address from now on
};

// Only the naming callbacks may run beside the other members.
class CollectingVm {
 public:
  using MarkRoots = std::function<void(vmprof_visit_fn, void*)>;

  explicit CollectingVm(bool moves) : moves_(moves), main_(allocate("main")) {}

  vmprof_vm callbacks() {
    vmprof_vm vm{};
    vm.struct_size = sizeof vm;
    vm.context = this;
    vm.describe_function = [](void* self, const vmprof_frame* frame, const vmprof_frame*,
                              vmprof_function_info* out) {
      out->name = read(self, frame->cell).name.c_str();
    };
    vm.describe_task = [](void* self, vmprof_cell task) { return read(self, task).name.c_str(); };
    vm.read_frame = [](void* self, vmprof_cell frame, vmprof_heap_frame* out) {
      const Cell& cell = read(self, frame);
      if (cell.function != nullptr) *out = {cell.function, cell.caller, 0, 0};
    };
    return vm;
  }

  // Answers a request from a new function in a new task, which then become garbage.
  bool sample_new_code(vmprof_mutator* mutator, const std::string& name, bool as_chain) {
    if (vmprof_sample_begin(mutator) == 0) return false;
    Cell* function = allocate(name);
    std::vector<vmprof_frame> frames{{function, 0, VMPROF_FRAME_SCRIPT, 0},
                                     {main_, 0, VMPROF_FRAME_SCRIPT, 0}};
    if (as_chain) {
      frames = {{allocate("frame", function, allocate("frame", main_)), 0, VMPROF_FRAME_CHAIN, 0}};
    }
    vmprof_sample_push(mutator, frames.data(), frames.size());
    vmprof_sample_commit(mutator, allocate("task of " + name));
    return true;
  }

  void collect(const MarkRoots& mark_roots) {
    main_ = keep(main_);
    mark_roots(
        [](void* self, vmprof_cell cell) -> vmprof_cell {
          return static_cast<CollectingVm*>(self)->keep(static_cast<Cell*>(cell));
        },
        this);
    for (Cell& cell : cells_) {
      if (!cell.name.empty() && cell.survivor != &cell) {
        cell = {};
        free_.push_back(&cell);
      }
      cell.survivor = nullptr;
    }
  }

  [[nodiscard]] std::size_t addresses_used() const { return cells_.size(); }
  [[nodiscard]] std::size_t live_cells() const { return cells_.size() - free_.size(); }
  [[nodiscard]] int poisoned_reads() const { return poisoned_reads_; }

 private:
  static const Cell& read(void* self, vmprof_cell address) {
    static const Cell poison;
    const Cell& cell = address == nullptr ? poison : *static_cast<const Cell*>(address);
    if (cell.name.empty()) ++static_cast<CollectingVm*>(self)->poisoned_reads_;
    return cell;
  }

  Cell* allocate(const std::string& name, Cell* function = nullptr, Cell* caller = nullptr) {
    if (free_.empty()) free_.push_back(&cells_.emplace_back());
    Cell* cell = free_.back();
    free_.pop_back();
    *cell = {name, function, caller};
    return cell;
  }

  Cell* keep(Cell* cell) {
    if (cell == nullptr) return nullptr;
    if (cell->survivor != nullptr) return cell->survivor;
    Cell* function = keep(read(this, cell).function);
    Cell* caller = keep(cell->caller);
    Cell* survivor = moves_ ? allocate(cell->name, function, caller) : cell;
    cell->survivor = survivor->survivor = survivor;
    return survivor;
  }

  bool moves_;
  std::deque<Cell> cells_;
  std::vector<Cell*> free_;
  std::atomic<int> poisoned_reads_{0};
  Cell* main_;
};

}  // namespace vmprof::test
