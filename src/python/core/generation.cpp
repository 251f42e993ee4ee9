// Decoders, and the texts that they continue.

#include <nanobind/stl/function.h>

#include "binding.h"

namespace tercet::python {

void bind_generation(nb::module_& module) {
  using Names = const std::vector<std::string>&;
  nb::class_<Generator>(module, "Generator")
      .def_static("served", Generator::served, released)
      .def("context", &Generator::context)
      .def("start", &Generator::start, released)
      .def(
          "next",
          [](Generator& generator, double temperature, std::int64_t top_k) {
            return generator.next({temperature, top_k});
          },
          released);
  nb::class_<Decoder>(module, "Decoder")
      .def_static(
          "load",
          [](const std::filesystem::path& path, std::int64_t context, Names make_secret,
             Names make_public) {
            return Decoder::load(path, context, {make_secret, make_public});
          },
          released)
      .def("context", &Decoder::context)
      .def("share", &Decoder::share, released)
      .def("serve", &Decoder::serve, released);
}

}  // namespace tercet::python
