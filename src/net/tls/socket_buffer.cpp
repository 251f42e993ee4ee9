#include "net/tls/socket_buffer.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

namespace tercet::net {
namespace {

constexpr std::size_t input_size = std::size_t{128} << 10;  // stays in the second-level cache

}  // namespace

SocketBuffer::SocketBuffer(Descriptor socket)
    : socket_(std::move(socket)), input_(new std::byte[input_size]) {
  const int on = 1;
  setsockopt(descriptor(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

std::size_t SocketBuffer::read(std::span<std::byte> bytes) {
  if (unread_.empty() && !input_end_) refill();
  const std::size_t size = std::min(bytes.size(), unread_.size());
  std::ranges::copy(unread_.first(size), bytes.begin());
  unread_ = unread_.subspan(size);
  return size;
}

void SocketBuffer::refill() {
  const ssize_t size = recv(descriptor(), input_.get(), input_size, MSG_DONTWAIT);
  would_block_ = size < 0 && (errno == EAGAIN || errno == EINTR);
  if (size > 0) {
    unread_ = {input_.get(), static_cast<std::size_t>(size)};
    total_read_ += size;
  } else if (!would_block_) {
    input_end_ = size == 0 ? 0 : errno;
  }
}

void SocketBuffer::append(std::span<const std::byte> bytes) {
  if (!output_ended_) output_.insert(output_.end(), bytes.begin(), bytes.end());
}

bool SocketBuffer::flush() {
  if (unsent() > 0) {
    const ssize_t size =
        send(descriptor(), &output_[output_sent_], unsent(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (size > 0) {
      output_sent_ += size;
      total_written_ += size;
    } else if (errno != EAGAIN && errno != EINTR) {
      shut_down();
    }
    if (unsent() > 0) return false;
  }
  output_.clear();
  output_sent_ = 0;
  if (finishing_) shut_down();
  return true;
}

void SocketBuffer::finish() {
  finishing_ = true;
  flush();
}

void SocketBuffer::shut_down() {
  if (!output_ended_) shutdown(descriptor(), SHUT_WR);
  output_ended_ = true;
  output_sent_ = output_.size();
}

}  // namespace tercet::net
