#include "harness.h"

#include <algorithm>

#include "ring/arithmetic.h"

namespace tercet::testing {

using ring::RingTensor;

std::vector<Configuration> configurations() {
  std::vector<Configuration> all = with_each_ring({8, 13, 32, 64, 128});
  all.insert(all.end(), {{"plain", 32, 3},
                         {"beaver", 8, 3},
                         {"beaver", 8, 5},
                         {"beaver", 8, 10},
                         {"beaver", 13, 3},
                         {"beaver", 32, 3},
                         {"beaver", 32, 5},
                         {"beaver", 47, 2},
                         {"beaver", 47, 4},
                         {"beaver", 64, 3},
                         {"beaver", 64, 5},
                         {"beaver", 64, 10},
                         {"beaver", 100, 3},
                         {"beaver", 256, 2},
                         {"beaver", 200, 3},
                         {"spdz2k", 13, 5},
                         {"spdz2k", 64, 3},
                         {"beaver", 8, 2, "2^49+69"},
                         {"beaver", 19, 3, "2^61-1"},
                         {"beaver", 85, 2, "2^127-1"}});
  return all;
}

std::vector<Configuration> with_each_ring(const std::vector<int>& widths) {
  std::vector<Configuration> all;
  for (const protocols::ProtocolInfo& info : protocols::all_protocols()) {
    for (const int bits : widths) {
      if (bits <= info.widest_ring)
        all.push_back({std::string(info.name), bits, info.fewest_holders});
    }
  }
  return all;
}

std::string name_of(const ::testing::TestParamInfo<Configuration>& info) {
  const Configuration& c = info.param;
  return c.protocol + (c.modulus.empty() ? "_" : "_prime_") + std::to_string(c.bits) + "_bits_" +
         std::to_string(c.holders) + "_holders";
}

Harness::Harness(const Configuration& configuration)
    : roles_(runtime::Roster::with_default_names(
          {.protocol = configuration.protocol,
           .holders = configuration.holders,
           .ring_bits = configuration.modulus.empty() ? configuration.bits : Settings().ring_bits,
           .modulus = configuration.modulus,
           .guard = false})),
      ring_(roles_.roster().ring()) {
  EXPECT_EQ(roles_.protocol({0}).width(), configuration.bits);
}

Outcome Harness::run(const std::vector<RingTensor>& operands, const Primitive& primitive,
                     Operands known) {
  const int holders = roles_.roster().settings().holders;
  const RoleId recipient{holders - 1};
  std::vector<net::Traffic> traffic(roles_.size());
  Outcome outcome;
  roles_.run([&](RoleId role) {
    Protocol& protocol = roles_.protocol(role);
    net::Mesh& mesh = roles_.mesh(role);
    std::vector<protocols::Input> inputs;
    for (const RingTensor& operand : operands) {
      const RoleId owner{static_cast<int>(inputs.size()) % holders};
      inputs.push_back(
          {owner, role == owner ? operand : RingTensor::blank(ring_, operand.shape())});
    }
    Shares shares = protocol.input(inputs);
    for (std::size_t i = 0; i < shares.size(); ++i) {
      const Operands keeps = i == 0 ? Operands::first_known : Operands::second_known;
      if (known != keeps) shares[i] = Share(shares[i].parts());
    }
    mesh.take_traffic();
    const protocols::Output output{primitive(protocol, shares), {recipient}};
    traffic[role.index] = mesh.take_traffic();
    const RingTensor value = protocol.reveal({&output, 1})[0];
    EXPECT_EQ(value.is_blank(), role != recipient);
    if (role == recipient) outcome.value = value;
    mesh.barrier();
  });
  for (const net::Traffic& own : traffic) {
    outcome.rounds = std::max(outcome.rounds, own.rounds);
    outcome.payload_bytes += own.bytes_sent - net::header_size * own.messages_sent;
  }
  return outcome;
}

Outcome Harness::run_on(const std::vector<Integers>& operands, const Primitive& primitive,
                        Operands known) {
  std::vector<RingTensor> tensors;
  tensors.reserve(operands.size());
  for (const Integers& operand : operands) tensors.push_back(to_tensor(operand, ring_));
  return run(tensors, primitive, known);
}

std::vector<Message> Harness::record(const std::function<void()>& action) {
  std::vector<std::vector<Message>> views(roles_.size());
  for (int to = 0; to < roles_.size(); ++to) {
    roles_.mesh({to}).observe([&views, to](RoleId from, std::span<const std::byte> bytes) {
      const auto* first = reinterpret_cast<const std::uint8_t*>(bytes.data());
      views[to].push_back({from, {to}, {first, first + bytes.size()}});
    });
  }
  action();
  std::vector<Message> all;
  for (int to = 0; to < roles_.size(); ++to) {
    roles_.mesh({to}).observe({});
    std::ranges::move(views[to], std::back_inserter(all));
  }
  return all;
}

Primitive product(const ring::Bilinear& operation) {
  return [=](Protocol& protocol, const Shares& x) {
    const protocols::Product request{operation, x[0], x[1]};
    return protocol.multiply({&request, 1})[0];
  };
}

Primitive doubled_product(const ring::Bilinear& operation) {
  return [=](Protocol& protocol, const Shares& x) {
    const bool is_doubled = protocol.doubles_cheaply(x[0], x.back());
    const protocols::Product request{operation, x[0], x.back(), is_doubled};
    return protocol.multiply({&request, 1})[0] << (is_doubled ? 0 : 1);
  };
}

Primitive truncation(int bits, Rounding rounding) {
  return
      [=](Protocol& protocol, const Shares& x) { return protocol.truncate(x[0], bits, rounding); };
}

Primitive sign_as_integer(int width) {
  return [=](Protocol& protocol, const Shares& x) {
    return protocol.to_integer(protocol.sign(x[0], width));
  };
}

Primitive selection(int width) {
  return [=](Protocol& protocol, const Shares& x) {
    return protocol.select(protocol.sign(x[0], width), {&x[1], 1})[0];
  };
}

Primitive rectifier(int width) {
  return [=](Protocol& protocol, const Shares& x) { return protocol.relu(x[0], width); };
}

Primitive truncating_rectifier(int bits, Rounding rounding) {
  return [=](Protocol& protocol, const Shares& x) {
    return protocol.truncate_relu(x[0], bits, rounding, protocol.width() - bits);
  };
}

Primitive zero_test(int width) {
  return [=](Protocol& protocol, const Shares& x) { return protocol.is_zero(x[0], width); };
}

Primitive table_look_up(const Integers& table) {
  return [=](Protocol& protocol, const Shares& x) {
    return protocol.look_up(x[0], to_tensor(table, protocol.ring()));
  };
}

Primitive step_functions(int width, const Integers& thresholds, const Integers& rises) {
  return [=](Protocol& protocol, const Shares& x) {
    const Shape shape{std::ssize(rises) / std::ssize(thresholds), std::ssize(thresholds)};
    return protocol.steps(x[0], width, to_tensor(thresholds, protocol.ring()),
                          to_tensor(rises, protocol.ring()).reshape(shape));
  };
}

std::vector<std::pair<std::string, Primitive>> every_primitive(int bits) {
  return {{"product", product()},
          {"truncation", truncation(bits / 4)},
          {"exact truncation", truncation(bits / 4, Rounding::exact)},
          {"sign", sign_as_integer(bits)},
          {"selection", selection(bits)},
          {"relu", rectifier(bits)},
          {"truncating relu", truncating_rectifier(bits / 4)},
          {"exactly truncating relu", truncating_rectifier(bits / 4, Rounding::exact)},
          {"zero test", zero_test(bits)},
          {"look-up", table_look_up({0, 5, -7, 9})},
          {"steps", step_functions(bits, {1, 2, 40}, {3, -1, 7})}};
}

Primitive sorting_by(int bits, protocols::Move move) {
  return [=](Protocol& protocol, const Shares& x) {
    const protocols::SortKey key{x[0], bits};
    return protocol.reorder(x.back(), protocol.rank({&key, 1}, x[0].size()), move);
  };
}

Primitive shuffling() {
  return [](Protocol& protocol, const Shares& x) {
    return protocol.reorder(x[0], protocol.shuffle(x[0].size()), protocols::Move::to_ranks);
  };
}

Primitive width_verdict(int width) {
  return [=](Protocol& protocol, const Shares& x) {
    const protocols::Tag tag = protocol.test_width(x[0], width);
    return protocol.verdicts({&tag, 1});
  };
}

Primitive halving_in(int ring_bits) {
  return [=](Protocol& protocol, const Shares& x) {
    Protocol& other = protocol.in(ring::Ring::bits(ring_bits));
    const Share half = other.truncate(protocol.resize(x[0], other, 0), 1, Rounding::exact);
    return other.resize(half, protocol, 0);
  };
}

Primitive interpolation(const protocols::Grid& grid, int ring_bits) {
  return [=](Protocol& protocol, const Shares& x) {
    Protocol& other = protocol.in(ring::Ring::bits(ring_bits));
    const Share y = protocol.shifts_alone() ? protocol.interpolate(x[0], grid, other)
                                            : protocol.resize(x[0], other, 0);
    return other.resize(y, protocol, 0);
  };
}

std::vector<std::pair<std::string, Primitive>> range_primitives(int bits) {
  const ring::RingTensor table = to_tensor({1, 2, 3, 4, 5, 6, 7, 8}, ring::Ring::bits(8));
  const Primitive columns = [=](Protocol& protocol, const Shares& x) {
    if (!protocol.shifts_alone()) return sign_as_integer(bits)(protocol, x);
    return protocol.columns(x[0], convert(table.reshape({2, 4}), protocol.ring()));
  };
  return {{"columns", columns},
          {"interpolation", interpolation({6, table.reshape({2, 4}), {8, 8}}, bits + 16)},
          {"width test", width_verdict(bits / 2 + 1)},
          {"doubled product",
           [=](Protocol& protocol, const Shares& x) {
             return protocol.shifts_alone() ? doubled_product()(protocol, x)
                                            : x[0] + sign_as_integer(bits)(protocol, x);
           }},
          {"narrow relu", rectifier(bits / 2 - 1)},
          {"extension", [=](Protocol& protocol, const Shares& x) {
             Protocol& wide = protocol.in(ring::Ring::bits(2 * bits));
             return wide.resize(protocol.resize(x[0], wide, 0), protocol, 0);
           }}};
}

}  // namespace tercet::testing
