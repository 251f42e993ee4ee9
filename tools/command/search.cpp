#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "support/model_plan.h"
#include "support/table_text.h"
#include "tercet/session.h"
#include "tercet/table.h"
#include "worker_arguments.h"

namespace tercet::command {

void search(const SearchArguments& arguments) {
  Session session = Session::connect({arguments.session, arguments.key});
  std::string text;
  for (const Dataset& data : session.search(arguments.words)) {
    text += fmt::format(
        "{}, version {}\n",
        describe_tensor(data.worker + '/' + data.name, data.tensor.dtype(), data.tensor.dims()),
        shown(data.version));
    if (!data.columns.empty()) {
      text += fmt::format("  columns: {}\n",
                          printable(fmt::to_string(fmt::join(data.columns, ", ")), 4000));
    }
    if (!data.tags.empty())
      text += fmt::format("  tags: {}\n", shown(fmt::to_string(fmt::join(data.tags, ", "))));
    if (!data.description.empty()) text += fmt::format("  {}\n", printable(data.description, 4000));
  }
  for (const PublishedTable& table : Table::search(session, arguments.words)) {
    text += fmt::format("{}/{}: a table, version {}\n", shown(table.worker), shown(table.name),
                        shown(table.version));
    if (!table.tags.empty())
      text += fmt::format("  tags: {}\n", shown(fmt::to_string(fmt::join(table.tags, ", "))));
    if (!table.description.empty())
      text += fmt::format("  {}\n", printable(table.description, 4000));
    text += describe_table(table.schema) + describe_rules(table.epsilon, table.smallest_group);
    if (table.epsilon > 0)
      text += fmt::format("  Of that budget, {:g} is left.\n", table.epsilon_left);
  }
  for (const Saved& saved : session.saved()) {
    const auto is_in_name = [&](const std::string& word) {
      return saved.name.find(word) != std::string::npos;
    };
    if (!std::ranges::all_of(arguments.words, is_in_name)) continue;
    text += saved.outputs.empty() ? fmt::format("{}: saved by {}, epoch {}\n", shown(saved.name),
                                                shown(saved.owner), saved.epoch)
                                  : fmt::format("{}: served by {}, version {}\n", shown(saved.name),
                                                shown(saved.owner), saved.version);
    for (const Saved::Port& port : saved.inputs) {
      text += fmt::format("  takes {}\n", describe_tensor(port.name, port.dtype, port.dims));
      if (saved.columns.contains(port.name))
        text += fmt::format("    columns: {}\n", printable(saved.columns.at(port.name), 4000));
    }
    for (const Saved::Port& port : saved.outputs)
      text += fmt::format("  gives {}\n", describe_tensor(port.name, port.dtype, port.dims));
  }
  fmt::print("{}", text.empty() ? "Nothing was found.\n" : text);
}

}  // namespace tercet::command
