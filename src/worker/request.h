#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

#include "base/buffer.h"
#include "committee/committee.h"
#include "committee/label.h"
#include "committee/round_state.h"
#include "plan/place.h"
#include "tercet/plan.h"

// What a client asks of all workers at once, and what each answers. A request is public among the
// workers, and none of it is trusted.

namespace tercet::worker {

using committee::Committee;
using committee::Label;
using committee::Port;
using committee::Principal;
using committee::RoundState;
using committee::RoundTerms;
using committee::Source;
using plan::Place;

/// A client numbers the tensors of its own session, and can name no others.
using Id = std::int64_t;

/// A tensor of the client's, which comes as data: in the clear to each holder at `place`, or in
/// shares. With `then_shared`, the holder that it came to shares it.
struct Bring {
  Id id = 0;
  Port port;
  Place place = plan::on_shares;
  bool then_shared = false;

  static auto fields(auto& x) { return std::tie(x.id, x.port, x.place, x.then_shared); }
};

/// A handle to the data that the holder at `place` publishes under the port's name.
struct Open {
  Id id = 0;
  Port port;
  Place place = plan::on_shares;
  std::string version;

  static auto fields(auto& x) { return std::tie(x.id, x.port, x.place, x.version); }
};

/// Runs a plan on tensors. If it `reveals`, the first output goes to the client. The others are
/// `kept`.
struct Compute {
  std::optional<Plan> plan;
  std::vector<Id> inputs;
  std::vector<Id> kept;
  bool reveals = false;

  static auto fields(auto& x) { return std::tie(x.plan, x.inputs, x.kept, x.reveals); }
};

/// Copies a tensor to one holder, or onto shares.
struct Move {
  Id source = 0;
  Id id = 0;
  Place place = plan::on_shares;

  static auto fields(auto& x) { return std::tie(x.source, x.id, x.place); }
};

/// Runs a proposed plan on published data, and on the inputs that are `brought` as data. Its
/// outputs go to the client, and nothing is kept.
struct Run {
  std::optional<Plan> plan;
  std::vector<std::string> brought;
  Sizes sizes = {};
  NamedArrays public_inputs = {};

  static auto fields(auto& x) { return std::tie(x.plan, x.brought, x.sizes, x.public_inputs); }
};

/// Asks what is published, and what the client may load or query.
struct List {
  static auto fields(auto& /*x*/) { return std::tie(); }
};

/// Stores shared tensors. Without a plan, `readers` may load and see them. With one they are its
/// state, and `readers` may query it; no readers then stand for those of the version before.
struct Save {
  std::string name;
  std::vector<std::string> tensor_names;
  std::vector<Id> tensors;
  std::optional<Plan> plan;
  std::vector<std::string> readers;

  static auto fields(auto& x) {
    return std::tie(x.name, x.tensor_names, x.tensors, x.plan, x.readers);
  }
};

/// The tensors are numbered from `first`.
struct Load {
  std::string name;
  Id first = 0;

  static auto fields(auto& x) { return std::tie(x.name, x.first); }
};

/// `inputs` and `outputs` are what the client takes the served plan's to be. The inputs come as
/// data.
struct Query {
  std::string name;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  Sizes sizes = {};

  static auto fields(auto& x) { return std::tie(x.name, x.inputs, x.outputs, x.sizes); }
};

/// A step of a served plan that generates tokens. Its inputs come as data. A session has one text
/// at a time for each such plan.
struct Generate {
  std::string name;
  /// `plan::generation::Step`.
  std::int64_t step = 0;
  /// The client's number for the text, and whether this step starts it.
  Id text = 0;
  bool is_first = false;

  static auto fields(auto& x) { return std::tie(x.name, x.step, x.text, x.is_first); }
};

struct Refresh {
  std::string name;

  static auto fields(auto& x) { return std::tie(x.name); }
};

struct Erase {
  std::string name;

  static auto fields(auto& x) { return std::tie(x.name); }
};

/// Restores the standby of a served plan or of saved tensors. With the `version` 0, that must be
/// the earlier one.
struct Rollback {
  std::string name;
  std::int64_t version = 0;

  static auto fields(auto& x) { return std::tie(x.name, x.version); }
};

/// The model comes as data.
struct OpenRound {
  std::string name;
  RoundTerms terms;

  static auto fields(auto& x) { return std::tie(x.name, x.terms); }
};

/// With an `id`, it also asks for that round's model.
struct FetchRound {
  std::string name;
  std::string id = {};

  static auto fields(auto& x) { return std::tie(x.name, x.id); }
};

/// The weighted changes of `parameters` come as data.
struct Report {
  std::string name;
  std::string id;
  std::vector<Port> parameters;
  /// A digest of the round's model under the client's private key. It shows only whether this
  /// client has trained that model before.
  std::string model_tag = {};

  static auto fields(auto& x) { return std::tie(x.name, x.id, x.parameters, x.model_tag); }
};

struct CloseRound {
  std::string name;
  std::string id;

  static auto fields(auto& x) { return std::tie(x.name, x.id); }
};

/// The order is part of the wire format.
using Request = std::variant<List, Bring, Open, Compute, Move, Run, Save, Load, Query, Refresh,
                             Erase, OpenRound, FetchRound, Report, CloseRound, Rollback, Generate>;

/// For a log, in the same order.
inline constexpr auto request_names = std::to_array<std::string_view>(
    {"search", "share", "search", "compute", "move", "run", "save or serve", "load", "query",
     "refresh", "erase", "open a round", "fetch a round", "report", "close a round", "roll back",
     "generate"});
static_assert(request_names.size() == std::variant_size_v<Request>);

/// For one worker, its part of each tensor that a request brings. Of shares, the last holder gets
/// its own packed, each other holder the seed of its own, and a provider an empty buffer. Under
/// `spdz2k` each holder gets the masked tensor, and the provider the seed of the mask.
using Data = std::vector<Buffer>;

struct Published {
  Port port;
  std::string version;
  std::string description;
  std::vector<std::string> tags;
  /// `RunCounts::stamp_of`.
  std::string stamp = {};
  /// The names in a table's header, if its owner has listed them or this client may read the data.
  std::vector<std::string> columns = {};
  /// The table that it is a part of, if any.
  std::string table = {};

  static auto fields(auto& x) {
    return std::tie(x.port, x.version, x.description, x.tags, x.stamp, x.columns, x.table);
  }
};

/// A budget counts millionths of ε.
constexpr double parts_of_epsilon = 1e6;
constexpr double epsilon_of(std::int64_t budget) {
  return static_cast<double>(budget) / parts_of_epsilon;
}

struct TableListing {
  std::string name, version, description;
  std::vector<std::string> tags;
  /// As JSON.
  std::string schema;
  /// What its owner demands of answers to clients that are not its readers. Each may be 0.
  std::int64_t budget = 0, smallest_group = 0;
  std::int64_t budget_left = 0;

  static auto fields(auto& x) {
    return std::tie(x.name, x.version, x.description, x.tags, x.schema, x.budget, x.smallest_group,
                    x.budget_left);
  }
};

struct Stored {
  std::string name;
  std::string owner;
  std::int64_t epoch = 0;
  /// Of a served plan, less its state. Both are empty for tensors alone.
  std::vector<Port> inputs, outputs;
  /// Of a served plan.
  std::int64_t version = 0;
  /// For its owner alone: the other clients that may load or query it.
  std::vector<std::string> readers = {};
  /// `Saved::columns`.
  std::map<std::string, std::string> columns = {};
  /// The served plan's notes on the encodings of its inputs and outputs.
  std::map<std::string, std::string> encodings = {};

  static auto fields(auto& x) {
    return std::tie(x.name, x.owner, x.epoch, x.inputs, x.outputs, x.version, x.readers, x.columns,
                    x.encodings);
  }
};

/// One worker's, for one phase.
struct Cost {
  /// It is never sent, so only a local session has it: a worker's own clock would let a client time
  /// steps on others' data without the network's noise.
  std::int64_t nanoseconds = 0;
  std::int64_t rounds = 0;
  std::int64_t bytes_sent = 0;

  static auto fields(auto& x) { return std::tie(x.rounds, x.bytes_sent); }
};

struct Reply {
  /// Why nothing was done. It follows from public facts alone.
  std::string refusal = {};
  /// Packed terms of the outputs, which sum to them over all replies. Under the guard its bit
  /// comes first, and if that is 0, so are the outputs. For a `Save`, a holder has the bit of the
  /// tensors if there is one, and its policy lets the client see them.
  std::vector<Buffer> terms = {};
  /// Of the tensors that were loaded.
  std::vector<Port> ports = {};
  std::vector<Published> published = {};
  std::vector<Stored> stored = {};
  /// Of the input, compute and output phases. A query has them only for the model's owner.
  std::vector<Cost> costs = {};
  std::optional<RoundState> round = {};
  /// Of the served plan that answered.
  std::int64_t version = 0;
  std::vector<TableListing> tables = {};

  static auto fields(auto& x) {
    return std::tie(x.refusal, x.terms, x.ports, x.published, x.stored, x.costs, x.round, x.version,
                    x.tables);
  }
};

}  // namespace tercet::worker
