#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "tercet/model.h"
#include "tercet/plan.h"

// The names of the columns of a model's inputs. docs/files.md says where they come from.

namespace tercet::onnx {

struct Graph;

/// For each input that has names, a line of CSV.
using ColumnNames = std::map<std::string, std::string>;

/// From the model's metadata, of which nothing else is read.
ColumnNames column_names(const Graph& graph);
ColumnNames read_column_names(const std::filesystem::path& path);

/// `names` take the place of those that the model has for the same inputs.
Model with_column_names(const Model& model, ColumnNames names);

/// For a plan whose inputs are the model's own.
void note_column_names(PlanBuilder& builder, const Model& model);

}  // namespace tercet::onnx
