"""The statistics behind the report on a user's table. The chapters in `own_data` call these."""

from kit.analysis.models import encode
from kit.analysis.study import Study

__all__ = ["Study", "encode"]
