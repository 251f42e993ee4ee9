#include "dispatch.h"

#include <ATen/ExpandUtils.h>
#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/native/TypeProperties.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "base/require.h"
#include "cpu_operands.h"
#include "kernels/algebra.h"
#include "storage.h"
#include "trace.h"

namespace tercet::backend {
namespace {

using Frame = Call::Frame;

/// Arguments that change no result here.
constexpr std::array<std::string_view, 9> immaterial{"dtype",      "layout",      "device",
                                                     "pin_memory", "input_dtype", "output_mask",
                                                     "unsafe",     "stable",      "sorted"};

const c10::IValue* find(const Frame& frame, std::string_view name) {
  const std::optional<int> index = frame.schema.argumentIndexWithName(name);
  return index && !frame.arguments[*index].isNone() ? &frame.arguments[*index] : nullptr;
}

/// As LibTorch promotes: tensors with axes come before those without, and numbers do not count.
at::ScalarType floating_type_of(c10::ArrayRef<c10::IValue> arguments) {
  std::optional<std::pair<bool, std::size_t>> rank;
  at::ScalarType type = c10::get_default_dtype_as_scalartype();
  for (const c10::IValue& argument : arguments) {
    for (const at::Tensor& x : tensors_in(argument)) {
      if (!x.is_floating_point() || x.unsafeGetTensorImpl()->is_wrapped_number()) continue;
      if (const std::pair own{x.dim() > 0, x.itemsize()}; !rank || own > *rank) {
        rank = own;
        type = x.scalar_type();
      }
    }
  }
  return type;
}

/// What LibTorch promotes the operands of an element-wise operator to.
at::ScalarType promoted_type(const Frame& frame) {
  constexpr std::array<std::string_view, 9> operands{
      "self", "other", "exponent", "min", "max", "end", "tensor1", "tensor2", "grad_output"};
  at::native::ResultTypeState state;
  for (const std::string_view name : operands) {
    const c10::IValue* operand = find(frame, name);
    if (operand == nullptr) continue;
    state = operand->isTensor() ? at::native::update_result_type_state(operand->toTensor(), state)
                                : at::native::update_result_type_state(operand->toScalar(), state);
  }
  return at::native::result_type(state);
}

at::ScalarType type_of_result(const Frame& frame, const Tensor& value) {
  if (const c10::IValue* wanted = find(frame, "dtype")) return wanted->toScalarType();
  if (is_floating(value)) return frame.floating_type;
  return frame.kernel.is_elementwise && value.dtype() != DType::boolean
             ? promoted_type(frame)
             : scalar_type_of(value.dtype());
}

/// An option that no kernel has looked at must not be passed over in silence.
void require_all_used(const Frame& frame) {
  for (std::size_t i = 0; i < frame.arguments.size(); ++i) {
    const c10::Argument& declared = frame.schema.arguments()[i];
    const c10::IValue& given = frame.arguments[i];
    if (frame.is_used[i] || given.isNone() || std::ranges::count(immaterial, declared.name()) > 0)
      continue;
    const bool is_harmless =
        given.isTensor()
            ? !given.toTensor().defined() || declared.type()->kind() == c10::TypeKind::TensorType
            : declared.default_value() &&
                  c10::_fastEqualsForContainer(*declared.default_value(), given);
    require(is_harmless, "{}: its argument `{}` is not supported on secret tensors",
            frame.schema.name(), declared.name());
  }
}

/// The shape that all its tensors broadcast to.
Shape common_shape(const Frame& frame) {
  Shape shape;
  for (std::size_t i = 0; i < frame.arguments.size(); ++i) {
    if (frame.schema.arguments()[i].is_out()) continue;
    for (const at::Tensor& x : tensors_in(frame.arguments[i])) {
      try {
        shape = at::infer_size(shape, x.sizes());
      } catch (const c10::Error& error) {
        refuse("{}: {}", frame.schema.name(), error.what_without_backtrace());
      }
    }
  }
  return shape;
}

bool is_target(const c10::FunctionSchema& schema, std::size_t i) {
  return schema.arguments()[i].is_out() || (i == 0 && schema.name().ends_with('_'));
}

/// The arguments that take the results, if it works in place or has `out`.
std::vector<at::Tensor> targets_of(const Frame& frame) {
  std::vector<at::Tensor> targets;
  for (std::size_t i = 0; i < frame.arguments.size(); ++i) {
    if (is_target(frame.schema, i)) targets.push_back(frame.arguments[i].toTensor());
  }
  return targets;
}

void share_cpu_operands(const c10::FunctionSchema& schema, std::span<c10::IValue> arguments) {
  std::vector<at::Tensor> operands;
  for (const c10::IValue& argument : arguments)
    std::ranges::copy(tensors_in(argument), std::back_inserter(operands));
  if (std::ranges::all_of(operands, is_on_device)) return;
  const auto placed = [&](const c10::IValue& item) {
    return item.isTensor() ? c10::IValue(shared_beside(item.toTensor(), operands)) : item;
  };
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (is_target(schema, i) || tensors_in(arguments[i]).empty()) continue;
    if (arguments[i].isTensor()) {
      arguments[i] = placed(arguments[i]);
      continue;
    }
    const c10::impl::GenericList list = arguments[i].toList().copy();
    for (std::size_t j = 0; j < list.size(); ++j) list.set(j, placed(list.get(j)));
    arguments[i] = list;
  }
}

/// Integers that come from known ones alone are worked out on the CPU too.
Origin origin_of_result(const c10::OperatorHandle& op, const Frame& frame, bool is_integer) {
  Origin origin{.is_public = true,
                .is_from_product = frame.has_product && !is_integer,
                .has_infinity = frame.has_infinity,
                .masking = frame.has_infinity ? Masking::elementwise : Masking::none};
  const Masking passed_on = is_integer || frame.has_product ? Masking::none
                            : frame.kernel.is_elementwise   ? Masking::elementwise
                                                            : Masking::indirect;
  bool is_known = is_integer && !frame.has_tossed && frame.schema.returns().size() == 1;
  const auto on_cpu = [&](const at::Tensor& x, bool is_read) {
    if (!x.defined() || x.device().type() != device_type) return x;
    if (!is_read) return is_known ? x.new_zeros(x.sizes(), x.options().device(at::kCPU)) : x;
    const Origin own = origin_of(x);
    origin.is_public = origin.is_public && own.is_public;
    origin.is_from_product = origin.is_from_product || (own.is_from_product && !is_integer);
    origin.has_infinity =
        origin.has_infinity || (own.has_infinity && !is_integer && frame.kernel.is_elementwise);
    origin.masking = std::max(origin.masking, std::min(own.masking, passed_on));
    is_known = is_known && own.known.defined();
    return is_known ? own.known.clone() : x;
  };
  ::torch::jit::Stack stack;
  for (std::size_t i = 0; i < frame.arguments.size(); ++i) {
    c10::IValue argument = frame.arguments[i];
    if (argument.isTensor()) {
      argument = on_cpu(argument.toTensor(), frame.is_read[i]);
    } else if (argument.isDevice()) {
      argument = at::Device(at::kCPU);
    } else if (!tensors_in(argument).empty()) {
      const c10::impl::GenericList list = argument.toList().copy();
      for (std::size_t j = 0; j < list.size(); ++j) {
        if (list.get(j).isTensor()) list.set(j, on_cpu(list.get(j).toTensor(), true));
      }
      argument = list;
    }
    stack.push_back(std::move(argument));
  }
  if (is_known) {
    const at::AutoDispatchBelowADInplaceOrView no_autograd;
    op.callBoxed(stack);
    origin.known = stack[0].toTensor();
  }
  return origin;
}

at::Tensor deliver(const c10::OperatorHandle& op, const Frame& frame, const Tensor& value,
                   at::Tensor target) {
  const Shape shape = frame.kernel.is_elementwise ? common_shape(frame) : value.shape();
  const at::ScalarType type = type_of_result(frame, value);
  if (!target.defined()) target = allocate(shape, type);
  require(at::canCast(type, target.scalar_type()),
          "{}: a result of type {} cannot be written to {}", frame.schema.name(),
          c10::toString(type), c10::toString(target.scalar_type()));
  if (target.sizes() != shape) {
    require(!frame.schema.name().ends_with('_'),
            "{}: a result of shape {} cannot replace one of {}", frame.schema.name(),
            text_of(shape), text_of(target.sizes().vec()));
    target.resize_(shape);
  }
  if (TracedParameter* parameter = traced_parameter(target.storage().unsafeGetStorageImpl())) {
    // Both optimisers end with this call.
    parameter->is_stepping = frame.schema.name() == "aten::add_" &&
                             find(frame, "alpha")->toScalar().toDouble() == -parameter->rate;
  }
  write(target, value, origin_of_result(op, frame, !target.is_floating_point()));
  return target;
}

class Boxed final : public c10::OperatorKernel {
 public:
  explicit Boxed(const Kernel& kernel) : kernel_(kernel) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet /*keys*/,
                  ::torch::jit::Stack* stack) const {
    keep_backward_on_this_thread();
    const std::size_t count = op.schema().arguments().size();
    share_cpu_operands(op.schema(), std::span(*stack).last(count));
    const c10::ArrayRef<c10::IValue> arguments = ::torch::jit::last(*stack, count);
    Frame frame{op.schema(), arguments, kernel_, floating_type_of(arguments)};
    Call call(frame);
    const Results values = kernel_.one != nullptr ? Results{kernel_.one(call)} : kernel_.many(call);
    require_all_used(frame);

    std::vector<at::Tensor> results = targets_of(frame);
    results.resize(op.schema().returns().size());
    const c10::IValue* mask = find(frame, "output_mask");
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (values.at(i) && (mask == nullptr || mask->toBoolList()[i]))
        results[i] = deliver(op, frame, *values[i], results[i]);
    }
    for (auto& [index, key, memo] : frame.memos) memo_of(results.at(index), key) = std::move(memo);
    ::torch::jit::drop(*stack, count);
    stack->insert(stack->end(), results.begin(), results.end());
  }

 private:
  const Kernel& kernel_;
};

const std::map<std::string, Kernel>& kernels() {
  static const std::map<std::string, Kernel> all = [] {
    std::map<std::string, Kernel> by_name;
    for (const auto family :
         {activation_kernels, arithmetic_kernels, convolution_kernels, indexing_kernels,
          loss_kernels, normalization_kernels, pooling_kernels, recurrent_kernels,
          reduction_kernels, resampling_kernels, rounding_kernels, subscript_kernels}) {
      for (const Kernel& kernel : family()) by_name.emplace("aten::" + kernel.name, kernel);
    }
    return by_name;
  }();
  return all;
}

}  // namespace

std::vector<at::Tensor> tensors_in(const c10::IValue& argument) {
  std::vector<at::Tensor> tensors;
  for (const c10::IValue& item :
       argument.isList() ? argument.toListRef() : c10::ArrayRef(argument)) {
    if (item.isTensor() && item.toTensor().defined()) tensors.push_back(item.toTensor());
  }
  return tensors;
}

void register_kernels(::torch::Library& library) {
  c10::Dispatcher& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    const std::string whole = c10::toString(name);
    auto kernel = kernels().find(whole);
    if (kernel == kernels().end())
      kernel = kernels().find(
          name.name.substr(0, name.name.size() - (name.name.ends_with('_') ? 1 : 0)));
    if (kernel == kernels().end()) continue;
    // Autograd knows such a form only through the others that it calls.
    const std::optional<c10::OperatorHandle> op = dispatcher.findOp(name);
    if (op->hasKernelForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd) &&
        !op->hasKernelForDispatchKey(c10::DispatchKey::CPU)) {
      continue;
    }
    library.impl(whole.c_str(), ::torch::CppFunction::makeFromBoxedFunctor(
                                    std::make_unique<Boxed>(kernel->second)));
  }
}

}  // namespace tercet::backend
