# The stages that train or run a model. For a GPU, replace pytorch-cpu by pytorch-gpu and delete the pins.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - lightgbm>=4.5
  - llvmlite>=0.44
  - numba>=0.61
  - numpy>=2
  - openpyxl>=3.1
  - pandas>=2.2
  - pyarrow>=17
  - python-duckdb>=1.5
  - pytorch-cpu>=2.4
  - rapidfuzz>=3.10
  - safetensors>=0.4
  - scikit-learn>=1.5
  - scipy>=1.13
  - tqdm>=4.66
