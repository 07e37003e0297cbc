"""State hCWMF on dense arrays, briefly enough to check against the equations. Only tests and benchmarks use it."""

from dataclasses import dataclass

import numpy as np

from spark_hashtags.forecast.hcwmf.settings import HcwmfSettings, Matrix


def attenuation(X: Matrix, settings: HcwmfSettings) -> Matrix:
    """Return G: 0 before a user's first post, 1 at each post, and attenuated at the other bins. Shape (N, M)."""
    M = X.shape[1]
    j = np.arange(1, M + 1)
    last_post = np.maximum.accumulate(X * j, axis=1)
    if settings.attenuation == "paper":
        between = 1 - 1 / (M - j + 1)
    else:
        between = 0.5 ** ((j - last_post) / settings.attenuation_half_life)
    return np.where(X == 1, 1.0, np.where(last_post > 0, between, 0.0))


@dataclass(frozen=True)
class DenseProblem:
    """The loss and gradients for dense X, W and G, each of shape (N, M)."""

    X: Matrix
    W: Matrix
    G: Matrix
    settings: HcwmfSettings

    def loss(self, U: Matrix, V: Matrix) -> float:
        P, s = U @ V.T, self.settings
        return float(
            np.sum((self.W * (self.X - P)) ** 2)
            + s.user_regulariser * np.sum(U**2)
            + s.bin_regulariser * np.sum(V**2)
            + s.mu * np.sum((self.G * (1 - P)) ** 2)
        )

    def _residual(self, U: Matrix, V: Matrix) -> Matrix:
        """Return -dL/dP / 2. The paper's printed gradients do not match its loss; these do."""
        P = U @ V.T
        return self.W * (self.X - P) + self.settings.mu * self.G**2 * (1 - P)

    def user_gradient(self, U: Matrix, V: Matrix) -> Matrix:
        return -2 * self._residual(U, V) @ V + 2 * self.settings.user_regulariser * U

    def bin_gradient(self, U: Matrix, V: Matrix) -> Matrix:
        return -2 * self._residual(U, V).T @ U + 2 * self.settings.bin_regulariser * V

    def sweep(self, U: Matrix, V: Matrix, step: float) -> tuple[Matrix, Matrix]:
        U = np.maximum(0, U - step * self.user_gradient(U, V))
        return U, np.maximum(0, V - step * self.bin_gradient(U, V))
