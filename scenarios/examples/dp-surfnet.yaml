# Ten sites of the Dutch research network protect each sample at ε = 3, and share the noise.
seed: 1
network:
  topology: {topohub: topozoo/Surfnet}
  link: {depolarizing: 0.01, efficiency: 0.8}
  node: {memories: 16, coherence_time: 2 s}
learning:
  server: Amsterdam
  clients: [Delft, Utrecht, Leiden, Rotterdam, Den Haag, Hilversum, Haarlem, Gouda, Nijmegen, Wageningen]
  rounds: 30
  data:
    dataset: breast_cancer
    partition: {kind: dirichlet, alpha: 0.5}
  model: {feature_map: angle, reps: 1, readout: expectations, output: linear}
  differential_privacy: {epsilon: 3, scaling: public}
  privacy: {kind: masks, colluders: 1}
