#pragma once

#include <cstddef>

#ifdef __has_feature
#define TERCET_HAS_FEATURE(name) __has_feature(name)
#else
#define TERCET_HAS_FEATURE(name) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || TERCET_HAS_FEATURE(address_sanitizer)
#include <sanitizer/asan_interface.h>
#define TERCET_UNDER_ASAN(...) __VA_ARGS__
#else
#define TERCET_UNDER_ASAN(...)
#endif

#if defined(__SANITIZE_THREAD__) || TERCET_HAS_FEATURE(thread_sanitizer)
#include <sanitizer/tsan_interface.h>
#define TERCET_UNDER_TSAN(...) __VA_ARGS__
#else
#define TERCET_UNDER_TSAN(...)
#endif

namespace tercet {

/// Tells the sanitizers of each switch to and from one fiber's stack. Without them it does nothing.
/// TSan keeps a call stack for each fiber, so no call may span a switch: hence `always_inline`.
struct StackSwitches {
  const void* bottom;
  std::size_t size;

  const void* resumers_bottom = nullptr;
  std::size_t resumers_size = 0;
  /// What a sanitizer keeps for each side.
  void* own = nullptr;
  void* resumers = nullptr;

  /// Before the stack is freed. Its outermost frames never returned.
  void forget() {
    TERCET_UNDER_ASAN(__asan_unpoison_memory_region(bottom, size);)
    TERCET_UNDER_TSAN(__tsan_destroy_fiber(own);)
  }

  [[gnu::always_inline]] void before_entering() {
    TERCET_UNDER_ASAN(__sanitizer_start_switch_fiber(&resumers, bottom, size);)
    TERCET_UNDER_TSAN(if (own == nullptr) own = __tsan_create_fiber(0);)
    TERCET_UNDER_TSAN(resumers = __tsan_get_current_fiber(); __tsan_switch_to_fiber(own, 0);)
  }
  void entered() {
    TERCET_UNDER_ASAN(__sanitizer_finish_switch_fiber(own, &resumers_bottom, &resumers_size);)
  }

  void before_leaving() {
    TERCET_UNDER_ASAN(__sanitizer_start_switch_fiber(&own, resumers_bottom, resumers_size);)
  }
  void before_ending() {
    TERCET_UNDER_ASAN(__sanitizer_start_switch_fiber(nullptr, resumers_bottom, resumers_size);)
  }
  [[gnu::always_inline]] void left() {
    TERCET_UNDER_ASAN(__sanitizer_finish_switch_fiber(resumers, nullptr, nullptr);)
    TERCET_UNDER_TSAN(__tsan_switch_to_fiber(resumers, 0);)
  }
};

}  // namespace tercet
