"""Draws docs/quality-speed.png from the results of speed.py and quality.py."""

import json
import statistics
from pathlib import Path

import matplotlib.pyplot as plt
from common import parser
from quality import PEERS, SUMMARIES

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
        for index, (score, name) in enumerate(points):
            is_peer = name in PEER_NAMES
            colour = "#b3541e" if is_peer else "#1f5fb0"
            panel.scatter(speed[name], score, 110 if name == "auto" else 28, colour, marker="s" if is_peer else "o")
            # Neighbours in score put their names on opposite sides.
            is_left = index % 2 == 1 and not is_peer
            offset, side = ((-8, -3), "right") if is_left else ((8, -3), "left")
            panel.annotate(name, (speed[name], score), offset, textcoords="offset points", ha=side, color=colour)
        panel.set(title=title, xscale="log", xlim=(10, 1e5), xlabel="news articles a second, one thread")
        panel.grid(alpha=0.25)
    panels[0].set_ylabel("mean of ROUGE-1, -2 and -Lsum F1")
    figure.suptitle("gistr's methods (blue circles) and its peers (orange squares)")
    figure.savefig(Path(__file__).parent.parent / "docs/quality-speed.png", dpi=100)


if __name__ == "__main__":
    main()
