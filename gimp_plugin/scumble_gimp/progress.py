"""GIMP's progress bar. Its Cancel button kills this process; the server cancels the job on disconnect."""

from gi.repository import Gimp


class StatusBarProgress:
    def __init__(self) -> None:
        self._displayed_activity: tuple[str, float] | None = None

    def show(self, activity: tuple[str, float] | None) -> None:
        """Show a label and a fraction in [0, 1], or hide the bar if `activity` is None."""
        if activity == self._displayed_activity:
            return
        if activity is None:
            Gimp.progress_end()
        else:
            if self._displayed_activity is None or self._displayed_activity[0] != activity[0]:
                Gimp.progress_init(f"Scumble: {activity[0]}")
            Gimp.progress_update(activity[1])
        self._displayed_activity = activity
