"""Every model as dense arrays and loops. Ties go by the order of users (their keys) and hashtags (the vocabulary)."""

from datetime import timedelta

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from tests.recommend.archives import AS_OF, EROS_WEIGHTS, WEEKS, K, patterns


def nearest(similarity, k):
    """For each subject, the others with a positive similarity, nearest first."""
    ranked = np.argsort(-similarity.round(12), axis=1, kind="stable")
    return [
        [other for other in row if other != own and similarity[own, other] > 0][:k] for own, row in enumerate(ranked)
    ]


def cosines(rows):
    unit = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300)
    return unit @ unit.T


def pattern_similarity(names, space):
    vectors = [patterns(name)[space].astype(float) for name in names]
    if space == "pca":
        return np.array([[np.abs((a * b).reshape(3, 3).sum(axis=1)) @ EROS_WEIGHTS for b in vectors] for a in vectors])
    return np.array([[1 / (1 + np.linalg.norm(a - b)) for b in vectors] for a in vectors])


def to_unit(scores):
    low, high = scores.min(axis=1, keepdims=True), scores.max(axis=1, keepdims=True)
    return (scores - low) / np.where(high > low, high - low, 1)


class Reference:
    def __init__(self, posts, users, tags, settings):
        self.users, self.tags, self.settings = users, tags, settings
        self.ages = [[[] for _ in tags] for _ in users]
        self.posted, self.edges = np.zeros((len(users), WEEKS), bool), {}
        for post in posts:
            user, age = users.index(post["user_id"]), (AS_OF - post["created_at"]) / timedelta(days=1)
            for tag in post["hashtags"]:
                self.ages[user][tags.index(tag)].append(age)
            if age <= 7 * WEEKS:
                self.posted[user, WEEKS - int(np.ceil(age / 7))] = True
            for other in (users.index(link["user_id"]) for link in post["interactions"]):
                self.edges[user, other] = max(age, self.edges.get((user, other), 0))
        counts = self.summed(lambda age: age <= 7 * WEEKS)
        while (
            (kept := counts * ((counts > 0).sum(axis=0) >= K) * ((counts > 0).sum(axis=1) >= K)[:, None]) != counts
        ).any():
            counts = kept
        self.members, self.size = np.flatnonzero(counts.any(axis=1)), counts.any(axis=0).sum()
        self.counts = counts[self.members, : self.size]
        self.ratings = self.counts / (self.counts + 1)

    def summed(self, weight):
        return np.array([[sum(map(weight, ages)) for ages in row] for row in self.ages], float)

    def decayed(self, half_life):
        return self.summed(lambda age: 0.5 ** (age / half_life))

    def scores(self, name, variant):
        """Users x hashtags; -inf where the model ranks nothing."""
        kind, *rest = name.split("-")
        if name in ("recent-popularity", "bll", "tifu-knn", "ease"):
            return getattr(self, kind)(**variant)
        scores = np.full((len(self.users), len(self.tags)), -np.inf)
        scores[self.members, : self.size] = getattr(self, kind)(*rest, **variant)
        return scores

    def top(self, _):
        return (self.counts > 0).sum(axis=0)

    def average(self, _):
        return self.counts.sum(axis=0) / (self.counts > 0).sum(axis=0)

    def recent(self, half_life):
        return np.tile((1 - np.exp(-self.decayed(half_life))).sum(axis=0), (len(self.users), 1))

    def bll(self, decay, crowd):
        own, everyone = self.summed(lambda age: (age + 1 / 24) ** -decay), self.recent(7)
        return own / np.maximum(own.sum(axis=1, keepdims=True), 1e-300) + crowd * everyone / everyone[0].sum()

    def tifu(self, half_life, k, own):
        rows = np.sqrt(self.decayed(half_life))
        rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300)
        mixed = own * rows + (1 - own) * np.array([rows[near].sum(axis=0) / k for near in nearest(rows @ rows.T, k)])
        return np.where(mixed > 0, mixed, -np.inf)

    def ease(self, half_life, ridge):
        """One ridge regression a hashtag."""
        own = np.tanh(self.decayed(half_life))
        rows, weights = np.rint(1024 * own) / 1024, np.zeros((len(self.tags),) * 2)
        for tag in range(len(self.tags)):
            others = np.arange(len(self.tags)) != tag
            gram = rows[:, others].T @ rows[:, others] + ridge * np.eye(others.sum())
            weights[others, tag] = np.linalg.solve(gram, rows[:, others].T @ rows[:, tag])
        scores = own @ (np.rint(2**16 * weights) / 2**16) / (own.sum(axis=1, keepdims=True) + 1e-300)
        return np.where(scores > 0, scores, -np.inf)

    def baseline(self, biases):
        counted = self.ratings > 0 if biases == "used" else np.ones(self.ratings.shape, bool)
        mean = self.ratings[counted].mean()
        of_tags = (counted * (self.ratings - mean)).sum(axis=0) / (counted.sum(axis=0) + 10)
        of_users = (counted * (self.ratings - mean - of_tags)).sum(axis=1) / (counted.sum(axis=1) + 10)
        return mean + of_users[:, None] + of_tags

    def names(self, side):
        return [self.users[member] for member in self.members] if side == "user" else self.tags[: self.size]

    def voters(self, side, space=None):
        """The similarities, and a function from (subject, other side) to the neighbours whose ratings count."""
        k, ratings = self.settings.neighbours, self.ratings if side == "user" else self.ratings.T
        similarity = pattern_similarity(self.names(side), space) if space else cosines(ratings)
        pools, ranked = nearest(similarity, k if space else 5 * k), nearest(similarity, len(similarity))

        def of(own, other):
            # Exterior kNN by hashtag starts from the user's hashtags, and reaches those in their pools.
            pool = [j for j in ranked[own] if own in pools[j]] if side == "hashtag" and not space else pools[own]
            return [j for j in pool if ratings[j, other]][:k]

        return similarity, of

    def knn(self, side, space=None, *, denominator, biases):
        baseline, (similarity, voters) = self.baseline(biases), self.voters(side, space)
        residuals, scores = (
            (self.ratings - baseline, baseline) if side == "user" else ((self.ratings - baseline).T, baseline.T)
        )
        for own, other in np.ndindex(scores.shape):
            if near := voters(own, other):
                weights = similarity[own, near]
                scores[own, other] += weights @ residuals[near, other] / (weights.sum() if denominator == "keep" else 1)
        return baseline

    def svd(self, side=None, space=None):
        rated, mean = self.ratings > 0, self.ratings[self.ratings > 0].mean()
        if side:
            given = np.array([patterns(name)[space] for name in self.names(side)], float)
            given /= np.sqrt((given**2).sum(axis=1).mean())
        else:
            given = np.random.default_rng(self.settings.seed).normal(0, 0.1, (self.size, self.settings.factors))
        factors = [np.zeros((count, given.shape[1])) for count in rated.shape]
        factors[side != "user"], biases = given, [np.zeros(count) for count in rated.shape]

        def predicted():
            return mean + biases[0][:, None] + biases[1] + factors[0] @ factors[1].T

        for _ in range(self.settings.epochs):
            for turn, name in enumerate(("user", "hashtag")):
                errors, mask = (np.moveaxis(values, turn, 0) for values in (self.ratings - predicted(), rated))
                for own, seen in enumerate(mask):
                    theirs, penalty = factors[1 - turn][seen], 0.02 * seen.sum()
                    curvature = seen.sum() + penalty + (name != side) * (theirs**2).sum()
                    step = (1 - np.exp(-0.007 * curvature)) / curvature
                    biases[turn][own] += step * (errors[own, seen].sum() - penalty * biases[turn][own])
                    if name != side:
                        factors[turn][own] += step * (errors[own, seen] @ theirs - penalty * factors[turn][own])
        return predicted()

    def exposure(self, user, tag, age):
        """Followees who had posted the hashtag, and were followed, more than `age` days before the cutoff."""
        edges = ((other, since) for (own, other), since in self.edges.items() if own == user)
        return sum(since > age and max(self.ages[other][tag], default=0) > age for other, since in edges)

    def trials(self, unexposed_too=False):
        """Rows (hashtag, active followees, adopted)."""
        rows = []
        for user, tag, week in ((u, t, w) for u in self.members for t in range(self.size) for w in range(WEEKS)):
            start, first = 7 * (WEEKS - week), max(self.ages[user][tag], default=0)
            if first <= start and (unexposed_too or self.posted[user, week]):
                active = self.exposure(user, tag, start)
                rows += [(tag, active, first > start - 7)] * bool(active or unexposed_too)
        return np.array(rows)

    def mtlt(self):
        def fit(rows, centre, precision):
            def cost(theta):
                z = theta[0] * np.log1p(rows[:, 1]) + theta[1]
                return (np.logaddexp(0, z) - rows[:, 2] * z).sum() + precision / 2 * ((theta - centre) ** 2).sum()

            return minimize(cost, centre, jac="3-point", tol=1e-10).x

        rows = self.trials()
        pooled = fit(rows, np.zeros(2), 0.01)
        alpha, beta = np.array([fit(rows[rows[:, 0] == tag], pooled, 1) for tag in range(self.size)]).T
        active = np.array([[self.exposure(user, tag, 0) for tag in range(self.size)] for user in self.members])
        return np.where(active > 0, expit(alpha * np.log1p(active) + beta), -np.inf)

    def integrated(self, knn_weight, **variant):
        if not hasattr(self, "social"):
            self.social = self.mtlt().clip(0)
        social = self.social / np.maximum(self.social.max(axis=1, keepdims=True), 1e-300)
        return knn_weight * to_unit(self.knn("hashtag", "dwt", **variant)) + (1 - knn_weight) * social

    def als(self, half_life, hashtags):
        """The last half-step of Hu, Koren and Volinsky's method: the users' factors, given the hashtags'."""
        decayed, scores = self.decayed(half_life), []
        for extra in 10 * np.log1p(decayed * (decayed >= 0.02)):
            penalty = 0.1 * max((extra > 0).sum(), 1) * np.eye(hashtags.shape[1])
            own = np.linalg.solve(hashtags.T * (1 + extra) @ hashtags + penalty, ((1 + extra) * (extra > 0)) @ hashtags)
            scores.append(hashtags @ own)
        return np.array(scores)
