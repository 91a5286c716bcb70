"""The Python API. Each function does what the command of its name does.

Links may be given as a file's path, as documents (spaCy's, or dictionaries in any of the JSON
formats), or as a DataFrame with a table's columns. Bad input raises InputError, and leaves existing
outputs untouched. Summaries go to the logger "kbrisk".
"""

from kbrisk.api.arguments import load_model
from kbrisk.api.asking import ask
from kbrisk.api.auditing import audit, fit, link
from kbrisk.api.building import kb
from kbrisk.api.comparing import compare
from kbrisk.api.reporting import report
from kbrisk.api.reviewing import apply, estimate, sample
from kbrisk.api.serving import serve
from kbrisk.audit.findings.contents import Report
from kbrisk.audit.model import Model
from kbrisk.audit.report.judgements import Judgement
from kbrisk.audit.review.comparison import Comparison
from kbrisk.audit.review.estimating import Estimate
from kbrisk.errors import InputError

__all__ = [
    "Comparison",
    "Estimate",
    "InputError",
    "Judgement",
    "Model",
    "Report",
    "apply",
    "ask",
    "audit",
    "compare",
    "estimate",
    "fit",
    "kb",
    "link",
    "load_model",
    "report",
    "sample",
    "serve",
]
