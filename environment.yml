name: brow
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - make
  - pip
variables:
  # Tells the Makefile to install the pinned libraries here, and not in .venv.
  BROW_CONDA: "1"
