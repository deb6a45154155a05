# Servers and peers for the tests and benchmarks.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytest=9.1.1
  - pytest-xdist=3.8.0
  - pyarrow=25.0.0
  - python-duckdb=1.4.3
  - boto3=1.43.107
  - minio-server=2025.01.20.14.49.07
  - psycopg=3.3.3
  - pymysql=1.2.0
  - zsh=5.9
  - pip
  - pip:
      - pyiceberg[sql-sqlite]==0.11.1
      - fastavro[snappy,zstandard]==1.12.1
      - moto[glue]==5.2.5
      - flask==3.1.2
      - flask-cors==6.0.1
      - datafusion==55.0.0
      - polars==2.2.0
      - pandas==3.1.2
      - azure-storage-blob==12.31.1
      - ipykernel==7.4.0
