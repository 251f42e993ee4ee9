// Tensors and modules, on their way to the device and back.

#include "base/require.h"
#include "kernels/algebra.h"
#include "modules.h"
#include "storage.h"
#include "tercet/torch.h"

namespace tercet::torch {
namespace {

using namespace backend;

/// All new values are made before any is put in place.
void replace_all(::torch::nn::Module& module,
                 const std::function<at::Tensor(const at::Tensor&)>& move) {
  std::vector<std::pair<at::Tensor, at::Tensor>> moves;
  for (const auto& [name, tensor] : state_of(module)) {
    try {
      moves.emplace_back(tensor, move(tensor.detach()));
    } catch (const Error& error) {
      fail(error.failure(), "{}: {}", name, error.what());
    }
  }
  for (const auto& [tensor, moved] : moves) {
    tensor.mutable_grad().reset();
    tensor.set_data(moved);
  }
}

/// `values` in the type of `x`, on the CPU.
at::Tensor fitted(const at::Tensor& x, const Array& values, const std::string& what) {
  require(x.sizes() == values.shape(), "{} has the shape {}, but it must be {}", what,
          text_of(values.shape()), text_of(x.sizes().vec()));
  if (x.scalar_type() == at::kBFloat16) return to_cpu(values).to(at::kBFloat16);
  return to_cpu(values.astype(backend::dtype_of(x.scalar_type())));
}

}  // namespace

at::Device device() { return the_device(); }

at::Tensor share(Session& session, const at::Tensor& value, const std::string& owner) {
  return leaf_like(value, is_on_device(value) ? session.share(read(value))
                                              : session.share(to_array(finite(value)), owner));
}

at::Tensor send(Session& session, const at::Tensor& value, const std::string& worker) {
  return leaf_like(value, is_on_device(value) ? session.move(read(value), worker)
                                              : session.send(to_array(finite(value)), worker));
}

at::Tensor constant(const at::Tensor& value) { return public_leaf(value); }

at::Tensor get(const at::Tensor& value) { return to_cpu(reveal(read(value))); }

void share(Session& session, ::torch::nn::Module& module, const std::string& owner) {
  replace_all(module, [&](const at::Tensor& x) { return share(session, x, owner); });
}

void send(Session& session, ::torch::nn::Module& module, const std::string& worker) {
  replace_all(module, [&](const at::Tensor& x) { return send(session, x, worker); });
}

void get(::torch::nn::Module& module) {
  replace_all(module, [](const at::Tensor& x) { return get(x); });
}

void compute(const std::vector<at::Tensor>& values) {
  std::vector<Tensor> tensors;
  std::optional<Session> session;
  for (const at::Tensor& value : values) {
    tensors.push_back(read_compact(value));
    if (!session) session = Session::of(tensors.back());
  }
  if (session) session->compute(tensors);
}

at::Tensor wrap(const Tensor& value) { return from_value(value); }

Tensor unwrap(const at::Tensor& value) { return read(value); }

NamedArrays to_arrays(const ::torch::nn::Module& module) {
  NamedArrays arrays;
  for (const auto& [name, tensor] : state_of(module))
    arrays[name] = to_array(tensor.scalar_type() == at::kBFloat16 ? tensor.to(at::kFloat) : tensor);
  return arrays;
}

void assign(::torch::nn::Module& module, const NamedArrays& arrays) {
  const State state = state_of(module);
  require(arrays.size() == state.size(), "the module has {} parameters and buffers, not {}",
          state.size(), arrays.size());
  auto next = state.begin();
  replace_all(module, [&](const at::Tensor& x) {
    const auto found = arrays.find(next++->first);
    require(found != arrays.end(), "no array has that name");
    return fitted(x, found->second, "the array");
  });
}

NamedArrays difference(const ::torch::nn::Module& trained, const NamedArrays& start) {
  return tercet::difference(to_arrays(trained), start);
}

void save_state(const ::torch::nn::Module& module, const std::filesystem::path& folder) {
  std::error_code error;
  if (std::filesystem::create_directory(folder, error))
    std::filesystem::permissions(folder, std::filesystem::perms::owner_all, error);
  require(!error, "cannot make the folder {}: {}", folder.string(), error.message());
  for (const auto& [name, values] : to_arrays(module)) save_npy(folder / (name + ".npy"), values);
}

void load_state(::torch::nn::Module& module, const std::filesystem::path& folder) {
  const State state = state_of(module);
  auto next = state.begin();
  replace_all(module, [&](const at::Tensor& x) {
    const std::filesystem::path file = folder / (next++->first + ".npy");
    return fitted(x, load_npy(file), file.string());
  });
}

}  // namespace tercet::torch
