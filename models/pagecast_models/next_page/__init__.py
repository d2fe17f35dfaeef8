"""Which page a visitor opens next, and when."""

from pagecast_models.next_page.model import Answers, NextPageModel
from pagecast_models.next_page.sampling import fingerprint, sample

__all__ = ["Answers", "NextPageModel", "fingerprint", "sample"]
