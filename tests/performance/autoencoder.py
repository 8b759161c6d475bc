"""The baseline for ordering: CYCLOPS trained by gradient descent on its schedule, compiled."""

import numpy as np
from numba import njit


@njit(cache=True, fastmath=True)
def _gradient(x, samples, net, out):
    """The mean loss. `net` has the rows W₁, W₂, C₁, C₂ and d, with b in its last column."""
    k, loss = x.shape[1], 0.0
    out[:] = 0
    for i in samples:
        z1, z2 = net[0, k], net[1, k]
        for j in range(k):
            z1 += net[0, j] * x[i, j]
            z2 += net[1, j] * x[i, j]
        inverse = 1 / np.sqrt(z1 * z1 + z2 * z2)
        u1, u2, g1, g2 = z1 * inverse, z2 * inverse, 0.0, 0.0
        for j in range(k):
            miss = net[2, j] * u1 + net[3, j] * u2 + net[4, j] - x[i, j]
            loss += miss * miss
            g1 += miss * net[2, j]
            g2 += miss * net[3, j]
            out[2, j] += miss * u1
            out[3, j] += miss * u2
            out[4, j] += miss
        turn = (g2 * u1 - g1 * u2) * inverse
        for j in range(k):
            out[0, j] -= turn * u2 * x[i, j]
            out[1, j] += turn * u1 * x[i, j]
        out[0, k] -= turn * u2
        out[1, k] += turn * u1
    largest = 0.0
    for j in range(out.size):
        out.flat[j] /= len(samples)
        largest = max(largest, abs(out.flat[j]))
    return loss / len(samples), largest


@njit(cache=True, fastmath=True)
def train(x, trials, seed):
    """The lowest loss of the trials, for eigengenes in columns."""
    np.random.seed(seed)
    (n, k), best = x.shape, np.inf
    order, slope = np.arange(n), np.zeros((5, k + 1))
    for _ in range(trials):
        net = np.random.standard_normal((5, k + 1))
        net[:, k] /= 100
        net[4] /= 100
        for batch, steps, tolerance in ((10, 15_000, 5e-4), (n, 5_000, 5e-5), (n, 5_000, 5e-4)):
            is_adaptive = batch == n and tolerance > 1e-4
            move, rate, before = np.zeros_like(net), 0.3, np.inf
            for _ in range(steps):
                for i in range(batch if batch < n else 0):
                    other = np.random.randint(i, n)
                    order[i], order[other] = order[other], order[i]
                loss, largest = _gradient(x, order[:batch], net, slope)
                if largest < tolerance * loss / 2 or rate < 1e-5:
                    break
                if is_adaptive:
                    rate *= 1.05 if loss < before else 0.75
                    before = min(before, loss)
                for j in range(net.size):
                    move.flat[j] = 0.5 * (not is_adaptive) * move.flat[j] - rate * slope.flat[j]
                    net.flat[j] += move.flat[j]
        best = min(best, _gradient(x, order, net, slope)[0])
    return best
