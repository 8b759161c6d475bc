"""Householder reduction of symmetric matrices, one in each lane."""

from regweave.contract.kernels import subroutine
from regweave.contract.lanes import Row, copysign, every, sqrt


@subroutine
def reduce(n: int, matrix: Row, count: int, vectors: Row, bands: Row, scratch: Row) -> None:
    """Find Q with Q'AQ tridiagonal, and replace each of `count` vectors y by Q'y.

    `matrix` holds the lower triangle of A row by row, and is destroyed. Vector k starts at
    `vectors[k * n]`. On return `bands[i]` is the diagonal and `bands[n + i]` joins rows i - 1
    and i. `scratch` has 4n entries.

    A reflection's update, A -= vw' + wv', is applied during the next reflection's product Au, so
    that each step passes over the matrix once. It takes two rows at a time, to halve the loads.
    """
    # The four work vectors are interleaved, to share one index.
    v, w, u, p = 0, 1, 2, 3
    for j in range(4 * n):
        scratch[j] = every(0.0)
    for m in range(n - 1, -1, -1):
        start = m * (m + 1) // 2
        vm, wm = scratch[4 * m + v], scratch[4 * m + w]
        bands[m] = matrix[start + m] - 2.0 * vm * wm
        if m == 0:
            bands[n] = every(0.0)
            break

        norm = last = every(0.0)
        for j in range(m):
            norm += last * last
            last = matrix[start + j] - vm * scratch[4 * j + w] - wm * scratch[4 * j + v]
            scratch[4 * j + u] = last
        last += copysign(1e-30, last)  # A row of zeros still gets a true reflection.
        length = copysign(sqrt(norm + last * last), last)
        bands[n + m] = 0.0 - length
        scratch[4 * (m - 1) + u] = last + length
        scale = 1.0 / (length * (last + length))

        if m % 2:
            matrix[0] -= 2.0 * scratch[v] * scratch[w]
            scratch[p] = matrix[0] * scratch[u]
        for i in range(m % 2, m, 2):
            upper = i * (i + 1) // 2
            lower = upper + i + 1
            v0, w0, u0 = scratch[4 * i + v], scratch[4 * i + w], scratch[4 * i + u]
            v1, w1, u1 = scratch[4 * i + 4 + v], scratch[4 * i + 4 + w], scratch[4 * i + 4 + u]
            a00 = matrix[upper + i] = matrix[upper + i] - 2.0 * v0 * w0
            a10 = matrix[lower + i] = matrix[lower + i] - v1 * w0 - w1 * v0
            a11 = matrix[lower + i + 1] = matrix[lower + i + 1] - 2.0 * v1 * w1
            p0, p1 = a00 * u0 + a10 * u1, a10 * u0 + a11 * u1
            for j in range(i):
                vj, wj, uj = scratch[4 * j + v], scratch[4 * j + w], scratch[4 * j + u]
                a0 = matrix[upper + j] - v0 * wj - w0 * vj
                a1 = matrix[lower + j] - v1 * wj - w1 * vj
                scratch[4 * j + p] = scratch[4 * j + p] + a0 * u0 + a1 * u1
                matrix[upper + j], matrix[lower + j] = a0, a1
                p0 += a0 * uj
                p1 += a1 * uj
            scratch[4 * i + p], scratch[4 * i + 4 + p] = p0, p1

        along = every(0.0)
        for j in range(m):
            along += scratch[4 * j + p] * scratch[4 * j + u]
        along *= 0.5 * scale * scale
        for j in range(m):
            uj = scratch[4 * j + u]
            scratch[4 * j + v] = uj
            scratch[4 * j + w] = scale * scratch[4 * j + p] - along * uj

        for k in range(count):
            along = every(0.0)
            for j in range(m):
                along += vectors[k * n + j] * scratch[4 * j + u]
            along *= scale
            for j in range(m):
                vectors[k * n + j] -= along * scratch[4 * j + u]
