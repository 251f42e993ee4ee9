// Sessions, plans, models and parties.

#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#include "binding.h"

namespace tercet::python {
namespace {

using Path = std::filesystem::path;
using Text = const std::string&;
using Texts = const std::vector<std::string>&;

template <class Port>
nb::class_<Port> bind_port(nb::module_& module, const char* name) {
  return nb::class_<Port>(module, name)
      .def_ro("name", &Port::name)
      .def_ro("dtype", &Port::dtype)
      .def_ro("dims", &Port::dims);
}

void bind_records(nb::module_& module) {
  nb::class_<Settings>(module, "Settings")
      .def("__init__",
           [](Settings* self, Text protocol, int holders, int ring_bits, int frac_bits,
              bool is_exact, Text modulus, bool guard, double max_abs, int range) {
             new (self) Settings{protocol,
                                 holders,
                                 ring_bits,
                                 frac_bits,
                                 is_exact ? Rounding::exact : Rounding::stochastic,
                                 modulus,
                                 guard,
                                 max_abs,
                                 static_cast<ValueRange>(range)};
           })
      .def_prop_ro("fields", [](const Settings& x) {
        return std::tuple(x.protocol, x.holders, x.ring_bits, x.frac_bits,
                          x.rounding == Rounding::exact, x.modulus, x.guard, x.max_abs,
                          static_cast<int>(x.range));
      });
  nb::class_<Statistics>(module, "Statistics")
      .def_prop_ro("phases",
                   [](const Statistics& x) {
                     const auto fields = [](const PhaseCost& y) {
                       return std::tuple(y.seconds, y.rounds, y.bytes_sent);
                     };
                     return std::tuple(fields(x.input), fields(x.compute), fields(x.output));
                   })
      .def_ro("reruns", &Statistics::reruns);
  nb::class_<Dataset>(module, "Dataset")
      .def_ro("worker", &Dataset::worker)
      .def_ro("name", &Dataset::name)
      .def_ro("version", &Dataset::version)
      .def_ro("description", &Dataset::description)
      .def_ro("tags", &Dataset::tags)
      .def_ro("columns", &Dataset::columns)
      .def_ro("tensor", &Dataset::tensor);
  nb::class_<Saved>(module, "Saved").def_ro("name", &Saved::name);
  bind_port<Plan::Input>(module, "Input").def_ro("owner", &Plan::Input::owner);
  bind_port<Plan::Output>(module, "Output").def_ro("recipients", &Plan::Output::recipients);
  bind_port<Model::Port>(module, "Port")
      .def_prop_ro("is_encoded", [](const Model::Port& x) { return x.encoding != Encoding::none; })
      .def(
          "encode",
          [](const Model::Port& x, const Array& values) {
            return encode_input(values, x.encoding);
          },
          released)
      .def(
          "encode_shared",
          [](const Model::Port& x, const Tensor& values) {
            return encode_input(values, x.encoding);
          },
          released);
}

void bind_session(nb::module_& module) {
  nb::class_<Session>(module, "Session")
      .def_static("local", Session::local, released)
      .def_static(
          "connect",
          [](const Path& session, const Path& key) {
            return Session::connect({session, key});
          },
          released)
      .def_static(
          "join",
          [](const Path& session, Text role, const Path& key, Text listen) {
            return Session::join({session, role, key, listen});
          },
          released)
      .def("reveal_to", &Session::reveal_to, released)
      .def("announce", &Session::announce, released)
      .def_static("of", Session::of)
      .def("__eq__", &Session::operator==, nb::is_operator(), equality)
      .def("settings", &Session::settings)
      .def("ask_for_precision", &Session::ask_for_precision, released)
      .def("holders", &Session::holders)
      .def("roles", &Session::roles)
      .def("name", &Session::name, released)
      .def("share", nb::overload_cast<const Array&, Text>(&Session::share), released)
      .def("share_private", nb::overload_cast<const Tensor&>(&Session::share), released)
      .def("send", &Session::send_copies, released)
      .def("move", &Session::move, released)
      .def("location", &Session::location)
      .def("compute", &Session::compute, released)
      .def("reveal", &Session::reveal, released)
      .def("search", &Session::search, released)
      .def("run", &Session::run, released)
      .def("propose", &Session::propose, released)
      .def("save", &Session::save, released)
      .def("load", &Session::load, released)
      .def("serve", &Session::serve, released)
      .def(
          "query",
          [](Session& session, Text name, const NamedArrays& inputs) {
            const Answer answer = session.query(name, inputs);
            return std::tuple(NamedArrays(answer), answer.version, answer.texts);
          },
          released)
      .def("rollback", &Session::rollback, released)
      .def("saved", &Session::saved, released)
      .def("refresh", &Session::refresh, released)
      .def("erase", &Session::erase, released)
      .def("statistics", &Session::statistics, released)
      .def("close", &Session::close, released);
}

void bind_plans(nb::module_& module) {
  nb::class_<Plan>(module, "Plan")
      .def_static("load", Plan::load, released)
      .def_static("from_json", Plan::from_json, released)
      .def("to_json", &Plan::to_json, released)
      .def("save", &Plan::save, released)
      .def("sha256", &Plan::sha256, released)
      .def("inputs", &Plan::inputs)
      .def("outputs", &Plan::outputs)
      .def("notes", &Plan::notes)
      .def("with_sizes", &Plan::with_sizes)
      .def("has_independent_rows", &Plan::has_independent_rows)
      .def("apply", &Plan::apply, released);
  nb::class_<PlanBuilder>(module, "PlanBuilder")
      .def(nb::init<>())
      .def("input", &PlanBuilder::input)
      .def("public_input", &PlanBuilder::public_input)
      .def("output", &PlanBuilder::output)
      .def("build", &PlanBuilder::build, released);
  nb::class_<Model>(module, "Model")
      .def_static(
          "load",
          [](const Path& path, Texts make_secret, Texts make_public,
             const std::map<std::string, std::int64_t>& dimensions) {
            return Model::load(path, {make_secret, make_public, dimensions});
          },
          released)
      .def("inputs", &Model::inputs)
      .def("outputs", &Model::outputs)
      .def("share", &Model::share, released)
      .def("send", &Model::send, released)
      .def("serve", &Model::serve, released)
      .def("declare", &Model::declare, released)
      .def("weights", &Model::weights)
      .def("apply_encoded", &Model::apply_encoded, released)
      .def("apply", nb::overload_cast<const std::vector<Tensor>&>(&Model::operator(), nb::const_),
           released);
}

void bind_party(nb::module_& module) {
  using Contacts = std::map<std::string, std::pair<std::string, std::string>>;
  nb::class_<Party>(module, "Party")
      .def(
          "__init__",
          [](Party* self, const Path& session, Text role, const Path& key, Text listen,
             Text material, const Contacts& contacts, bool allow_plain) {
            PartyOptions options{.session = session,
                                 .role = role,
                                 .key = key,
                                 .listen = listen,
                                 .material = material};
            options.allow_plain = allow_plain;
            for (const auto& [name, contact] : contacts)
              options.contacts[name] = {contact.first, contact.second};
            new (self) Party(options);
          },
          released)
      .def("run", &Party::run, released)
      .def(
          "close", [](Party& party) { const Party ending = std::move(party); }, released)
      .def("announce", &Party::announce, released)
      .def("statistics", &Party::statistics, released);
}

}  // namespace

void bind_sessions(nb::module_& module) {
  bind_records(module);
  bind_session(module);
  bind_plans(module);
  bind_party(module);
}

}  // namespace tercet::python
