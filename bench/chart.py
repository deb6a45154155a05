"""Draws the ratios: CHART RESULTS. It runs in the bench environment."""

import sys
from pathlib import Path

from matplotlib import pyplot, rcParams, ticker

from bench.report import CPU_TIME, read_table

chart, page = sys.argv[1:]
shown = [one for one in read_table(Path(page)) if one["Beside"] != CPU_TIME]
ratios = [float(one["Ratio"].removeprefix("over ").replace(",", "")) for one in shown]
places = range(len(shown))

rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "lochan", "font.size": 9})
figure, axes = pyplot.subplots(figsize=(11, 1 + 0.22 * len(shown)), layout="constrained")
colours = ["#d9822b" if ratio < 1 else "#3b76af" for ratio in ratios]
axes.barh(places, [ratio - 1 for ratio in ratios], left=1, color=colours)
axes.axvline(1, color="grey", linewidth=0.5)
axes.set_yticks(places, [f"{one['Work']}, beside {one['Beside']}".replace("`", "") for one in shown])
axes.set(xscale="log", xlabel="How many times as fast lochan is", ylim=(len(shown), -1))
axes.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
figure.savefig(chart, metadata={"Date": None, "Creator": None})
