# TPC-H's data, delta-rs, and the benchmarks' chart.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - matplotlib-base=3.10
  - pip
  - pip:
      - tpchgen-cli==4.0.0
      - deltalake[pyarrow]==1.7.0
