#pragma once

#include "tercet/array.h"
#include "tercet/error.h"
#include "tercet/functions.h"
#include "tercet/model.h"
#include "tercet/operations.h"
#include "tercet/party.h"
#include "tercet/plan.h"
#include "tercet/session.h"
#include "tercet/settings.h"
#include "tercet/shape.h"
#include "tercet/statistics.h"
#include "tercet/tensor.h"
