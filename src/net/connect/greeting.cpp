#include "net/connect/greeting.h"

#include <algorithm>

#include "base/require.h"

namespace tercet::net {
namespace {

std::vector<crypto::PublicKey> pins_for(const Introduction& introduction,
                                        const std::optional<RoleId>& dialled) {
  std::vector<crypto::PublicKey> pins;
  for (RoleId role; role.index < std::ssize(introduction.members); ++role.index) {
    if (dialled ? role == *dialled : role != introduction.self) {
      pins.push_back(introduction.members[role.index].key);
    }
  }
  return pins;
}

}  // namespace

Greeting::Greeting(const Introduction& introduction, TcpConnection call, bool is_probe)
    : introduction_(introduction),
      dialled_(call.dialled),
      is_probe_(is_probe),
      remote_(std::move(call.remote)),
      stream_(std::make_unique<TlsStream>(introduction.tls, std::move(call.socket),
                                          dialled_ ? Side::dialler : Side::acceptor,
                                          pins_for(introduction, dialled_))) {}

bool Greeting::advance() {
  const std::vector<Member>& members = introduction_.members;
  if (!peer_ && stream_->handshake()) {
    const auto member = std::ranges::find(members, *stream_->claim()->key, &Member::key);
    peer_ = RoleId{static_cast<int>(member - members.begin())};
    if (!is_probe_) stream_->write(encode(introduction_.hello));
  }
  stream_->socket().flush();
  if (!peer_ || !read_up_to(preamble_size)) return false;
  if (is_probe_) return true;

  const std::string& self = members[introduction_.self.index].name;
  const std::string& peer = members[peer_->index].name;
  if (!read_up_to(hello_size(std::span(received_).first<preamble_size>(), self, peer)))
    return false;
  std::optional<Hello> theirs = decode_hello(received_);
  require(theirs.has_value(), "{} sent a malformed hello; check what runs there", peer);
  theirs_ = std::move(*theirs);
  require_same_roles(introduction_.hello, theirs_, self, peer);
  return true;
}

bool Greeting::read_up_to(std::size_t size) {
  while (received_.size() < size) {
    const std::size_t filled = received_.size();
    received_.resize(std::min(size, filled + record_size));
    received_.resize(filled + stream_->read(std::span(received_).subspan(filled)));
    if (received_.size() == filled) return false;
  }
  return true;
}

std::unique_ptr<Link> Greeting::into_link() {
  return std::make_unique<Link>(introduction_.members[peer_->index].name, std::move(stream_),
                                introduction_.hello.silence_timeout, theirs_.silence_timeout);
}

}  // namespace tercet::net
