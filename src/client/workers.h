#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/progress.h"
#include "committee/committee.h"
#include "worker/request.h"

namespace tercet::client {

/// All the workers of a session, as its client reaches them.
class Workers {
 public:
  virtual ~Workers() = default;

  virtual const committee::Committee& committee() const = 0;
  /// The client, under the name that the workers know it by.
  virtual const committee::Principal& self() const = 0;
  /// If the client and the workers are one program: the holder that speaks for it.
  virtual std::optional<RoleId> client_holder() const = 0;

  /// The holder whose input a shared array is, unless another is named. Nothing if the client
  /// splits it itself.
  virtual std::optional<RoleId> usual_owner() const { return client_holder(); }
  /// Of the steps from `first` to before `end`, those whose values any client of the session needs.
  virtual std::vector<int> agreed_steps(std::vector<int> own, int /*first*/, int /*end*/) {
    return own;
  }
  /// False while values are opened to another client of the session alone.
  virtual bool is_recipient() const { return true; }

  /// A digest that only this client can compute.
  virtual std::string keyed_digest(std::string_view text) const = 0;

  /// `data` and the result have an entry for each worker. No reply's terms may be more than
  /// `term_bytes` in all.
  std::vector<worker::Reply> exchange(const worker::Request& request,
                                      std::vector<worker::Data> data, std::size_t term_bytes);
  /// From any thread. It never waits for a request: the tensor then goes when that has ended.
  void drop(worker::Id id) noexcept;
  /// Frees every tensor, and refuses every later request.
  void close();

  /// What the client itself has sent since this was last asked.
  virtual std::int64_t take_bytes_sent() { return 0; }

 protected:
  /// While it lives, nothing else reaches the workers.
  class Turn {
   public:
    explicit Turn(Workers& workers);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

   private:
    Workers& workers_;
    LongCall call_;
  };

 private:
  virtual std::vector<worker::Reply> serve(const worker::Request& request,
                                           std::vector<worker::Data> data,
                                           std::size_t term_bytes) = 0;
  virtual void forget(worker::Id id) noexcept = 0;
  virtual void leave() = 0;

  std::mutex mutex_;
  bool is_busy_ = false;
  bool is_closed_ = false;
  std::vector<worker::Id> dropped_;
};

}  // namespace tercet::client
