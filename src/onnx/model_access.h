#pragma once

#include "onnx/graph.h"
#include "onnx/importer.h"
#include "tercet/model.h"

namespace tercet {

struct Model::Contents {
  onnx::Imported imported;
  ModelOptions options;
};

struct ModelAccess {
  static Model make(const onnx::Graph& graph, const ModelOptions& options,
                    onnx::Publicity publicity = onnx::Publicity::by_use) {
    return Model(std::make_shared<const Model::Contents>(
        Model::Contents{onnx::import_graph(graph, options, publicity), options}));
  }

  static const onnx::Imported& imported(const Model& model) { return model.contents_->imported; }
  static const onnx::Recording& recording(const Model& model) { return imported(model).recording; }
};

}  // namespace tercet
