#!/usr/bin/env bash
# A pin file cannot hold pip packages.
set -euo pipefail
python -m pip install --no-deps wikiextractor==3.1.0
