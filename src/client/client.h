#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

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
  const runtime::Encoder& encoder() const { return encoder_; }

  /// Throws the workers' refusal. `outputs` are what the request opens.
  std::vector<worker::Reply> ask(const worker::Request& request,
                                 std::vector<worker::Data> data = {},
                                 const std::vector<worker::Port>& outputs = {});

  worker::Id next_id() const { return next_id_; }
  /// Stands for the workers' tensor `next_id()`, which a request is about to make, or just has.
  Tensor new_tensor(const plan::Type& type, plan::Place place);
  /// Needs a tensor that has been computed.
  static worker::Id id_of(const Tensor& tensor);

  /// Refuses a tensor of another session or of a plan. `operation` is for that message.
  void require_own(const Tensor& tensor, std::string_view operation) const;
  /// Has the workers compute tensors. Others on the way keep their values too, if anything still
  /// needs them.
  void catch_up(std::span<const Tensor> targets);
  /// The same for tensors that are about to be passed on, and must not gain each other's sources.
  void compute(std::span<const Tensor> targets, std::string_view operation);
  Array reveal(const Tensor& tensor);

  /// For each worker, its part of each of `values`.
  std::vector<worker::Data> deal(std::span<const ring::RingTensor> values, plan::Place place) const;
  /// The value with that `index`, of the `count` that the replies have terms of.
  ring::RingTensor joined(const std::vector<worker::Reply>& replies, std::size_t index,
                          std::size_t count, const Shape& shape) const;
  /// Adds up the terms of `outputs`, whose names are for messages. Fails if the guard objects.
  std::vector<Array> assemble(const std::vector<worker::Reply>& replies,
                              const std::vector<worker::Port>& outputs);

 private:
  enum class Aim { reveal, keep };

  explicit Client(std::shared_ptr<Workers> workers);
  Reference new_handle();
  void compute_steps_apart(const Tensor& target, std::string_view operation);
  std::optional<Array> run(std::span<const Tensor> targets, Aim aim, std::string_view operation);

  std::recursive_mutex mutex_;
  std::shared_ptr<Workers> workers_;
  runtime::Encoder encoder_;
  std::shared_ptr<const plan::TensorOwner> home_;
  worker::Id next_id_ = 0;
  Statistics statistics_;
  std::map<std::string, std::pair<std::string, std::string>> model_tags_;
};

}  // namespace tercet::client

namespace tercet {

struct Session::State {
  std::shared_ptr<client::Client> client;
  /// What each served plan took and gave when it was last listed.
  std::map<std::string, worker::Stored> served = {};
};

}  // namespace tercet
