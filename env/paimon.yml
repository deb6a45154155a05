# Paimon's own readers and writers, as peers. Apart from test.yml because pypaimon needs an older pyarrow.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - openjdk=17.0.18
  - maven=3.9.16
  - pip
  - pip:
      - pypaimon==2.1.0
      - pypaimon-rust==0.4.0
