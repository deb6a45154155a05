"""Draws the ratios: CHART RESULTS. It runs in the bench environment."""

import re
import sys
from pathlib import Path

from matplotlib import pyplot, rcParams, ticker

from bench.report import read_table

chart, page = sys.argv[1:]
shown = read_table(Path(page))
ratios = [float(one["Ratio"].removeprefix("over ").replace(",", "")) for one in shown]
least = [re.match(r"[\d.]+(?=:|, )", one["Target"]) for one in shown]
places = range(len(shown))

rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "lochan", "font.size": 9})
figure, axes = pyplot.subplots(figsize=(11, 1 + 0.22 * len(shown)), layout="constrained")
colours = ["#d9822b" if "missed" in one["Target"] else "#3b76af" for one in shown]
axes.barh(places, [ratio - 1 for ratio in ratios], left=1, color=colours)
targets = [(float(found[0]), place) for place, found in enumerate(least) if found]
axes.scatter([ratio for ratio, _ in targets], [place for _, place in targets], marker="|", color="black", zorder=3)
axes.axvline(1, color="grey", linewidth=0.5)
axes.set_yticks(places, [f"{one['Work']}, beside {one['Beside']}".replace("`", "") for one in shown])
axes.set(xscale="log", xlabel="Times as fast. A tick is a target; orange misses it.", ylim=(len(shown), -1))
axes.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
figure.savefig(chart, metadata={"Date": None, "Creator": None})
