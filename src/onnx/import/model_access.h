#pragma once

#include "onnx/file/graph.h"
#include "onnx/import/column_names.h"
#include "onnx/import/importer.h"
#include "tercet/model.h"

namespace tercet {

struct Model::Contents {
  onnx::Imported imported;
  ModelOptions options;
  onnx::ColumnNames columns;
};

struct ModelAccess {
  static Model make(const onnx::Graph& graph, const ModelOptions& options,
                    onnx::Publicity publicity = onnx::Publicity::by_use) {
    return Model(std::make_shared<const Model::Contents>(Model::Contents{
        onnx::import_graph(graph, options, publicity), options, onnx::column_names(graph)}));
  }

  static Model with_columns(Model model, onnx::ColumnNames columns) {
    model.contents_ = std::make_shared<const Model::Contents>(
        Model::Contents{imported(model), model.contents_->options, std::move(columns)});
    return model;
  }
  static const onnx::ColumnNames& columns(const Model& model) { return model.contents_->columns; }

  static const onnx::Imported& imported(const Model& model) { return model.contents_->imported; }
  static const onnx::Recording& recording(const Model& model) { return imported(model).recording; }
};

}  // namespace tercet
