"""Tides and fees of Skerry harbour."""

import math


class Harbour:
    """The berths, and what they cost."""

    def __init__(self, berths):
        self.berths = berths

    def mooring_fee(self, length):
        return 30 if length > 12 else 18

    def free_berths(self):
        return [berth for berth in self.berths if berth.boat is None]


def tide_height(hour):
    """The water over the chart's datum, in metres."""
    return 2 + math.cos(2 * math.pi * hour / 12.42)
