#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tercet/array.h"
#include "tercet/export.h"
#include "tercet/plan.h"
#include "tercet/settings.h"
#include "tercet/statistics.h"
#include "tercet/tensor.h"

namespace tercet {

/// One program's view of all the roles of a computation. Use it from one thread at a time.
class TERCET_API Session {
 public:
  /// Runs every role in this process, as threads that exchange the protocol's real messages. It is
  /// for developing and measuring: to keep secrets from other organisations, use `Party`.
  static Session local(const Settings& settings = {});

  /// The holders' names: "alice", "bob", "carol" and so on.
  std::vector<std::string> holders() const;

  /// Splits `value` into shares, as an input of the holder `owner`, or else of the second holder.
  /// Refuses NaN, infinity and numbers outside the ring's range.
  Tensor share(const Array& value, const std::string& owner = "");

  /// Computes `value` and opens it. Every other tensor that is computed on the way and still has a
  /// handle keeps its shares.
  Array reveal(const Tensor& value);

  /// Runs a plan, given the inputs of all owners, and returns the outputs of all recipients.
  NamedArrays run(const Plan& plan, const NamedArrays& inputs);

  /// The sum of everything that the session has done.
  Statistics statistics() const;

 private:
  struct State;
  explicit Session(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace tercet
