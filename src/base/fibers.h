#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <vector>

namespace tercet {

/// Tasks that take turns on one thread, so that their messages share rounds.
///
/// A task keeps the thread until it calls `next_round`, and the others then take their turns, first
/// come, first served. Nothing else switches, not even a receive that blocks. So roles that make
/// the same calls run their tasks in the same order: they draw the same masks, and read each link
/// in the order in which it was written.
class Fibers {
 public:
  Fibers();
  Fibers(const Fibers&) = delete;
  Fibers& operator=(const Fibers&) = delete;
  ~Fibers();

  /// Runs `task` until its first `next_round`. What a task throws comes out of the call that gave
  /// it its turn: this one, or a `next_round` outside any task.
  void start(std::function<void()> task);

  /// Returns when every other task has had one turn. Never call it inside a `catch` block.
  void next_round();

  /// Unwinds every task that has not ended. Call it outside them.
  void cancel() noexcept;

  /// The tasks that have not ended.
  int size() const { return size_; }
  /// The lowest number that was free when the running task started, or 0 outside any.
  int number() const;

 private:
  class Fiber;
  friend void call_on_thread_stack(const std::function<void()>& function);

  void give_turn(Fiber& fiber);

  std::vector<std::unique_ptr<Fiber>> fibers_;  // by number; an idle one keeps its stack
  std::deque<Fiber*> waiting_;
  Fiber* running_ = nullptr;
  int size_ = 0;
};

/// For a user's callback, which may need a large stack, or like Python check where its stack lies.
/// No other task gets a turn.
void call_on_thread_stack(const std::function<void()>& function);

}  // namespace tercet
