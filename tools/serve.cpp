// What a model's owner does at the workers: serve, refresh and erase.

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "party/wording.h"
#include "support/model_plan.h"
#include "tercet/session.h"
#include "worker_arguments.h"

namespace tercet::command {

void serve(const ServeArguments& arguments) {
  const Model model =
      Model::load(arguments.model, with_dimensions(arguments.options, arguments.dimensions));
  const std::string name = arguments.name.empty()
                               ? std::filesystem::path(arguments.model).stem().string()
                               : arguments.name;
  Session session = Session::connect({arguments.session, arguments.key});
  model.serve(session, name, arguments.clients);

  std::vector<std::string> clients = arguments.clients;
  clients.insert(clients.begin(), session.name());
  const bool is_open = std::ranges::count(clients, "*") > 0;
  fmt::print("{} now hold shares of {}. {} may query it.\n{}", party::in_words(session.holders()),
             name, is_open ? "Every client" : "Only " + party::in_words(clients),
             describe_public_tensors(model));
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
