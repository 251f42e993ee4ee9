#include "party/participant.h"

#include <algorithm>
#include <chrono>
#include <new>
#include <utility>

#include "base/progress.h"
#include "base/require.h"
#include "base/shapes.h"

namespace tercet::party {
namespace {

constexpr std::string_view input_refused = "its input was refused";
constexpr std::chrono::milliseconds time_to_withdraw = std::chrono::seconds(3);
constexpr std::size_t longest_announcement = 1 << 20;

committee::SessionFile session_of(const PartyOptions& options) {
  committee::SessionFile session = committee::SessionFile::load(options.session);
  for (const auto& [name, contact] : options.contacts) {
    const RoleId role = session.role(name);
    session.members[role.index] = {name, crypto::PublicKey::parse(contact.key)};
    if (!contact.address.empty())
      session.members[role.index].address = net::Address::parse(contact.address);
    session.listen[role.index].reset();
  }
  return session;
}

/// What the others may know of the exception that is being handled. Its message stays here.
std::string_view public_reason() {
  try {
    throw;
  } catch (const Error& error) {
    if (error.failure() == Failure::range) return "a value left the ring's range";
  } catch (const std::bad_alloc&) {
    return "it ran out of memory";
  } catch (...) {
    return "its own program raised an error";
  }
  return "it failed; its own log has the cause";
}

}  // namespace

Participant::Participant(PartyOptions options, Hooks hooks)
    : options_(std::move(options)),
      hooks_(std::move(hooks)),
      session_(session_of(options_)),
      self_(session_.role(options_.role)),
      identity_(crypto::Identity::load(options_.key)),
      listen_(options_.listen.empty() ? session_.listen[self_.index]
                                      : net::Address::parse(options_.listen)) {
  require(roster().protocol().is_private() || options_.allow_plain,
          "{} chooses the protocol {}, under which {} sees every input in the clear; ask for a "
          "session file with another protocol, or for a test with no secrets give --allow-plain "
          "(allow_plain in a program)",
          options_.session.string(), roster().settings().protocol, roster().names().front());
  const net::Member& member = session_.members[self_.index];
  require(identity_.public_key() == member.key,
          "{0} is not the key of {1}: its public key is {2}, but {3} pins {4} for {1}; use the key "
          "file of {1}, or correct the session file at every site",
          options_.key.string(), member.name, identity_.public_key().to_string(),
          options_.session.string(), member.key.to_string());
  require(!listen_ || member.address,
          "{} has no address in {}, so nobody would dial it; give it one, or do not listen",
          member.name, options_.session.string());
  options_.on_progress = [report = std::move(options_.on_progress)](double done) {
    report_progress(done);
    if (report) report(done);
  };
  if (!options_.material.empty()) {
    material_ =
        std::make_unique<StoredMaterial>(options_.material, session_, self_, options_.on_notice);
  }
}

runtime::JobResult Participant::run(const Plan& plan, NamedArrays inputs) {
  runtime::Job job = prepare(plan, inputs);
  job.trace_to(hooks_.trace);
  inputs.clear();
  if (!mesh_ && material_) material_->warn(plan);
  return connected([&](net::Mesh& mesh) {
    std::vector<committee::Term> terms =
        terms_for(plan.sha256(), material_ ? "a stored run" : "a live run");
    terms.push_back(
        {"public inputs", job.public_digest(), "Give every role the same public inputs."});
    const Sizes sizes = committee::shake_hands(mesh, terms, job.sizes());
    return with_protocol(mesh, plan, [&](net::Mesh& /*same*/, const Starter& start_protocol) {
      return job.run(start_protocol(need_of(roster(), plan, batch_in(sizes))), mesh, sizes,
                     options_.on_progress);
    });
  });
}

runtime::JobResult Participant::cooperate(const Plan& plan, std::string mode,
                                          const std::vector<committee::Term>& more,
                                          const Work& work) {
  if (!mesh_ && material_) material_->warn(plan);
  std::vector<committee::Term> terms = terms_for(plan.sha256(), std::move(mode));
  terms.insert(terms.end(), more.begin(), more.end());
  return connected([&](net::Mesh& mesh) {
    committee::shake_hands(mesh, terms);
    return with_protocol(mesh, plan, work);
  });
}

std::vector<std::string> Participant::announce(const std::string& text) {
  require(text.size() <= longest_announcement, "announce: the text has {} bytes, and may have {}",
          text.size(), longest_announcement);
  std::vector<std::string> texts;
  connected([&](net::Mesh& mesh) {
    committee::shake_hands(mesh, terms_for("of nothing", "an announcement"));
    texts = committee::swap_texts(mesh, text, longest_announcement);
    mesh.barrier();
    return runtime::JobResult();
  });
  return texts;
}

runtime::JobResult Participant::connected(
    const std::function<runtime::JobResult(net::Mesh&)>& work) {
  const LongCall call;
  if (!mesh_) connect();
  if (!hooks_.stays_linked) mesh_->close_after_run();
  try {
    runtime::JobResult result = work(*mesh_);
    if (!hooks_.stays_linked) close();
    return result;
  } catch (const Error& error) {
    if (error.failure() == Failure::cheating) mesh_->report_cheating();
    // On shares, a range fails only after the last barrier. The roles are still in step, and to
    // end the links with a reason would tell the others what only a recipient may learn.
    if (error.failure() != Failure::range || !roster().protocol().is_private()) {
      disconnect(public_reason());
    } else if (!hooks_.stays_linked) {
      close();
    }
    throw;
  } catch (...) {
    disconnect(public_reason());
    throw;
  }
}

net::Mesh Participant::link_for(std::string mode) {
  require(!material_, "{} cannot use stored material, since no plan says what to deal", mode);
  const LongCall call;
  connect();
  net::Mesh mesh = std::move(std::exchange(mesh_, std::nullopt).value());
  committee::shake_hands(mesh, terms_for("of nothing", std::move(mode)));
  return mesh;
}

void Participant::preprocess(Preprocessing& work) {
  ensure(!material_ && !mesh_, "preprocessing needs a connection of its own, with the provider");
  std::vector<committee::Term> terms = terms_for(work.plan().sha256(), "preprocessing");
  terms.insert(terms.end(), work.terms().begin(), work.terms().end());
  connect();
  try {
    committee::shake_hands(*mesh_, terms);
    if (hooks_.on_agreed) hooks_.on_agreed();
    work.run(*mesh_, options_.on_progress);
  } catch (...) {
    disconnect(public_reason());
    throw;
  }
  mesh_.reset();
}

std::vector<committee::Term> Participant::terms_for(const std::string& plan_sha256,
                                                    std::string mode) const {
  std::vector<committee::Term> terms = committee::terms_of(session_, plan_sha256);
  terms.push_back({"mode", std::move(mode), "Start every role with the same subcommand."});
  return terms;
}

runtime::JobResult Participant::with_protocol(net::Mesh& mesh, const Plan& plan, const Work& work) {
  std::optional<StoredMaterial::Run> run;
  std::unique_ptr<protocols::Protocol> of_stored_run;
  runtime::JobResult result = work(mesh, [&](const Need& need) -> protocols::Protocol& {
    if (material_) {
      run = material_->take(mesh, plan, need);
      const provider::Links links(mesh, fmt::format("stored run {}", run->number));
      of_stored_run = runtime::start_protocol(roster(), links, run->material.get());
    } else if (!protocol_) {
      protocol_ = runtime::start_protocol(roster(), mesh);
    }
    if (hooks_.on_agreed) hooks_.on_agreed();
    return material_ ? *of_stored_run : *protocol_;
  });
  if (run) run->material->finish();
  return result;
}

void Participant::withdraw() {
  if (mesh_) return disconnect(input_refused);
  if (messenger_.joinable()) messenger_.join();
  net::ConnectOptions options = connect_options();
  options.connect_timeout = std::min(options.connect_timeout, time_to_withdraw);
  options.on_notice = {};
  messenger_ = std::jthread([this, options = std::move(options)]() mutable {
    try {
      net::decline(identity_, std::move(options), input_refused);
    } catch (const std::exception&) {
      // With no way to listen, say, it tells nobody, and the others will name it as absent.
    }
  });
}

runtime::Job Participant::prepare(const Plan& plan, const NamedArrays& inputs) {
  try {
    return {roster(), self_, plan, inputs};
  } catch (...) {
    withdraw();
    throw;
  }
}

net::ConnectOptions Participant::connect_options() {
  std::vector<net::Member> members = session_.members;
  if (material_) members.pop_back();  // the provider
  return {.self = self_,
          .members = std::move(members),
          .listen = listen_,
          .listener = std::exchange(hooks_.listener, std::nullopt),
          .connect_timeout = session_.timeouts.connect,
          .silence_timeout = session_.timeouts.silence,
          .on_notice = options_.on_notice};
}

void Participant::connect() {
  if (messenger_.joinable()) messenger_.join();
  try {
    mesh_.emplace(net::connect(identity_, connect_options()));
  } catch (const Error& error) {
    // A holder with material leaves the provider out, which looks like another session file.
    if (roster().protocol().provider != protocols::Provider::deals ||
        std::string_view(error.what()).find("list different roles") == std::string_view::npos) {
      throw;
    }
    fail(error.failure(), "{}. If they have it, give stored material to every holder or to none",
         error.what());
  }
  if (hooks_.observer) mesh_->observe(hooks_.observer);
  mesh_->shape(hooks_.link);
}

void Participant::close() noexcept {
  protocol_.reset();
  mesh_.reset();
}

void Participant::disconnect(std::string_view reason) noexcept {
  mesh_->abort(reason);
  close();
}

}  // namespace tercet::party
