"""The modified Jeffreys mixture against quadrature, dense solves and the papers' tables.

Usage: python bench/markov_accuracy.py [SECTION...]

Without a name, every section runs. Code lengths are in nats.
"""

import math
import sys
import time
from itertools import product

import markov_figures as figures
import markov_measures as measures
import markov_oracles as oracles
import numpy as np
from markov_measures import (
    FORMULA_ONLY,
    KRICHEVSKY_TROFIMOV,
    REFERENCE,
    TWO_STATES,
    measure_pure_length,
)
from markov_rules import compute_formula_length
from scipy.special import logsumexp

import jmcode
from jmcode.block.fields import FieldReader
from jmcode.block.settings import MarkovSettings
from jmcode.codecs.markov import contexts, encoder, header, integrals, tree_syntax


def report_tables() -> None:
    """Tables I and II of the 2013 paper: regrets at n = 10^7, each pure and then modified."""
    names = ("paper", "exact", "reference", "default")
    print(f"{'a':>8}{'b':>9}" + "".join(f"{name:>16}" for name in names) + f"{'KT':>8}")
    errors: dict[str, list[float]] = {"reference": [], "default": []}
    for seed, (a, b, *published) in enumerate(figures.TABLES_2013):
        symbols = oracles.generate_two_state_source(a, b, 10**7, seed)
        counts, computed = oracles.count_transitions(TWO_STATES, symbols), []
        for precision, found in errors.items():
            lengths, exact = measures.measure_two_state_lengths(symbols, precision)
            found.extend(abs(lengths - exact))
            computed.extend(lengths)
        regrets = measures.compute_regret(
            np.array([*exact, *computed, oracles.compute_dirichlet_length(counts)]), counts
        )
        print(f"{a:8.5f}{b:9.5f}" + "".join(f"{value:8.3f}" for value in (*published, *regrets)))
    for precision in errors:
        print(f"worst error at {precision}: {max(errors[precision]):.4f}")


def report_sources() -> None:
    """Mean absolute error against the count-based length: 20 Dirichlet(1) sources, n = 10^5."""
    schedules = {"KT": KRICHEVSKY_TROFIMOV, "formula": FORMULA_ONLY, "default": "default"}
    for fewer in (256, 16):
        schedules[f"draws/{fewer}"] = REFERENCE._replace(
            draws=REFERENCE.draws // fewer,
            min_draws=max(REFERENCE.min_draws // fewer, 8),
            sampling_budget=REFERENCE.sampling_budget // fewer,
        )
    schedules["reference"] = "reference"
    print("symbols order" + "".join(f"{name:>11}" for name in schedules))
    for size, order in (2, 2), (4, 1), (4, 2), (2, 5):
        cases = measures.generate_scored_sources(size, order, 10**5, 20, 200_000)
        errors = [
            measures.measure_mean_error(size, order, cases, schedule)
            for schedule in schedules.values()
        ]
        print(f"{size:7}{order:6}" + "".join(f"{error:11.3f}" for error in errors))


def report_large() -> None:
    """Large models at the default precision, on Dirichlet(8) sources with n = 10^6."""
    for size, order in (4, 4), (2, 10):
        machine = oracles.make_order_machine(size, order)
        sequences = [
            oracles.generate_dirichlet_source(machine, 8, 10**6, seed) for seed in range(10)
        ]
        gains = [
            oracles.compute_dirichlet_length(oracles.count_transitions(machine, symbols))
            - measure_pure_length(size, order, symbols)
            for symbols in sequences
        ]
        print(f"{len(machine)} states of {size} symbols")
        print(f"  shorter than KT by {np.mean(gains):.1f} +- {np.std(gains):.1f}")
        for checkpoint in 10**4, 10**5, 10**6:
            errors, solved = measures.measure_offset_errors(size, order, sequences[0][:checkpoint])
            print(
                f"  after {checkpoint:>9,}: offsets of rms {solved.std():.3f} are off a dense "
                f"solve by rms {errors.std():.4f}, at most {abs(errors).max():.3f}"
            )


def report_integration() -> None:
    """Jeffreys less KT: annealed importance sampling, analyze, and the sequential pass."""
    for size, shape, length, _ in figures.EXCESS_LENGTHS:
        machine = measures.make_machine(size, shape)
        symbols = oracles.generate_dirichlet_source(machine, 2, length, 0)
        model = {"order" if isinstance(shape, int) else "tree": shape}
        sequential = jmcode.JeffreysMixture(size, kappa=0, **model).code_length(symbols)
        sequential -= oracles.compute_dirichlet_length(oracles.count_transitions(machine, symbols))
        expected = measures.anneal_excess_length(size, shape, symbols)
        value, error = measures.integrate_excess_length(size, shape, symbols)
        print(
            f"{size:3} symbols, {len(machine):3} states{expected:8.1f}{value:8.1f} +- {error:.1f}"
            f"{sequential:8.1f}"
        )


def report_correction() -> None:
    """The kernels' correction against finite differences and equation (12), and the schedule."""
    for size, order in (2, 1), (2, 3), (4, 2), (3, 3):
        machine = oracles.make_order_machine(size, order)
        symbols = oracles.generate_dirichlet_source(machine, 2, 5000, 0)
        chain, found = measures.get_last_gradient(size, order, symbols, FORMULA_ONLY)
        error = abs(found - oracles.differentiate_numerically(machine, chain)).max()
        print(f"{size} symbols, order {order}: off finite differences by {error:.1e}")
        if len(machine) == 2:
            error = abs(
                np.array(measures.evaluate_equation_12(chain)) - (found[0, 1], found[1, 0])
            ).max()
            print(f"{size} symbols, order {order}: off equation (12) by {error:.1e}")
    gaps = []
    for seed, (a, b, *_) in enumerate(figures.TABLES_2013):
        symbols = oracles.generate_two_state_source(a, b, 10**5, seed)
        gaps.append(
            abs(measure_pure_length(2, 1, symbols) - measure_pure_length(2, 1, symbols, refresh=0))
        )
    print(f"default against a refresh after every symbol: worst {max(gaps):.3f}")


def report_forms() -> None:
    """Mean absolute error of Theorem 2's formula alone: 20 Dirichlet(1) sources, n = 10^4."""
    print("symbols order  additive at KT  multiplicative at KT  additive at its own estimate")
    for size, order in (2, 2), (4, 1), (4, 2), (2, 5):
        machine = oracles.make_order_machine(size, order)
        cases = measures.generate_scored_sources(size, order, 10**4, 20, 50_000)
        additive, multiplicative = (
            np.mean(
                [
                    abs(compute_formula_length(machine, symbols, form) - exact)
                    for symbols, exact in cases
                ]
            )
            for form in (False, True)
        )
        own = measures.measure_mean_error(size, order, cases, FORMULA_ONLY)
        print(f"{size:7}{order:6}{additive:16.2f}{multiplicative:22.2f}{own:30.2f}")


def report_sampling() -> None:
    """Bytes and CPU milliseconds to decompress, with the formula alone and with Monte Carlo."""
    for size, order in (2, 1), (2, 3), (2, 4), (4, 1), (4, 2), (8, 1):
        machine = oracles.make_order_machine(size, order)
        for length, concentration in product((1000, 20_000, 10**6), (1, 0.2)):
            data = oracles.generate_dirichlet_source(machine, concentration, length, 1).tobytes()
            print(f"{size} symbols, order {order}, n = {length:>9,}:", end="")
            for model in "auto", "markov":
                archive, start = jmcode.compress(data, model=model), time.process_time()
                jmcode.decompress(archive)
                print(f"{len(archive):10,}{1000 * (time.process_time() - start):7.1f}", end="")
            print()


def report_overhead() -> None:
    """Bytes by which a whole archive exceeds its model's code_length()."""
    orders = (2, 1), (2, 8), (4, 4), (10, 2), (16, 0), (16, 1), (16, 3), (16, 4)
    machines = [oracles.make_order_machine(*order) for order in orders]
    machines += [oracles.make_tree_machine(*tree) for tree in measures.PLANTED_TREES]
    excesses = []
    for machine in machines:
        for length, concentration in (10**3, 0.3), (10**6, 0.3), (10**6, 2):
            symbols = oracles.generate_dirichlet_source(machine, concentration, length, 0)
            excess, shape = _measure_excess(memoryview((symbols * 7).tobytes()))
            excesses.append(excess)
            print(
                f"{machine.shape[1]:3} symbols, n = {length:>9,}: {excess:5.1f} "
                f"with {shape.describe()}"
            )
    print(f"worst: {max(excesses):.1f}")


def _measure_excess(data: memoryview) -> tuple[float, contexts.ContextSet]:
    body = encoder.encode_data(data, MarkovSettings(symbols="bytes"), 2 * len(data))
    model, alphabet, _, _ = header.read_header(FieldReader(body), len(data))
    shape, size = model.contexts, len(alphabet)
    leaves = (contexts.decode_node(node, size) for node in contexts.iterate_leaves(shape))
    chosen = (
        {"tree": [tree_syntax.format_context(leaf, size) for leaf in leaves]}
        if shape.splits
        else {"order": shape.depth}
    )
    mixture = jmcode.JeffreysMixture(size, alpha=model.alpha, **chosen)
    nats = mixture.code_length(np.searchsorted(list(alphabet), data))
    return len(jmcode.compress(data, model="markov", symbols="bytes")) - nats / math.log(256), shape


def report_constants() -> None:
    """log C_J."""
    for model, expected in figures.LOG_CONSTANTS:
        found = jmcode.log_jeffreys_constant(**model)
        print(f"{found:7.4f} (independent value: {expected:6.3f})  {model}")


def report_table2001() -> None:
    """Table 1 of the 2001 paper: mean regret of 100 sequences, n = 10^4."""
    print("  a    b  KT: paper  jmcode  formula: paper  at KT  jmcode")
    errors = []
    for a, b, paper_formula, paper_kt in figures.TABLE_2001:
        regrets = []
        for seed in range(100):
            symbols = oracles.generate_two_state_source(a, b, 10**4, seed)
            lengths = [
                measure_pure_length(2, 1, symbols, schedule)
                for schedule in (KRICHEVSKY_TROFIMOV, FORMULA_ONLY)
            ]
            lengths.append(compute_formula_length(TWO_STATES, symbols, False))
            regrets.append(
                measures.compute_regret(
                    np.array(lengths), oracles.count_transitions(TWO_STATES, symbols)
                )
            )
        kt, own, at_kt = np.mean(regrets, axis=0)
        errors.append(abs(kt - paper_kt))
        print(f"{a}  {b}{paper_kt:11.2f}{kt:8.3f}{paper_formula:16.2f}{at_kt:7.2f}{own:8.2f}")
    print(f"worst error of KT: {max(errors):.3f}")


def report_bounds() -> None:
    """Lemma 3's bounds around the exact two-state code length."""
    for counts, exact in figures.TWO_STATE_LENGTHS:
        lower, upper = integrals.compute_two_state_bounds(*counts)
        verdict = "encloses" if lower - 1e-6 <= exact <= upper + 1e-6 else "MISSES"
        print(f"{lower:16.6f}{upper:16.6f}  {verdict} {exact:.6f} for {counts}")


def report_recovery() -> None:
    """Planted models that analyze recovers exactly: 50,000 symbols, 40 nats or more a split."""
    for name, is_model_recovered in (
        ("orders", measures.is_order_recovered),
        ("trees", measures.is_tree_recovered),
    ):
        print(f"{name}: {sum(is_model_recovered(seed, 50_000) for seed in range(100))} of 100")


def report_independence() -> None:
    """How often analyze selects order 0 for 50 to 100,000 i.i.d. values over 2 to 20 symbols."""
    orders = [measures.select_iid_order(seed, 100_000) for seed in range(200)]
    print(f"uniform: {orders[::2].count(0)} of 100; skewed: {orders[1::2].count(0)} of 100")


def report_short() -> None:
    """Every binary sequence of length 12, with two states."""
    computed, exact, kt, likelihood = measures.measure_all_sequences(12, "reference")
    print(f"worst error at reference: {abs(computed - exact).max():.4f}")
    print(f"{logsumexp(-likelihood):.3f}  Shtarkov's minimum of the worst regret")
    for name, lengths in ("Jeffreys, exact", exact), ("Jeffreys, jmcode", computed), ("KT", kt):
        print(f"{(lengths - likelihood).max():.3f}  worst regret of {name}")
    modified = jmcode.JeffreysMixture(2, precision="reference")
    sequences = np.arange(1 << 12)[:, None] >> np.arange(11, -1, -1) & 1
    lengths = np.array([modified.code_length(symbols) for symbols in sequences])
    print(f"{(lengths - likelihood).max():.3f}  worst regret of modified Jeffreys, jmcode")


SECTIONS = [
    report_tables,
    report_sources,
    report_large,
    report_integration,
    report_correction,
    report_forms,
    report_sampling,
    report_overhead,
    report_constants,
    report_table2001,
    report_bounds,
    report_recovery,
    report_independence,
    report_short,
]

if __name__ == "__main__":
    sections = {section.__name__.removeprefix("report_"): section for section in SECTIONS}
    if unknown := set(sys.argv[1:]) - set(sections):
        sys.exit(f"unknown section {unknown.pop()}; choose from {', '.join(sections)}")
    for name in sys.argv[1:] or sections:
        print(f"\n{name}: {sections[name].__doc__}", flush=True)
        sections[name]()
