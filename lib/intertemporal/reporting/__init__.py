"""Results out: the HTML report, the spreadsheets, and a form that makes both from uploaded files.

`Fit.report` and `Fit.export` are the way in. The form is the one public name here.
"""

from intertemporal.reporting.upload.form import upload_form

__all__ = ["upload_form"]
