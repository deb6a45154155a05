# What `./run package` needs. This Python also gives its headers to the module for 3.11.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - patchelf=0.19.2
  - pip
  - pip:
      - scikit-build-core==1.1.2
