# dbt with its adapter test suite, and Airflow. They pin many libraries, so they are kept apart from test.yml.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytest=9.1.1
  - pyarrow=25.0.0  # conda's, which the module in build/python loads beside
  - pip
  - pip:
      - dbt-core==1.11.17  # 1.12 downloads a program from outside the package index while it installs
      - dbt-tests-adapter==1.20.0
      - apache-airflow-core==3.3.2
