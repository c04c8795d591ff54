"""Draws docs/quality-speed.png from the results of speed.py and quality.py."""

import json
import statistics
from pathlib import Path

import matplotlib.pyplot as plt
from common import parser
from tasks import SUMMARIES, peer_scores

PEERS = peer_scores()
PEER_NAMES = ["lede", "sumy lexrank", "sumy textrank", "sumy lsa", "sumy luhn"]


def main() -> None:
    args = parser(__doc__).parse_args()
    speed = json.loads((args.results / "speed.json").read_text())
    quality = json.loads((args.results / "quality.json").read_text())
    shared = [task.name for task in SUMMARIES if all(peer in PEERS[task.name] for peer in PEER_NAMES)]
    quality |= {peer: {task: PEERS[task][peer] for task in shared} for peer in PEER_NAMES}

    figure, panels = plt.subplots(1, 2, figsize=(12, 5.2), layout="constrained")
    views = {"News (cnndm)": ["cnndm"], f"Mean of the {len(shared)} tasks that every peer has a score on": shared}
    for panel, (title, tasks) in zip(panels, views.items(), strict=True):
        points = sorted((statistics.fmean(scores[t] for t in tasks), name) for name, scores in quality.items())
        # Names stand in two columns, each pushed up just clear of the one below it.
        clearance, lowest_free = (points[-1][0] - points[0][0]) / 26, {False: 0.0, True: 0.0}
        for score, name in points:
            is_peer = name in PEER_NAMES
            colour = "#b3541e" if is_peer else "#1f5fb0"
            panel.scatter(speed[name], score, 110 if name == "auto" else 28, colour, marker="s" if is_peer else "o")
            place = (max(speed[name] * 1.4, 70 if is_peer else 22_000), max(score, lowest_free[is_peer]))
            lowest_free[is_peer] = place[1] + clearance
            leader = {"arrowstyle": "-", "color": colour, "alpha": 0.3, "relpos": (0, 0.5)}
            panel.annotate(name, (speed[name], score), place, va="center", color=colour, arrowprops=leader)
        panel.set(title=title, xscale="log", xlim=(10, 1e5), xlabel="news articles a second, one thread")
        panel.grid(alpha=0.25)
    panels[0].set_ylabel("mean of ROUGE-1, -2 and -Lsum F1")
    figure.suptitle("gistr's methods (blue circles) and its peers (orange squares)")
    figure.savefig(Path(__file__).parent.parent / "docs/quality-speed.png", dpi=100)


if __name__ == "__main__":
    main()
