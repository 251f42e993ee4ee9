#pragma once

#include "party/participant.h"
#include "party/training/headers.h"
#include "tercet/training.h"

namespace tercet::training {

/// `Party::train`. If it refuses the inputs, it withdraws. It lets go of them once they are
/// encoded.
runtime::JobResult train(party::Participant& participant, const Plan& plan,
                         const Schedule& schedule, NamedArrays inputs, const Headers& headers = {});

}  // namespace tercet::training
