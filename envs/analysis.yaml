# Every stage that neither reads a dump nor needs torch.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - gensim>=4.4
  - joblib>=1.4
  - lightgbm>=4.5
  - matplotlib-base>=3.9
  - numba>=0.61
  - numpy>=2
  - openpyxl>=3.1
  - pandas>=2.2
  - pyarrow>=17
  - python-duckdb>=1.5
  - rapidfuzz>=3.10
  - safetensors>=0.4
  - scikit-learn>=1.5
  - scipy>=1.13
  - tqdm>=4.66
