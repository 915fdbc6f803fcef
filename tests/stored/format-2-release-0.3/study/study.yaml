base:
  network:
    topology: {kind: star, leaves: 4, length: 1 km}
    link: {depolarizing: 0.02, success_probability: 1, attempt_time: 10 us}
    node: {memories: 12, coherence_time: null}
  learning:
    server: hub
    clients: all
    rounds: 2
    data: {dataset: iris}
    model: logistic
seeds: 1
variants:
  private:
    learning.differential_privacy: {epsilon: 3, scaling: public}
    learning.privacy: {kind: masks, colluders: 1, key: seed}
  regions:
    network.policy: swap_asap
    learning.regions: {n1: [n2], n3: [n4]}
    learning.clients: [n2, n4]
    learning.uplink: {encoding: update, copies: 2}
    learning.personal: biases
