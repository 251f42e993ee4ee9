#pragma once

#include "base/buffer.h"
#include "crypto/key.h"
#include "provider/links.h"

namespace tercet::provider {

/// What a dealer gave one holder for one run, to stand in for the dealer.
class Material {
 public:
  virtual ~Material() = default;

  /// What `Dealing::stream_key` gave when the material was dealt. It is asked for once.
  virtual crypto::Key stream_key() = 0;

  /// The next record. It is an error if that has another envelope, or if there is none.
  virtual Buffer next(Envelope expected) = 0;
};

}  // namespace tercet::provider
