seed: 1
network:
  engine: simpy
  topology: {kind: star, leaves: 4, length: 1 km}
  preset: null
  link:
    depolarizing: 0.02
    drift: {}
    heralding: double_click
    station: 0.5
    modes: 1
    bright_state_population: 0.1
    phase_noise: 0.0
    success_probability: 1.0
    source_frequency: null
    flight_time: null
    attempt_time: 10 us
    classical_delay: null
    recalibration: null
    failures: null
  node:
    drift: {}
    memories: 12
    communication_qubits: null
    coherence_time: null
    dephasing_time: null
    dephasing_attempts: null
    swap_success: 1.0
    gate_fidelity: 1.0
    measurement_fidelity: 1.0
    gate_time: 0 s
    measurement_time: 0 s
    reset_time: 0 s
    trusted: false
    recalibration: null
    failures: null
  links: []
  nodes: []
  swapping: {order: nested, restart: null, cutoff: null, max_age: null, handshake: false}
  purification: null
  routing: distance
  policy: {every: null, delay: 0 s, memories: null, state: 0, compiled: true, max_iterations: 
      10000000, kind: swap_asap}
  faults: []
  event_log: false
  drift_step: null
  max_wait: 1 d
  time_slice: 0.1 s
traffic: null
learning:
  server: hub
  clients: [n2, n4]
  regions:
    n1: [n2]
    n3: [n4]
  neighbours: null
  data:
    file: null
    partition: {kind: iid}
    dataset: iris
    rows: null
    positive: null
    header: true
    sheet: null
    label: null
    classes: null
    columns: []
    drop: []
    keep: []
    categories: []
    category_coding: indicators
    incomplete: fill
    missing: []
    negative_is_missing: []
    decimal: null
    kmers: null
    resize: null
    pca: when_needed
    rescale: three_sigma
    test_fraction: 0.2
    validation_fraction: 0.15
    balance: none
    repeats: together
  model: {kind: logistic, features: 4}
  device:
    drift: {one_qubit_error: null, two_qubit_error: null, readout_error: null, duty_cycle: null}
    one_qubit_error: 0.0
    two_qubit_error: 0.0
    readout_error: 0.0
    shots: null
    kind: null
    shot_time: 1 us
    gate_time: 20 ns
    duty_cycle: 1.0
    recalibration: null
  trainer: {kind: spsa, steps: 25, learning_rate: 0.05, decay: none, batch_size: 512, optimiser: sgd,
    perturbation: 0.1}
  uplink: {encoding: update, copies: 2, directions: null, pooled: true}
  privacy: null
  differential_privacy: null
  downlink: {encoding: classical}
  transport: null
  aggregator: {geometry: torus, alpha: 0.0, gamma: 0.0, delta: 0.0, epsilon: 1e-06, kind: 
      noise_weighted, beta: auto, anchor: global}
  regional_aggregator: null
  attack: null
  schedule: {kind: synchronous}
  sites: {}
  mode: federated
  rounds: 2
  regional_rounds: 1
  personal: biases
  lanes: null
  qos: {probes: null, reading: measured, latency: upload, instability: fidelity, window: 5, claims: 
      null}
  pair_sharing: null
  sampling: {fraction: 1.0, dropout: 0.0}
  stop: {validation_accuracy: null, pairs: null, time: null}
  target_accuracy: 0.9
  scored_samples: 2000
