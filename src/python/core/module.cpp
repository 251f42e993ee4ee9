// The module, and how errors, signals and progress cross into Python.

#include "binding.h"

namespace tercet::python {
namespace {

/// What a signal handler or a progress bar has raised in this thread's current call.
thread_local PyObject* raised = nullptr;

bool raise_again() {
  if (raised == nullptr) return false;
  const nb::object error = nb::steal(std::exchange(raised, nullptr));
  PyErr_SetObject(error.type().ptr(), error.ptr());
  return true;
}

void on_progress(double done) {
  const nb::gil_scoped_acquire acquire;
  try {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    nb::module_::import_("tercet._progress").attr("show")(done);
  } catch (const nb::python_error& error) {
    nb::steal(std::exchange(raised, error.value().inc_ref().ptr()));
    // PyTorch turns what is thrown through it into a RuntimeError, and a call that is ending throws
    // nothing. The interpreter then raises this itself.
    Py_AddPendingCall([](void* /*unused*/) { return raise_again() ? -1 : 0; }, nullptr);
    throw Error(Failure::other, "the call was interrupted");
  }
}

void translate(const std::exception_ptr& thrown, void* /*unused*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    if (raise_again()) return;
    const nb::object kinds = nb::module_::import_("tercet._errors").attr("BY_STATUS");
    const nb::object kind = kinds[nb::int_(static_cast<int>(error.failure()))];
    const std::string_view text = error.what();  // a file's name in it need not be UTF-8
    const nb::object message =
        nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
    PyErr_SetObject(kind.ptr(), message.ptr());
  }
}

}  // namespace

Released::Released() { thread_local const Watch watch(on_progress); }

}  // namespace tercet::python

NB_MODULE(_core, module) {
  using namespace tercet::python;
  nb::set_leak_warnings(false);  // PyTorch and notebooks keep objects to the very end
  nb::register_exception_translator(translate);
  module.attr("version") = TERCET_VERSION;
  bind_values(module);
  bind_operations(module);
  bind_sessions(module);
  bind_tables(module);
  bind_generation(module);
  bind_federated(module);
}
