"""Turns the raw results of a comparison into the table and the plot of the docs."""

from pathlib import Path

from processes import Record

BEGIN = "<!-- speed:begin -->"
END = "<!-- speed:end -->"
NAMES = {"lehmer-prp": "lehmer PRP", "lehmer-ll": "lehmer LL", "prpll": "PRPLL", "cudalucas": "CUDALucas"}
TIME = "us-per-iteration"


def best(row: Record, program: str) -> Record:
    """The program's fastest run of the row; empty if none succeeded."""
    runs: list[Record] = [run for run in row[program] if TIME in run]
    return min(runs, key=lambda run: run[TIME], default={})


def residue_verdict(row: Record) -> str:
    """'equal' if lehmer's LL residue is every other that is known at its iteration, 'unchecked' if none is."""
    ours = best(row, "lehmer-ll")
    others = [run["res64"] for run in row["cudalucas"] if run.get("iterations") == row["iterations"]]
    others += [row["known-res64"]] if row["known-res64"] else []
    if not ours or not others:
        return "unchecked"
    return "equal" if all(res64 == ours["res64"].upper() for res64 in others) else "DIFFERENT"


def cell(run: Record, key: str, form: str) -> str:
    return "-" if run.get(key) is None else form.format(run[key])


def table_row(row: Record) -> list[str]:
    prp, ll, prpll, cudalucas = (best(row, program) for program in NAMES)
    compared_runs = ((prp, prpll), (ll, cudalucas))
    return [
        f"{row['exponent']}{' (random)' if row['random'] else ''}",
        f"{ll['fft-length'] / 1024:g}K" if ll.get("fft-length") else "-",
        *(cell(run, TIME, "{:.1f}") for run in (prp, ll, prpll, cudalucas)),
        *(f"{peer[TIME] / ours[TIME]:.2f}x" if ours and peer else "-" for ours, peer in compared_runs),
        cell(prpll, "spec", "`{}`"),
        cell(ll, "start-up-s", "{:.1f}"),
        cell(ll, "peak-memory-mib", "{:.0f}"),
        cell(ll, "power-w", "{:.0f}"),
        cell(ll, "clock-mhz", "{:.0f}"),
        residue_verdict(row),
    ]


def table(results: Record) -> str:
    heading = ["Exponent", "Length", *NAMES.values(), "PRP over PRPLL", "LL over CUDALucas", "PRPLL's shape"]
    heading += ["Start-up (s)", "Memory (MiB)", "Power (W)", "Clock (MHz)", "Residue"]
    rows = [table_row(row) for row in sorted(results["rows"], key=lambda row: row["exponent"])]
    card = results["card"]
    seed = f" The random exponents come from the seed {results['seed']}." if results["seed"] is not None else ""
    caption = (
        f"Microseconds per iteration on one {card['name']} (driver {card['driver']}), {results['date']}.{seed}\n"
        "The length and the last five columns are from lehmer's LL run. Its memory is the peak, with the CUDA context."
    )
    lines = [heading, ["--:"] * len(heading), *rows]
    return caption + "\n\n" + "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def write_table(results: Record, page: Path) -> None:
    before, _, rest = page.read_text().partition(BEGIN)
    _, found, after = rest.partition(END)
    if not found:
        raise ValueError(f"{page} needs the line {BEGIN}, and after it {END}")
    page.write_text(f"{before}{BEGIN}\n{table(results)}\n{END}{after}")


def write_plot(results: Record, picture: Path) -> None:
    # Only this needs matplotlib, so a machine without it can still measure.
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "lehmer", "font.size": 10}):
        figure = Figure(figsize=(7, 4), layout="constrained")
        axes = figure.subplots()
        for (program, name), marker in zip(NAMES.items(), "oDs^", strict=True):
            points = sorted(
                (row["exponent"] / 1e6, run[TIME]) for row in results["rows"] if (run := best(row, program))
            )
            axes.loglog([x for x, _ in points], [y for _, y in points], marker=marker, markersize=4, label=name)
        axes.set(xlabel="Exponent (millions)", ylabel="Microseconds per iteration", title=results["card"]["name"])
        axes.minorticks_off()
        axes.xaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.grid(alpha=0.3)
        axes.legend()
        figure.savefig(picture, metadata={"Date": None})
