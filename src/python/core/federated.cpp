// Federated rounds, and Paillier's encryption.

#include <nanobind/stl/tuple.h>

#include "binding.h"

namespace tercet::python {
namespace {

void bind_rounds(nb::module_& module) {
  module.def("difference", difference, released);
  module.def("apply_difference", apply_difference, released);
  nb::class_<Round>(module, "Round")
      .def_ro("number", &Round::number)
      .def_ro("id", &Round::id)
      .def_ro("coordinator", &Round::coordinator)
      .def_prop_ro("clients", [](const Round& x) { return x.options.clients; })
      .def_prop_ro("minimum", [](const Round& x) { return x.options.minimum; })
      .def_prop_ro("largest_change", [](const Round& x) { return x.options.largest_change; })
      .def_prop_ro("largest_norm", [](const Round& x) { return x.options.largest_norm; })
      .def_prop_ro("noise_multiplier", [](const Round& x) { return x.options.noise_multiplier; })
      .def_ro("most_samples", &Round::most_samples)
      .def_ro("reported", &Round::reported)
      .def_ro("is_open", &Round::is_open)
      .def_ro("model", &Round::model);
  nb::class_<Federation>(module, "Federation")
      .def(nb::init<Session, std::string>())
      .def(
          "open",
          [](Federation& self, const NamedArrays& model, const std::vector<std::string>& clients,
             std::int64_t minimum, double largest_change, std::int64_t most_samples,
             double largest_norm, double noise_multiplier) {
            return self.open(model, {clients, minimum, largest_change, most_samples, largest_norm,
                                     noise_multiplier});
          },
          released)
      .def("close", &Federation::close, released)
      .def("status", &Federation::status, released)
      .def("fetch", &Federation::fetch, released)
      .def(
          "report",
          [](Federation& self, const std::string& id, const NamedArrays& change,
             std::int64_t samples) {
            Round round{};
            round.id = id;
            self.report(round, change, samples);
          },
          released);
}

void bind_paillier(nb::module_& module) {
  using namespace paillier;
  using X = const EncryptedArray&;
  nb::class_<PublicKey>(module, "PublicKey")
      .def(nb::init<std::string_view>())
      .def_static("load", PublicKey::load, released)
      .def("save", &PublicKey::save, released)
      .def("modulus", &PublicKey::modulus)
      .def(
          "encrypt",
          [](const PublicKey& key, const Array& values, double max_abs, int frac_bits,
             int slot_bits, int layout) {
            return key.encrypt(values,
                               {max_abs, frac_bits, slot_bits, static_cast<Layout>(layout)});
          },
          released)
      .def("raw_encrypt", &PublicKey::raw_encrypt, released);
  nb::class_<PrivateKey>(module, "PrivateKey")
      .def(nb::init<std::string_view, std::string_view>(), released)
      .def_static("generate", PrivateKey::generate, released)
      .def_static("load", PrivateKey::load, released)
      .def("save", &PrivateKey::save, released)
      .def("public_key", &PrivateKey::public_key)
      .def("decrypt", &PrivateKey::decrypt, released)
      .def("raw_decrypt", &PrivateKey::raw_decrypt, released);
  nb::class_<EncryptedArray>(module, "EncryptedArray")
      .def_static("from_bytes",
                  [](const nb::bytes& bytes, const PublicKey& key) {
                    return EncryptedArray::from_bytes({bytes.c_str(), bytes.size()}, key);
                  })
      .def("to_bytes",
           [](X x) {
             const std::string bytes = [&] {
               const nb::gil_scoped_release others_may_run;
               return x.to_bytes();
             }();
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("shape", &EncryptedArray::shape)
      .def("packing",
           [](X x) {
             const Packing packing = x.packing();
             return std::tuple(packing.max_abs, packing.frac_bits, packing.slot_bits,
                               static_cast<int>(packing.layout));
           })
      .def("raw_ciphertexts", &EncryptedArray::raw_ciphertexts, released)
      .def("with_bound", &EncryptedArray::with_bound, released)
      .def(
          "add", [](X x, X y) { return x + y; }, released)
      .def(
          "subtract", [](X x, X y) { return x - y; }, released)
      .def(
          "multiply", [](X x, double factor) { return x * factor; }, released)
      .def(
          "multiply_whole", [](X x, std::int64_t factor) { return x * factor; }, released)
      .def(
          "matrix_times", [](X x, const Array& matrix) { return matmul(matrix, x); }, released)
      .def(
          "times_matrix", [](X x, const Array& matrix) { return matmul(x, matrix); }, released);
}

}  // namespace

void bind_federated(nb::module_& module) {
  bind_rounds(module);
  bind_paillier(module);
}

}  // namespace tercet::python
