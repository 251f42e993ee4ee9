#include "committee/quorum.h"

#include <algorithm>

#include "base/require.h"
#include "base/text.h"
#include "committee/codec.h"
#include "committee/committee.h"

namespace tercet::committee {
namespace {

constexpr std::size_t longest_ballot = 1 << 20;
constexpr std::size_t longest_objection = 2000;

std::string refusal_in(const std::vector<Ballot>& ballots, const net::Mesh& mesh) {
  const auto all_have = [&](std::string Ballot::*field) {
    return std::ranges::count(ballots, ballots[0].*field, field) == std::ssize(ballots);
  };
  if (!all_have(&Ballot::digest)) return "the workers were sent different requests";
  if (all_have(&Ballot::objection)) return ballots[0].objection;
  RoleId objector;
  while (ballots[objector.index].objection.empty()) ++objector.index;
  return fmt::format("{} refused: {}", mesh.name(objector), ballots[objector.index].objection);
}

}  // namespace

Vote vote(net::Mesh& mesh, int workers, Ballot own) {
  own.objection = printable(own.objection, longest_objection);
  const Buffer message = buffer_of(encode(own));
  for (RoleId peer; peer.index < workers; ++peer.index) {
    if (peer != mesh.self()) mesh.send(peer, message);
  }
  Vote result;
  for (RoleId peer; peer.index < workers; ++peer.index) {
    result.ballots.push_back(
        peer == mesh.self() ? own : decode<Ballot>(mesh.receive_text(peer, longest_ballot)));
  }
  result.refusal = refusal_in(result.ballots, mesh);
  return result;
}

std::optional<Generation> common_generation(const Vote& vote) {
  std::optional<Generation> newest;
  for (const Generation& generation : vote.ballots[0].generations) {
    const auto has_it = [&](const Ballot& ballot) {
      return std::ranges::count(ballot.generations, generation) > 0;
    };
    if (std::ranges::all_of(vote.ballots, has_it) && (!newest || generation.epoch > newest->epoch))
      newest = generation;
  }
  return newest;
}

Generation next_generation(const Vote& vote) {
  Generation next{1, vote.ballots[0].new_id};
  require_plain_name(next.id, "the id of shares");
  for (const Ballot& ballot : vote.ballots) {
    for (const Generation& generation : ballot.generations)
      next.epoch = std::max(next.epoch, generation.epoch + 1);
  }
  return next;
}

}  // namespace tercet::committee
