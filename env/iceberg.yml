# The newest Spark for which Iceberg has a runtime. It runs on the Java of paimon.yml.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - pip:
      - pyspark==4.0.5
      # DuckDB's Iceberg extension, for the newest DuckDB that has it as a package.
      - duckdb==1.5.5
      - duckdb-extensions==1.5.5
      - duckdb-extension-avro==1.5.5
      - duckdb-extension-httpfs==1.5.5
      - duckdb-extension-iceberg==1.5.5
      # For the benchmarks.
      - polars==2.2.0
      - pyiceberg[pyarrow,pyiceberg-core,sql-sqlite]==0.12.0
