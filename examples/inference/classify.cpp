// Classifies 28 x 28 grey images with a model, both on shares, and reveals only the labels.
//
//     classify tools/demo/model.onnx tools/demo/images.npy

#include <tercet/tercet.h>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: classify MODEL.onnx IMAGES.npy\n";
    return 2;
  }
  tercet::Session session = tercet::Session::local({.protocol = "beaver"});
  const tercet::Model model = tercet::Model::load(argv[1]).share(session);
  const tercet::Tensor pixels = session.share(tercet::load_npy(argv[2]));
  const tercet::Tensor images = reshape(pixels / 255, {-1, 1, 28, 28});
  const tercet::Array labels = session.reveal(argmax(model(images), -1));

  std::cout << "labels:";
  for (const int label : labels.to_vector<int>()) std::cout << ' ' << label;
  std::cout << "\nrounds: " << session.statistics().compute.rounds << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
