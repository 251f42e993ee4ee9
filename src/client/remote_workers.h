#pragma once

#include "client/workers.h"
#include "committee/session_file.h"
#include "net/mesh.h"
#include "net/tls/stream.h"
#include "tercet/session.h"

namespace tercet::client {

/// Workers in other processes, over TLS. After a failure, the next request connects anew.
class RemoteWorkers final : public Workers {
 public:
  /// Connects.
  explicit RemoteWorkers(const ClientOptions& options);

  const committee::Committee& committee() const override { return committee_; }
  const committee::Principal& self() const override { return self_; }
  std::optional<RoleId> client_holder() const override { return std::nullopt; }
  std::string keyed_digest(std::string_view text) const override {
    return identity_.keyed_digest(text);
  }
  std::int64_t take_bytes_sent() override { return std::exchange(bytes_sent_, 0); }

  /// Sends each worker its message as it is, and reads the replies.
  std::vector<worker::Reply> exchange_messages(const std::vector<Buffer>& messages,
                                               std::size_t term_bytes);

 private:
  std::vector<worker::Reply> serve(const worker::Request& request, std::vector<worker::Data> data,
                                   std::size_t term_bytes) override;
  void forget(worker::Id id) noexcept override;
  void leave() override { mesh_.reset(); }
  void connect();
  bool is_linked();

  const committee::SessionFile file_;
  const committee::Committee committee_;
  const crypto::Identity identity_;
  const net::TlsContext tls_;
  committee::Principal self_;
  std::vector<std::int64_t> longest_messages_;  // for each worker
  std::int64_t bytes_sent_ = 0;
  std::optional<net::Mesh> mesh_;
};

}  // namespace tercet::client
