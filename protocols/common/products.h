#pragma once

#include <span>
#include <vector>

#include "protocols/common/holders.h"
#include "protocols/protocol.h"
#include "provider/dealing.h"

namespace tercet::protocols {

/// Beaver's products of additive shares, all in one round. An operand that was masked for an
/// earlier product is not sent again, and one that a holder knows halves each holder's work.
std::vector<Share> multiply_with_triples(const Holders& holders, provider::Dealing& dealing,
                                         std::span<const Product> products);

/// `Protocol::keep_masks`, for those products.
std::vector<Share> with_kept_masks(const Holders& holders, provider::Dealing& dealing,
                                   std::span<const Share> values);

}  // namespace tercet::protocols
