#include "base/fibers.h"

#include <algorithm>
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <exception>
#include <utility>

#include "base/stack_switch.h"

namespace tercet {
namespace {

namespace context = boost::context;

/// Address space. Only the pages that are touched take memory. ASan's frames are larger.
constexpr std::size_t stack_bytes = (std::size_t{512} << 10) TERCET_UNDER_ASAN(*8);

struct Cancelled {};

/// Lends Boost a stack whose bounds the sanitizers are told.
struct LentStack {
  context::stack_context stack;

  context::stack_context allocate() const { return stack; }
  void deallocate(context::stack_context& /*stack*/) const noexcept {}
};

}  // namespace

class Fibers::Fiber {
 public:
  explicit Fiber(int place) : number(place) {
    own_ = context::fiber(std::allocator_arg, LentStack{stack_}, [this](context::fiber&& resumer) {
      resumer_ = std::move(resumer);
      switches_.entered();
      while (task) {
        run();
        switch_to_resumer();
      }
      switches_.before_ending();
      return std::move(resumer_);
    });
  }
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber() {
    switch_to_task();  // it has none, and so returns for good
    switches_.forget();
    context::protected_fixedsize_stack().deallocate(stack_);
  }

  /// The innermost one that runs on this thread, of any `Fibers`.
  static Fiber*& on_this_thread() {
    thread_local Fiber* fiber = nullptr;
    return fiber;
  }

  /// Runs the task until it ends or waits for its next turn.
  void resume() {
    while (true) {
      Fiber* const outer = std::exchange(on_this_thread(), this);
      switch_to_task();
      on_this_thread() = outer;
      if (call_ == nullptr) return;
      try {
        call_on_thread_stack(*std::exchange(call_, nullptr));
      } catch (...) {
        error = std::current_exception();
      }
    }
  }

  /// Returns to `resume`. When it goes on, it throws the `error` that it was given meanwhile.
  void suspend(const std::function<void()>* call = nullptr) {
    call_ = call;
    switch_to_resumer();
    if (error) std::rethrow_exception(std::exchange(error, nullptr));
  }

  const int number;
  /// Empty while the fiber is idle.
  std::function<void()> task;
  std::exception_ptr error;

 private:
  void run() noexcept {
    try {
      task();
    } catch (...) {
      error = std::current_exception();
    }
    task = nullptr;
  }

  void switch_to_task() {
    switches_.before_entering();
    own_ = std::move(own_).resume();
    switches_.left();
  }

  void switch_to_resumer() {
    switches_.before_leaving();
    resumer_ = std::move(resumer_).resume();
    switches_.entered();
  }

  context::stack_context stack_ = context::protected_fixedsize_stack(stack_bytes).allocate();
  StackSwitches switches_{static_cast<char*>(stack_.sp) - stack_bytes, stack_bytes};
  context::fiber own_, resumer_;
  const std::function<void()>* call_ = nullptr;
};

Fibers::Fibers() = default;

Fibers::~Fibers() { cancel(); }

void Fibers::start(std::function<void()> task) {
  auto idle = std::ranges::find_if(fibers_, [](const auto& fiber) { return !fiber->task; });
  if (idle == fibers_.end())
    idle = fibers_.insert(idle, std::make_unique<Fiber>(static_cast<int>(fibers_.size())));
  Fiber& fiber = **idle;
  fiber.task = std::move(task);
  ++size_;
  give_turn(fiber);
}

void Fibers::next_round() {
  if (running_ != nullptr) return running_->suspend();
  for (std::size_t turns = waiting_.size(); turns > 0; --turns) {
    Fiber& fiber = *waiting_.front();
    waiting_.pop_front();
    give_turn(fiber);
  }
}

void Fibers::cancel() noexcept {
  while (!waiting_.empty()) {
    for (Fiber* fiber : waiting_) fiber->error = std::make_exception_ptr(Cancelled());
    try {
      next_round();
    } catch (...) {
      continue;  // that one has ended
    }
  }
}

int Fibers::number() const { return running_ != nullptr ? running_->number : 0; }

void Fibers::give_turn(Fiber& fiber) {
  Fiber* const outer = std::exchange(running_, &fiber);
  fiber.resume();
  running_ = outer;
  if (fiber.task) return waiting_.push_back(&fiber);
  --size_;
  if (fiber.error) std::rethrow_exception(std::exchange(fiber.error, nullptr));
}

void call_on_thread_stack(const std::function<void()>& function) {
  Fibers::Fiber* const fiber = Fibers::Fiber::on_this_thread();
  if (fiber == nullptr) return function();
  fiber->suspend(&function);
}

}  // namespace tercet
