# TPC-H's data, the newest peers, and the benchmarks' chart.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - matplotlib-base=3.10
  - pip
  - pip:
      - tpchgen-cli==4.0.0
      - deltalake==1.7.0
      - duckdb==2.0.1
      - polars==2.2.0
      - pyarrow==27.0.0
