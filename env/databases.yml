# The servers that the SQL catalog is tested on. MySQL's libraries conflict with pyarrow's, in test.yml.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - postgresql=18.6
  - mysql-server=9.6.0
