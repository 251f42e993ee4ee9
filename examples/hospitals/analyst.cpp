// The mean and variance of every column that the hospitals' workers publish as blood pressure.
// run.sh sets the hospitals up.
//
//     analyst session.toml analyst.key plan.json

#include <tercet/tercet.h>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::cerr << "usage: analyst SESSION KEY PLAN\n";
    return 2;
  }
  tercet::Session session = tercet::Session::connect({.session = argv[1], .key = argv[2]});

  tercet::PlanBuilder builder;
  std::vector<tercet::Tensor> columns;
  for (const tercet::Dataset& data : session.search({"blood-pressure"})) {
    columns.push_back(builder.input(data.worker + '/' + data.name, data.tensor.dtype(),
                                    data.tensor.dims(), data.worker));
  }
  const tercet::Tensor all = concatenate(columns);
  builder.output("mean", mean(all), {session.name()});
  builder.output("variance", variance(all), {session.name()});
  const tercet::Plan plan = session.propose(builder.build());
  plan.save(argv[3]);  // for the hospitals to inspect

  for (const auto& [name, value] : session.run(plan))
    std::cout << name << ": " << value.to_vector<double>()[0] << '\n';
} catch (const tercet::Error& error) {
  std::cerr << error.what() << '\n';
  return static_cast<int>(error.failure());
}
