#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "client/origin.h"
#include "client/workers.h"
#include "plan/graph.h"
#include "runtime/inputs.h"
#include "tercet/session.h"
#include "tercet/statistics.h"

namespace tercet::client {

/// Turns recorded tensors into requests, splits the client's arrays into shares, and puts opened
/// values together.
class Client {
 public:
  /// A tensor that the workers keep for as long as this lives.
  class Handle;
  using Reference = std::shared_ptr<const Handle>;

  static std::shared_ptr<Client> start(std::shared_ptr<Workers> workers);

  /// Keeps other threads' calls out while the result lives.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> lock() { return std::unique_lock(mutex_); }

  Workers& workers() { return *workers_; }
  const runtime::Roster& roster() const { return workers_->committee().roster(); }
  Statistics& statistics() { return statistics_; }
  /// For each federation: the round that was last fetched, and its `Report::model_tag`.
  std::map<std::string, std::pair<std::string, std::string>>& model_tags() { return model_tags_; }
  /// For encoding.
  const runtime::Encoder& encoder() const { return *encoder_; }

  /// Throws the workers' refusal. `outputs` are what the request opens.
  std::vector<worker::Reply> ask(const worker::Request& request,
                                 std::vector<worker::Data> data = {},
                                 const std::vector<worker::Port>& outputs = {});

  worker::Id next_id() const { return next_id_; }
  /// One that nothing else in this session has.
  worker::Id new_number() { return next_id_++; }
  /// Stands for the workers' tensor `next_id()`, which a request is about to make, or just has.
  Tensor new_tensor(const plan::Type& type, plan::Place place);
  /// Gives the workers an array: in the clear to the holders at `place`, or in shares.
  Tensor bring(const Array& value, plan::Place place, bool then_shared, const std::string& what);
  /// Needs a tensor that has been computed.
  static worker::Id id_of(const Tensor& tensor);

  /// Refuses a tensor of another session or of a plan. `operation` is for that message.
  void require_own(const Tensor& tensor, std::string_view operation) const;
  /// Has the workers compute tensors. Others on the way keep their values too, if anything still
  /// needs them.
  void catch_up(std::span<const Tensor> targets);
  /// The same for tensors that are about to be passed on, and must not gain each other's sources.
  void compute(std::span<const Tensor> targets, std::string_view operation);
  /// Nothing unless `Workers::is_recipient`.
  std::optional<Array> reveal(const Tensor& tensor);
  /// Runs a plan in one request, on tensors that are on shares and computed. If it `reveals`, the
  /// first output is opened. The others replace the entries of their names in `kept`.
  std::optional<Array> call(const Plan& plan, std::span<const Tensor> inputs, bool reveals,
                            NamedTensors& kept);

  /// Where its input to a plan goes.
  plan::Place entrance() const;
  /// For each worker, its part of each of `values`.
  std::vector<worker::Data> deal(std::span<const ring::RingTensor> values, plan::Place place) const;
  /// The value with that `index`, of the `count` that the replies have terms of.
  ring::RingTensor joined(const std::vector<worker::Reply>& replies, std::size_t index,
                          std::size_t count, const ring::Ring& ring, const Shape& shape) const;
  /// The guard's bit, which is the first of `count` terms.
  bool has_passed(const std::vector<worker::Reply>& replies, std::size_t count) const;
  /// Adds up the terms of `outputs`, whose names are for messages. Nothing if the guard objects.
  std::optional<std::vector<Array>> assemble(const std::vector<worker::Reply>& replies,
                                             const std::vector<worker::Port>& outputs) const;
  /// The same for one output, or nothing for none. It fails if the guard objects.
  std::optional<Array> opened(const std::vector<worker::Reply>& replies,
                              const std::vector<worker::Port>& outputs) const;

  // widening.cpp

  /// Moves a local session to `wanted` if that is wider, and its settings leave the range open.
  void widen(const runtime::Roster& wanted);
  /// The same, as far as `program` and the tensors that are its `inputs` need. Refuses an input
  /// that rounds to zero. An input may be null.
  void suit(const plan::Program& program, std::span<const plan::Node* const> inputs);
  /// Calls `attempt` until the guard passes it, each time in a wider roster. If none does, the
  /// session stays as it was, and the call fails. `program` is for that message, and may be null.
  void until_passed(const std::function<bool()>& attempt, const plan::Program* program);
  /// From now on it does not widen.
  void keep_roster() { keeps_roster_ = true; }

 private:
  enum class Aim { reveal, keep };

  explicit Client(std::shared_ptr<Workers> workers);
  Reference new_handle(std::unique_ptr<const Origin> origin = nullptr);
  void send(const worker::Bring& request, const Array& value, const std::string& what);
  bool may_widen() const { return roster().wider() && !keeps_roster_; }
  /// Until `LocalWorkers` is told to keep it.
  void try_roster(const runtime::Roster& wider);
  void compute_steps_apart(const Tensor& target, std::string_view operation);
  std::optional<Array> run(std::span<const Tensor> targets, Aim aim, std::string_view operation);
  /// In as wide a roster as it needs. `inputs` are those of the request.
  std::vector<worker::Reply> ask_to_compute(const worker::Compute& request,
                                            std::span<const plan::Node* const> inputs,
                                            const std::vector<worker::Port>& outputs);

  std::recursive_mutex mutex_;
  std::shared_ptr<Workers> workers_;
  std::optional<runtime::Encoder> encoder_;
  bool keeps_roster_ = false;
  /// One instruction for each kind of check that the session has asked of the guard.
  plan::Program requirements_;
  /// The tensors whose arrays are kept, to be brought again with more fractional bits.
  std::vector<std::weak_ptr<const Handle>> kept_arrays_;
  Origin::Total kept_bytes_ = std::make_shared<Origin::Total::element_type>();
  std::shared_ptr<const plan::TensorOwner> home_;
  worker::Id next_id_ = 0;
  Statistics statistics_;
  std::map<std::string, std::pair<std::string, std::string>> model_tags_;
};

class Client::Handle {
 public:
  Handle(std::weak_ptr<Workers> workers, worker::Id id, std::unique_ptr<const Origin> origin)
      : workers_(std::move(workers)), id_(id), origin_(std::move(origin)) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() {
    if (const std::shared_ptr<Workers> workers = workers_.lock()) workers->drop(id_);
  }

  worker::Id id() const { return id_; }
  /// Null unless the client brought it.
  const Origin* origin() const { return origin_.get(); }

 private:
  std::weak_ptr<Workers> workers_;
  worker::Id id_;
  std::unique_ptr<const Origin> origin_;
};

/// Whether each of `words` is a tag, or is in the name or the description.
bool matches(const std::vector<std::string>& words, const std::string& name,
             const std::string& description, const std::vector<std::string>& tags);

}  // namespace tercet::client

namespace tercet {

struct Session::State {
  std::shared_ptr<client::Client> client;
  /// What each served plan took and gave when it was last listed.
  std::map<std::string, worker::Stored> served = {};
};

struct SessionAccess {
  static client::Client& client(const Session& session) { return *session.state_->client; }
};

}  // namespace tercet
