"""Coordinates in which each participant hardly depends on the population.

A participant's effects are u = m + Lw, with w standard normal under the population. Approximate
their log-likelihood by b·u - u·Hu/2. Then w is nearly normal, with precision Λ = I + LᵀHL and
mean Λ⁻¹Lᵀ(b - Hm), and z = W⁻ᵀ(w - mean), where WᵀW = Λ⁻¹, is nearly standard normal whatever
the population. The change of variables is exact for any H and b; good ones only make it useful.

Participants are on the last axis of every array.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax

from intertemporal.arrays import Array


def multiply_batched(a: Array, b: Array) -> Array:
    """Return each participant's matrix `a` times their matrix or vector `b`."""
    return sum((a[:, k, None] if b.ndim == 3 else a[:, k]) * b[k] for k in range(len(b)))


def sum_to_shape(gradient: Array, value: Array) -> Array:
    """Sum `gradient` over participants if `value` is shared by all of them."""
    return gradient.sum(axis=-1, keepdims=True) if value.shape[-1] == 1 else gradient


def _transpose_batched(a: Array) -> Array:
    return a.swapaxes(0, 1)


class Whitening(NamedTuple):
    """The change of variables at one value of the population."""

    root: Array  # L, upper triangular so that L Wᵀ is too and the map never rotates
    curvature_root: Array  # HL
    mean_slope: Array  # b - Hm
    precision: Array  # Λ
    inverse_factor: Array  # W, lower triangular
    centre: Array  # the mean of w

    @classmethod
    def from_population(
        cls, mean: Array, root: Array, curvature: Array, slope: Array
    ) -> "Whitening":
        """Return the whitening for `mean` and `root`, given H (`curvature`) and b (`slope`).

        The participant axis of `root` has length 1 if everyone has the same covariance.
        """
        curvature_root = multiply_batched(curvature, root)
        precision = (
            multiply_batched(_transpose_batched(root), curvature_root)
            + jnp.eye(len(root))[..., None]
        )
        inverse_factor = _compute_inverse_cholesky(precision)
        mean_slope = slope - multiply_batched(curvature, mean)
        natural_mean = multiply_batched(_transpose_batched(root), mean_slope)
        centre = multiply_batched(
            _transpose_batched(inverse_factor), multiply_batched(inverse_factor, natural_mean)
        )
        return cls(root, curvature_root, mean_slope, precision, inverse_factor, centre)

    def whiten(self, w: Array) -> Array:
        """Return z at `w`."""
        return multiply_batched(
            self.inverse_factor, multiply_batched(self.precision, w - self.centre)
        )

    def transform_displacement(self, z: Array) -> Array:
        """Return the change in w that the change `z` makes."""
        return multiply_batched(_transpose_batched(self.inverse_factor), z)

    def compute_force(self, w: Array, effect_gradient: Array, w_gradient: Array) -> Array:
        """Return the log posterior's gradient in z, given the target's in u and in w[0]."""
        return multiply_batched(
            self.inverse_factor,
            (multiply_batched(_transpose_batched(self.root), effect_gradient) - w)
            .at[0]
            .add(w_gradient),
        )

    def compute_log_density(self, w: Array) -> Array:
        """Return the log density of z under the population."""
        log_determinant = sum(jnp.log(self.inverse_factor[i, i]) for i in range(len(w)))
        return log_determinant - 0.5 * sum(x**2 for x in w)

    def compute_population_gradient(
        self, z: Array, w: Array, gradient: Array, w_gradient: Array
    ) -> tuple[Array, Array]:
        """Return the gradient of the target plus `compute_log_density` in m and L, at fixed z.

        It uses dW = -tril(W dΛ Wᵀ) W, where tril halves the diagonal.
        """
        identity = jnp.eye(len(z))[..., None]
        lower_mask = jnp.tri(len(z))[..., None] - identity / 2
        force = self.compute_force(w, gradient, w_gradient)
        displacement = self.transform_displacement(force)
        cholesky_gradient = lower_mask * z[:, None] * force + identity / 2
        precision_gradient = displacement[:, None] * self.centre + multiply_batched(
            _transpose_batched(self.inverse_factor),
            multiply_batched(cholesky_gradient, self.inverse_factor),
        )
        root_gradient = gradient[:, None] * w + self.mean_slope[:, None] * displacement
        root_gradient -= multiply_batched(
            self.curvature_root, precision_gradient + _transpose_batched(precision_gradient)
        )
        return gradient - multiply_batched(self.curvature_root, displacement), sum_to_shape(
            root_gradient, self.root
        )


def _compute_inverse_cholesky(matrix: Array) -> Array:
    """Return W by row operations on all [Λ | I] at once, which is far faster than LAPACK."""
    size = len(matrix)
    identity = jnp.broadcast_to(jnp.eye(size)[..., None], matrix.shape)
    augmented, rows = jnp.concatenate([matrix, identity], axis=1), []
    for remaining_count in range(size, 0, -1):
        pivot = augmented[0] * lax.rsqrt(augmented[0, 0])
        rows.append(pivot[remaining_count:])
        # The barrier stops the compiler from redoing each step inside all the later ones.
        augmented = lax.optimization_barrier(
            augmented[1:, 1:] - pivot[1:remaining_count, None] * pivot[1:]
        )
    return jnp.stack(rows)
