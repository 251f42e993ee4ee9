#include "fuzz/targets.h"

#include <algorithm>

#include "base/files.h"
#include "base/require.h"
#include "committee/codec.h"
#include "committee/quorum.h"
#include "committee/session_file.h"
#include "committee/share_store.h"
#include "crypto/sha256.h"
#include "fuzz/input_files.h"
#include "fuzz/memory_file.h"
#include "fuzz/programs.h"
#include "fuzz/tables.h"
#include "io/csv.h"
#include "io/npy.h"
#include "net/connect/hello.h"
#include "net/tls/inbox.h"
#include "provider/material/material_file.h"
#include "tercet/tercet.h"
#include "worker/wire.h"

namespace tercet::fuzz {
namespace {

namespace fs = std::filesystem;
using Bytes = std::string_view;
using Seeds = std::vector<std::string>;

constexpr std::size_t checksum_size = 64;
constexpr std::uintmax_t largest_seed = 100'000;

/// The tests' own files whose names have `part`.
Seeds samples(std::string_view part) {
  Seeds seeds;
  for (const fs::directory_entry& file : fs::recursive_directory_iterator(TERCET_TEST_DATA)) {
    if (file.is_regular_file() && file.path().native().ends_with(part) &&
        file.file_size() <= largest_seed)
      seeds.push_back(read_file(file.path(), "sample"));
  }
  std::ranges::sort(seeds);  // so that their order is the same on every file system
  return seeds;
}

Seeds joined(Seeds first, const Seeds& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// A mutation would otherwise never get past the checksum.
std::string sealed(Bytes body) { return std::string(body) + crypto::sha256_hex(body); }

Seeds unsealed(Seeds seeds) {
  for (std::string& seed : seeds) seed.resize(seed.size() - checksum_size);
  return seeds;
}

/// Stops the fuzzer, which an `Error` would not.
void insist(bool condition) {
  if (!condition)
    throw std::logic_error("a parser's result does not survive being written and read");
}

void parse_plan(Bytes text) {
  const std::string written = Plan::from_json(text).to_json();
  insist(Plan::from_json(written).to_json() == written);
}

void parse_npy(Bytes file) {
  const Array array = io::parse_npy(file), again = io::parse_npy(io::to_npy(array));
  insist(again.shape() == array.shape() && std::ranges::equal(again.bytes(), array.bytes()));
}

void parse_table(Bytes file) {
  io::TableOptions options{.columns = {.may_follow_file = true},
                           .fits = [](std::int64_t, std::int64_t width) { return width <= 2; }};
  if (file.size() % 3 == 0) options.columns.recorded = {"b", "a"};
  io::parse_table(file, file.size() % 2 == 0 ? DType::float64 : DType::int64, options);
}

void parse_material(Bytes contents) {
  const MemoryFile memory(contents);
  provider::StoreFile file = provider::StoreFile::open(memory.path());
  const provider::MaterialFile store(file);
  if (store.position() < store.runs()) store.verify(store.position());
}

void parse_paillier(Bytes body) {
  static const auto key =
      paillier::PublicKey::load(fs::path(TERCET_TEST_DATA) / "formats/paillier-v1/public.pem");
  const auto array = paillier::EncryptedArray::from_bytes(sealed(body), key);
  insist((array + array * 0).shape() == array.shape());
}

void parse_frames(Bytes bytes) {
  net::Inbox inbox;
  while (!bytes.empty()) {
    const std::span<std::byte> space = inbox.space();
    const std::size_t size = std::min({space.size(), bytes.size(), 1 + bytes.size() % 97});
    std::memcpy(space.data(), bytes.data(), size);
    bytes.remove_prefix(size);
    inbox.fill(size);
    if (inbox.front() != nullptr && inbox.front()->size <= 4 * net::piece_size) {
      inbox.accept_front();
      if (inbox.front_is_complete()) inbox.pop_front();
    }
    inbox.take_credit();
  }
}

/// Its first byte says which message it is.
void parse_message(Bytes bytes) {
  require(!bytes.empty(), "it is empty");
  const Bytes rest = bytes.substr(1);
  switch (bytes[0]) {
    case 'f':
      return parse_frames(rest);
    case 'h':
      return require(net::decode_hello(std::as_bytes(std::span(rest))).has_value(), "no hello");
    case 'i':
      worker::read_introduction(rest);
      return;
    case 'w':
      worker::read_welcome(rest, "alice");
      return;
    case 'b':
      committee::decode<committee::Ballot>(rest);
      return;
    case 'r':
      committee::decode<worker::Reply>(rest);
      return;
    default:
      committee::decode<worker::Request>(committee::decode<worker::Message>(rest).request);
  }
}

Seeds messages() {
  using namespace worker;
  const auto text = [](const auto& bytes) {
    return std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  };
  const Port port{"x", DType::float32, {Dim::batch(), 3}};
  const RoundTerms terms{{port}, {"north", "south"}, 2, 8};
  Seeds seeds{
      'f' + text(net::encode({net::Kind::message, 1, 3, 0})) + "abc" +
          text(net::encode({net::Kind::stop, 0, 2, 3})) + "no",
      'h' + text(net::encode(net::Hello{1, std::chrono::seconds(1), {{"alice", "key", true}}})),
      'i' + committee::encode(Introduction()),
      'w' + committee::encode(Welcome()),
      'b' + committee::encode(committee::Ballot{"digest", "no", {{1, "id"}}}),
      'r' + committee::encode(Reply{.terms = {committee::buffer_of("term")},
                                    .ports = {port},
                                    .round = RoundState{terms}})};
  const Plan plan = Plan::from_json(samples("proposal.json").at(0));
  for (const Request& request :
       std::vector<Request>{List(), Bring{0, port}, Compute{plan, {0}, {1}},
                            Query{"q", {port}, {port}}, OpenRound{"r", terms}}) {
    seeds.push_back('m' + committee::encode(Message{
                              {1}, committee::encode(request), {committee::buffer_of("data")}}));
  }
  return seeds;
}

Seeds models() {
  Seeds seeds = samples(".onnx");
  std::erase_if(
      seeds, [](const std::string& seed) { return seed.find(".onnx.data") != std::string::npos; });
  return seeds;
}

}  // namespace

const std::map<std::string, Target>& targets() {
  static const std::map<std::string, Target> all{
      {"onnx", {[](Bytes file) { Model::load(MemoryFile(file).path()); }, models}},
      {"npy",
       {parse_npy,
        [] {
          return Seeds{io::to_npy(Array({2, 1}, std::vector{1.5F, 2.0F}))};
        }}},
      {"npz", {parse_npz, [] { return samples(".seed.npz"); }}},
      {"picture",
       {parse_picture, [] { return joined(samples(".seed.png"), samples(".seed.jpg")); }}},
      {"csv",
       {parse_table,
        [] {
          return Seeds{"Title\n\nid;a;\"b\"\r\n7;1,0;-2e3\n", "\xef\xbb\xbfsep=|\n1|true\n"};
        }}},
      {"plan",
       {parse_plan,
        [] {
          return joined(samples("plan-v1.json"),
                        joined(samples("plan.json"), samples("step.json")));
        }}},
      {"program", {run_program, program_seeds}},
      {"query", {parse_query, query_seeds}},
      {"table", {parse_typed_table, typed_table_seeds}},
      {"session",
       {[](Bytes text) { committee::SessionFile::parse(text, "input"); },
        [] { return joined(samples("session.toml"), samples("session-v1.toml")); }}},
      {"worker", {parse_worker_file, [] { return samples(".seed.toml"); }}},
      {"shares",
       {[](Bytes body) { committee::parse_saved(sealed(body), body.starts_with("tercet round")); },
        [] { return unsealed(joined(samples(".shares"), samples(".round"))); }}},
      {"material",
       {parse_material, [] { return joined(samples("beaver.alice"), samples("fss.bob")); }}},
      {"paillier", {parse_paillier, [] { return unsealed(samples("array.bin")); }}},
      {"wire", {parse_message, messages}}};
  return all;
}

}  // namespace tercet::fuzz
