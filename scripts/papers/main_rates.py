"""The main rates (1.7) and (1.8) in 1 to 6 and 8 dimensions, on the box and the torus, with the best ε and the bias."""

import itertools
import math

import numpy as np
import pandas as pd
from common import DENSITIES, main, slope
from rates_bias import lattice_bias, symbol_bias
from rates_sampled import HALF_PERIOD, Journal, best_bandwidths, theorem_scale, trials_at
from scipy.optimize import brentq

DIMS = (1, 2, 3, 4, 5, 6, 8)
DOMAINS = ("box", "torus")

TRIALS = {1000: 25, 4000: 15, 16_000: 7, 64_000: 5, 256_000: 5}
"""The sizes, and the number of trials of each."""

LARGEST_AT_THEOREM = dict.fromkeys(DIMS, 64_000) | {1: 256_000, 2: 256_000}
LARGEST_AT_BEST = dict.fromkeys(DIMS, 64_000) | {3: 256_000, 4: 256_000}
MORE_TRIALS_AT_BEST = {1: 5, 2: 4}
"""At the best ε, the error on a line or in the plane varies much between trials, which are cheap there."""

INVERSE_EPS = {1: (4, 8, 16, 32, 64, 128), 2: (4, 8, 16, 32, 64), 3: (4, 8, 12, 16)}

QUICK_DIMS = (1, 2, 3, 4)
QUICK_CASES = [
    *itertools.product((1, 2), DOMAINS, DENSITIES),
    *itertools.product([3], ["box"], DENSITIES),
    *itertools.product([4], DOMAINS, ["constant"]),
]
QUICK_TRIALS = {500: 5, 4000: 3}
QUICK_INVERSE_EPS = {1: (32, 64), 2: (8, 16)}

AIM = 0.1
RESAMPLES = 1000


def trial_counts(largest, quick):
    return QUICK_TRIALS if quick else {n: count for n, count in TRIALS.items() if n <= largest}


def along_the_theorem(journal, quick):
    """The trials of each case and rule for ε.

    On the torus the theorem's scale is "capped" at half a period. It is then also "shrunk" by the constant that makes
    it half a period at the least n, so that it falls with the theorem's power.
    """
    series = {}
    for case in QUICK_CASES if quick else itertools.product(DIMS, DOMAINS, DENSITIES):
        dim, domain, _ = case
        counts = trial_counts(LARGEST_AT_THEOREM[dim], quick)
        scales = np.array([theorem_scale(dim, n) for n in counts])
        rules = {"theorem": scales}
        if domain == "torus" and scales[0] > HALF_PERIOD:
            rules = {"capped": np.minimum(scales, HALF_PERIOD), "shrunk": scales / scales[0] * HALF_PERIOD}
        for rule, bandwidths in rules.items():
            parts = [trials_at(journal, case, n, counts[n], eps) for n, eps in zip(counts, bandwidths, strict=True)]
            series[*case, rule] = pd.concat(parts)
    return series


def median_slope(trials, against, measure):
    """The slope of the medians for each n, and its 95% interval from resampling the trials."""
    rng = np.random.default_rng(0)
    groups = trials.groupby("n")
    x = groups[against].first()
    resampled = [np.median(rng.choice(errors, (len(errors), RESAMPLES)), axis=0) for _, errors in groups[measure]]
    low, high = np.quantile(np.polyfit(np.log(x), np.log(resampled), 1)[0], [0.025, 0.975])
    return {"slope": slope(x, groups[measure].median()), "low": low, "high": high}


def slope_table(series):
    rows = []
    for (dim, domain, density, rule), trials in series.items():
        last = trials[trials["n"] == trials["n"].max()]
        row = {"d": dim, "domain": domain, "density": density, "rule": rule}
        row["exponent"] = 2 / (dim + 4) if density == "constant" else 1 / (dim + 2)
        if rule != "capped":
            row |= median_slope(trials, "eps", "ℓ1")
        row["in n"] = median_slope(trials, "n", "ℓ1")["slope"]
        row["last eps"] = last["eps"].iloc[0]
        row["last error"] = last["relative"].median()
        row["last ℓ¹ / ε²"] = last["ℓ1"].median() / row["last eps"] ** 2
        row["least kept"] = trials["kept"].min()
        rows.append(row)
    return pd.DataFrame(rows)


def norm_table(series):
    rows = []
    for dim, p in itertools.product((1, 2, 3), (1.25, 2)):
        trials = series[dim, "box", "constant", "theorem"]
        row = {"d": dim, "p": p, "spike": 1 - 1 / p - 2 / (3 * dim)}
        row["all nodes"] = median_slope(trials, "n", f"ℓ{p}")["slope"]
        row["unlabelled"] = median_slope(trials, "n", f"unlabelled ℓ{p}")["slope"]
        rows.append(row)
    return pd.DataFrame(rows)


def size_for_aim(best):
    """The n at which the least error is `AIM`, between two sizes or else on a power law.

    Two such laws, through all sizes and through the three nearest to the aim, show how little that is known.
    """

    def on_line(rows):
        power, constant = np.polyfit(np.log(rows["n"]), np.log(rows["error"]), 1)
        return math.exp((math.log(AIM) - constant) / power)

    reached = np.flatnonzero(best["error"] <= AIM)
    if len(reached) and reached[0] > 0:
        return {"n for 10%": on_line(best.iloc[reached[0] - 1 : reached[0] + 1]), "extrapolated": False}
    nearest = best.head(3) if len(reached) else best.tail(3)
    return {"n for 10%": on_line(best), "extrapolated": True, "from three sizes": on_line(nearest)}


def best_table(best):
    rows = []
    for (dim, domain), sizes in best.items():
        row = {"d": dim, "domain": domain} | sizes.iloc[-1].to_dict()
        row["least kept"] = sizes["least kept"].min()
        row["eps in n"] = slope(sizes["n"], sizes["eps"])
        row["error in n"] = slope(sizes["n"], sizes["error"])
        rows.append(row | size_for_aim(sizes))
    return pd.DataFrame(rows)


def cap_table():
    """The n from which the theorem's scale is at most half a period."""
    sizes = [brentq(lambda n, dim=dim: theorem_scale(dim, n) - HALF_PERIOD, 3, 1e12) for dim in DIMS]
    return pd.DataFrame({"d": DIMS, "n": sizes})


def lattice_series(journal, quick):
    series = {}
    for dim, inverses in (QUICK_INVERSE_EPS if quick else INVERSE_EPS).items():
        for case in itertools.product([dim], DOMAINS, DENSITIES):
            rows = [journal.result(lattice_bias, *case, inverse) for inverse in inverses]
            series[case] = pd.DataFrame(rows).assign(eps=1 / np.array(inverses))
    return series


def lattice_table(series):
    rows = []
    for (dim, domain, density), sizes in series.items():
        last = sizes.iloc[-2:]
        row = {"d": dim, "domain": domain, "density": density, "last eps": last["eps"].iloc[-1]}
        row["ℓ¹ / ε²"] = last["all"].iloc[-1] / row["last eps"] ** 2
        row["last slope"] = slope(last["eps"], last["all"])
        row["away"] = last["away"].iloc[-1]
        row["last slope, away"] = slope(last["eps"], last["away"])
        rows.append(row)
    return pd.DataFrame(rows)


def best_series(journal, quick):
    series = {}
    for dim, domain in itertools.product((2, 4) if quick else DIMS, DOMAINS):
        factor = 1 if quick else MORE_TRIALS_AT_BEST.get(dim, 1)
        counts = {n: factor * count for n, count in trial_counts(LARGEST_AT_BEST[dim], quick).items()}
        series[dim, domain] = best_bandwidths(journal, (dim, domain, "constant"), counts)
    return series


def measure(quick, folder=None):
    journal = Journal(folder)
    lattices = lattice_series(journal, quick)
    series = along_the_theorem(journal, quick)
    best = best_series(journal, quick)
    return {
        "series": {"theorem": series, "best": best, "lattices": lattices},
        "ℓ¹ slopes": slope_table(series),
        "uncapped from": cap_table(),
        "best ε": best_table(best),
        "bias on lattices": lattice_table(lattices),
        "bias from the symbol": pd.DataFrame(
            [{"d": dim} | symbol_bias(dim) for dim in (QUICK_DIMS if quick else DIMS)]
        ),
        "ℓᵖ slopes in n": norm_table(series),
    }


def draw(results, figure):
    figure.set_size_inches(10.5, 7.2)
    series = results["series"]
    marks = {"marker": "o", "markersize": 3.5}
    for domain, (theorem, best, bias) in zip(DOMAINS, figure.subplots(2, 3, sharex="col", sharey="col"), strict=True):
        for (dim, where, density, rule), trials in series["theorem"].items():
            if (where, density) == (domain, "constant") and rule != "shrunk":
                medians = trials.groupby("n")["relative"].median()
                theorem.loglog(medians, color=f"C{DIMS.index(dim)}", label=f"d = {dim}", **marks)
        for (dim, where), sizes in series["best"].items():
            if where == domain:
                best.loglog(sizes["n"], sizes["error"], color=f"C{DIMS.index(dim)}", **marks)
        for (dim, where, density), sizes in series["lattices"].items():
            if where == domain:
                style = "-" if density == "constant" else "--"
                bias.loglog(sizes["eps"], sizes["all"] / sizes["eps"] ** 2, style, color=f"C{dim - 1}", **marks)

        for axes in (theorem, best):
            axes.axhline(AIM, color="0.6", linewidth=0.8, zorder=0)
            axes.set(xlabel="n", ylabel="relative ℓ¹ error")
        theorem.set_title(f"{domain.capitalize()}: the theorem's ε" + (", capped" if domain == "torus" else ""))
        best.set_title(f"{domain.capitalize()}: the best ε")
        bias.set(title=f"{domain.capitalize()}: the bias over ε²", xlabel="ε", ylabel="ℓ¹ error on a lattice / ε²")
    bias.plot([], [], "k--", label="variable density")
    bias.legend(fontsize=8)
    figure.legend(*theorem.get_legend_handles_labels(), loc="outside lower center", ncols=len(DIMS), frameon=False)


if __name__ == "__main__":
    main(measure, draw, resumable=True)
