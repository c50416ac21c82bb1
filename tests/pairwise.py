"""Few cases that between them hold every pair of choices."""

import random
from itertools import combinations


def pairs_in(case):
    return {frozenset(pair) for pair in combinations(case.items(), 2)}


def all_pairs(factors):
    """Every two choices of different factors, each as a dictionary."""
    return [
        {first: one, second: other}
        for first, second in combinations(factors, 2)
        for one in factors[first]
        for other in factors[second]
    ]


def completed(case, factors, allowed, wanted, rng):
    """The case with a choice for every factor, and many of the wanted pairs. None if none is allowed."""
    free = [factor for factor in factors if factor not in case]
    if not free:
        return case
    factor = rng.choice(free)
    tries = [case | {factor: choice} for choice in rng.sample(factors[factor], len(factors[factor]))]
    for longer in sorted(filter(allowed, tries), key=lambda one: -len(pairs_in(one) & wanted)):
        if whole := completed(longer, factors, allowed, wanted, rng):
            return whole
    return None


def covering(factors, allowed, seed=0):
    """Cases that ``allowed`` accepts, in which every pair that it accepts occurs."""
    rng = random.Random(seed)
    pairs = list(filter(allowed, all_pairs(factors)))
    wanted = {frozenset(pair.items()) for pair in pairs}
    cases = []
    for pair in pairs:
        if frozenset(pair.items()) in wanted:
            case = completed(pair, factors, allowed, wanted, rng)
            assert case, f"no case can hold {pair}"
            cases.append({factor: case[factor] for factor in factors})
            wanted -= pairs_in(case)
    return cases
