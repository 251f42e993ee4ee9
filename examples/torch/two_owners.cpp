// The two ends of training on two owners' rows, which need LibTorch. two_owners.sh runs what lies
// between them, which does not.
//
//   two_owners trace    writes step.json and the first weights, and makes up the owners' data
//   two_owners test     reads the trained weights

#include <tercet/torch.h>
#include <torch/nn/modules.h>
#include <torch/utils.h>

#include <fstream>
#include <iostream>

namespace {

namespace nn = torch::nn;

/// A point's class is whether it lies inside a circle.
torch::Tensor classes_of(const torch::Tensor& points) {
  return points.square().sum(1).lt(0.6).to(torch::kLong);
}

/// Each owner has only one side of the plane, so neither could learn the circle alone.
void make_up_data(const std::string& owner, double side) {
  const torch::Tensor points =
      torch::stack({torch::rand({256}) * side, torch::rand({256}) * 2 - 1}, 1);
  const torch::Tensor classes = classes_of(points);
  std::ofstream x(owner + "-x.csv"), y(owner + "-y.csv");
  for (int row = 0; row < 256; ++row) {
    x << points[row][0].item<float>() << ',' << points[row][1].item<float>() << '\n';
    y << classes[row].item<int>() << '\n';
  }
}

void trace(nn::Sequential& model) {
  tercet::torch::Adam optimizer(model->parameters(), 0.03);
  const tercet::torch::TrainingRoles roles{
      .data = {{"x", torch::empty({64, 2}), {"alice", "bob"}},
               {"y", torch::empty({64}, torch::kLong), {"alice", "bob"}}},
      .model_owner = "alice",
      .model_recipients = {"alice"},
      .loss_recipients = {"bob"}};
  const auto step = [&](const std::vector<torch::Tensor>& batch) {
    optimizer.zero_grad();
    torch::Tensor loss = nn::functional::cross_entropy(model->forward(batch[0]), batch[1]);
    loss.backward();
    optimizer.step();
    return loss;
  };
  tercet::torch::trace_training(*model, optimizer, roles, step).save("step.json");
  tercet::torch::save_state(*model, "first");
}

void test(nn::Sequential& model) {
  tercet::torch::load_state(*model, "trained");
  model->eval();
  const torch::Tensor points = torch::rand({2000, 2}) * 2 - 1;
  const torch::Tensor is_right = model->forward(points).argmax(1).eq(classes_of(points));
  std::cout << "accuracy: " << is_right.to(torch::kFloat).mean().item<float>() << '\n';
}

}  // namespace

int main(int count, char** words) try {
  torch::manual_seed(1);
  nn::Sequential model(nn::Linear(2, 24), nn::ReLU(), nn::Dropout(0.05), nn::Linear(24, 2));
  const std::string task = count == 2 ? words[1] : "";
  if (task == "trace") {
    trace(model);
    make_up_data("alice", -1);
    make_up_data("bob", 1);
  } else if (task == "test") {
    test(model);
  } else {
    throw std::runtime_error("usage: two_owners trace|test");
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
