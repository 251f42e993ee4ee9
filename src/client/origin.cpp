#include "client/origin.h"

#include <utility>

#include "base/dtype.h"

namespace tercet::client {

Origin::Origin(worker::Bring request, const Array& values, const runtime::Roster& roster,
               Total total)
    : request_(std::move(request)),
      values_(would_keep(values, roster, total) ? std::optional(values) : std::nullopt),
      smallness_(values, values_ ? roster.widest() : roster),
      total_(std::move(total)) {
  if (values_) *total_ += std::ssize(values_->bytes());
}

Origin::~Origin() {
  if (values_) *total_ -= std::ssize(values_->bytes());
}

bool Origin::would_keep(const Array& values, const runtime::Roster& roster, const Total& total) {
  return roster.refines() && roster.wider() && is_floating(values.dtype()) &&
         *total + std::ssize(values.bytes()) <= most_bytes;
}

}  // namespace tercet::client
