"""Parent sets as numbers.

A target's candidates are numbered from 0. Its sets come in order of size, and within a size in
colexicographic order, where the set a < b < c has the rank C(a, 1) + C(b, 2) + C(c, 3).
"""

from functools import lru_cache

import numpy as np

from regweave.contract.data import Indices
from regweave.contract.inference_cost import set_count
from regweave.contract.kernels import kernel, subroutine


@subroutine
def _choose(n: int, k: int) -> int:
    if k < 2:
        return n if k else 1
    return n * (n - 1) // 2 if k == 2 else n * (n - 1) * (n - 2) // 6


@subroutine
def _first_of_size(candidates: int, size: int) -> int:
    first = 0
    for smaller in range(size):
        first += _choose(candidates, smaller)
    return first


@subroutine
def _unrank(rank: int, size: int, members: Indices) -> None:
    for k in range(size, 0, -1):
        member = k - 1
        while _choose(member + 1, k) <= rank:
            member += 1
        members[k - 1] = member
        rank -= _choose(member, k)


@subroutine
def _advance(size: int, members: Indices) -> None:
    for k in range(size):
        if k == size - 1 or members[k] + 1 < members[k + 1]:
            members[k] += 1
            return
        members[k] = k


@lru_cache(maxsize=2)
def subset_table(candidates: int, depth: int) -> Indices:
    """For each set, the number of each of its subsets, by bit mask over its members; else -1.

    So column 2**k, less one, is the set's k-th member.
    """
    table = np.full((set_count(candidates, depth), 2**depth), -1)
    _fill_subsets(candidates, depth, np.empty(depth, dtype=np.int64), table)
    return table


def members_of(table: Indices, sets: Indices) -> Indices:
    """The candidates in each of `sets`, padded with negative numbers."""
    depth = table.shape[1].bit_length() - 1
    return table[sets][..., 1 << np.arange(depth)] - 1


@kernel
def _fill_subsets(candidates: int, depth: int, members: Indices, table: Indices) -> None:
    at = 0
    for size in range(depth + 1):
        _unrank(at - at, size, members)
        for _ in range(_choose(candidates, size)):
            for mask in range(1 << size):
                rank = taken = 0
                for k in range(size):
                    if mask >> k & 1:
                        taken += 1
                        rank += _choose(members[k], taken)
                table[at, mask] = _first_of_size(candidates, taken) + rank
            _advance(size, members)
            at += 1


@subroutine
def _slot(inputs: Indices, child: int, parents: Indices, offsets: Indices, first: Indices) -> int:
    """Where the evidence of one input, given the others as parents, belongs; -1 if nowhere."""
    if first[child] < 0:
        return -1
    start, stop = offsets[child], offsets[child + 1]
    rank = taken = 0
    for gene in inputs:
        if gene != child:
            low, high = start, stop
            while low < high:
                middle = (low + high) >> 1
                if parents[middle] < gene:
                    low = middle + 1
                else:
                    high = middle
            if low == stop or parents[low] != gene:
                return -1
            taken += 1
            rank += _choose(low - start, taken)
    return int(first[child] + _first_of_size(stop - start, taken) + rank)


@kernel
def plan_input_sets(
    parents: Indices,
    offsets: Indices,
    first: Indices,
    children: Indices,
    skip: int,
    members: Indices,
    inputs: Indices,
    responses: Indices,
    slots: Indices,
) -> int:
    """List the input sets to factorise for a run of (child, parent set) pairs. Return how many.

    Child a with parents {b, c} has the same inputs as b with {a, c}. Each set of inputs falls to
    one of the children it serves, chosen evenly, and is then evaluated for all of them.

    Gene g's candidates are `parents[offsets[g]:offsets[g + 1]]`, and its evidence starts at slot
    `first[g]`, which is -1 unless g is one of the children that share these transitions. The run
    has the sets of `len(members)` parents of each of `children`, starts `skip` sets in, and is as
    long as the three outputs. Unused slots are -1.
    """
    size = len(members)
    remaining, count = len(inputs), 0
    for child in children:
        available = _choose(offsets[child + 1] - offsets[child], size)
        if skip >= available:
            skip -= available
            continue
        _unrank(skip, size, members)
        for _ in range(min(available - skip, remaining)):
            genes = inputs[count]
            genes[size] = child
            total = child
            for k in range(size - 1, -1, -1):
                gene = parents[offsets[child] + members[k]]
                total += gene
                genes[k], genes[k + 1] = min(gene, genes[k + 1]), max(gene, genes[k + 1])
            served = 0
            for k in range(size + 1):
                responses[count, k], slots[count, k] = child, -1
                slot = _slot(genes, genes[k], parents, offsets, first)
                if slot >= 0:
                    responses[count, served], slots[count, served] = genes[k], slot
                    served += 1
            count += responses[count, total % served] == child
            _advance(size, members)
            remaining -= 1
        skip = 0
    return count
