#pragma once

#include "party/participant.h"
#include "tercet/training.h"
#include "training/headers.h"

namespace tercet::training {

/// `Party::train`. If it refuses the inputs, it withdraws. It lets go of them once they are
/// encoded.
session::JobResult train(party::Participant& participant, const Plan& plan,
                         const Schedule& schedule, NamedArrays inputs, const Headers& headers = {});

}  // namespace tercet::training
