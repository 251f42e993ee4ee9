#include "net/http_server.h"

// Boost 1.74's Asio uses std::exchange without including it.
#include <utility>

#define BOOST_BEAST_USE_STD_STRING_VIEW
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <list>
#include <memory>

namespace tercet::net {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::chrono::seconds request_timeout{5};
constexpr std::chrono::milliseconds pause_after_failed_accept{50};
constexpr std::size_t most_connections = 32;
constexpr std::size_t longest_header = 8192;

/// The handlers of its reads and writes keep it alive, and the socket closes with the last.
class HttpConnection : public std::enable_shared_from_this<HttpConnection> {
 public:
  explicit HttpConnection(tcp::socket socket)
      : socket_(std::move(socket)), timer_(socket_.get_executor(), request_timeout) {}

  void start(const HttpHandler& handler) {
    timer_.async_wait([weak = weak_from_this()](error_code) {
      if (const auto self = weak.lock()) self->close();
    });
    // Beast 1.74's own limit does not count the fields that it has already parsed.
    asio::async_read_until(socket_, asio::dynamic_buffer(received_, longest_header), "\r\n\r\n",
                           [self = shared_from_this(), &handler](error_code error, std::size_t) {
                             if (!error) self->respond(handler);
                           });
  }

  void close() {
    error_code ignored;
    socket_.close(ignored);
  }

 private:
  void respond(const HttpHandler& handler) {
    http::request_parser<http::empty_body> parser;
    error_code malformed;
    parser.put(asio::buffer(received_), malformed);
    if (malformed) return;
    const std::string_view target = parser.get().target();
    HttpResponse answer = handler(parser.get().method_string(), target.substr(0, target.find('?')));
    response_.result(answer.status);
    response_.set(http::field::content_type, answer.content_type);
    response_.body() = std::move(answer.body);
    response_.prepare_payload();
    response_.keep_alive(false);
    http::async_write(socket_, response_, [self = shared_from_this()](error_code, std::size_t) {});
  }

  tcp::socket socket_;
  asio::steady_timer timer_;
  std::string received_;
  http::response<http::string_body> response_;
};

class HttpServer {
 public:
  HttpServer(asio::io_context& context, Listener listener, const HttpHandler& handler)
      : acceptor_(context), pause_(context), handler_(handler) {
    const bool is_v6 = asio::ip::make_address(listener.address().host).is_v6();
    acceptor_.assign(is_v6 ? tcp::v6() : tcp::v4(), listener.release());
  }

  void accept() {
    acceptor_.async_accept([this](error_code error, tcp::socket socket) {
      if (!error) start(std::move(socket));
      // With no descriptor to spare the listener stays ready, and accepting at once would spin.
      pause_.expires_after(error ? pause_after_failed_accept : std::chrono::milliseconds(0));
      pause_.async_wait([this](error_code) { accept(); });
    });
  }

 private:
  void start(tcp::socket socket) {
    const auto connection = std::make_shared<HttpConnection>(std::move(socket));
    connection->start(handler_);
    open_.remove_if([](const std::weak_ptr<HttpConnection>& other) { return other.expired(); });
    open_.push_back(connection);
    if (open_.size() <= most_connections) return;
    open_.front().lock()->close();
    open_.pop_front();
  }

  tcp::acceptor acceptor_;
  asio::steady_timer pause_;
  const HttpHandler& handler_;
  std::list<std::weak_ptr<HttpConnection>> open_;  // oldest first
};

}  // namespace

void serve_http(Listener listener, const HttpHandler& handler, const std::stop_token& stop) {
  asio::io_context context(1);
  HttpServer server(context, std::move(listener), handler);
  server.accept();
  const std::stop_callback on_stop(stop, [&] { context.stop(); });
  context.run();
}

}  // namespace tercet::net
