#include "analysis/cost/floor.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>
#include <functional>
#include <future>

#include "analysis/cost/forecast.h"
#include "base/shapes.h"
#include "base/tally.h"
#include "base/threads.h"
#include "net/connect/connect.h"
#include "plan/contents.h"
#include "plan/reference.h"
#include "provider/links.h"
#include "ring/bilinear.h"
#include "tercet/operations.h"
#include "tercet/session.h"

namespace tercet::measure {
namespace {

constexpr int tries = 12;

/// The least processor time, of all threads, that one call of `work` takes.
double least_seconds(const std::function<void()>& work) {
  double least = HUGE_VAL;
  for (int i = 0; i < tries; ++i) {
    const std::clock_t start = std::clock();
    work();
    least = std::min(least, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  }
  return least;
}

double multiply_add_seconds(const ring::Ring& ring) {
  const std::int64_t side = ring.word_size() <= 16 ? 256 : 32;
  const ring::RingTensor x = provider::Source(crypto::Key::random()).draw(ring, {side, side});
  const ring::RingTensor z = ring::RingTensor::zeros(ring, x.shape());
  return least_seconds([&] { ring::Bilinear::matmul().add_to(z, x, x); }) /
         std::pow(static_cast<double>(side), 3);
}

double aes_byte_seconds() {
  constexpr int count = 512;
  const Buffer tile(std::size_t{32} << 10);
  crypto::Stream stream(crypto::Key::random());
  const double seconds = least_seconds([&] {
    for (int i = 0; i < count; ++i) stream.fill(tile.span());
  });
  return seconds / count / static_cast<double>(tile.size());
}

/// One role sends the same message again and again, so that it stays in the cache.
double sent_byte_seconds() {
  constexpr int count = 256;
  const Buffer message(std::size_t{64} << 10);
  std::ranges::fill(message.span(), std::byte{0});
  const std::array identities{crypto::Identity::generate(), crypto::Identity::generate()};
  net::Listener listener = net::Listener::bind({"127.0.0.1", 0});
  const std::vector<net::Member> members{
      {"receiver", identities[0].public_key(), listener.address()},
      {"sender", identities[1].public_key()}};

  std::future<void> sender = std::async(std::launch::async, [&] {
    net::Mesh mesh = net::connect(identities[1], {.self = {1}, .members = members});
    for (int i = 0; i < tries * count; ++i) {
      mesh.wait_for_room({0});
      mesh.send({0}, message);
      if (i % count == count - 1) mesh.barrier();
    }
  });
  net::Mesh mesh = net::connect(identities[0],
                                {.self = {0}, .members = members, .listener = std::move(listener)});
  const double seconds = least_seconds([&] {
    for (int i = 0; i < count; ++i) mesh.receive({1}, message.size());
    mesh.barrier();
  });
  sender.get();
  return seconds / count / static_cast<double>(message.size());
}

/// Its input and output phases do the same work.
Plan without_computing(const Plan& plan, std::int64_t batch) {
  PlanBuilder builder;
  for (const Plan::Input& input : plan.inputs()) plan::declare(builder, input);
  for (const Plan::Output& output : plan.outputs()) {
    const Dims dims = to_dims(at_batch(output.dims, batch));
    builder.output(output.name, broadcast_to(constant(Array::scalar(0)), dims), output.recipients);
  }
  return builder.build();
}

}  // namespace

Rates measure_rates(const Settings& settings) {
  const ring::Ring ring = runtime::Roster::with_default_names(settings).ring();
  return {multiply_add_seconds(ring), aes_byte_seconds(), sent_byte_seconds()};
}

Floor floor_of(const Workload& workload, const Settings& settings, const Rates& rates) {
  const auto run = [&](const Plan& plan) {
    const std::array before{tally.multiply_adds.load(), tally.aes_bytes.load()};
    Session session = Session::local(settings);
    session.run(plan, workload.inputs);
    return std::array{static_cast<double>(tally.multiply_adds - before[0]),
                      static_cast<double>(tally.aes_bytes - before[1]),
                      static_cast<double>(total_bytes(session.statistics().compute))};
  };
  const std::array whole = run(workload.plan),
                   around = run(without_computing(workload.plan,
                                                  plan::batch_of(workload.plan, workload.inputs)));
  const auto seconds = [&](std::size_t kind, double rate) {
    return (whole.at(kind) - around.at(kind)) * rate / core_count();
  };
  return {seconds(0, rates.multiply_add), seconds(1, rates.aes_byte), seconds(2, rates.sent_byte)};
}

}  // namespace tercet::measure
