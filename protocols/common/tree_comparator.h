#pragma once

#include <memory>

#include "protocols/common/masked.h"

namespace tercet::protocols {

/// Compares by dealt tables for digits of four bits, then merges four digits a round with
/// many-input ANDs, on bit planes. Up to 64 bits take three rounds, with any number of holders.
std::unique_ptr<Comparator> make_tree_comparator();

/// For a comparator that has only words of up to 128 bits. The tree compares what is wider.
std::unique_ptr<Comparator> with_tree_for_wide_values(std::unique_ptr<Comparator> comparator);

}  // namespace tercet::protocols
