// Encrypted inference with a stock LibTorch module, beside the same in the clear.

#include <tercet/torch.h>
#include <torch/nn/modules.h>
#include <torch/utils.h>

#include <iostream>

int main() try {
  namespace nn = torch::nn;
  nn::Sequential model(nn::Conv2d(1, 8, 5), nn::BatchNorm2d(8), nn::ReLU(), nn::MaxPool2d(2),
                       nn::Flatten(), nn::Linear(8 * 12 * 12, 10));
  model->eval();
  const torch::NoGradGuard no_gradients;
  const torch::Tensor images = torch::rand({4, 1, 28, 28});
  const torch::Tensor expected = model->forward(images);

  tercet::Session session = tercet::Session::local();
  tercet::torch::share(session, *model, "alice");
  const torch::Tensor secret_logits = model->forward(tercet::torch::share(session, images, "bob"));
  const torch::Tensor logits = tercet::torch::get(secret_logits);

  std::cout << logits << "\nlargest error: " << (logits - expected).abs().max().item<float>()
            << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
