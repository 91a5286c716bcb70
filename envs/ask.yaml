# The stages in which pretrained models read links.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - filelock>=3.16
  - huggingface_hub>=1.0
  - jinja2>=3.1
  - lightgbm>=4.5
  - numba>=0.61
  - numpy>=2
  - openai>=2
  - openpyxl>=3.1
  - pandas>=2.2
  - platformdirs>=4
  - psutil>=5.9
  - pyarrow>=17
  - python-duckdb>=1.5
  - pytorch-cpu>=2.4
  - rapidfuzz>=3.10
  - requests>=2.32
  - safetensors>=0.4
  - scikit-learn>=1.5
  - scipy>=1.13
  - tqdm>=4.66
  - transformers>=5,<6
  - urllib3>=2.2
