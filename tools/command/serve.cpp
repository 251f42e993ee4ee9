// What a model's owner does at the workers: serve, rollback, refresh and erase.

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/require.h"
#include "base/text.h"
#include "generation/decoder.h"
#include "support/model_files.h"
#include "support/model_plan.h"
#include "tercet/session.h"
#include "worker_arguments.h"

namespace tercet::command {

namespace {

Saved saved_as(Session& session, const std::string& name) {
  const std::vector<Saved> all = session.saved();
  const auto found = std::ranges::find(all, name, &Saved::name);
  require(found != all.end(), "another session has erased {} already", name);
  return *found;
}

void report_served(Session session, const std::string& name,
                   const std::vector<onnx::StoredTensor>& published) {
  const Saved served = saved_as(session, name);
  std::vector<std::string> clients = served.clients;
  std::erase(clients, session.name());
  clients.insert(clients.begin(), session.name());
  const bool is_open = std::ranges::count(clients, "*") > 0;
  fmt::print("{} now hold shares of {}, version {}. {} may query it.\n{}",
             in_words(session.holders()), name, served.version,
             is_open ? "Every client" : "Only " + shown(in_words(clients)),
             describe_public_tensors(published));
}

}  // namespace

void serve(const ServeArguments& arguments) {
  const std::string name = arguments.name.empty()
                               ? std::filesystem::path(arguments.model).stem().string()
                               : arguments.name;
  const auto connected_after = [&](const auto& model) {
    Session session = Session::connect({arguments.session, arguments.key});
    model.serve(session, name, arguments.clients);
    return session;
  };
  if (arguments.context > 0) {
    const Decoder decoder = Decoder::load(arguments.model, arguments.context, arguments.options);
    return report_served(connected_after(decoder), name, DecoderAccess::public_tensors(decoder));
  }
  const Model model = with_columns(
      Model::load(arguments.model, with_dimensions(arguments.options, arguments.dimensions)),
      arguments.columns);
  report_served(connected_after(model), name, onnx::public_tensors(model));
}

void rollback(const RollbackArguments& arguments) {
  Session session = Session::connect({arguments.session, arguments.key});
  session.rollback(arguments.name, arguments.version);
  fmt::print("The workers now serve version {} of {}.\n", saved_as(session, arguments.name).version,
             arguments.name);
}

void refresh(const ClientArguments& arguments) {
  Session::connect({arguments.session, arguments.key}).refresh(arguments.name);
  fmt::print("The workers have fresh shares of {}, and have deleted the old ones.\n",
             arguments.name);
}

void erase(const ClientArguments& arguments) {
  Session::connect({arguments.session, arguments.key}).erase(arguments.name);
  fmt::print("The workers have deleted their shares of {}.\n", arguments.name);
}

}  // namespace tercet::command
