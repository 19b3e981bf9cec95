"""The detectors that an admin can choose from."""

from helpdesk.insights.surveillance import adjusted, ears
from helpdesk.insights.surveillance.verdicts import Detector

DEFAULT = "adjusted"
DETECTORS = {
    DEFAULT: Detector(
        "Weekday and volume", adjusted.DAYS_NEEDED, adjusted.judge, adjusted.threshold
    ),
    "c1": Detector("EARS C1", 8, ears.c1, lambda places: 3),
    "c2": Detector("EARS C2", 10, ears.c2, lambda places: 3),
    "c3": Detector("EARS C3", 12, ears.c3, lambda places: 2),
}
LONGEST_MEMORY = max(detector.days_needed for detector in DETECTORS.values())
