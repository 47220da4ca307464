"""The QR algorithm for small real matrices, for which a LAPACK call costs more than the arithmetic."""

import math

from continuation.jit.arrays import EPSILON, Floats
from continuation.jit.decorators import jit_helper

_MAX_SWEEPS = 120  # for one eigenvalue or pair
_MAX_IMBALANCE = 64.0  # the ratio of a row's norm to its column's that is not worth rescaling

DoubleShift = tuple[float, float, float]  # (a, d, c) for the roots of (s - a)(s - d) = c


@jit_helper
def compute_eigenvalues(matrix: Floats, spectrum: Floats) -> None:
    """Write the eigenvalues of `matrix` to `spectrum`, as rows (real part, imaginary part).

    `matrix` is overwritten. Rows are NaN if `matrix` is not finite or the iteration does not converge.
    """
    size = len(matrix)
    if size == 1:
        spectrum[0, 0], spectrum[0, 1] = matrix[0, 0], 0.0
        return
    if size > 2:
        _balance_matrix(matrix)
    scale = _compute_max_norm(matrix)
    for i in range(size):
        spectrum[i, 0] = spectrum[i, 1] = 0.0 if scale == 0.0 else math.nan
    if not 0.0 < scale < math.inf:
        return
    if 1e-50 < scale < 1e50:
        scale = 1.0
    else:  # squares would overflow or underflow
        for i in range(size):
            for j in range(size):
                matrix[i, j] /= scale
    _reduce_to_hessenberg(matrix)
    _run_qr_iteration(matrix, spectrum)
    for i in range(size):
        spectrum[i, 0] *= scale
        spectrum[i, 1] *= scale


@jit_helper
def _compute_max_norm(matrix: Floats) -> float:
    """Return the largest absolute entry of `matrix`, or infinity if an entry is not finite."""
    largest = 0.0
    for i in range(len(matrix)):
        for j in range(len(matrix)):
            entry = abs(matrix[i, j])
            largest = largest if entry <= largest else entry if entry < math.inf else math.inf
    return largest


@jit_helper
def _balance_matrix(matrix: Floats) -> None:
    """Apply a diagonal similarity to `matrix` until each row and its column have similar norms (Osborne)."""
    size = len(matrix)
    for _ in range(20):
        is_balanced = True
        for i in range(size):
            row_norm, column_norm = 0.0, 0.0
            for j in range(size):
                if j != i:
                    row_norm, column_norm = row_norm + abs(matrix[i, j]), column_norm + abs(matrix[j, i])
            if row_norm > _MAX_IMBALANCE * column_norm or column_norm > _MAX_IMBALANCE * row_norm:
                # If either norm is 0, the diagonal entry is an eigenvalue, and both can be set to 0.
                factor = math.sqrt(row_norm) / math.sqrt(column_norm) if row_norm and column_norm else 0.0
                inverse = 1.0 / factor if factor else 0.0
                for j in range(size):
                    if j != i and math.isfinite(row_norm + column_norm):
                        matrix[i, j] *= inverse
                        matrix[j, i] *= factor
                is_balanced = False
        if is_balanced:
            return


@jit_helper
def _reduce_to_hessenberg(matrix: Floats) -> None:
    """Reduce `matrix` in place to upper Hessenberg form by Givens rotations."""
    size = len(matrix)
    for k in range(1, size - 1):
        for i in range(k + 1, size):
            a, b = matrix[k, k - 1], matrix[i, k - 1]
            if b * b > 0.0:
                inverse = 1.0 / math.sqrt(a * a + b * b)
                c, s = a * inverse, b * inverse
                for j in range(k - 1, size):
                    a, b = matrix[k, j], matrix[i, j]
                    matrix[k, j], matrix[i, j] = c * a + s * b, c * b - s * a
                for j in range(size):
                    a, b = matrix[j, k], matrix[j, i]
                    matrix[j, k], matrix[j, i] = c * a + s * b, c * b - s * a
            matrix[i, k - 1] = 0.0


@jit_helper
def _run_qr_iteration(h: Floats, spectrum: Floats) -> None:
    """Write the eigenvalues of the Hessenberg matrix `h` to `spectrum`, overwriting `h`.

    Francis steps are applied until a trailing block of size 1 or 2 deflates, and then to the remaining matrix.
    """
    last, sweeps = len(h) - 1, 0
    while last >= 0 and sweeps < _MAX_SWEEPS:
        first = last
        while first > 0 and not _is_negligible(h, first, sweeps):
            first -= 1
        if first == last:
            spectrum[last, 0], spectrum[last, 1] = h[last, last], 0.0
        elif first == last - 1:
            _solve_2x2_block(h, first, spectrum)
        else:
            sweeps += 1
            _apply_francis_step(h, first, last, _choose_shifts(h, first, last, sweeps))
            continue
        last, sweeps = first - 1, 0


@jit_helper
def _is_negligible(h: Floats, i: int, sweeps: int) -> bool:
    """Return whether the subdiagonal entry `h[i, i - 1]` can be treated as 0; never in a 2 x 2 matrix.

    It is compared with its diagonal neighbors, or after 30 `sweeps` without deflation with the norm of `h`.
    """
    reference = abs(h[i, i]) + abs(h[i - 1, i - 1]) if sweeps < 30 else sweeps * _compute_max_norm(h)
    return len(h) > 2 and bool(abs(h[i, i - 1]) <= EPSILON * reference)


@jit_helper
def _solve_2x2_block(h: Floats, i: int, spectrum: Floats) -> None:
    """Write the eigenvalues of `h[i : i + 2, i : i + 2]` to rows `i` and `i + 1` of `spectrum`."""
    a, b, c, d = h[i, i], h[i, i + 1], h[i + 1, i], h[i + 1, i + 1]
    mean, discriminant = 0.5 * (a + d), 0.25 * (a - d) * (a - d) + b * c
    root = math.sqrt(abs(discriminant))
    if discriminant < 0.0:
        spectrum[i, 0], spectrum[i, 1] = mean, root
        spectrum[i + 1, 0], spectrum[i + 1, 1] = mean, -root
    else:  # the smaller eigenvalue follows from the determinant, without cancellation
        larger = mean + math.copysign(root, mean)
        smaller = (a * d - b * c) / larger if larger else 0.0
        spectrum[i, 0], spectrum[i, 1] = larger, 0.0
        spectrum[i + 1, 0] = smaller if abs(smaller) < abs(larger) else mean - (larger - mean)
        spectrum[i + 1, 1] = 0.0


@jit_helper
def _choose_shifts(h: Floats, first: int, last: int, sweep: int) -> DoubleShift:
    """Return the shifts for the block `first` to `last`: normally the eigenvalues of its trailing 2 x 2 block."""
    a, d, coupling = h[last - 1, last - 1], h[last, last], h[last - 1, last] * h[last, last - 1]
    if sweep % 10 == 0:  # exceptional shifts, since the standard ones stall on a cyclic permutation
        offset = abs(h[last, last - 1]) + abs(h[last - 1, last - 2])
        return d + 0.7 * offset, d + 0.7 * offset, -0.4 * offset * offset
    if sweep > 1 or last > first + 2:
        return a, d, coupling
    # A 3 x 3 block deflates in one step with two roots of its characteristic polynomial, y^3 + 3 p y + 2 q.
    mean = (h[first, first] + a + d) * (1.0 / 3.0)
    u, v, w, subdiagonal = h[first, first] - mean, a - mean, d - mean, h[first + 1, first]
    upper_coupling, cyclic_product = h[first, first + 1] * subdiagonal, h[first, last] * subdiagonal * h[last, last - 1]
    p = (u * v + v * w + w * u - upper_coupling - coupling) * (1.0 / 3.0)
    q = 0.5 * (u * coupling + w * upper_coupling - u * v * w - cyclic_product)
    if q * q + p * p * p > 0.0:
        cube_root = (abs(q) + math.sqrt(q * q + p * p * p)) ** (1.0 / 3.0)
        y = cube_root - p / cube_root
    else:
        y = 2.0 * math.sqrt(-p) * math.cos(math.acos(abs(q) / math.sqrt(-p * p * p)) / 3.0)
    center = mean + 0.5 * math.copysign(y, q)  # of the two roots other than the outermost real one
    return (center, center, -3.0 * p - 0.75 * y * y) if math.isfinite(y) else (a, d, coupling)


@jit_helper
def _apply_francis_step(h: Floats, first: int, last: int, shifts: DoubleShift) -> None:
    """Apply one implicit double-shift QR step to rows and columns `first` to `last` of `h`, inclusive."""
    a, d, coupling = shifts
    # The first column of (H - s1)(H - s2).
    corner, subdiagonal = h[first, first], h[first + 1, first]
    x = (corner - a) * (corner - d) - coupling + h[first, first + 1] * subdiagonal
    y = subdiagonal * ((corner - a) + (h[first + 1, first + 1] - d))
    z = subdiagonal * h[first + 2, first + 1]
    for k in range(first, last):
        third = min(k + 2, last)
        if k > first:
            x, y, z = h[k, k - 1], h[k + 1, k - 1], h[third, k - 1] if k + 2 <= last else 0.0
        norm = math.copysign(math.sqrt(x * x + y * y + z * z), x)
        if norm == 0.0:
            continue
        if k > first:
            h[k, k - 1], h[k + 1, k - 1], h[third, k - 1] = -norm, 0.0, 0.0
        # The Householder reflection I - w v v', with v = (1, y, z) / (1, x + norm, x + norm).
        w, y, z = (x + norm) / norm, y / (x + norm), z / (x + norm)
        for j in range(k, last + 1):
            projection = w * (h[k, j] + y * h[k + 1, j] + z * h[third, j])
            h[k, j] -= projection
            h[k + 1, j] -= projection * y
            h[third, j] -= projection * z
        for i in range(first, min(k + 3, last) + 1):
            projection = w * (h[i, k] + y * h[i, k + 1] + z * h[i, third])
            h[i, k] -= projection
            h[i, k + 1] -= projection * y
            h[i, third] -= projection * z
